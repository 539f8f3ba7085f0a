//! Tesseract's way of writing flags, and the flags of its tools that mean nothing here.

use std::any::TypeId;
use std::ffi::OsString;

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, Command, FromArgMatches};

use crate::report;

/// A flag, its default in Tesseract, and why no other value can apply.
pub type Inert = (&'static str, &'static str, &'static str);

const LEGACY: &str = "it belongs to Tesseract's legacy engine";
/// Tesseract's tools inherit these from a library that they share.
const SHARED: &[Inert] = &[
    ("debug_level", "0", "there are no levels of logging"),
    ("tlog_level", "0", "there are no levels of logging"),
    ("load_images", "0", LEGACY),
    ("clusterconfig_min_samples_fraction", "0.625", LEGACY),
    ("clusterconfig_max_illegal", "0.05", LEGACY),
    ("clusterconfig_independence", "1", LEGACY),
    ("clusterconfig_confidence", "1e-06", LEGACY),
    ("configfile", "", LEGACY),
    ("D", "", LEGACY),
    ("F", "font_properties", LEGACY),
    ("X", "", LEGACY),
    ("U", "unicharset", LEGACY),
    ("O", "", LEGACY),
    ("output_trainer", "", LEGACY),
    ("test_ch", "", LEGACY),
    ("fonts_dir", "", "this tool uses no fonts"),
    ("fontconfig_tmpdir", "", "this tool uses no fonts"),
];

pub fn no_effect(flag: &str, reason: &str) {
    report::message(format_args!("note: --{flag} has no effect: {reason}"));
}

/// Parses a tool's arguments. A flag may have one dash or two, the last of its values counts, an empty value is none, and
/// a switch may be given `true` or `false`. Each inert flag that is set to other than its default gets a note.
pub fn parse<T: Args + FromArgMatches>(tool: &str, arguments: &[OsString], inert: &[Inert]) -> Result<T> {
    let switch = |flag: Arg| {
        let unset = matches!(flag.get_action(), ArgAction::SetTrue).then_some("false");
        flag.action(ArgAction::Set).num_args(0..=1).default_missing_value("true").default_values(unset)
    };
    let is_switch = |flag: &Arg| flag.get_value_parser().type_id() == TypeId::of::<bool>();
    let mut command =
        T::augment_args(Command::new(tool.to_owned())).args_override_self(true).allow_negative_numbers(true);
    command = command
        .mut_args(|flag| if is_switch(&flag) { switch(flag).value_parser(BoolishValueParser::new()) } else { flag });

    let own: Vec<String> = command
        .get_arguments()
        .flat_map(|flag| flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default()))
        .map(String::from)
        .collect();
    let inert: Vec<&Inert> =
        inert.iter().chain(SHARED).filter(|(flag, ..)| !own.iter().any(|name| name == flag)).collect();
    for &&(name, default, _) in &inert {
        let flag = Arg::new(name).long(name).hide(true);
        command = command.arg(if matches!(default, "true" | "false") { switch(flag) } else { flag });
    }

    let mut words = vec![OsString::from(tool)];
    for word in arguments {
        let name = word.to_str().and_then(|text| text.strip_prefix('-')?.split('=').next());
        let has_one_dash = name.is_some_and(|name| command.get_arguments().any(|flag| flag.get_long() == Some(name)));
        match word.as_encoded_bytes() {
            [] if words.last().is_some_and(|flag| flag.as_encoded_bytes().starts_with(b"--")) => drop(words.pop()),
            [b'-', flag @ .., b'='] if !flag.contains(&b'=') => {}
            _ => words.push([if has_one_dash { "-" } else { "" }.as_ref(), word.as_os_str()].into_iter().collect()),
        }
    }
    let matches = command.get_matches_from(words);
    for (name, default, reason) in inert {
        let is_default =
            |value: &String| value == default || value.parse::<f64>().is_ok_and(|number| Ok(number) == default.parse());
        if matches.get_one::<String>(name).is_some_and(|value| !is_default(value)) {
            no_effect(name, reason);
        }
    }
    Ok(T::from_arg_matches(&matches)?)
}
