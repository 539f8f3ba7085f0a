//! The programs that we stand in for.

use std::ffi::{OsStr, OsString};

use anyhow::Result;
use clap::ValueEnum;

use super::parser::parse;
use super::{alphabets, components, lang_model, lstmeval, lstmtraining, text2image};
use crate::cli::compat::lstmtraining::Ending;
use crate::cli::{interrupt, terminal};

/// One of Tesseract's training programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Tool {
    /// Sets a text in a font, as pages with boxes
    #[value(name = "text2image")]
    Text2image,
    /// Collects the characters of box files and texts
    UnicharsetExtractor,
    /// Gives each entry of a unicharset its Unicode properties
    SetUnicharsetProperties,
    /// Joins unicharsets
    MergeUnicharsets,
    /// Makes a starter traineddata
    CombineLangModel,
    /// Packs, unpacks and lists a traineddata
    CombineTessdata,
    /// Trains a model, or finishes one
    Lstmtraining,
    /// Measures a model's error rates
    Lstmeval,
}

impl Tool {
    /// The tool of this name, such as `lstmtraining`.
    pub fn named(name: &OsStr) -> Option<Self> {
        Self::from_str(name.to_str()?, false).ok()
    }

    /// The name of Tesseract's program.
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    /// Runs the tool with the arguments that follow its name.
    pub fn run(self, arguments: &[OsString]) -> Result<()> {
        let name = &self.name();
        if matches!(arguments, [only] if only == "-v" || only == "--version") {
            terminal::result(format_args!("{name} (ocrtrain {})", env!("CARGO_PKG_VERSION")));
            return Ok(());
        }
        match self {
            Self::Text2image => parse::<text2image::Arguments>(name, arguments, text2image::INERT).run()?,
            Self::UnicharsetExtractor => parse::<alphabets::Extractor>(name, arguments, &[]).run()?,
            Self::SetUnicharsetProperties => parse::<alphabets::Properties>(name, arguments, &[]).run()?,
            Self::MergeUnicharsets => parse::<alphabets::Merge>(name, arguments, &[]).run()?,
            Self::CombineLangModel => parse::<lang_model::Arguments>(name, arguments, &[]).run()?,
            Self::CombineTessdata => components::run(arguments)?,
            Self::Lstmeval => parse::<lstmeval::Arguments>(name, arguments, lstmeval::INERT).run()?,
            Self::Lstmtraining => {
                let flags = parse::<lstmtraining::Arguments>(name, arguments, lstmtraining::INERT);
                if lstmtraining::run(&flags)? == Ending::Interrupted {
                    return Err(interrupt::interrupted().into());
                }
            }
        }
        Ok(())
    }
}
