//! PAGE XML and ALTO: a page image with the outline and text of each line.
//!
//! Elements are matched by their local names, so every version of either schema is read by the same code.

mod alto;
mod cut;
mod heading;
mod page_xml;

use encoding_rs::Encoding;
use ocrtrain_text::is_right_to_left;
use roxmltree::{Document, Node, ParsingOptions};

use crate::{Kind, Problem};

pub(crate) const MAX_BYTES: u64 = 32 << 20;
const MAX_NODES: u32 = 1_000_000;
const MAX_DEPTH: usize = 100;

type Point = (f64, f64);

/// The lines of one page.
#[derive(Debug)]
pub struct PageLayout {
    /// As the file gives it, which may be a path or a URL from another machine.
    pub(crate) image_name: String,
    /// In the unit of the coordinates.
    size: Option<Point>,
    /// Whether that unit is pixels.
    in_pixels: bool,
    pub(crate) lines: Vec<LayoutLine>,
    /// Whether the text comes with an engine's confidences, and with no sign that anybody corrected it.
    has_confidences: bool,
}

#[derive(Debug)]
pub(crate) struct LayoutLine {
    pub text: String,
    /// Empty if it is missing or malformed.
    outline: Vec<Point>,
    baseline: Vec<Point>,
    /// By how many degrees the file says that the text must be turned clockwise to lie flat.
    rotation: f64,
    /// Whether the file keeps corrections apart from OCR results, and this line has only the latter.
    is_uncorrected: bool,
    /// The text and left edge of each word, where the file has words.
    words: Vec<(String, f64)>,
}

/// The text of an XML file. One that is not Unicode is read in the encoding that it declares.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let declared = || {
        let prologue = String::from_utf8_lossy(&bytes[..bytes.iter().position(|&byte| byte == b'>')?]);
        let label = prologue.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
        let encoding = Encoding::for_label(label.as_bytes())?.output_encoding();
        Some(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned())
    };
    ocrtrain_text::decode(bytes).ok().or_else(declared).ok_or_else(|| {
        Problem::new("it is not text in the encoding that it declares; save it as UTF-8, or correct its declaration")
    })
}

impl PageLayout {
    /// Reads a PAGE or ALTO document. Well-formed XML of any other kind gives `None`.
    pub fn parse(text: &str) -> Result<Option<Self>, Problem> {
        let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text.trim_start(), options).map_err(|error| match error {
            roxmltree::Error::NodesLimitReached => {
                Problem::new(format!("it has more than {MAX_NODES} XML nodes; give each page its own file"))
            }
            _ => Problem::new(format!("it is not well-formed XML ({error}); export it again")),
        })?;
        let root = document.root_element();
        if root.descendants().any(|node| !node.has_children() && node.ancestors().nth(MAX_DEPTH).is_some()) {
            return Err(Problem::new(format!("its XML is nested more than {MAX_DEPTH} deep; export it again")));
        }
        let read = match root.tag_name().name() {
            "PcGts" => page_xml::read,
            "alto" => alto::read,
            _ => return Ok(None),
        };
        match descendants(root, "Page").collect::<Vec<_>>()[..] {
            [page] => Ok(Some(read(root, page))),
            ref pages => Err(Problem::new(format!("it has {} pages; give each page its own file", pages.len()))),
        }
    }

    /// A doubt about the whole page.
    pub(crate) fn warning(&self) -> Option<Problem> {
        let cause = "its text has an OCR engine's confidences, so it may be that engine's output";
        self.has_confidences.then(|| Kind::Uncorrected.problem(cause, "use it only if it has been corrected"))
    }

    /// What to multiply coordinates by for an image of this size, which may be a scaled copy of the one described.
    pub(crate) fn scale(&self, (width, height): (usize, usize)) -> Result<Point, Problem> {
        match self.size.filter(|size| size.0 > 0.0 && size.1 > 0.0) {
            None if self.in_pixels => Ok((1.0, 1.0)),
            None => Err(Problem::new("its coordinates are not pixels, and it gives no page size; export it in pixels")),
            Some((across, down)) => {
                let scale = (width as f64 / across, height as f64 / down);
                if (scale.0 / scale.1 - 1.0).abs() > 0.02 {
                    let cause =
                        format!("it describes a page of {across} x {down}, but the image is {width} x {height}");
                    return Err(Problem::new(format!("{cause}; use the image that was transcribed")));
                }
                Ok(scale)
            }
        }
    }
}

impl LayoutLine {
    /// Refuses text that is known not to be ground truth.
    pub fn check(&self) -> Result<(), Problem> {
        if self.is_uncorrected {
            let cause = "it has only an OCR result, where other lines have a transcription as TextEquiv index 0";
            return Err(Kind::Uncorrected.problem(cause, "transcribe it, or give its text index 0 if that is right"));
        }
        Ok(())
    }

    /// Whether right-to-left text has its words as they stand from left to right, as some exports write it.
    pub fn has_reversed_words(&self) -> bool {
        if self.words.len() < 2 || self.text.len() > 10_000 || self.words.len() > 1_000 || !is_right_to_left(&self.text)
        {
            return false;
        }
        let mut words: Vec<&(String, f64)> = self.words.iter().collect();
        words.sort_by(|a, b| a.1.total_cmp(&b.1));
        let position = |word: &&(String, f64)| self.text.split_whitespace().position(|other| other == word.0.trim());
        let positions: Vec<usize> = words.iter().filter_map(position).collect();
        let rising = positions.windows(2).filter(|pair| pair[0] < pair[1]).count();
        rising > positions.windows(2).filter(|pair| pair[0] > pair[1]).count()
    }
}

fn children<'a, 'input>(node: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

fn descendants<'a, 'input>(node: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |child| child.tag_name().name() == name)
}

/// All of an element's text, even if a comment divides it.
fn text_of(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn number(node: Node, name: &str) -> Option<f64> {
    finite(node.attribute(name)?)
}

/// The value of an attribute on a node, or else on the nearest node around it that has one.
fn inherited(node: Node, name: &str) -> f64 {
    node.ancestors().find_map(|node| number(node, name)).unwrap_or(0.0)
}

fn pair(node: Node, x: &str, y: &str) -> Option<Point> {
    number(node, x).zip(number(node, y))
}

/// From `x,y x,y`, `x y x y` or `(x,y) (x,y)`. Anything malformed gives none.
fn points(text: Option<&str>) -> Vec<Point> {
    let numbers =
        text.unwrap_or("").split(|c: char| c.is_whitespace() || ",()".contains(c)).filter(|part| !part.is_empty());
    let numbers =
        numbers.map(finite).collect::<Option<Vec<_>>>().filter(|numbers| numbers.len() % 2 == 0).unwrap_or_default();
    numbers.chunks_exact(2).map(|pair| (pair[0], pair[1])).collect()
}
