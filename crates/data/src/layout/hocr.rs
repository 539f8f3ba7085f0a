//! Reads hOCR, as Tesseract and others write it in XHTML.

use ocrtrain_text::is_unspaced;
use roxmltree::Node;

use super::geometry::{Bounds, Point};
use super::page::{LayoutLine, PageLayout};
use crate::rect::LINE_MARGIN;

/// Tesseract gives a line one of the last three classes in place of the first if it is not in the body of the page.
const LINE_CLASSES: [&str; 5] = ["ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"];

pub(super) fn read(root: Node) -> Vec<PageLayout> {
    root.descendants().filter(|&node| has_class(node, "ocr_page")).map(read_page).collect()
}

fn has_class(node: Node, class: &str) -> bool {
    node.attribute("class").is_some_and(|classes| classes.split_whitespace().any(|own| own == class))
}

fn is_line(node: Node) -> bool {
    LINE_CLASSES.iter().any(|class| has_class(node, class))
}

/// The value of a property in a node's title, which has the form `name value; name value`.
fn property<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    // The name of the image comes first and may hold anything, so the search starts at the end.
    let mut properties = node.attribute("title")?.rsplit(';');
    properties.find_map(|property| property.trim_start().strip_prefix(name)?.strip_prefix(' '))
}

fn numbers<const COUNT: usize>(node: Node, name: &str) -> Option<[f64; COUNT]> {
    let finite = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Vec<f64> = property(node, name)?.split_whitespace().map(finite).collect::<Option<_>>()?;
    numbers.try_into().ok()
}

fn read_page(page: Node) -> PageLayout {
    // Some programs use the classes of headers and captions for blocks of lines.
    let is_innermost_line = |&node: &Node| is_line(node) && !node.descendants().skip(1).any(is_line);
    PageLayout {
        image_name: property(page, "image").unwrap_or_default().trim().trim_matches('"').into(),
        size: numbers(page, "bbox").map(|[_, _, x, y]| Point { x, y }),
        in_pixels: true,
        lines: page.descendants().filter(is_innermost_line).map(read_line).collect(),
        has_confidences: true,
        has_plain_boxes: true,
    }
}

fn read_line(line: Node) -> LayoutLine {
    let corners = |Bounds { left, top, right, bottom }| [(left, top), (right, top), (right, bottom), (left, bottom)];
    let outline = recognised_area(line).map(|area| corners(area).map(|(x, y)| Point { x, y }).to_vec());
    LayoutLine {
        text: read_text(line),
        outline: outline.unwrap_or_default(),
        baseline: Vec::new(),
        rotation: numbers(line, "textangle").map_or(0.0, |[degrees]| degrees),
        is_uncorrected: false,
        words: Vec::new(),
    }
}

/// The area that Tesseract gives its network: the line's ink, room for ascenders and descenders, and a margin.
fn recognised_area(line: Node) -> Option<Bounds> {
    let [left, mut top, right, mut bottom] = numbers(line, "bbox")?;
    if let Some([slope, offset]) = numbers(line, "baseline")
        && let Some([size]) = numbers(line, "x_size")
        && let Some([descenders]) = numbers(line, "x_descenders")
        && right - left > bottom - top
    {
        let baseline = bottom + offset + slope * (right - left) / 2.0;
        top = top.min(baseline + descenders - size);
        bottom = bottom.max(baseline + descenders);
    }
    let margin = f64::from(LINE_MARGIN);
    Some(Bounds { left: left - margin, top: top - margin, right: right + margin, bottom: bottom + margin })
}

fn read_text(line: Node) -> String {
    let all_text =
        |node: Node| node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect::<String>();
    let mut text = String::new();
    for word in line.descendants().filter(|&node| has_class(node, "ocrx_word")).map(all_text) {
        let word = word.trim();
        let joins_without_space = text.ends_with(is_unspaced) && word.starts_with(is_unspaced);
        if !text.is_empty() && !joins_without_space {
            text.push(' ');
        }
        text += word;
    }
    if text.is_empty() { all_text(line) } else { text }
}

#[cfg(test)]
mod tests {
    use crate::{Image, PageLayout, Rect};

    const PAGE: &str = r#"<html><body><div class="ocr_page" title='image "a; bbox 1.png"; bbox 0 0 200 100'>
        <span class="ocr_header" title="bbox 10 20 110 30; baseline 0 0; x_size 20; x_descenders 5">
          <span class="ocrx_word">a</span><span class="ocrx_word"><em>&lt;b</em></span></span>
        <span class="ocr_line" title="bbox 150 10 170 90; textangle 90">up</span>
        <span class="ocr_line" title="bbox 1 2 x">lost</span></div></body></html>"#;

    #[test]
    fn lines_are_cut_as_tesseract_cuts_them() {
        let layout = PageLayout::parse_hocr(PAGE).unwrap().remove(0);
        assert_eq!(layout.texts().collect::<Vec<_>>(), ["a <b", "up", "lost"]);
        let lines = layout.cut(&Image::grey(200, vec![255; 200 * 100]).unwrap(), false).unwrap();
        let [Ok(header), Ok(turned), Err(_)] = &lines[..] else { panic!("the wrong lines were cut") };
        assert_eq!(header.bounds, Rect { left: 6, top: 11, right: 114, bottom: 39 });
        assert_eq!((turned.image.width(), turned.image.height()), (88, 28));
    }
}
