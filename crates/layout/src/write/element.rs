//! A tree of XML elements, which `quick-xml` escapes and writes.

use std::fmt::Display;
use std::io;

use ocrtrain_text::escape_controls;
use quick_xml::Writer;
use quick_xml::events::BytesText;

pub(super) const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

/// An element with either a text or other elements in it. XML has no control characters, so those are spelled out.
pub(super) struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: Option<String>,
    children: Vec<Element>,
}

impl Element {
    pub fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), text: None, children: Vec::new() }
    }

    pub fn with_text(name: &'static str, text: impl Display) -> Self {
        Self { text: Some(escape_controls(text)), ..Self::new(name) }
    }

    pub fn with_rows(name: &'static str, rows: &[&str]) -> Self {
        Self { text: Some(rows.iter().map(escape_controls).collect::<Vec<_>>().join("\n")), ..Self::new(name) }
    }

    pub fn attribute(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, escape_controls(value)));
        self
    }

    /// Leaves the attribute out if its value is empty.
    pub fn optional(self, name: &'static str, value: &str) -> Self {
        if value.is_empty() { self } else { self.attribute(name, value) }
    }

    pub fn child(self, child: Self) -> Self {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    /// The document of which this is the root.
    pub fn to_document(&self) -> String {
        format!("{DECLARATION}\n{}\n", self.to_fragment(""))
    }

    /// The element alone. `prefix` is that of its namespace with its colon, or nothing.
    pub fn to_fragment(&self, prefix: &str) -> String {
        let mut writer = Writer::new_with_indent(Vec::new(), ' ', 1);
        // Writing into memory cannot fail.
        let _ = self.write(prefix, &mut writer);
        String::from_utf8_lossy(&writer.into_inner()).into()
    }

    fn write(&self, prefix: &str, writer: &mut Writer<Vec<u8>>) -> io::Result<()> {
        let attributes = self.attributes.iter().map(|(name, value)| (*name, value.as_str()));
        let element = writer.create_element(format!("{prefix}{}", self.name)).with_attributes(attributes);
        match &self.text {
            _ if !self.children.is_empty() => element
                .write_inner_content(|writer| self.children.iter().try_for_each(|child| child.write(prefix, writer)))?,
            Some(text) => element.write_text_content(BytesText::new(text))?,
            None => element.write_empty()?,
        };
        Ok(())
    }
}
