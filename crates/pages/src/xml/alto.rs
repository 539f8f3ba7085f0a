//! ALTO 4.

use std::io;

use ocrtrain_image::Rect;
use ocrtrain_recognize::Character;

use super::element::Element;
use crate::placed::{PlacedLine, PlacedPage, confidence_of, text_of};

const NAMESPACE: &str = "http://www.loc.gov/standards/alto/ns-v4#";

pub(crate) fn alto(pages: &[PlacedPage]) -> io::Result<String> {
    let only_file = pages.first().map(|first| &first.file).filter(|&file| pages.iter().all(|page| page.file == *file));
    let source = only_file
        .map(|file| Element::new("sourceImageInformation").child(Element::with_text("fileName", file.display())));
    let software = Element::new("processingSoftware")
        .child(Element::with_text("softwareName", "ocrtrain"))
        .child(Element::with_text("softwareVersion", env!("CARGO_PKG_VERSION")));
    let description = Element::new("Description")
        .child(Element::with_text("MeasurementUnit", "pixel"))
        .children(source)
        .child(Element::new("Processing").attribute("ID", "recognition").child(software));
    let layout = Element::new("Layout").children((1..).zip(pages).map(|(number, placed)| page(number, placed)));
    Element::new("alto").attribute("xmlns", NAMESPACE).child(description).child(layout).to_document()
}

fn page(number: usize, page: &PlacedPage) -> Element {
    let (width, height) = page.size;
    let lines = (1..).zip(&page.lines).map(|(line_number, line)| text_line(&format!("p{number}_l{line_number}"), line));
    let block = Element::new("TextBlock").attribute("ID", format_args!("p{number}_block")).children(lines);
    let whole = Rect { left: 0, top: 0, right: width as i32, bottom: height as i32 };
    Element::new("Page")
        .attribute("ID", format_args!("p{number}"))
        .attribute("PHYSICAL_IMG_NR", number.max(page.index + 1))
        .attribute("WIDTH", width)
        .attribute("HEIGHT", height)
        .child(at(whole, Element::new("PrintSpace")).children(page.text_bounds().map(|bounds| at(bounds, block))))
}

fn text_line(id: &str, line: &PlacedLine) -> Element {
    let mut parts = Vec::new();
    for word in line.words() {
        if !parts.is_empty() {
            parts.push(Element::new("SP"));
        }
        let string = Element::new("String").attribute("CONTENT", text_of(word)).attribute("WC", confidence_of(word));
        let glyphs = word.chunks(1).flat_map(|character| glyphs(line, character));
        parts.push(at(line.bounds_of(word), string).children(glyphs));
    }
    // The schema wants at least one string in a line.
    if parts.is_empty() {
        parts.push(Element::new("String").attribute("CONTENT", ""));
    }
    at(line.bounds, Element::new("TextLine").attribute("ID", id)).children(parts)
}

/// The schema allows a glyph only one code point, so each of a character's has the same box.
fn glyphs(line: &PlacedLine, character: &[Character]) -> Vec<Element> {
    let glyph =
        |code_point| Element::new("Glyph").attribute("CONTENT", code_point).attribute("GC", confidence_of(character));
    text_of(character).chars().map(|code_point| at(line.bounds_of(character), glyph(code_point))).collect()
}

/// Gives an element its place.
fn at(Rect { left, top, right, bottom }: Rect, element: Element) -> Element {
    element
        .attribute("HPOS", left)
        .attribute("VPOS", top)
        .attribute("WIDTH", right - left)
        .attribute("HEIGHT", bottom - top)
}
