//! Writes a page as ALTO 4, as PAGE of 2019 or as hOCR, or puts its text into the file that it came from.

mod alto;
mod element;
mod fill;
mod hocr;
mod page_xml;
mod parts;

pub use fill::Schema;
pub use parts::Frame;
