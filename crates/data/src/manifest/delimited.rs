//! Splits delimited text into records.
//!
//! Spreadsheets quote their fields as RFC 4180 says. The label files of OCR toolkits quote nothing, so a quotation mark
//! in them is text. A record that breaks the RFC's rules is therefore taken as it stands.

use std::io::Cursor;

use csv::{Position, ReaderBuilder, StringRecord};

use super::images::is_image_name;

/// How a record uses quotation marks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quotes {
    None,
    /// They enclose only fields that a spreadsheet would quote.
    Needed,
    /// They enclose a field that would do without them.
    Needless,
    /// They are text.
    Literal,
}

pub(super) struct Record {
    /// The line on which it begins, counted from 1.
    pub number: u32,
    pub fields: Vec<String>,
    pub quotes: Quotes,
}

/// The records of a text that are not blank.
pub(super) struct Records<'a> {
    text: &'a str,
    delimiter: char,
    has_quoting: bool,
    reader: csv::Reader<Cursor<&'a str>>,
    /// The number of the line at which the reader stands.
    number: u32,
}

fn reader(text: &str, delimiter: char, has_quoting: bool) -> csv::Reader<Cursor<&str>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter as u8).quoting(has_quoting).has_headers(false).flexible(true);
    builder.from_reader(Cursor::new(text))
}

impl<'a> Records<'a> {
    /// `delimiter` must be ASCII, and the text's lines must end in `\n`.
    pub fn new(text: &'a str, delimiter: char, has_quoting: bool) -> Self {
        Self { text, delimiter, has_quoting, reader: reader(text, delimiter, has_quoting), number: 1 }
    }

    /// Reading cannot fail, because the text is in memory and is valid UTF-8.
    fn next_record(&mut self) -> Option<Record> {
        let before = self.reader.position().byte() as usize;
        let mut parsed = StringRecord::new();
        if !self.reader.read_record(&mut parsed).ok()? {
            return None;
        }
        let end = self.reader.position().byte() as usize;
        let source = self.text.get(before..end)?.trim_start_matches('\n');
        let start = end - source.len();
        let source = source.trim_end_matches('\n');
        let number = self.number + (start - before) as u32;

        let quotes = if self.has_quoting { self.quotes_in(source, &parsed) } else { Quotes::None };
        if quotes != Quotes::Literal {
            self.number = number + 1 + source.matches('\n').count() as u32;
            return Some(Record { number, fields: parsed.iter().map(String::from).collect(), quotes });
        }

        // A quotation mark that is text may have made the reader run on into the next lines.
        let line = source.lines().next().unwrap_or_default();
        if line.len() < source.len() {
            let mut next_line = Position::new();
            next_line.set_byte((start + line.len() + 1) as u64);
            self.reader.seek(next_line).ok()?;
        }
        self.number = number + 1;
        Some(Record { number, fields: self.split_literally(line), quotes })
    }

    /// Compares a record's source with the fields that it was parsed into.
    fn quotes_in(&self, source: &str, fields: &StringRecord) -> Quotes {
        if !source.contains('"') {
            return Quotes::None;
        }
        // A quotation that opens in one row and closes in a later one looks like one field with several lines.
        if source.lines().skip(1).any(|line| line.split(self.delimiter).any(is_image_name)) {
            return Quotes::Literal;
        }
        let mut quotes = Quotes::None;
        let mut rest = source;
        for field in fields {
            let quoted = format!("\"{}\"", field.replace('"', "\"\""));
            if let Some(after) = rest.strip_prefix(&quoted) {
                let is_needed = field.contains(['"', ',', '\n', self.delimiter]);
                quotes = quotes.max(if is_needed { Quotes::Needed } else { Quotes::Needless });
                rest = after;
            } else if let Some(after) = rest.strip_prefix(field).filter(|_| !field.contains('"')) {
                rest = after;
            } else {
                return Quotes::Literal;
            }
            rest = rest.strip_prefix(self.delimiter).unwrap_or(rest);
        }
        if rest.is_empty() { quotes } else { Quotes::Literal }
    }

    /// People who type a table put spaces beside its delimiters, also where a field is quoted.
    fn split_literally(&self, line: &str) -> Vec<String> {
        // Every second piece lies outside the quotation marks.
        let pieces = line.split('"').zip([true, false].into_iter().cycle());
        let pieces = pieces.map(|(piece, is_outside)| if is_outside { piece.trim_matches(' ') } else { piece });
        let tight = pieces.collect::<Vec<_>>().join("\"");
        // In `a.png,He said, "no"` the space is text, which shows in the lack of one after the first delimiter.
        let has_spaced_fields = line.split(self.delimiter).nth(1).is_some_and(|second| second.starts_with(' '));
        let mut fields = StringRecord::new();
        if (has_spaced_fields || line.ends_with("\" "))
            && reader(&tight, self.delimiter, true).read_record(&mut fields).is_ok()
            && self.quotes_in(&tight, &fields) != Quotes::Literal
        {
            return fields.iter().map(String::from).collect();
        }
        line.split(self.delimiter).map(String::from).collect()
    }
}

impl Iterator for Records<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            let record = self.next_record()?;
            if record.fields.iter().any(|field| !field.trim().is_empty()) {
                return Some(record);
            }
        }
    }
}
