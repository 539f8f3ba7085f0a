//! Reads PAGE XML, from the schema of 2009 on.

use ocrtrain_text::joins_without_space;
use roxmltree::Node;

use super::geometry::Point;
use super::page::{LayoutLine, PageLayout, Passage, Region, Word};
use super::reading_order::ReadingOrder;
use super::xml::{children, descendants, id_of, inherited_number, number, point, points, text_of};

/// One version of the text of a line, a word or a glyph.
#[derive(Default)]
struct TextEquiv {
    text: String,
    index: Option<i64>,
    /// Whether it has a confidence below 1.
    is_unsure: bool,
}

pub fn read(page: Node) -> PageLayout {
    // LAREX, OCR4all and Calamari keep the ground truth under index 0, and OCR results from 1 on. Others count from 1.
    let mut line_texts = descendants(page, "TextLine").flat_map(|line| children(line, "TextEquiv"));
    let truth_is_index_0 = line_texts.any(|equiv| equiv.attribute("index").map(str::trim) == Some("0"));

    let mut lines = Vec::new();
    let mut regions = Vec::new();
    let mut passages = Vec::new();
    let mut has_confidences = false;
    for region in page.descendants().filter(|&node| is_region(node)) {
        let first = passages.len();
        let region_text = own_text_of_region(region);
        for line in children(region, "TextLine") {
            let TextEquiv { text, index, is_unsure } = read_text(line);
            let is_uncorrected = truth_is_index_0 && index.is_some_and(|index| index > 0) && !text.trim().is_empty();
            has_confidences |= is_unsure && !truth_is_index_0;
            passages.push((line, Passage::Line(lines.len())));
            lines.push(LayoutLine {
                id: id_of(line),
                label: label_of(line),
                region: Some(regions.len()),
                position: line.range().start,
                text,
                outline: read_shape(line, "Coords"),
                baseline: read_shape(line, "Baseline"),
                rotation: inherited_number(line, "orientation") + inherited_number(line, "readingOrientation"),
                is_uncorrected,
                is_in_region_text: region_text.is_some(),
                words: children(line, "Word").map(read_word).collect(),
                ..LayoutLine::default()
            });
        }
        regions.push(Region { id: id_of(region), label: label_of(region), outline: read_shape(region, "Coords") });
        if passages[first..].iter().all(|&(line, _)| line_index(line).is_some()) {
            passages[first..].sort_by_key(|&(line, _)| line_index(line));
        }
        if let Some(TextEquiv { text, is_unsure, .. }) = region_text {
            has_confidences |= is_unsure && !truth_is_index_0;
            passages.push((region, Passage::Text(text)));
        }
    }
    PageLayout {
        image_name: page.attribute("imageFilename").unwrap_or("").into(),
        size: point(page, "imageWidth", "imageHeight"),
        in_pixels: true,
        lines,
        regions,
        passages: ReadingOrder::of_page(page).arrange(passages),
        has_confidences,
        unsure_words: 0,
    }
}

/// Transkribus puts lines into the cells of tables too.
fn is_region(node: Node) -> bool {
    node.tag_name().name() == "TextRegion" || children(node, "TextLine").next().is_some()
}

/// The text of a region, if neither its lines nor the regions within it have any.
fn own_text_of_region(region: Node) -> Option<TextEquiv> {
    let has_text = |equiv: &TextEquiv| !equiv.text.trim().is_empty();
    let is_transcribed_in_parts = region.descendants().skip(1).any(|part| has_text(&read_own_text(part)));
    Some(read_own_text(region)).filter(|own| has_text(own) && !is_transcribed_in_parts)
}

/// A line's place in its region. Transkribus writes it as `custom="readingOrder {index:3;}"`.
fn line_index(line: Node) -> Option<u32> {
    line.attribute("index").or_else(|| in_custom(line, "readingOrder", "index:"))?.trim().parse().ok()
}

fn label_of(node: Node) -> String {
    in_custom(node, "structure", "type:").or(node.attribute("type")).unwrap_or("").trim().into()
}

fn in_custom<'a>(node: Node<'a, '_>, group: &str, key: &str) -> Option<&'a str> {
    node.attribute("custom")?.split_once(group)?.1.split_once(key)?.1.split([';', '}']).next()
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
    let parts: Vec<TextEquiv> = children(node, "Word").chain(children(node, "Glyph")).map(read_text).collect();
    let mut text = String::new();
    for part in &parts {
        if node.tag_name().name() == "TextLine" && !joins_without_space(&text, &part.text) {
            text.push(' ');
        }
        text += &part.text;
    }
    TextEquiv {
        text,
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
