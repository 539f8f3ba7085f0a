//! The splits to which a manifest or a kraken file can assign its lines.

use ocrtrain_files::{Kind, Problem};
use serde::{Deserialize, Serialize};

/// One part of a data set, or all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Split {
    /// The lines to train on.
    Train,
    /// The lines to choose the best weights on. If there are none, those of the test take their place.
    Validation,
    /// The lines to score a finished model on. If there are none, those for validation take their place.
    Test,
    /// Every line.
    #[default]
    All,
}

impl Split {
    /// The split that a manifest means by a word.
    pub(crate) fn named(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" | "dev" | "eval" | "evaluation" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }

    /// What to read for this split from a file whose lines have the `present` ones.
    pub(crate) fn among(self, present: impl Iterator<Item = Self> + Clone) -> Self {
        let preferred = match self {
            Self::Train | Self::All => return self,
            Self::Validation => [Self::Validation, Self::Test],
            Self::Test => [Self::Test, Self::Validation],
        };
        preferred.into_iter().find(|&split| present.clone().any(|other| other == split)).unwrap_or(Self::All)
    }

    /// Why a line of the split `own` is not read with this one. A line of no split is one to train on.
    pub(crate) fn refusal(self, own: Option<Self>) -> Option<Problem> {
        let name = match own.unwrap_or(Self::Train) {
            own if own == self || self == Self::All => return None,
            Self::Train | Self::All => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        };
        Some(
            Kind::OtherSplit
                .problem(format!("it is in the {name} split"), format!("to use it, give --split {name} or all")),
        )
    }
}
