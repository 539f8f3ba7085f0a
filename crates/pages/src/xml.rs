//! Writes readings as ALTO 4 and as PAGE XML of 2019, with a box and a confidence for every word and character.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::DateTime;
use maud::{Markup, html};
use ocrtrain_image::Rect;
use ocrtrain_job::output::escape_controls;
use ocrtrain_layout::{CutLine, Point};
use ocrtrain_recognise::{Character, Reading};
use ocrtrain_text::is_right_to_left;

const ALTO_NAMESPACE: &str = "http://www.loc.gov/standards/alto/ns-v4#";
const PAGE_NAMESPACE: &str = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A page or a line image, with what was read on it.
pub(crate) struct Sheet {
    pub file: PathBuf,
    /// Its position among the pages of the file, from 0.
    pub index: usize,
    pub size: (usize, usize),
    pub lines: Vec<PlacedLine>,
}

pub(crate) struct PlacedLine {
    pub bounds: Rect,
    /// Its own corners, clockwise from the top of its beginning, and the number of columns in which it was read.
    corners: [Point; 4],
    columns: usize,
    runs_down: bool,
    pub reading: Reading,
}

impl PlacedLine {
    pub fn new(cut: &CutLine, reading: Reading) -> Self {
        let columns = if cut.runs_down { cut.image.height() } else { cut.image.width() };
        Self { bounds: cut.bounds, corners: cut.corners, columns, runs_down: cut.runs_down, reading }
    }

    fn words(&self) -> impl Iterator<Item = &[Character]> {
        self.reading.characters.split(|character| character.text == " ").filter(|word| !word.is_empty())
    }

    /// The part of the line that some characters take up.
    fn bounds_of(&self, characters: &[Character]) -> Rect {
        let start = characters.iter().map(|character| character.left).min().unwrap_or(0);
        let end = characters.iter().map(|character| character.right).max().unwrap_or(0);
        let [top_start, top_end, bottom_end, bottom_start] = self.corners;
        let edge = |fraction: f64| [top_start.towards(top_end, fraction), bottom_start.towards(bottom_end, fraction)];
        let corners = [start, end].map(|column| edge(column as f64 / self.columns as f64));
        let Rect { left, top, right, bottom } = self.bounds;
        let within = |point: &Point| {
            let x = (point.x.round() as i32).clamp(left, right);
            let y = (point.y.round() as i32).clamp(top, bottom);
            Rect { left: x, top: y, right: x, bottom: y }
        };
        corners.as_flattened().iter().map(within).reduce(Rect::union).unwrap_or(self.bounds)
    }
}

impl Sheet {
    /// The rectangle around all lines, if there are any.
    fn text_bounds(&self) -> Option<Rect> {
        self.lines.iter().map(|line| line.bounds).reduce(Rect::union)
    }
}

fn text_of(characters: &[Character]) -> String {
    escape_controls(characters.iter().map(|character| character.text.as_str()).collect::<String>())
}

fn confidence_of(characters: &[Character]) -> String {
    format!("{:.4}", characters.iter().map(|character| character.confidence).product::<f32>())
}

/// Puts the declaration before a document, and each element on a line of its own.
fn document(root: Markup) -> String {
    // Every `<` of a text has been escaped, and an element that is empty must stay so.
    let elements = root.into_string().replace("><", ">\n<");
    let mut document = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
    let mut is_just_opened = false;
    for element in elements.lines() {
        if is_just_opened && element.starts_with("</") {
            document.insert(document.len() - 1, '/');
        } else {
            document.extend(["\n", element]);
        }
        is_just_opened = !element.contains("</");
    }
    document + "\n"
}

pub(crate) fn alto(sheets: &[Sheet]) -> String {
    document(html! {
        alto xmlns=(ALTO_NAMESPACE) {
            Description {
                MeasurementUnit { "pixel" }
                @if sheets.iter().all(|sheet| sheet.file == sheets[0].file) {
                    sourceImageInformation { fileName { (escape_controls(sheets[0].file.display())) } }
                }
                Processing ID="recognition" {
                    processingSoftware { softwareName { "ocrtrain" } softwareVersion { (VERSION) } }
                }
            }
            Layout { @for (number, sheet) in (1..).zip(sheets) { (alto_page(number, sheet)) } }
        }
    })
}

