//! Shows characters and texts in messages, so that none of them is hidden.

use crate::units::is_mark;

/// Names a character so that look-alikes and invisible ones can be told apart, as in `'£' (U+00A3)`.
pub fn describe(character: char) -> String {
    format!("{} (U+{:04X})", quoted_character(character), u32::from(character))
}

/// Quotes a text, with escapes for what would be invisible. A mark at its start is shown on a dotted circle.
pub fn quoted(text: &str) -> String {
    in_quotes(text, '"')
}

/// Does the same as [`quoted`] for one character.
pub fn quoted_character(character: char) -> String {
    in_quotes(&character.to_string(), '\'')
}

fn in_quotes(text: &str, quote: char) -> String {
    let base = if text.starts_with(is_mark) { "◌" } else { "" };
    let is_plain = |character: char| is_mark(character) || (matches!(character, '"' | '\'') && character != quote);
    let spelled =
        |character: char| if is_plain(character) { character.into() } else { character.escape_debug().to_string() };
    format!("{quote}{base}{}{quote}", text.chars().map(spelled).collect::<String>())
}

/// Shows control characters as escapes, so that a file name or a transcription cannot drive a terminal or forge a line.
pub fn escape_controls(text: impl std::fmt::Display) -> String {
    let mut escaped = String::new();
    for character in text.to_string().chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
