//! Turns text and fonts into images: whole pages with their boxes, or single varied lines to train on.
//!
//! A [`FontLibrary`] finds fonts, and a [`Repertoire`] says which of them suit a text. A [`Document`] then sets the
//! text on pages, or a [`Synthesiser`] makes new lines from its words.

#![warn(missing_docs)]

mod canvas;
mod capture;
mod clutter;
mod coverage;
mod degrade;
mod description;
mod error;
mod fallback;
mod font;
mod glyph_cache;
mod grey;
mod hold_out;
mod label;
mod laid_out;
mod library;
mod line;
mod listing;
mod page;
mod page_style;
mod pattern;
mod perspective;
mod photo;
mod polarity;
mod raster;
mod shape;
mod sheet;
mod synthetic;
mod texts;
mod texture;
mod tokens;
mod vocabulary;
mod warp;
mod wrap;
mod writing;

pub use capture::Capture;
pub use coverage::{Coverage, LeftOut, Repertoire, Selection};
pub use error::Error;
pub use fallback::Fallback;
pub use font::Font;
pub use label::label;
pub use library::FontLibrary;
pub use line::Rendered;
pub use page::{Document, RenderedPage};
pub use page_style::{PageSize, PageStyle};
pub use pattern::Pattern;
pub use polarity::Polarity;
pub use sheet::contact_sheet;
pub use synthetic::{LineStyle, Synthesiser};
pub use vocabulary::Corpus;
pub use writing::Writing;
