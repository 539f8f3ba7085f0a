//! Tesseract's way of writing flags, and the flags of its tools that mean nothing here.

use std::any::TypeId;
use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, Command, FromArgMatches};

use crate::cli::terminal;

/// A flag that is accepted but cannot apply here.
pub struct Inert {
    name: &'static str,
    /// Its default in Tesseract. Scripts often give that, which needs no note.
    default: &'static str,
    reason: &'static str,
}

pub const fn inert(name: &'static str, default: &'static str, reason: &'static str) -> Inert {
    Inert { name, default, reason }
}

impl Inert {
    fn is_switch(&self) -> bool {
        matches!(self.default, "true" | "false")
    }

    fn is_default(&self, value: &str) -> bool {
        value == self.default || value.parse::<f64>().is_ok_and(|number| Ok(number) == self.default.parse())
    }
}

const LEGACY: &str = "it belongs to Tesseract's legacy engine";
/// Tesseract's tools inherit these from a library that they share.
const SHARED: &[Inert] = &[
    inert("debug_level", "0", "there are no levels of logging"),
    inert("tlog_level", "0", "there are no levels of logging"),
    inert("load_images", "0", LEGACY),
    inert("clusterconfig_min_samples_fraction", "0.625", LEGACY),
    inert("clusterconfig_max_illegal", "0.05", LEGACY),
    inert("clusterconfig_independence", "1", LEGACY),
    inert("clusterconfig_confidence", "1e-06", LEGACY),
    inert("configfile", "", LEGACY),
    inert("D", "", LEGACY),
    inert("F", "font_properties", LEGACY),
    inert("X", "", LEGACY),
    inert("U", "unicharset", LEGACY),
    inert("O", "", LEGACY),
    inert("output_trainer", "", LEGACY),
    inert("test_ch", "", LEGACY),
    inert("fonts_dir", "", "this tool uses no fonts"),
    inert("fontconfig_tmpdir", "", "this tool uses no fonts"),
];

/// Parses a tool's arguments as Tesseract does. A flag may have one dash or two, the last of its values counts, an empty
/// value is none, and a switch may be given `true` or `false`. An inert flag that is not at its default gets a note.
pub fn parse<T: Args + FromArgMatches>(tool: &str, arguments: &[OsString], own_inert: &[Inert]) -> T {
    let mut command = T::augment_args(Command::new(tool.to_owned()));
    command = command.args_override_self(true).allow_negative_numbers(true);
    command = command.mut_args(|flag| {
        let is_boolean = flag.get_value_parser().type_id() == TypeId::of::<bool>();
        if is_boolean { as_switch(flag).value_parser(BoolishValueParser::new()) } else { flag }
    });

    let inert: Vec<&Inert> = own_inert.iter().chain(SHARED).filter(|flag| !has_flag(&command, flag.name)).collect();
    for flag in &inert {
        let hidden = Arg::new(flag.name).long(flag.name).hide(true);
        command = command.arg(if flag.is_switch() { as_switch(hidden) } else { hidden });
    }

    let words = respell(&command, arguments);
    let matches = command.get_matches_from(words);
    for flag in inert {
        if matches.get_one::<String>(flag.name).is_some_and(|value| !flag.is_default(value)) {
            terminal::no_effect(flag.name, flag.reason);
        }
    }
    T::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// Lets a flag stand alone for `true`, or take a value.
fn as_switch(mut flag: Arg) -> Arg {
    if matches!(flag.get_action(), ArgAction::SetTrue) {
        flag = flag.default_value("false");
    }
    flag.action(ArgAction::Set).num_args(0..=1).default_missing_value("true")
}

fn has_flag(command: &Command, name: &str) -> bool {
    command
        .get_arguments()
        .any(|flag| flag.get_long() == Some(name) || flag.get_all_aliases().unwrap_or_default().contains(&name))
}

/// The command line as `clap` expects it: every flag has two dashes, and a flag with an empty value is left out.
fn respell(command: &Command, arguments: &[OsString]) -> Vec<OsString> {
    let mut words = vec![OsString::from(command.get_name())];
    for word in arguments {
        let follows_a_flag = words.last().is_some_and(|last| last.as_encoded_bytes().starts_with(b"--"));
        if word.is_empty() && follows_a_flag {
            words.pop();
            continue;
        }
        if matches!(word.as_encoded_bytes(), [b'-', flag @ .., b'='] if !flag.contains(&b'=')) {
            continue;
        }

        let after_one_dash = word.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        let mut respelled = OsString::new();
        if after_one_dash.is_some_and(|name| has_flag(command, name)) {
            respelled.push("-");
        }
        respelled.push(word);
        words.push(respelled);
    }
    words
}
