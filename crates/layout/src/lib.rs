//! PAGE XML, ALTO and hOCR, which describe a page image with the outline and the text of each line.
//!
//! Elements are matched by their local names, so every version of a schema is read by the same code.

#![warn(missing_docs)]

mod alto;
mod cut;
mod geometry;
mod heading;
mod hocr;
mod hocr_line;
mod lines;
mod page;
mod page_xml;
mod parse;
mod reading_order;
mod straighten;
mod write;
mod xml;

pub use cut::Cut;
pub use geometry::{Bounds, Point, crossings};
pub use heading::Heading;
pub use lines::CutLine;
pub use page::{Glyph, LayoutLine, PageLayout, Region, RegionKind, Scale};
pub use parse::{MAX_BYTES, decode};
pub use straighten::LineAxes;
pub use write::{Frame, Schema};
