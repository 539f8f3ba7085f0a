//! The words that differ between training a recognizer and training a line finder.

/// What a run trains.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Subject {
    #[default]
    Recognizer,
    LineFinder,
}

impl Subject {
    /// What the run counts its progress in.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Recognizer => "line",
            Self::LineFinder => "crop",
        }
    }

    /// The name of the error rate by which it picks the best weights.
    pub fn error(self) -> &'static str {
        match self {
            Self::Recognizer => "CER",
            Self::LineFinder => "line error",
        }
    }

    /// What its loss is the mean over.
    pub fn output(self) -> &'static str {
        match self {
            Self::Recognizer => "character",
            Self::LineFinder => "cell",
        }
    }
}
