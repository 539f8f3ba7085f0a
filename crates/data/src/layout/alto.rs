//! Reads ALTO, versions 1 to 4.

use ocrtrain_text::is_unspaced;
use roxmltree::Node;

use super::geometry::Point;
use super::page::{LayoutLine, PageLayout, Word};
use super::xml::{children, descendants, inherited_number, number, point, points, text_of};

const SOFT_HYPHEN: char = '\u{AD}';
/// Printers and transcribers put one of these where a word is broken.
const HYPHENS: [char; 6] = ['-', '\u{2010}', '\u{2011}', '⸗', '¬', '='];

/// How a file separates its words.
#[derive(Clone, Copy, PartialEq)]
enum Spaces {
    /// There is an `SP` element wherever there is a space.
    Marked,
    /// Many programs write no `SP` at all. In their files, every string is taken for a word.
    Implied,
}

pub(super) fn read(root: Node, page: Node) -> PageLayout {
    let description = |name| descendants(root, name).next().map(|node| text_of(node).trim().to_owned());
    let spaces = if descendants(page, "SP").next().is_some() { Spaces::Marked } else { Spaces::Implied };
    let is_unsure = |string: Node| number(string, "WC").is_some_and(|confidence| confidence < 1.0);
    let is_corrected = page.descendants().any(|node| matches!(node.attribute("CS"), Some("true" | "1")));
    PageLayout {
        image_name: description("fileName").unwrap_or_default(),
        size: point(page, "WIDTH", "HEIGHT"),
        in_pixels: description("MeasurementUnit").is_none_or(|unit| unit.eq_ignore_ascii_case("pixel")),
        lines: descendants(page, "TextLine").map(|line| read_line(line, spaces)).collect(),
        has_confidences: !is_corrected && descendants(page, "String").any(is_unsure),
        has_plain_boxes: false,
    }
}

fn read_line(line: Node, spaces: Spaces) -> LayoutLine {
    LayoutLine {
        text: read_text(line, spaces),
        outline: read_polygon(line).or_else(|| read_rectangle(line)).unwrap_or_default(),
        // Before version 4.2 a baseline was a single height, which needs no straightening and gives no points.
        baseline: points(line, "BASELINE"),
        rotation: inherited_number(line, "ROTATION"),
        is_uncorrected: false,
        words: children(line, "String").filter_map(read_word).collect(),
    }
}

fn read_text(line: Node, spaces: Spaces) -> String {
    let mut text = String::new();
    for child in line.children() {
        let content = child.attribute("CONTENT").unwrap_or("");
        match child.tag_name().name() {
            "SP" => text.push(' '),
            "String" => {
                let is_within_unspaced_script = text.ends_with(is_unspaced) && content.starts_with(is_unspaced);
                if spaces == Spaces::Implied && !is_within_unspaced_script {
                    text.push(' ');
                }
                text.push_str(content);
            }
            // The hyphen is printed once, even if it is stored as a soft one, or is in the last string too.
            "HYP" => {
                text.truncate(text.trim_end_matches([' ', SOFT_HYPHEN]).len());
                if !text.ends_with(HYPHENS) {
                    text.push_str(&content.replace(SOFT_HYPHEN, "-"));
                }
            }
            _ => {}
        }
    }
    text
}

fn read_word(string: Node) -> Option<Word> {
    Some(Word { text: string.attribute("CONTENT")?.to_owned(), left: point(string, "HPOS", "VPOS")?.x })
}

fn read_polygon(line: Node) -> Option<Vec<Point>> {
    let polygon = children(line, "Shape").flat_map(|shape| children(shape, "Polygon")).next()?;
    let corners = points(polygon, "POINTS");
    if corners.len() >= 3 { Some(corners) } else { None }
}

fn read_rectangle(line: Node) -> Option<Vec<Point>> {
    let Point { x: left, y: top } = point(line, "HPOS", "VPOS")?;
    let right = left + number(line, "WIDTH")?;
    let bottom = top + number(line, "HEIGHT")?;
    let corners = [(left, top), (right, top), (right, bottom), (left, bottom)];
    Some(corners.map(|(x, y)| Point { x, y }).to_vec())
}
