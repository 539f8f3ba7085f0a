//! The programs that we stand in for.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use clap::ValueEnum;

use crate::console::{Console, Io};
use crate::lstmtraining::Ending;
use crate::parser::parse;
use crate::{alphabets, components, lang_model, lstmeval, lstmtraining, text2image};

/// Why a tool did not finish.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The flags cannot be parsed, or they ask for help. The caller prints this as `clap` does.
    #[error(transparent)]
    Flags(#[from] clap::Error),
    /// The tool saved its work and ended, because it was asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The work failed.
    #[error(transparent)]
    Job(#[from] ocrtrain_run::Error),
}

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
    pub fn run(self, arguments: &[OsString], console: Arc<dyn Console>) -> Result<(), Error> {
        let io = &Io { console };
        let name = &self.name();
        if matches!(arguments, [only] if only == "-v" || only == "--version") {
            io.result(format_args!("{name} (ocrtrain {})", env!("CARGO_PKG_VERSION")));
            return Ok(());
        }
        match self {
            Self::Text2image => parse::<text2image::Arguments>(name, arguments, text2image::INERT, io)?.run(io)?,
            Self::UnicharsetExtractor => parse::<alphabets::Extractor>(name, arguments, &[], io)?.run(io)?,
            Self::SetUnicharsetProperties => parse::<alphabets::Properties>(name, arguments, &[], io)?.run(io)?,
            Self::MergeUnicharsets => parse::<alphabets::Merge>(name, arguments, &[], io)?.run(io)?,
            Self::CombineLangModel => parse::<lang_model::Arguments>(name, arguments, &[], io)?.run(io)?,
            Self::CombineTessdata => components::run(arguments, io)?,
            Self::Lstmeval => parse::<lstmeval::Arguments>(name, arguments, lstmeval::INERT, io)?.run(io)?,
            Self::Lstmtraining => {
                let flags = parse::<lstmtraining::Arguments>(name, arguments, lstmtraining::INERT, io)?;
                if lstmtraining::run(&flags, io)? == Ending::Interrupted {
                    return Err(Error::Interrupted);
                }
            }
        }
        Ok(())
    }
}
