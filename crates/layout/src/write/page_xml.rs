//! PAGE XML of 2019.

use std::time::UNIX_EPOCH;

use chrono::DateTime;
use ocrtrain_text::is_right_to_left;

use super::element::Element;
use super::parts::{Block, SOFTWARE, VERSION, blocks, bounds_of, confidence_of, page_box, point_list, text_of, words};
use crate::geometry::{Bounds, Point};
use crate::page::{Glyph, LayoutLine, PageLayout};

const NAMESPACE: &str = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15";
/// The labels that the schema allows as a region's type, of those that are in common use.
const REGION_TYPES: [&str; 8] =
    ["paragraph", "heading", "caption", "header", "footer", "page-number", "footnote", "marginalia"];

impl PageLayout {
    /// The page as a document of its own.
    pub fn to_page_xml(&self) -> String {
        let seconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let now = format!("{:?}", DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default());
        let metadata = Element::new("Metadata")
            .child(Element::with_text("Creator", format_args!("{SOFTWARE} {VERSION}")))
            .child(Element::with_text("Created", &now))
            .child(Element::with_text("LastChange", &now));

        let blocks = blocks(self, "");
        let reference = |(index, block): (usize, &Block)| {
            Element::new("RegionRefIndexed").attribute("index", index).attribute("regionRef", &block.id)
        };
        let order = Element::new("OrderedGroup")
            .attribute("id", "ocrtrain_order")
            .children(blocks.iter().enumerate().map(reference));
        let content = Element::new("Page")
            .attribute("imageFilename", &self.image_name)
            .attribute("imageWidth", page_box(self).right)
            .attribute("imageHeight", page_box(self).bottom)
            .children((!blocks.is_empty()).then(|| Element::new("ReadingOrder").child(order)))
            .children(blocks.iter().map(text_region));
        Element::new("PcGts").attribute("xmlns", NAMESPACE).child(metadata).child(content).to_document()
    }
}

fn text_region(block: &Block) -> Element {
    outlined("TextRegion", &block.id, block.label, &block.outline)
        .optional("type", if REGION_TYPES.contains(&block.label) { block.label } else { "" })
        .children(block.lines.iter().map(|(id, line)| text_line(id, line)))
        .children(region_text(block.lines.iter().map(|&(_, line)| line)))
}

/// The text of a region's lines, if they have any. Some programs read only this.
pub(super) fn region_text<'a>(lines: impl Iterator<Item = &'a LayoutLine>) -> Option<Element> {
    let rows: Vec<&str> = lines.map(|line| line.text.as_str()).filter(|text| !text.is_empty()).collect();
    (!rows.is_empty()).then(|| Element::new("TextEquiv").child(Element::with_rows("Unicode", &rows)))
}

fn text_line(id: &str, line: &LayoutLine) -> Element {
    let direction = if line.runs_down {
        "top-to-bottom"
    } else if is_right_to_left(&line.text) {
        "right-to-left"
    } else {
        ""
    };
    let baseline = Element::new("Baseline").attribute("points", point_list(&line.baseline, ','));
    outlined("TextLine", id, &line.label, &line.outline)
        .optional("readingDirection", direction)
        .children((line.baseline.len() > 1).then_some(baseline))
        .children(line_text(id, line))
}

/// The words of a line, and then its text.
pub(super) fn line_text(id: &str, line: &LayoutLine) -> Vec<Element> {
    let Some(glyphs) = &line.glyphs else {
        let text = Element::new("TextEquiv").child(Element::with_text("Unicode", &line.text));
        return if line.text.is_empty() { Vec::new() } else { vec![text] };
    };
    let words = (1..).zip(words(glyphs)).map(|(number, glyphs)| word(&format!("{id}_w{number}"), glyphs));
    words.chain([text_equiv(glyphs)]).collect()
}

fn word(id: &str, glyphs: &[Glyph]) -> Element {
    let boxed = |name, id: &str, glyphs: &[Glyph]| outlined(name, id, "", &Bounds::from(bounds_of(glyphs)).corners());
    let glyph = |(number, glyph)| boxed("Glyph", &format!("{id}_g{number}"), glyph).child(text_equiv(glyph));
    boxed("Word", id, glyphs).children((1..).zip(glyphs.chunks(1)).map(glyph)).child(text_equiv(glyphs))
}

/// An element that begins with its outline. The label stands where Transkribus and eScriptorium put it.
fn outlined(name: &'static str, id: &str, label: &str, outline: &[Point]) -> Element {
    let custom = if label.is_empty() { String::new() } else { format!("structure {{type:{label};}}") };
    let coordinates = Element::new("Coords").attribute("points", point_list(outline, ','));
    Element::new(name).attribute("id", id).optional("custom", &custom).child(coordinates)
}

fn text_equiv(glyphs: &[Glyph]) -> Element {
    Element::new("TextEquiv")
        .attribute("conf", format_args!("{:.4}", confidence_of(glyphs)))
        .child(Element::with_text("Unicode", text_of(glyphs)))
}
