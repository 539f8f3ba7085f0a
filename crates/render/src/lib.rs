//! From text and fonts to images: whole pages with their boxes, or single varied lines to train on.

#![warn(missing_docs)]

mod coverage;
mod degrade;
mod description;
mod flow;
mod font;
mod glyph;
mod library;
mod line;
mod page;
mod plane;
mod shape;
mod sheet;
mod synthetic;
mod vocabulary;
mod warp;
mod words;

pub use coverage::{Coverage, Repertoire, Selection};
pub use font::Font;
pub use library::FontLibrary;
pub use line::Rendered;
pub use page::{Document, Page, PageStyle};
pub use shape::Writing;
pub use sheet::contact_sheet;
pub use synthetic::{LineStyle, Synthesiser};
pub use vocabulary::Corpus;

/// Why text cannot be rendered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A font that is missing or broken, or that cannot draw the text.
    #[error("{0}")]
    Font(String),
    /// Sizes that make no page.
    #[error("{0}")]
    Style(String),
    /// Text with no words.
    #[error("it has no text")]
    Empty,
    /// A font file that cannot be read.
    #[error(transparent)]
    File(#[from] ocrtrain_data::Error),
}

/// A word that was not drawn, so that no character appears as an empty box.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    /// The first character of it that could not be used.
    pub character: char,
    /// The word.
    pub word: String,
}
