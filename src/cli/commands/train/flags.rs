//! The flags of `train`, which are the fields of [`TrainConfig`], and their merging with a settings file.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::cli::program::with_probe;
use crate::{Error, Result, TrainConfig, TrainSettings};

/// The flags that have been given. None has a default here, so that only these take the place of a file's settings.
pub struct Arguments(ArgMatches);

impl Args for Arguments {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new("config").long("config").value_name("FILE").value_parser(value_parser!(PathBuf));
        let file =
            file.help("Take settings from this TOML file, under the names of these flags. A flag beats the file");
        let material = ArgGroup::new("material").args(["inputs", "lang", "text", "pattern", "config"]);
        let mut places = 0..;
        TrainConfig::augment_args(command.arg(file))
            .mut_args(|field| as_flag(field).display_order(places.next()))
            .mut_arg("output", |flag| flag.required_unless_present("config"))
            .group(material.required(true).multiple(true))
            .about("Train or fine-tune a model on ground truth, on lines rendered from text and fonts, or on both")
            .long_about(None)
            .after_help(
                "With no --max-lines, --epochs or --max-time, training stops when held-out CER no longer improves.",
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

/// Makes an optional flag of a field. A switch may be given as `--vertical=false`, which turns off that of a file.
fn as_flag(mut field: Arg) -> Arg {
    if field.is_positional() && field.get_id() != "inputs" {
        let name = field.get_id().as_str().replace('_', "-");
        field = field.long(name).num_args(1);
    }
    if matches!(field.get_action(), ArgAction::SetTrue) {
        field = field.action(ArgAction::Set).num_args(0..=1).require_equals(true).default_missing_value("true");
        field = field.value_name("BOOL").hide_possible_values(true);
    }
    field.required(false).default_value(None)
}

impl FromArgMatches for Arguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

impl Arguments {
    pub fn config(&self) -> Result<TrainConfig> {
        let Self(given) = self;
        let mut settings = match given.get_one::<PathBuf>("config") {
            Some(file) => TrainSettings::read(file)?,
            None => TrainSettings::default(),
        };
        for flag in given.ids() {
            settings.give_way_to(&flag.as_str().replace('_', "-"));
        }
        let mut config = settings.to_config()?;
        config.update_from_arg_matches(given).map_err(|cause| Error::Usage(cause.to_string()))?;
        config.compute = with_probe(&config.compute);
        Ok(config)
    }
}
