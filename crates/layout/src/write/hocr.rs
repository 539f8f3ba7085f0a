//! hOCR 1.2, as XHTML.

use ocrtrain_image::Rect;
use ocrtrain_text::is_right_to_left;

use super::element::{DECLARATION, Element};
use super::parts::{
    Block, Frame, SOFTWARE, VERSION, blocks, bounds_of, box_around, confidence_of, page_box, text_of, words,
};
use crate::page::{Glyph, LayoutLine, PageLayout};

impl Frame {
    /// The frame for pages from [`PageLayout::to_hocr_page`].
    pub fn hocr(title: &str) -> Self {
        let meta = |name, content: &str| Element::new("meta").attribute("name", name).attribute("content", content);
        let head = Element::new("head")
            .child(Element::with_text("title", title))
            .child(Element::new("meta").attribute("charset", "utf-8"))
            .child(meta("ocr-system", &format!("{SOFTWARE} {VERSION}")))
            .child(meta("ocr-capabilities", "ocr_page ocr_carea ocr_par ocr_line ocrx_word ocrp_wconf ocrp_dir"));
        let start = r#"<html xmlns="http://www.w3.org/1999/xhtml">"#;
        Self {
            head: format!("{DECLARATION}\n<!DOCTYPE html>\n{start}\n{}\n<body>\n", head.to_fragment("")),
            foot: "</body>\n</html>\n".into(),
        }
    }
}

impl PageLayout {
    /// The page as one of several, with this number from 1.
    pub fn to_hocr_page(&self, number: usize) -> String {
        let title = format!("image \"{}\"; {}; ppageno {}", self.image_name, bbox(page_box(self)), number - 1);
        let blocks = blocks(self, &format!("p{number}_"));
        let areas = blocks.iter().filter(|block| !block.lines.is_empty()).map(area);
        classed("div", "ocr_page", title).attribute("id", format_args!("page_{number}")).children(areas).to_fragment("")
            + "\n"
    }
}

fn area(block: &Block) -> Element {
    let title = bbox(box_around(&block.outline));
    let lines = block.lines.iter().map(|(id, own)| line(own).attribute("id", id));
    classed("div", "ocr_carea", title.clone())
        .child(classed("p", "ocr_par", title).attribute("id", &block.id).children(lines))
}

fn line(line: &LayoutLine) -> Element {
    let bounds = box_around(&line.outline);
    let mut title = bbox(bounds);
    if let [start, .., end] = line.baseline[..] {
        let (along, quarter) = (end - start, (end - start).nearest_quarter());
        if quarter.x == 1.0 && along.x > 0.0 {
            let slope = along.y / along.x;
            let offset = start.y + slope * (f64::from(bounds.left) - start.x) - f64::from(bounds.bottom);
            title += &format!("; baseline {slope:.3} {offset:.0}");
        } else if !line.runs_down {
            title += &format!("; textangle {:.0}", quarter.degrees().rem_euclid(360.0));
        }
    }
    let word = |glyphs: &[Glyph]| {
        let title = format!("{}; x_wconf {:.0}", bbox(bounds_of(glyphs)), 100.0 * confidence_of(glyphs));
        Element::with_text("span", text_of(glyphs)).attribute("class", "ocrx_word").attribute("title", title)
    };
    classed("span", "ocr_line", title)
        .optional("dir", if is_right_to_left(&line.text) { "rtl" } else { "" })
        .children(words(line.glyphs.as_deref().unwrap_or_default()).map(word))
}

/// It gets an end tag even if it stays empty, as a browser would otherwise leave it open.
fn classed(name: &'static str, class: &str, title: String) -> Element {
    Element::with_text(name, "").attribute("class", class).attribute("title", title)
}

fn bbox(Rect { left, top, right, bottom }: Rect) -> String {
    format!("bbox {left} {top} {right} {bottom}")
}
