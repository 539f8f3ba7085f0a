//! Printing. File names and transcriptions are other people's text, so control characters are shown escaped.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use indicatif::ProgressStyle;
use ocrtrain_files::Writer;
use ocrtrain_job::output;
use ocrtrain_job::phrases::Field;
use ocrtrain_text::escape_controls;
use same_file::Handle;

use super::interrupt::Interrupted;
use crate::Notice;

/// The first failure to write to standard output. The command goes on with its work, and then fails.
static OUTPUT_FAILURE: OnceLock<io::Error> = OnceLock::new();

/// Prints one line on standard error. If that is closed, there is nowhere to say so.
pub fn message(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(line));
}

/// Prints one line on standard output.
pub fn result(line: impl Display) {
    verbatim((escape_controls(line) + "\n").as_bytes());
}

/// Prints one line of a document, which may start with tabs or with the form feeds between pages.
pub fn indented_result(line: &str) {
    let text = line.trim_start_matches(['\t', '\x0C']);
    verbatim(&line.as_bytes()[..line.len() - text.len()]);
    result(text);
}

/// Prints one entry of a two-column listing on standard output.
pub fn field(name: &str, value: impl Display) {
    result(Field::new(name, value));
}

/// Prints one line of JSON on standard output.
pub fn json(value: &serde_json::Value) {
    json_text(&value.to_string());
}

/// JSON leaves some control characters bare, so those get its own escapes.
pub fn json_text(json: &str) {
    let mut line = String::new();
    for character in json.chars() {
        if character.is_control() {
            line += &format!("\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    result(line);
}

/// Prints output of our own, which needs no escaping. A reader that has stopped, such as `head`, is no failure.
pub fn verbatim(bytes: &[u8]) {
    note_failure(io::stdout().write_all(bytes));
}

fn note_failure(written: io::Result<()>) {
    if let Err(error) = written
        && error.kind() != ErrorKind::BrokenPipe
    {
        OUTPUT_FAILURE.get_or_init(|| error);
    }
}

/// Prints a notice: what has been written as a result, and everything else as a message.
pub fn notice(notice: Notice) {
    for line in notice.lines() {
        match notice {
            Notice::Wrote(_) => result(line),
            _ => message(line),
        }
    }
}

/// Says that a flag, which is named without its dashes, was given but cannot apply.
pub fn no_effect(flag: &'static str, reason: &'static str) {
    notice(Notice::NoEffect { flag, reason });
}

/// The writer of a command, whose warnings are printed.
pub fn writer(command: &str) -> Writer {
    output::writer(command, notice)
}

/// Whether messages and results end up in the same place, such as one terminal.
pub fn has_one_stream() -> bool {
    Handle::stdout().ok() == Handle::stderr().ok()
}

pub fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}

/// Fails if any result could not be printed.
pub fn check_output() -> Result<()> {
    // Only a Rust program flushes standard output when it ends, and the process may be Python's.
    note_failure(io::stdout().flush());
    match OUTPUT_FAILURE.get() {
        Some(cause) => bail!("cannot write to standard output: {cause}"),
        None => Ok(()),
    }
}

/// Tells of an error, and returns the exit status for it.
pub fn report_failure(error: &anyhow::Error) -> u8 {
    if let Some(Interrupted { status }) = error.downcast_ref() {
        return *status;
    }
    message(format_args!("error: {error:#}"));
    if error.downcast_ref().is_some_and(crate::Error::is_usage) { 2 } else { 1 }
}