fn alto_page(number: usize, sheet: &Sheet) -> Markup {
    let (width, height) = sheet.size;
    html! {
        Page ID={ "p" (number) } PHYSICAL_IMG_NR=(number.max(sheet.index + 1)) WIDTH=(width) HEIGHT=(height) {
            PrintSpace HPOS="0" VPOS="0" WIDTH=(width) HEIGHT=(height) {
                @if let Some(Rect { left, top, right, bottom }) = sheet.text_bounds() {
                    TextBlock ID={ "p" (number) "_block" } HPOS=(left) VPOS=(top) WIDTH=(right - left) HEIGHT=(bottom - top) {
                        @for (line_number, line) in (1..).zip(&sheet.lines) {
                            (alto_line(&format!("p{number}_l{line_number}"), line))
                        }
                    }
                }
            }
        }
    }
}

fn alto_line(id: &str, line: &PlacedLine) -> Markup {
    let Rect { left, top, right, bottom } = line.bounds;
    html! {
        TextLine ID=(id) HPOS=(left) VPOS=(top) WIDTH=(right - left) HEIGHT=(bottom - top) {
            // The schema wants at least one string in a line.
            @if line.words().next().is_none() { String CONTENT="" {} }
            @for (index, word) in line.words().enumerate() {
                @let Rect { left, top, right, bottom } = line.bounds_of(word);
                @if index > 0 { SP {} }
                String CONTENT=(text_of(word)) WC=(confidence_of(word))
                    HPOS=(left) VPOS=(top) WIDTH=(right - left) HEIGHT=(bottom - top) {
                    @for character in word.chunks(1) { (alto_glyphs(line, character)) }
                }
            }
        }
    }
}

/// The schema allows a glyph only one code point, so each of a character's has the same box.
fn alto_glyphs(line: &PlacedLine, character: &[Character]) -> Markup {
    let Rect { left, top, right, bottom } = line.bounds_of(character);
    html! {
        @for code_point in text_of(character).chars() {
            Glyph CONTENT=(code_point) GC=(confidence_of(character))
                HPOS=(left) VPOS=(top) WIDTH=(right - left) HEIGHT=(bottom - top) {}
        }
    }
}

pub(crate) fn page(sheet: &Sheet) -> String {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let now = format!("{:?}", DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default());
    document(html! {
        PcGts xmlns=(PAGE_NAMESPACE) {
            Metadata { Creator { "ocrtrain " (VERSION) } Created { (now) } LastChange { (now) } }
            Page imageFilename=(escape_controls(sheet.file.display())) imageWidth=(sheet.size.0) imageHeight=(sheet.size.1) {
                @if let Some(bounds) = sheet.text_bounds() {
                    TextRegion id="region" {
                        (coords(bounds))
                        @for (number, line) in (1..).zip(&sheet.lines) { (page_line(&format!("l{number}"), line)) }
                    }
                }
            }
        }
    })
}

fn page_line(id: &str, line: &PlacedLine) -> Markup {
    let direction = match line {
        _ if line.runs_down => Some("top-to-bottom"),
        _ if is_right_to_left(&line.reading.text) => Some("right-to-left"),
        _ => None,
    };
    html! {
        TextLine id=(id) readingDirection=[direction] {
            (coords(line.bounds))
            @for (word_number, word) in (1..).zip(line.words()) {
                Word id={ (id) "_w" (word_number) } {
                    (coords(line.bounds_of(word)))
                    @for (number, character) in (1..).zip(word.chunks(1)) {
                        Glyph id={ (id) "_w" (word_number) "_g" (number) } {
                            (coords(line.bounds_of(character)))
                            (text_equiv(character))
                        }
                    }
                    (text_equiv(word))
                }
            }
            (text_equiv(&line.reading.characters))
        }
    }
}

fn coords(Rect { left, top, right, bottom }: Rect) -> Markup {
    html! { Coords points=(format!("{left},{top} {right},{top} {right},{bottom} {left},{bottom}")) {} }
}

fn text_equiv(characters: &[Character]) -> Markup {
    html! { TextEquiv conf=(confidence_of(characters)) { Unicode { (text_of(characters)) } } }
}
