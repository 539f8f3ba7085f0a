//! ALTO, versions 1 to 4.

use roxmltree::Node;

use super::{LayoutLine, PageLayout, Point, children, descendants, pair, points, text_of};

pub(super) fn read(root: Node, page: Node) -> PageLayout {
    let described = |name| descendants(root, name).next().map(|node| text_of(node).trim().to_owned());
    PageLayout {
        image_name: described("fileName").unwrap_or_default(),
        size: pair(page, "WIDTH", "HEIGHT"),
        in_pixels: described("MeasurementUnit").is_none_or(|unit| unit.eq_ignore_ascii_case("pixel")),
        lines: descendants(page, "TextLine").map(line).collect(),
    }
}

fn line(node: Node) -> LayoutLine {
    let (mut text, mut words) = (String::new(), Vec::new());
    for child in node.children() {
        let content = child.attribute("CONTENT").unwrap_or("");
        match child.tag_name().name() {
            // Many programs write no `SP`, so every string is taken for a word.
            "String" => text.extend([" ", content]),
            // A hyphen at the end of a line is printed, even where it is stored as a soft one.
            "HYP" => text += &content.replace('\u{AD}', "-"),
            _ => {}
        }
        words.extend(
            pair(child, "HPOS", "VPOS")
                .filter(|_| child.tag_name().name() == "String")
                .map(|(left, _)| (content.to_owned(), left)),
        );
    }
    let polygon = children(node, "Shape").flat_map(|shape| children(shape, "Polygon")).next();
    let outline =
        Some(points(polygon.and_then(|polygon| polygon.attribute("POINTS")))).filter(|points| points.len() > 2);
    // Before version 4.2 a baseline was a single height, which needs no straightening and gives no points.
    LayoutLine {
        text,
        outline: outline.or_else(|| rectangle(node)).unwrap_or_default(),
        baseline: points(node.attribute("BASELINE")),
        words,
    }
}

fn rectangle(node: Node) -> Option<Vec<Point>> {
    let ((left, top), (width, height)) = (pair(node, "HPOS", "VPOS")?, pair(node, "WIDTH", "HEIGHT")?);
    Some(vec![(left, top), (left + width, top), (left + width, top + height), (left, top + height)])
}
