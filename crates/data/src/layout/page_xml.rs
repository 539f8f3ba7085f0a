//! Reads PAGE XML, from the schema of 2009 on.

use roxmltree::Node;

use super::geometry::Point;
use super::page::{LayoutLine, PageLayout, Word};
use super::xml::{children, descendants, inherited_number, number, point, points, text_of};

/// One version of the text of a line, a word or a glyph.
#[derive(Default)]
struct TextEquiv {
    text: String,
    index: Option<i64>,
    /// Whether it has a confidence below 1.
    is_unsure: bool,
}

pub(super) fn read(page: Node) -> PageLayout {
    // LAREX, OCR4all and Calamari keep the ground truth under index 0, and OCR results from 1 on. Others count from 1.
    let mut line_texts = descendants(page, "TextLine").flat_map(|line| children(line, "TextEquiv"));
    let truth_is_index_0 = line_texts.any(|equiv| equiv.attribute("index").map(str::trim) == Some("0"));

    let mut lines = Vec::new();
    let mut has_confidences = false;
    for line in descendants(page, "TextLine") {
        let TextEquiv { text, index, is_unsure } = read_text(line);
        let is_uncorrected = truth_is_index_0 && index.is_some_and(|index| index > 0) && !text.trim().is_empty();
        has_confidences |= is_unsure && !truth_is_index_0;
        lines.push(LayoutLine {
            text,
            outline: read_shape(line, "Coords"),
            baseline: read_shape(line, "Baseline"),
            rotation: inherited_number(line, "orientation") + inherited_number(line, "readingOrientation"),
            is_uncorrected,
            words: children(line, "Word").map(read_word).collect(),
        });
    }
    PageLayout {
        image_name: page.attribute("imageFilename").unwrap_or("").into(),
        size: point(page, "imageWidth", "imageHeight"),
        in_pixels: true,
        lines,
        has_confidences,
        has_plain_boxes: false,
    }
}

fn read_word(word: Node) -> Word {
    let left = read_shape(word, "Coords").iter().map(|corner| corner.x).fold(f64::INFINITY, f64::min);
    Word { text: read_text(word).text, left }
}

/// Returns the text of a line, a word or a glyph. If it has none of its own, the texts of its parts are joined.
fn read_text(node: Node) -> TextEquiv {
    let own = read_own_text(node);
    if !own.text.trim().is_empty() {
        return own;
    }
    let (part_name, separator) = match node.tag_name().name() {
        "TextLine" => ("Word", " "),
        "Word" => ("Glyph", ""),
        _ => return own,
    };
    let parts: Vec<TextEquiv> = children(node, part_name).map(read_text).collect();
    TextEquiv {
        text: parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(separator),
        index: parts.iter().filter_map(|part| part.index).min(),
        is_unsure: parts.iter().any(|part| part.is_unsure),
    }
}

/// Returns the `TextEquiv` with the lowest index. One without an index ranks just after index 0, and counts only if it
/// has text.
fn read_own_text(node: Node) -> TextEquiv {
    let equivs = children(node, "TextEquiv").map(read_text_equiv);
    let candidates = equivs.filter(|equiv| equiv.index.is_some() || !equiv.text.is_empty());
    candidates.min_by_key(|equiv| (equiv.index.unwrap_or(0), equiv.index.is_none())).unwrap_or_default()
}

fn read_text_equiv(equiv: Node) -> TextEquiv {
    let forms = children(equiv, "Unicode").chain(children(equiv, "PlainText"));
    TextEquiv {
        text: forms.map(text_of).find(|text| !text.trim().is_empty()).unwrap_or_default(),
        index: equiv.attribute("index").and_then(|index| index.trim().parse().ok()),
        is_unsure: number(equiv, "conf").is_some_and(|confidence| confidence < 1.0),
    }
}

/// Returns the points of the child that has this name.
fn read_shape(node: Node, name: &str) -> Vec<Point> {
    let Some(shape) = children(node, name).next() else { return Vec::new() };
    if shape.has_attribute("points") {
        return points(shape, "points");
    }
    // Before 2013, each point was an element.
    children(shape, "Point").map(|corner| point(corner, "x", "y")).collect::<Option<_>>().unwrap_or_default()
}
