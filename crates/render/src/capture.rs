//! The two ways in which a line can have become an image.

use rand::{Rng, RngExt};

/// What a degraded line imitates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Capture {
    /// A scan of print on paper, in grey or in black and white.
    #[default]
    Scan,
    /// A colour photograph of a display, a plate or a label.
    Photo,
    /// Half of the lines are of each kind.
    Both,
}

impl Capture {
    /// Whether a line is a photograph with clutter, in a run that has such. The others are divided as usual.
    pub(crate) fn is_cluttered(self, random: &mut impl Rng) -> bool {
        self != Self::Scan && random.random_bool(0.8)
    }

    pub(crate) fn is_photo(self, random: &mut impl Rng) -> bool {
        match self {
            Self::Scan => false,
            Self::Photo => true,
            Self::Both => random.random(),
        }
    }
}
