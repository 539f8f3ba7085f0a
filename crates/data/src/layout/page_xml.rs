//! PAGE XML, from 2009 on.

use roxmltree::Node;

use super::{LayoutLine, PageLayout, Point, children, descendants, inherited, number, pair, points, text_of};

/// One `TextEquiv`.
#[derive(Default)]
struct Reading {
    text: String,
    index: Option<i64>,
    is_unsure: bool,
}

pub(super) fn read(_root: Node, page: Node) -> PageLayout {
    // LAREX, OCR4all and Calamari keep the ground truth under index 0, and OCR results from 1 on. Others count from 1.
    let is_truth = |reading: Node| reading.attribute("index").map(str::trim) == Some("0");
    let has_index_0 = descendants(page, "TextLine").flat_map(|line| children(line, "TextEquiv")).any(is_truth);
    let mut lines = Vec::new();
    let mut has_confidences = false;
    for node in descendants(page, "TextLine") {
        let reading = reading_of(node);
        let is_uncorrected = has_index_0 && reading.index > Some(0) && !reading.text.trim().is_empty();
        has_confidences |= reading.is_unsure && !has_index_0;
        lines.push(LayoutLine {
            text: reading.text,
            outline: shape(node, "Coords"),
            baseline: shape(node, "Baseline"),
            rotation: inherited(node, "orientation") + inherited(node, "readingOrientation"),
            is_uncorrected,
            words: children(node, "Word").map(|word| (reading_of(word).text, left_edge(word))).collect(),
        });
    }
    PageLayout {
        image_name: page.attribute("imageFilename").unwrap_or("").into(),
        size: pair(page, "imageWidth", "imageHeight"),
        in_pixels: true,
        lines,
        has_confidences,
    }
}

fn left_edge(word: Node) -> f64 {
    shape(word, "Coords").into_iter().map(|(x, _)| x).fold(f64::INFINITY, f64::min)
}

/// The text of a line or a word. Without one of its own, it is that of its parts.
fn reading_of(node: Node) -> Reading {
    let own = main_reading(node);
    let (part, separator) = match node.tag_name().name() {
        _ if !own.text.trim().is_empty() => return own,
        "TextLine" => ("Word", " "),
        "Word" => ("Glyph", ""),
        _ => return own,
    };
    let parts: Vec<Reading> = children(node, part).map(reading_of).collect();
    Reading {
        text: parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(separator),
        index: parts.iter().filter_map(|part| part.index).min(),
        is_unsure: parts.iter().any(|part| part.is_unsure),
    }
}

/// The one with the lowest index. One with no index comes just after index 0, and counts only if it has text.
fn main_reading(node: Node) -> Reading {
    let read = |reading: Node| {
        let forms = children(reading, "Unicode").chain(children(reading, "PlainText"));
        Reading {
            text: forms.map(text_of).find(|text| !text.trim().is_empty()).unwrap_or_default(),
            index: reading.attribute("index").and_then(|index| index.trim().parse().ok()),
            is_unsure: number(reading, "conf").is_some_and(|confidence| confidence < 1.0),
        }
    };
    let readings = children(node, "TextEquiv").map(read);
    readings
        .filter(|reading| reading.index.is_some() || !reading.text.is_empty())
        .min_by_key(|reading| (reading.index.unwrap_or(0), reading.index.is_none()))
        .unwrap_or_default()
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
