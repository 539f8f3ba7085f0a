//! ALTO 4.

use std::collections::BTreeSet;

use ocrtrain_image::Rect;

use super::element::{DECLARATION, Element};
use super::parts::{
    Block, Frame, SOFTWARE, VERSION, blocks, bounds_of, box_around, confidence_of, page_box, point_list, text_of, words,
};
use crate::geometry::Point;
use crate::page::{Glyph, LayoutLine, PageLayout};

const NAMESPACE: &str = "http://www.loc.gov/standards/alto/ns-v4#";

impl Frame {
    /// The frame for pages from [`PageLayout::to_alto_page`]. `image_name` is empty unless all are from one file.
    pub fn alto(image_name: &str) -> Self {
        let head = format!(
            "{DECLARATION}\n<alto xmlns=\"{NAMESPACE}\">\n{}\n<Layout>\n",
            description(image_name).to_fragment("")
        );
        Self { head, foot: "</Layout>\n</alto>\n".into() }
    }
}

impl PageLayout {
    /// The page as a document of its own.
    pub fn to_alto(&self) -> String {
        let blocks = blocks(self, "");
        let labels = blocks.iter().map(|block| block.label).chain(self.lines.iter().map(|line| line.label.as_str()));
        let labels: Vec<&str> = labels.filter(|label| !label.is_empty()).collect::<BTreeSet<_>>().into_iter().collect();
        let tags = labels
            .iter()
            .map(|label| Element::new("OtherTag").attribute("ID", tag_id(&labels, label)).attribute("LABEL", label));
        Element::new("alto")
            .attribute("xmlns", NAMESPACE)
            .child(description(&self.image_name))
            .children((!labels.is_empty()).then(|| Element::new("Tags").children(tags)))
            .child(Element::new("Layout").child(page(self, 1, &blocks, &labels)))
            .to_document()
    }

    /// The page as one of several, with this number from 1.
    pub fn to_alto_page(&self, number: usize) -> String {
        page(self, number, &blocks(self, &format!("p{number}_")), &[]).to_fragment("") + "\n"
    }
}

fn description(image_name: &str) -> Element {
    let source = Element::new("sourceImageInformation").child(Element::with_text("fileName", image_name));
    let software = Element::new("processingSoftware")
        .child(Element::with_text("softwareName", SOFTWARE))
        .child(Element::with_text("softwareVersion", VERSION));
    Element::new("Description")
        .child(Element::with_text("MeasurementUnit", "pixel"))
        .children((!image_name.is_empty()).then_some(source))
        .child(Element::new("Processing").attribute("ID", "ocrtrain_processing").child(software))
}

/// It is empty for a label that is not among `labels`.
fn tag_id(labels: &[&str], label: &str) -> String {
    labels.binary_search(&label).map_or(String::new(), |index| format!("ocrtrain_tag{}", index + 1))
}

fn page(page: &PageLayout, number: usize, blocks: &[Block], labels: &[&str]) -> Element {
    let outlined = |name, id: &str, label: &str, outline: &[Point]| {
        let polygon = Element::new("Polygon").attribute("POINTS", point_list(outline, ' '));
        let element = Element::new(name).attribute("ID", id).optional("TAGREFS", &tag_id(labels, label));
        at(box_around(outline), element).child(Element::new("Shape").child(polygon))
    };
    let text_line = |(id, line): &(String, &LayoutLine)| {
        outlined("TextLine", id, &line.label, &line.outline)
            .optional("BASELINE", &point_list(&line.baseline, ' '))
            .children(strings(line, true))
    };
    let text_block = |block: &Block| {
        outlined("TextBlock", &block.id, block.label, &block.outline).children(block.lines.iter().map(text_line))
    };
    let whole = page_box(page);
    Element::new("Page")
        .attribute("ID", format_args!("ocrtrain_page{number}"))
        .attribute("PHYSICAL_IMG_NR", number)
        .attribute("WIDTH", whole.right)
        .attribute("HEIGHT", whole.bottom)
        .child(at(whole, Element::new("PrintSpace")).children(blocks.iter().map(text_block)))
}

/// The words of a line, and the spaces between them.
pub(super) fn strings(line: &LayoutLine, with_glyphs: bool) -> Vec<Element> {
    let mut parts = Vec::new();
    for word in words(line.glyphs.as_deref().unwrap_or_default()) {
        if !parts.is_empty() {
            parts.push(Element::new("SP"));
        }
        let string = Element::new("String")
            .attribute("CONTENT", text_of(word))
            .attribute("WC", format_args!("{:.4}", confidence_of(word)));
        parts.push(at(bounds_of(word), string).children(word.iter().filter(|_| with_glyphs).flat_map(code_points)));
    }
    // The schema wants at least one string in a line.
    if parts.is_empty() {
        parts.push(Element::new("String").attribute("CONTENT", &line.text));
    }
    parts
}

/// The schema allows a glyph only one code point, so each of a character's has the same box.
fn code_points(glyph: &Glyph) -> impl Iterator<Item = Element> {
    glyph.text.chars().map(|code_point| {
        at(
            glyph.bounds,
            Element::new("Glyph")
                .attribute("CONTENT", code_point)
                .attribute("GC", format_args!("{:.4}", glyph.confidence)),
        )
    })
}

/// Gives an element its place.
fn at(Rect { left, top, right, bottom }: Rect, element: Element) -> Element {
    element
        .attribute("HPOS", left)
        .attribute("VPOS", top)
        .attribute("WIDTH", right - left)
        .attribute("HEIGHT", bottom - top)
}
