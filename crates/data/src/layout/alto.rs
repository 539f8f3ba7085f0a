//! ALTO, versions 1 to 4.

use ocrtrain_text::is_unspaced;
use roxmltree::Node;

use super::{LayoutLine, PageLayout, Point, children, descendants, inherited, number, pair, points, text_of};

const SOFT_HYPHEN: char = '\u{AD}';
/// What printers and transcribers put where a word is broken.
const HYPHENS: [char; 6] = ['-', '\u{2010}', '\u{2011}', '⸗', '¬', '='];

pub(super) fn read(root: Node, page: Node) -> PageLayout {
    let described = |name| descendants(root, name).next().map(|node| text_of(node).trim().to_owned());
    let marks_spaces = descendants(page, "SP").next().is_some();
    let is_unsure = |string: Node| number(string, "WC").is_some_and(|confidence| confidence < 1.0);
    let is_corrected = page.descendants().any(|node| matches!(node.attribute("CS"), Some("true" | "1")));
    PageLayout {
        image_name: described("fileName").unwrap_or_default(),
        size: pair(page, "WIDTH", "HEIGHT"),
        in_pixels: described("MeasurementUnit").is_none_or(|unit| unit.eq_ignore_ascii_case("pixel")),
        lines: descendants(page, "TextLine").map(|node| line(node, marks_spaces)).collect(),
        has_confidences: !is_corrected && descendants(page, "String").any(is_unsure),
    }
}

/// Many programs write no `SP`. In their files, every string is taken for a word.
fn text(line: Node, marks_spaces: bool) -> String {
    let mut text = String::new();
    for child in line.children() {
        let content = child.attribute("CONTENT").unwrap_or("");
        match child.tag_name().name() {
            "SP" => text.push(' '),
            "String" => {
                let is_joined = marks_spaces || text.ends_with(is_unspaced) && content.starts_with(is_unspaced);
                text.extend([if is_joined { "" } else { " " }, content]);
            }
            // The hyphen is printed once, even where it is stored as a soft one, or in the last string too.
            "HYP" => {
                text.truncate(text.trim_end_matches([' ', SOFT_HYPHEN]).len());
                if !text.ends_with(HYPHENS) {
                    text += &content.replace(SOFT_HYPHEN, "-");
                }
            }
            _ => {}
        }
    }
    text
}

fn line(node: Node, marks_spaces: bool) -> LayoutLine {
    let word = |string: Node| Some((string.attribute("CONTENT")?.to_owned(), pair(string, "HPOS", "VPOS")?.0));
    let polygon = children(node, "Shape").flat_map(|shape| children(shape, "Polygon")).next();
    let outline =
        Some(points(polygon.and_then(|polygon| polygon.attribute("POINTS")))).filter(|points| points.len() > 2);
    // Before version 4.2 a baseline was a single height, which needs no straightening and gives no points.
    LayoutLine {
        text: text(node, marks_spaces),
        outline: outline.or_else(|| rectangle(node)).unwrap_or_default(),
        baseline: points(node.attribute("BASELINE")),
        rotation: inherited(node, "ROTATION"),
        is_uncorrected: false,
        words: children(node, "String").filter_map(word).collect(),
    }
}

fn rectangle(node: Node) -> Option<Vec<Point>> {
    let ((left, top), (width, height)) = (pair(node, "HPOS", "VPOS")?, pair(node, "WIDTH", "HEIGHT")?);
    Some(vec![(left, top), (left + width, top), (left + width, top + height), (left, top + height)])
}
