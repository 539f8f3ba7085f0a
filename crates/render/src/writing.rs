//! Horizontal and vertical writing, and the characters that each one draws.

use crate::tokens::drawn_text;

/// The distance from an ASCII character to its fullwidth form.
const FULLWIDTH_OFFSET: u32 = 0xFEE0;

/// The direction in which lines run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Writing {
    /// Lines run across the page, in the direction of their script.
    #[default]
    Horizontal,
    /// Lines run down the page, starting from its right. Latin letters and digits lie on their sides.
    Vertical,
    /// Lines run down the page with every character upright. As in Tesseract, ASCII is drawn in its fullwidth forms,
    /// and those are labelled as ASCII.
    VerticalUpright,
}

impl Writing {
    /// Returns a row of text as it is labelled.
    pub(crate) fn label(self, row: &str) -> String {
        let text = drawn_text(row);
        match self {
            Self::VerticalUpright => text.chars().map(|character| ascii_form(character).unwrap_or(character)).collect(),
            Self::Horizontal | Self::Vertical => text,
        }
    }
}

fn ascii_form(fullwidth: char) -> Option<char> {
    let code_point = u32::from(fullwidth).checked_sub(FULLWIDTH_OFFSET)?;
    char::from_u32(code_point).filter(char::is_ascii_graphic)
}

pub(crate) fn fullwidth_form(ascii: char) -> Option<char> {
    if ascii.is_ascii_graphic() { char::from_u32(u32::from(ascii) + FULLWIDTH_OFFSET) } else { None }
}
