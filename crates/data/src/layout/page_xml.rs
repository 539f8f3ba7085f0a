//! PAGE XML, from 2009 on.

use roxmltree::Node;

use super::{LayoutLine, PageLayout, Point, children, descendants, pair, points, text_of};

pub(super) fn read(_root: Node, page: Node) -> PageLayout {
    PageLayout {
        image_name: page.attribute("imageFilename").unwrap_or("").into(),
        size: pair(page, "imageWidth", "imageHeight"),
        in_pixels: true,
        lines: descendants(page, "TextLine").map(line).collect(),
    }
}

fn line(node: Node) -> LayoutLine {
    let left = |word: Node| shape(word, "Coords").into_iter().map(|(x, _)| x).fold(f64::INFINITY, f64::min);
    let words: Vec<(String, f64)> = children(node, "Word").map(|word| (text(word), left(word))).collect();
    let from_words = || words.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" ");
    let text = Some(text(node)).filter(|text| !text.trim().is_empty()).unwrap_or_else(from_words);
    LayoutLine { text, outline: shape(node, "Coords"), baseline: shape(node, "Baseline"), words }
}

/// Of several readings, the one with the lowest index is the main one.
fn text(node: Node) -> String {
    let main = children(node, "TextEquiv")
        .min_by_key(|reading| reading.attribute("index").and_then(|index| index.parse().ok()).unwrap_or(0i64));
    let forms = main.into_iter().flat_map(|reading| children(reading, "Unicode").chain(children(reading, "PlainText")));
    forms.map(text_of).find(|text| !text.trim().is_empty()).unwrap_or_default()
}

/// Before 2013, points were elements.
fn shape(node: Node, name: &str) -> Vec<Point> {
    match children(node, name).next() {
        Some(shape) if shape.has_attribute("points") => points(shape.attribute("points")),
        Some(shape) => {
            children(shape, "Point").map(|point| pair(point, "x", "y")).collect::<Option<_>>().unwrap_or_default()
        }
        None => Vec::new(),
    }
}
