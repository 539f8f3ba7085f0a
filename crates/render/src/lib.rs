//! From text and fonts to images: whole pages with their boxes, or single varied lines to train on.

#![warn(missing_docs)]

mod font;
mod glyph;
mod page;
mod shape;
mod synthetic;
mod vocabulary;

pub use font::{Font, FontLibrary};
pub use page::{Document, Page, PageStyle};
pub use synthetic::{Rendered, Synthesiser};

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
