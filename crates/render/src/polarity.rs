//! Whether the ink is darker or lighter than its ground.

use ocrtrain_image::Image;

/// The shade of the ink against its ground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Polarity {
    /// Dark ink on a light ground, as in print.
    #[default]
    Dark,
    /// Light ink on a dark ground, as on an LED display.
    Light,
    /// Half of the lines are of each kind.
    Both,
}

impl Polarity {
    /// Whether the line or page with this number has light ink.
    pub fn is_light(self, number: u64) -> bool {
        match self {
            Self::Dark => false,
            Self::Light => true,
            Self::Both => number % 2 == 1,
        }
    }

    /// Gives this polarity to the line or page with this number, which has been drawn with dark ink.
    pub fn apply(self, image: Image, number: u64) -> Image {
        if self.is_light(number) { image.inverted() } else { image }
    }
}
