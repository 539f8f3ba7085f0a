//! The networks whose speed and accuracy have been measured.

use serde::{Deserialize, Serialize};

/// A network that can be asked for by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Preset {
    /// It trains and reads the fastest.
    Fast,
    /// On print, it is the most accurate for the time that it takes.
    #[default]
    Balanced,
    /// It is deep, and several times slower. Handwriting needs it.
    Best,
    /// It is deep but low, for the few large characters of a display or a plate.
    Photo,
    /// The network that tesstrain trains.
    Tesstrain,
}

impl Preset {
    /// The network in VGSL, Tesseract's notation.
    pub fn vgsl(self) -> &'static str {
        match self {
            Self::Fast => "[1,36,0,1 Ct3,3,16 Mp3,3 S12,1 Lbx64 Lbx64 O1c#]",
            Self::Balanced => "[1,36,0,1 Ct3,3,16 Mp3,3 Ct3,3,32 Mp2,1 S6,1 Lbx96 Lbx96 O1c#]",
            Self::Best => {
                "[1,96,0,1 Ct3,3,16 Mp2,2 Cp3,3,32 Mp2,2 Cp3,3,64 Mp2,2 Cp3,3,96 Mp2,1 S6,1 Lbx128 Lbx128 O1c#]"
            }
            Self::Photo => {
                "[1,48,0,1 Ct3,3,16 Mp2,2 Cp3,3,32 Mp2,2 Cp3,3,48 Cp3,3,64 Mp2,1 Cp3,3,64 Mp2,1 S3,1 Lbx64 Lbx64 O1c#]"
            }
            Self::Tesstrain => "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]",
        }
    }

    /// The network that this name stood for in earlier releases, if it was another. Their runs resume with it.
    pub fn released_vgsl(self) -> Option<&'static str> {
        (self == Self::Best).then_some("[1,48,0,1 Ct3,3,24 Mp3,3 Ct3,3,48 Mp2,1 S8,1 Lbx128 Lbx128 O1c#]")
    }
}
