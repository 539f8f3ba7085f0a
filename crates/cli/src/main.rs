//! The `ocrtrain` program. It turns flags into the library's settings, and its results into text. It decides nothing.

#![expect(clippy::disallowed_methods, reason = "this is the program, so it may look for its own file")]

mod commands;
mod flags;
mod interrupt;
mod launcher;
#[cfg(feature = "mpi")]
mod mpi;
mod page_monitor;
mod terminal;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

/// Train models for Tesseract, from scans or from text and fonts.
#[derive(Parser)]
#[command(version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "Results go to standard output and messages to standard error. \
                          Exit status: 0 done, 1 failed, 2 bad usage, 130 or 143 interrupted.";

#[derive(Subcommand)]
enum Command {
    Draft(commands::draft::Draft),
    Align(commands::draft::Align),
    Review(commands::review::Arguments),
    Train(Box<commands::train::Arguments>),
    Check(commands::check::Arguments),
    Eval(commands::eval::Arguments),
    Recognize(commands::recognize::Arguments),
    Export(commands::export::Arguments),
    Render(Box<ocrtrain_compat::flags::RenderFlags>),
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

fn run() -> Result<()> {
    interrupt::survive_file_size_limit().context("cannot catch signals")?;
    let command_line: Vec<_> = std::env::args_os().collect();
    if let Some((tool, arguments)) = commands::compat::called_tool(&command_line) {
        return commands::compat::run_tool(tool, arguments);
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

fn main() -> ExitCode {
    match run().and_then(|()| terminal::check_output()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => terminal::report_failure(&error).into(),
    }
}
