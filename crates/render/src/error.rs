//! The errors of this crate.

/// The reason why some text cannot be rendered.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A font is missing or broken, or cannot draw the text.
    #[error("{0}")]
    Font(String),
    /// The sizes that were asked for do not make a page or an image.
    #[error("{0}")]
    Style(String),
    /// A regular expression cannot be used to make text.
    #[error("{0}")]
    Pattern(String),
    /// The text has no words.
    #[error("it has no text")]
    Empty,
    /// A font file cannot be read.
    #[error(transparent)]
    File(#[from] ocrtrain_files::Error),
}
