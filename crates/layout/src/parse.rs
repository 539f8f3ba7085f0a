//! Decodes an XML file, checks it against the limits, and hands it to the reader for its schema.

use std::path::Path;

use encoding_rs::Encoding;
use ocrtrain_files::{Error, InFile, Problem, read_within};
use roxmltree::{Document, Node, ParsingOptions};

use super::page::PageLayout;
use super::xml::descendants;
use super::{alto, hocr, page_xml};

/// A larger file is refused.
pub const MAX_BYTES: u64 = 32 << 20;
const MAX_NODES: u32 = 1_000_000;
const MAX_DEPTH: usize = 100;

/// Returns the text of an XML file. One that is not Unicode is read in the encoding that it declares.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    if let Ok(text) = ocrtrain_text::decode(bytes) {
        return Ok(text);
    }
    decode_as_declared(bytes).ok_or_else(|| {
        Problem::new("it is not text in the encoding that it declares; save it as UTF-8, or correct its declaration")
    })
}

fn decode_as_declared(bytes: &[u8]) -> Option<String> {
    let declaration_end = bytes.iter().position(|&byte| byte == b'>')?;
    let declaration = String::from_utf8_lossy(&bytes[..declaration_end]);
    let (_, after_keyword) = declaration.split_once("encoding")?;
    let label = after_keyword.split(['"', '\'']).nth(1)?;
    let encoding = Encoding::for_label(label.as_bytes())?.output_encoding();
    Some(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned())
}

pub(crate) fn parse_document(text: &str) -> Result<Document<'_>, Problem> {
    let options = ParsingOptions { allow_dtd: true, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_start(), options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => {
            Problem::new(format!("it has more than {MAX_NODES} XML nodes; give each page its own file"))
        }
        _ => Problem::new(format!("it is not well-formed XML ({error}); export it again")),
    })?;
    let mut leaves = document.root_element().descendants().filter(|node| !node.has_children());
    if leaves.any(|leaf| leaf.ancestors().nth(MAX_DEPTH).is_some()) {
        return Err(Problem::new(format!("its XML is nested more than {MAX_DEPTH} deep; export it again")));
    }
    Ok(document)
}

fn read_page_or_alto(root: Node) -> Result<Option<PageLayout>, Problem> {
    let pages: Vec<_> = descendants(root, "Page").collect();
    match (root.tag_name().name(), &pages[..]) {
        ("PcGts", &[page]) => Ok(Some(page_xml::read(page))),
        ("alto", &[page]) => Ok(Some(alto::read(root, page))),
        ("PcGts" | "alto", _) => {
            Err(Problem::new(format!("it has {} pages; give each page its own file", pages.len())))
        }
        _ => Ok(None),
    }
}

impl PageLayout {
    /// Reads a PAGE or ALTO document. Well-formed XML of any other kind gives `None`.
    pub fn parse(text: &str) -> Result<Option<Self>, Problem> {
        read_page_or_alto(parse_document(text)?.root_element())
    }

    /// Reads the pages of an hOCR document. It has none if it is cut short.
    pub fn parse_hocr(text: &str) -> Vec<Self> {
        hocr::read(text)
    }

    /// Reads the pages in a file of PAGE, ALTO or hOCR. Any other XML has none, and nor has an ordinary web page.
    pub fn open(path: &Path) -> Result<Vec<Self>, Error> {
        let text = decode(&read_within(path, MAX_BYTES)?).in_file(path)?;
        let has_type = |name: &str| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(name));
        if !has_type("xml") {
            let pages = hocr::read(&text);
            if pages.is_empty() && (has_type("hocr") || text.contains("ocr_page")) {
                return Err(Error::new(path, Problem::new("it is cut short, or is not hOCR; export it again")));
            }
            return Ok(pages);
        }
        let document = parse_document(&text).in_file(path)?;
        let root = document.root_element();
        if root.tag_name().name() == "alto" {
            return Ok(descendants(root, "Page").map(|page| alto::read(root, page)).collect());
        }
        Ok(read_page_or_alto(root).in_file(path)?.map_or_else(|| hocr::read(&text), |page| vec![page]))
    }
}
