//! The reasons for leaving a line as a draft.

use serde::{Deserialize, Serialize};

/// Why [`align`](crate::align()) did not take a line as ground truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mismatch {
    /// The text has nothing like it. It may be a header, a page number, or a stain.
    NotFound,
    /// The text has something like it, but the reading differs too much, or by a whole word.
    Differs,
    /// It is not certain where in the text it begins or ends.
    UnsureEnd,
    /// It fits several places in the text, or it fits one that the lines around it do not confirm.
    Unconfirmed,
}

impl Mismatch {
    /// The reason in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotFound => "not found in the text",
            Self::Differs => "too different from the text",
            Self::UnsureEnd => "with an unsure beginning or end",
            Self::Unconfirmed => "not confirmed by the lines around",
        }
    }
}
