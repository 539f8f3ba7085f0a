//! Parsers for the values of flags.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use ocrtrain_render::{Capture, Polarity, Writing};
use ocrtrain_text::Units;

use crate::render::MAX_EXPOSURE;

/// Parses a number within bounds, which also keeps out infinity and NaN.
pub fn between<T>(least: T, most: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Copy,
{
    move |text| match text.parse() {
        Ok(number) if (least..=most).contains(&number) => Ok(number),
        _ => Err(format!("expected a number from {least} to {most}")),
    }
}

/// One value that a flag can have.
#[derive(Clone)]
pub struct Choice<T> {
    spelling: PossibleValue,
    value: T,
}

impl<T> Choice<T> {
    /// A value with the word that chooses it, and its help.
    pub fn new(word: &'static str, value: T, help: &'static str) -> Self {
        Self { spelling: PossibleValue::new(word).help(help), value }
    }

    fn alias(self, word: &'static str) -> Self {
        Self { spelling: self.spelling.alias(word), ..self }
    }
}

/// Parses one of some words into a library's own type, which need know nothing of `clap`.
pub fn one_of<T: Copy + Send + Sync + 'static>(choices: Vec<Choice<T>>) -> impl TypedValueParser<Value = T> {
    let words = PossibleValuesParser::new(choices.iter().map(|choice| choice.spelling.clone()));
    words.try_map(move |word| {
        let choice = choices.iter().find(|choice| choice.spelling.matches(&word, false));
        choice.map(|choice| choice.value).ok_or("it is not one of the possible values")
    })
}

/// Parses `--norm-mode`, which is numbered as in Tesseract.
pub fn norm_mode() -> impl TypedValueParser<Value = Units> {
    one_of(vec![
        Choice::new("1", Units::Graphemes, "A letter with its marks, or an Indic syllable").alias("graphemes"),
        Choice::new("2", Units::Glyphs, "A code point, or an Indic half form or subscript").alias("glyphs"),
        Choice::new("3", Units::CodePoints, "A code point").alias("code-points"),
    ])
}

/// Parses `--writing-mode`.
pub fn writing_mode() -> impl TypedValueParser<Value = Writing> {
    one_of(vec![
        Choice::new("horizontal", Writing::Horizontal, "Across the page, in the direction of the script"),
        Choice::new("vertical", Writing::Vertical, "Down the page, with Latin letters and digits on their sides"),
        Choice::new("vertical-upright", Writing::VerticalUpright, "Down the page, with every character upright"),
    ])
}

/// Parses `--polarity`.
pub fn polarity() -> impl TypedValueParser<Value = Polarity> {
    one_of(vec![
        Choice::new("dark", Polarity::Dark, "Dark ink on a light ground, as in print"),
        Choice::new("light", Polarity::Light, "Light ink on a dark ground, as on an LED display"),
        Choice::new("both", Polarity::Both, "Half of the lines are of each kind"),
    ])
}

/// Parses `--capture`.
pub fn capture() -> impl TypedValueParser<Value = Capture> {
    one_of(vec![
        Choice::new("scan", Capture::Scan, "Scans of print on paper"),
        Choice::new(
            "photo",
            Capture::Photo,
            "Colour photographs, with perspective, glare, uneven light and motion blur",
        ),
        Choice::new("both", Capture::Both, "Half of the lines are of each kind"),
    ])
}

/// The value of `--exposures`: one or more numbers, with commas or spaces between them.
#[derive(Clone, Debug)]
pub struct Exposures(pub Vec<i8>);

impl FromStr for Exposures {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split([',', ' ']).filter(|number| !number.is_empty());
        let list: Vec<i8> = numbers.map(between(-MAX_EXPOSURE, MAX_EXPOSURE)).collect::<Result<_, _>>()?;
        if list.is_empty() { Err("expected numbers, such as -1,0,1".into()) } else { Ok(Self(list)) }
    }
}
