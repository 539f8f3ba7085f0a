//! What can be wrong with ground truth.

use std::fmt;

/// The kinds of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A file that is missing, damaged, malformed or past a limit.
    Undecodable,
    /// An image without a transcription, or the reverse.
    NoPartner,
    /// A line without text.
    Empty,
    /// An image that is too narrow to give the network as many time steps as its text needs.
    TooNarrow,
    /// An image or a transcription with more than one line.
    SeveralLines,
    /// A line that runs down its image.
    Vertical,
    /// Light text on a dark ground.
    Inverted,
    /// An image, or a file for one, that occurs twice.
    Duplicated,
    /// An image that is both trained and evaluated on.
    InTrainAndEval,
    /// A character that leaves no ink.
    InvisibleCharacter,
    /// A letter of another script within a word.
    LookAlike,
    /// A character with too few examples to learn from.
    RareCharacter,
    /// A character that a model cannot print.
    NotInAlphabet,
    /// Right-to-left text whose letters or words are in the wrong order.
    Reversed,
    /// A page or a line that may be the wrong way up.
    Orientation,
    /// Text that seems to be an OCR engine's output, and not a transcription.
    Uncorrected,
    /// Words with no spaces between them.
    NoSpaces,
    /// Two files that say different things about the same lines.
    Conflicting,
    /// A line that has only a model's reading, which nobody has corrected yet.
    Draft,
    /// A line that a person has marked as unusable.
    Marked,
    /// A line that its file assigns to another split, such as a test line among lines to train on.
    OtherSplit,
}

impl Kind {
    /// The name of this kind in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Undecodable => "undecodable",
            Self::NoPartner => "no_partner",
            Self::Empty => "empty",
            Self::TooNarrow => "too_narrow",
            Self::SeveralLines => "several_lines",
            Self::Vertical => "vertical",
            Self::Inverted => "inverted",
            Self::Duplicated => "duplicated",
            Self::InTrainAndEval => "in_train_and_eval",
            Self::InvisibleCharacter => "invisible_character",
            Self::LookAlike => "look_alike",
            Self::RareCharacter => "rare_character",
            Self::NotInAlphabet => "not_in_alphabet",
            Self::Reversed => "reversed",
            Self::Orientation => "orientation",
            Self::Uncorrected => "uncorrected",
            Self::NoSpaces => "no_spaces",
            Self::Conflicting => "conflicting",
            Self::Draft => "draft",
            Self::Marked => "marked",
            Self::OtherSplit => "other_split",
        }
    }

    /// Whether a line that is skipped for this is left out because somebody has said so, and nothing is wrong.
    pub fn is_deliberate(self) -> bool {
        matches!(self, Self::Marked | Self::OtherSplit)
    }

    /// Creates a problem of this kind.
    pub fn problem(self, cause: impl Into<String>, remedy: impl Into<String>) -> Problem {
        Problem { kind: self, cause: cause.into(), remedy: Some(remedy.into()) }
    }
}

/// What is wrong with some data, and what to do about it. The caller knows which file it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    kind: Kind,
    cause: String,
    remedy: Option<String>,
}

impl Problem {
    /// Creates a problem for something that cannot be read or written. The description has the form `cause` or
    /// `cause; remedy`.
    pub fn new(description: impl Into<String>) -> Self {
        let description = description.into();
        match description.rsplit_once("; ") {
            Some((cause, remedy)) => Kind::Undecodable.problem(cause, remedy),
            None => Self { kind: Kind::Undecodable, cause: description, remedy: None },
        }
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// What is wrong.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> &str {
        self.remedy.as_deref().unwrap_or("repair the file, or remove it")
    }
}

impl<E: std::error::Error> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.cause)?;
        if let Some(remedy) = &self.remedy {
            write!(out, "; {remedy}")?;
        }
        Ok(())
    }
}
