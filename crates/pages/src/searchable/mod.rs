//! Writes a PDF in which the text that was read lies invisibly over the scan.

mod copy;
mod document;
mod font;
mod objects;
mod picture;
mod text;

pub(crate) use document::SearchablePdf;
pub(crate) use picture::Picture;
