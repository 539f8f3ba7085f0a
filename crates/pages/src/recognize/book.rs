//! One document of any number of pages, which is made page by page.

use std::io::Write;

use ocrtrain_job::Result;
use ocrtrain_layout::Frame;

use super::config::{Format, RecognizeConfig};
use super::transcript::Transcript;
use crate::page::Page;
use crate::searchable::SearchablePdf;

const PAGE_BREAK: &str = "\x0C";

pub(super) struct Book<'a> {
    config: &'a RecognizeConfig,
    /// What is still to be written of it before the next page, and after the last.
    frame: Frame,
    pdf: SearchablePdf,
    pages: usize,
}

impl<'a> Book<'a> {
    /// `source` is the file that all pages come from, or nothing. `is_single` says that there is only one.
    pub fn new(config: &'a RecognizeConfig, source: &str, is_single: bool) -> Self {
        let frame = match config.format {
            Format::Hocr => Frame::hocr(source),
            Format::Alto if !is_single => Frame::alto(source),
            _ => Frame { head: String::new(), foot: String::new() },
        };
        Self { config, frame, pdf: SearchablePdf::default(), pages: 0 }
    }

    /// Writes the next page. One that could not be read keeps its place, so that the others keep their numbers.
    pub fn add(&mut self, page: Option<&Page>, transcript: Option<Transcript>, out: &mut dyn Write) -> Result<()> {
        self.pages += 1;
        let mut text = std::mem::take(&mut self.frame.head);
        if self.config.format == Format::Text && self.config.pages && self.pages > 1 {
            text += PAGE_BREAK;
        }
        match (self.config.format, transcript) {
            (Format::Pdf, None) => return self.pdf.add(page, None, None, out),
            (Format::Pdf, Some(Transcript { layout, lines, picture, .. })) => {
                return self.pdf.add(page, picture, layout.size.map(|size| (size, &lines[..])), out);
            }
            (Format::Text, Some(transcript)) => text += &transcript.text(),
            (Format::Text, None) if !self.config.pages => text += "\n",
            (_, None) => {}
            (Format::Json, Some(transcript)) => text += &transcript.json(self.config.pages),
            (Format::Hocr, Some(transcript)) => text += &transcript.layout.to_hocr_page(self.pages),
            (_, Some(transcript)) if self.frame.foot.is_empty() => text += &transcript.xml.unwrap_or_default(),
            (_, Some(transcript)) => text += &transcript.layout.to_alto_page(self.pages),
        }
        Ok(out.write_all(text.as_bytes())?)
    }

    pub fn finish(self, out: &mut dyn Write) -> Result<()> {
        match self.config.format {
            Format::Pdf => self.pdf.finish(out),
            _ => Ok(out.write_all(self.frame.foot.as_bytes())?),
        }
    }
}
