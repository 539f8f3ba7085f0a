//! The `ocrtrain` program. It turns flags into the library's settings, and its results into text. It decides nothing.
//!
//! It is a library only so that the Python package can hold the same program, and take the same flags as keywords. Its
//! items may change in any release.

pub mod commands;
mod compat;
mod flags;
mod interrupt;
mod launcher;
#[cfg(feature = "mpi")]
mod mpi;
mod page_monitor;
mod program;
pub mod shared_flags;
mod terminal;

use std::ffi::OsString;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

pub use flags::compute_config;
pub use program::set_program;

/// Train models for Tesseract, from scans or from text and fonts.
#[derive(Parser)]
#[command(name = "ocrtrain", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "Results go to standard output and messages to standard error. \
                          Exit status: 0 done, 1 failed, 2 bad usage, 130 or 143 interrupted.";

#[derive(Subcommand)]
pub enum Command {
    Draft(commands::draft::Draft),
    Align(commands::draft::Align),
    Review(commands::review::Arguments),
    Train(Box<commands::train::Arguments>),
    Check(commands::check::Arguments),
    Eval(commands::eval::Arguments),
    Recognize(commands::recognize::Arguments),
    Export(commands::export::Arguments),
    Render(Box<crate::cli::shared_flags::RenderFlags>),
    Fonts(commands::fonts::Arguments),
    Extract(Box<commands::extract::Arguments>),
    Inspect(commands::inspect::Arguments),
    Devices(commands::devices::Arguments),
    Bench(commands::bench::Arguments),
    Plot(commands::plot::Arguments),
    Compat(commands::compat::Arguments),
    Completions(commands::manual::Completions),
    Man(commands::manual::Pages),
    #[command(hide = true)]
    Probe(commands::probe::Arguments),
}

fn run(command_line: Vec<OsString>) -> Result<()> {
    interrupt::survive_file_size_limit().and_then(|()| interrupt::watch()).context("cannot catch signals")?;
    if let Some((tool, arguments)) = commands::compat::called_tool(&command_line) {
        return tool.run(arguments);
    }
    match Arguments::parse_from(command_line).command {
        Command::Draft(arguments) => arguments.run(),
        Command::Align(arguments) => arguments.run(),
        Command::Review(arguments) => arguments.run(),
        Command::Train(arguments) => arguments.run(),
        Command::Check(arguments) => arguments.run(),
        Command::Eval(arguments) => arguments.run(),
        Command::Recognize(arguments) => arguments.run(),
        Command::Export(arguments) => arguments.run(),
        Command::Render(flags) => commands::render::run(&flags),
        Command::Fonts(arguments) => arguments.run(),
        Command::Extract(arguments) => arguments.run(),
        Command::Inspect(arguments) => arguments.run(),
        Command::Devices(arguments) => arguments.run(),
        Command::Bench(arguments) => arguments.run(),
        Command::Plot(arguments) => arguments.run(),
        Command::Compat(arguments) => arguments.run(),
        Command::Completions(arguments) => arguments.run(Arguments::command()),
        Command::Man(arguments) => arguments.run(Arguments::command()),
        Command::Probe(arguments) => arguments.run(),
    }
}

/// Runs a command line, whose first word is the name that the program was called by. Returns the exit status.
pub fn main(command_line: Vec<OsString>) -> u8 {
    let outcome = run(command_line).and_then(|()| terminal::check_output());
    interrupt::end_if_signalled();
    match outcome {
        Ok(()) => 0,
        Err(error) => terminal::report_failure(&error),
    }
}

/// Parses a command and its flags, and runs nothing.
pub fn parse(words: Vec<OsString>) -> Result<Command, clap::Error> {
    let command_line = std::iter::once("ocrtrain".into()).chain(words);
    Ok(Arguments::try_parse_from(command_line)?.command)
}
