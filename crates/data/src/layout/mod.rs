//! PAGE XML and ALTO, which describe a page image with the outline and the text of each line.
//!
//! Elements are matched by their local names, so every version of either schema is read by the same code.

mod alto;
mod cut;
mod geometry;
mod heading;
mod page;
mod page_xml;
mod parse;
mod straighten;
mod xml;

pub use page::PageLayout;
pub(crate) use page::{LayoutLine, Scale};
pub(crate) use parse::{MAX_BYTES, decode};
