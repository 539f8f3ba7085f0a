//! PAGE XML of 2019.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::DateTime;
use ocrtrain_image::Rect;
use ocrtrain_recognize::Character;
use ocrtrain_text::is_right_to_left;

use super::element::Element;
use crate::placed::{PlacedLine, PlacedPage, confidence_of, text_of};

const NAMESPACE: &str = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15";

pub(crate) fn page(page: &PlacedPage) -> io::Result<String> {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let now = format!("{:?}", DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default());
    let metadata = Element::new("Metadata")
        .child(Element::with_text("Creator", concat!("ocrtrain ", env!("CARGO_PKG_VERSION"))))
        .child(Element::with_text("Created", &now))
        .child(Element::with_text("LastChange", &now));

    let lines = (1..).zip(&page.lines).map(|(number, line)| text_line(&format!("l{number}"), line));
    let region = page.text_bounds().map(|bounds| placed("TextRegion", "region", bounds).children(lines));
    let content = Element::new("Page")
        .attribute("imageFilename", page.file.display())
        .attribute("imageWidth", page.size.0)
        .attribute("imageHeight", page.size.1)
        .children(region);
    Element::new("PcGts").attribute("xmlns", NAMESPACE).child(metadata).child(content).to_document()
}

fn text_line(id: &str, line: &PlacedLine) -> Element {
    let mut element = placed("TextLine", id, line.bounds);
    if line.runs_down {
        element = element.attribute("readingDirection", "top-to-bottom");
    } else if is_right_to_left(&line.reading.text) {
        element = element.attribute("readingDirection", "right-to-left");
    }
    let words = (1..).zip(line.words()).map(|(number, characters)| word(&format!("{id}_w{number}"), line, characters));
    element.children(words).child(text_equiv(&line.reading.characters))
}

fn word(id: &str, line: &PlacedLine, characters: &[Character]) -> Element {
    let glyphs = (1..).zip(characters.chunks(1)).map(|(number, character)| {
        placed("Glyph", &format!("{id}_g{number}"), line.bounds_of(character)).child(text_equiv(character))
    });
    placed("Word", id, line.bounds_of(characters)).children(glyphs).child(text_equiv(characters))
}

/// An element that begins with its outline.
fn placed(name: &'static str, id: &str, Rect { left, top, right, bottom }: Rect) -> Element {
    let points = format!("{left},{top} {right},{top} {right},{bottom} {left},{bottom}");
    Element::new(name).attribute("id", id).child(Element::new("Coords").attribute("points", points))
}

fn text_equiv(characters: &[Character]) -> Element {
    let text = Element::with_text("Unicode", text_of(characters));
    Element::new("TextEquiv").attribute("conf", confidence_of(characters)).child(text)
}
