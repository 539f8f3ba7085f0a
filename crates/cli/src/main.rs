//! The `ocrtrain` program: flags, the choice of device, and everything that is printed.

mod cluster;
mod commands;
mod device;
mod html;
mod interrupt;
mod language;
mod models;
mod output;
mod own_words;
mod report;
mod tesseract;
mod typesetting;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Train models for Tesseract, from scanned lines or from text and fonts.
#[derive(Parser)]
#[command(
    version,
    after_help = "Results go to standard output and messages to standard error. Exit status: 0 done, 1 failed, 2 bad usage, 130 or 143 interrupted."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Train(Box<commands::train::Arguments>),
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
    Probe(device::ProbeArguments),
}

fn run() -> anyhow::Result<()> {
    interrupt::survive_file_size_limit()?;
    let line: Vec<_> = std::env::args_os().collect();
    if let Some((tool, arguments)) = commands::compat::Tool::called(&line) {
        return tool.run(arguments);
    }
    match Arguments::parse_from(line).command {
        Command::Train(arguments) => arguments.run(),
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

/// Tells of an error, and returns the exit status for it.
fn fail(error: &anyhow::Error) -> u8 {
    if let Some(interrupt::Interrupted { status }) = error.downcast_ref() {
        return *status;
    }
    report::message(format_args!("error: {error:#}"));
    if error.is::<commands::Usage>() { 2 } else { 1 }
}

fn main() -> ExitCode {
    run().map_or_else(|error| fail(&error).into(), |()| ExitCode::SUCCESS)
}
