//! Reads ALTO, versions 1 to 4.

use std::collections::HashMap;

use ocrtrain_text::{HYPHENS, SOFT_HYPHEN, joins_without_space};
use roxmltree::Node;

use super::geometry::{Bounds, Point};
use super::page::{LayoutLine, PageLayout, Passage, Region, Word};
use super::reading_order::ReadingOrder;
use super::xml::{children, descendants, id_of, inherited_number, number, point, points, text_of};

/// How a file separates its words.
#[derive(Clone, Copy, PartialEq)]
enum Spaces {
    /// There is an `SP` element wherever there is a space.
    Marked,
    /// Many programs write no `SP` at all. In their files, every string is taken for a word.
    Implied,
}

pub fn read(root: Node, page: Node) -> PageLayout {
    let description = |name| descendants(root, name).next().map(|node| text_of(node).trim().to_owned());
    let spaces = if descendants(page, "SP").next().is_some() { Spaces::Marked } else { Spaces::Implied };
    let is_unsure = |string: Node| number(string, "WC").is_some_and(|confidence| confidence < 1.0);
    let is_corrected = page.descendants().any(|node| matches!(node.attribute("CS"), Some("true" | "1")));
    let lines: Vec<Node> = descendants(page, "TextLine").collect();
    let passages = lines.iter().copied().zip((0..).map(Passage::Line)).collect();
    let tags = descendants(root, "Tags").flat_map(|tags| tags.children());
    let labels: HashMap<&str, &str> =
        tags.filter_map(|tag| Some((tag.attribute("ID")?, tag.attribute("LABEL")?))).collect();
    let label_of = |node: Node| {
        let mut references = node.attribute("TAGREFS").unwrap_or("").split_whitespace();
        references.find_map(|id| labels.get(id).copied()).unwrap_or("").to_owned()
    };
    let blocks: Vec<Node> = descendants(page, "TextBlock").collect();
    let region = |&block: &Node| Region { id: id_of(block), label: label_of(block), outline: read_outline(block) };
    let line = |&line: &Node| LayoutLine {
        label: label_of(line),
        region: line.parent().and_then(|parent| blocks.binary_search(&parent).ok()),
        ..read_line(line, spaces)
    };
    PageLayout {
        image_name: description("fileName").unwrap_or_default(),
        size: point(page, "WIDTH", "HEIGHT"),
        in_pixels: description("MeasurementUnit").is_none_or(|unit| unit.eq_ignore_ascii_case("pixel")),
        lines: lines.iter().map(line).collect(),
        regions: blocks.iter().map(region).collect(),
        passages: ReadingOrder::of_alto(root).arrange(passages),
        has_confidences: !is_corrected && descendants(page, "String").any(is_unsure),
        unsure_words: 0,
    }
}

fn read_line(line: Node, spaces: Spaces) -> LayoutLine {
    LayoutLine {
        id: id_of(line),
        position: line.range().start,
        text: read_text(line, spaces),
        outline: read_outline(line),
        // Before version 4.2 a baseline was a single height, which needs no straightening and gives no points.
        baseline: points(line, "BASELINE"),
        rotation: inherited_number(line, "ROTATION"),
        words: children(line, "String").filter_map(read_word).collect(),
        ..LayoutLine::default()
    }
}

fn read_text(line: Node, spaces: Spaces) -> String {
    let mut text = String::new();
    for child in line.children() {
        let content = child.attribute("CONTENT").unwrap_or("");
        match child.tag_name().name() {
            "SP" => text.push(' '),
            "String" => {
                if spaces == Spaces::Implied && !joins_without_space(&text, content) {
                    text.push(' ');
                }
                text.push_str(content);
            }
            "HYP" => end_with_hyphen(&mut text, content),
            _ => {}
        }
    }
    // Some programs mark a broken word only on its first part, or only with a soft hyphen.
    let last_part = children(line, "String").last().and_then(|string| string.attribute("SUBS_TYPE"));
    if text.ends_with(SOFT_HYPHEN) || (last_part == Some("HypPart1") && text.ends_with(char::is_alphabetic)) {
        end_with_hyphen(&mut text, "");
    }
    text
}

/// The hyphen is printed once, even if it is `stored` as a soft one or as nothing, or is in the last string too.
fn end_with_hyphen(text: &mut String, stored: &str) {
    text.truncate(text.trim_end_matches([' ', SOFT_HYPHEN]).len());
    // Transcribers of Fraktur often type its double hyphen as an equals sign.
    if !text.ends_with(HYPHENS) && !text.ends_with('=') {
        let printed = stored.trim().trim_matches(SOFT_HYPHEN);
        text.push_str(if printed.is_empty() { "-" } else { printed });
    }
}

fn read_word(string: Node) -> Option<Word> {
    Some(Word { text: string.attribute("CONTENT")?.to_owned(), left: point(string, "HPOS", "VPOS")?.x })
}

fn read_outline(node: Node) -> Vec<Point> {
    read_polygon(node).or_else(|| read_rectangle(node)).unwrap_or_default()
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
    Some(Bounds { left, top, right, bottom }.corners().to_vec())
}
