//! Turns text and fonts into images: whole pages with their boxes, or single varied lines to train on.
//!
//! A [`FontLibrary`] finds fonts, and a [`Repertoire`] says which of them suit a text. A [`Document`] then sets the
//! text on pages, or a [`Synthesiser`] makes new lines from its words.

#![warn(missing_docs)]

mod canvas;
mod coverage;
mod degrade;
mod description;
mod error;
mod font;
mod glyph_cache;
mod hold_out;
mod library;
mod line;
mod listing;
mod page;
mod page_style;
mod plane;
mod raster;
mod shape;
mod sheet;
mod synthetic;
mod texture;
mod tokens;
mod vocabulary;
mod warp;
mod wrap;
mod writing;

pub use coverage::{Coverage, LeftOut, Repertoire, Selection};
pub use error::Error;
pub use font::Font;
pub use library::FontLibrary;
pub use line::Rendered;
pub use page::{Document, Page};
pub use page_style::PageStyle;
pub use sheet::contact_sheet;
pub use synthetic::{LineStyle, Synthesiser};
pub use vocabulary::Corpus;
pub use writing::Writing;
