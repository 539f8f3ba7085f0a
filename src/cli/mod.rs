//! The `ocrtrain` program. It turns flags into the library's settings, and its results into text. It decides nothing.
//!
//! It is in the library only so that the Python package can install the same program. It is no part of the API.

mod commands;
mod compat;
mod interrupt;
mod launcher;
#[cfg(feature = "mpi")]
mod mpi;
mod page_monitor;
mod program;
mod run_monitor;
mod terminal;
mod text2image_flags;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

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
enum Command {
    Segment(commands::segment::Arguments),
    Draft(commands::draft::Draft),
    Align(commands::draft::Align),
    Review(commands::review::Arguments),
    Train(commands::train::Arguments),
    TrainSegmenter(commands::train_segmenter::Arguments),
    Check(commands::check::Arguments),
    Eval(commands::eval::Arguments),
    Recognize(commands::recognize::Arguments),
    Export(commands::export::Arguments),
    Render(Box<commands::render::Arguments>),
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
        Command::Segment(arguments) => arguments.run(),
        Command::Draft(arguments) => arguments.run(),
        Command::Align(arguments) => arguments.run(),
        Command::Review(arguments) => arguments.run(),
        Command::Train(arguments) => arguments.run(),
        Command::TrainSegmenter(arguments) => arguments.run(),
        Command::Check(arguments) => arguments.run(),
        Command::Eval(arguments) => arguments.run(),
        Command::Recognize(arguments) => arguments.run(),
        Command::Export(arguments) => arguments.run(),
        Command::Render(arguments) => arguments.run(),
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
///
/// `file` is the program's own: the binary, or the script that pip installs.
pub fn main(file: PathBuf, command_line: Vec<OsString>) -> u8 {
    program::set_program(file);
    let outcome = run(command_line).and_then(|()| terminal::check_output());
    interrupt::end_if_signalled();
    match outcome {
        Ok(()) => 0,
        Err(error) => terminal::report_failure(&error),
    }
}
