//! Reads hOCR. It is HTML, so it need not be well-formed XML.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use ocrtrain_text::joins_without_space;

use super::geometry::{Bounds, Point};
use super::hocr_line::LineFacts;
use super::page::{LayoutLine, PageLayout, Passage, Region};

/// Tesseract gives a line one of the last three classes in place of the first if it is not in the body of the page.
const LINE_CLASSES: [&str; 5] = ["ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"];
/// A word whose confidence is below this percentage is unsure.
const UNSURE: f64 = 50.0;
/// An end tag closes no element that was opened more than this many elements ago.
const MAX_UNCLOSED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Page,
    Paragraph,
    Line,
    Word,
    Other,
}

/// The `title` of an element, which has the form `name value; name value`.
struct Title(String);

/// A line whose end has not been met yet.
struct OpenLine {
    facts: LineFacts,
    words: Vec<String>,
    is_in_word: bool,
    /// All of its text, for a line that is not divided into words.
    text: String,
}

#[derive(Default)]
struct Parser {
    pages: Vec<PageLayout>,
    open: Vec<(Vec<u8>, Class)>,
    line: Option<OpenLine>,
}

pub fn read(html: &str) -> Vec<PageLayout> {
    let mut parser = Parser::default();
    for token in Tokenizer::new_with_emitter(html, DefaultEmitter::default()).flatten() {
        match token {
            Token::StartTag(tag) => parser.start(&tag),
            Token::EndTag(tag) => parser.end(&tag.name),
            Token::String(text) => parser.add_text(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    // A page that is cut short would lose its last lines unnoticed.
    if parser.open.iter().any(|&(_, class)| class == Class::Page) {
        parser.pages.clear();
    }
    parser.pages
}

impl Title {
    fn property(&self, name: &str) -> Option<&str> {
        // The name of the image comes first and may hold anything, so the search starts at the end.
        self.0.rsplit(';').find_map(|property| property.trim_start().strip_prefix(name)?.strip_prefix(' '))
    }

    fn numbers<const COUNT: usize>(&self, name: &str) -> Option<[f64; COUNT]> {
        let finite = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
        let numbers: Vec<f64> = self.property(name)?.split_whitespace().map(finite).collect::<Option<_>>()?;
        numbers.try_into().ok()
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.numbers(name).map(|[number]| number)
    }

    fn bounds(&self) -> Option<Bounds> {
        self.numbers("bbox").map(|[left, top, right, bottom]| Bounds { left, top, right, bottom })
    }
}

impl Parser {
    fn start(&mut self, tag: &StartTag<()>) {
        let attribute = |name: &str| {
            let value = tag.attributes.get(name.as_bytes());
            value.map(|value| String::from_utf8_lossy(value).into_owned()).unwrap_or_default()
        };
        let title = Title(attribute("title"));
        let mut classes = attribute("class").split_whitespace().map(class_named).collect::<Vec<_>>();
        classes.retain(|&class| class != Class::Other);
        let class = classes.first().copied().unwrap_or(Class::Other);
        match class {
            Class::Page => self.pages.push(empty_page(&title)),
            // Some programs use the classes of headers and captions for blocks of lines, so the innermost counts.
            Class::Line => self.line = Some(OpenLine::new(&title)),
            Class::Paragraph => {
                if let Some(page) = self.pages.last_mut() {
                    page.regions.push(Region { id: attribute("id"), ..Region::default() });
                }
            }
            Class::Word => self.start_word(&title),
            Class::Other => {}
        }
        self.open.push((tag.name.to_vec(), class));
        if tag.self_closing {
            self.end(&tag.name);
        }
    }

    fn start_word(&mut self, title: &Title) {
        let (Some(page), Some(line)) = (self.pages.last_mut(), &mut self.line) else { return };
        line.words.push(String::new());
        line.is_in_word = true;
        line.facts.words.extend(title.bounds());
        if let Some(confidence) = title.number("x_wconf") {
            page.has_confidences |= confidence < 100.0;
            page.unsure_words += usize::from(confidence < UNSURE);
        }
    }

    fn add_text(&mut self, text: &str) {
        let Some(line) = &mut self.line else { return };
        line.text += text;
        // With a box for each character, the indentation of the file stands between the letters of a word.
        if let Some(word) = line.words.last_mut().filter(|_| line.is_in_word) {
            *word += text.trim_ascii();
        }
    }

    /// Closes the innermost element of this name, and those within it that HTML leaves open.
    fn end(&mut self, name: &[u8]) {
        let Some(depth) = self.open.iter().rev().take(MAX_UNCLOSED).position(|(open, _)| open == name) else { return };
        for (_, class) in self.open.drain(self.open.len() - 1 - depth..).rev() {
            if class == Class::Word
                && let Some(line) = &mut self.line
            {
                line.is_in_word = false;
            }
            if class == Class::Line
                && let (Some(page), Some(line)) = (self.pages.last_mut(), self.line.take())
            {
                page.passages.push(Passage::Line(page.lines.len()));
                let region = page.regions.len().checked_sub(1);
                page.lines.push(LayoutLine { region, ..line.facts.to_line(line.joined_words()) });
            }
        }
    }
}

fn class_named(name: &str) -> Class {
    match name {
        "ocr_page" => Class::Page,
        "ocr_par" => Class::Paragraph,
        "ocrx_word" => Class::Word,
        _ if LINE_CLASSES.contains(&name) => Class::Line,
        _ => Class::Other,
    }
}

fn empty_page(title: &Title) -> PageLayout {
    PageLayout {
        image_name: title.property("image").unwrap_or_default().trim().trim_matches('"').into(),
        size: title.bounds().map(|bounds| Point { x: bounds.right, y: bounds.bottom }),
        in_pixels: true,
        ..PageLayout::default()
    }
}

impl OpenLine {
    fn new(title: &Title) -> Self {
        let facts = LineFacts {
            bounds: title.bounds(),
            baseline: title.numbers("baseline"),
            angle: title.number("textangle"),
            size: title.number("x_size"),
            descenders: title.number("x_descenders"),
            words: Vec::new(),
        };
        Self { facts, words: Vec::new(), is_in_word: false, text: String::new() }
    }

    fn joined_words(&self) -> String {
        let mut text = String::new();
        for word in &self.words {
            if !joins_without_space(&text, word) {
                text.push(' ');
            }
            text += word;
        }
        if text.is_empty() { self.text.trim().into() } else { text }
    }
}

#[cfg(test)]
mod tests {
    use crate::PageLayout;
    use ocrtrain_image::{Image, Rect};

    const PAGE: &str = r#"<html><meta charset=utf-8><div class="ocr_page" title='image "a; bbox 1.png"; bbox 0 0 200 100'>
        <p><span class="ocr_header" title="bbox 10 20 110 30; baseline 0 0; x_size 20; x_descenders 5">
          <span class="ocrx_word">&eacute;</span><span class="ocrx_word">
            <span class="ocrx_cinfo">&lt;</span>
            <span class="ocrx_cinfo">b</span></span></span><br>
        <span class="ocr_line" title="bbox 150 10 170 90; textangle 90">up</span>
        <span class="ocr_line" title="bbox 1 2 x">lost</span></div>"#;

    #[test]
    fn lines_are_cut_as_tesseract_cuts_them() {
        let layout = PageLayout::parse_hocr(PAGE).remove(0);
        assert_eq!(layout.texts().collect::<Vec<_>>(), ["é <b", "up", "lost"]);
        let lines = layout.cut(&Image::grey(200, vec![255; 200 * 100]).unwrap(), false).unwrap();
        let [Ok(header), Ok(turned), Err(_)] = &lines[..] else { panic!("the wrong lines were cut") };
        assert_eq!(header.bounds, Rect { left: 6, top: 11, right: 114, bottom: 39 });
        assert_eq!((turned.image.width(), turned.image.height()), (88, 28));
        assert_eq!((turned.corners[0].x, turned.corners[0].y), (146.0, 94.0));
    }

    #[test]
    fn a_file_that_is_cut_short_has_no_pages() {
        assert!(PageLayout::parse_hocr(PAGE.trim_end_matches("</div>")).is_empty());
    }
}
