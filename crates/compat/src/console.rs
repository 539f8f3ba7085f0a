//! What a tool needs from the program that runs it.

use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ocrtrain_files::Writer;
use ocrtrain_report::text;
use ocrtrain_run::{Notice, StopHandle};

/// The process that a tool runs in. Lines may hold control characters from other people's text.
pub trait Console: Send + Sync {
    /// Shows a line that Tesseract's tool prints on standard error.
    fn message(&self, line: &str);

    /// Shows a line that Tesseract's tool prints on standard output.
    fn result(&self, line: &str);

    /// Whether messages and results end up in the same place, such as one terminal.
    fn has_one_stream(&self) -> bool;

    /// From now on, a request to end the process is to stop this handle instead, so that work is saved first.
    fn catch_interruption(&self, handle: &StopHandle) -> io::Result<()>;

    /// The `ocrtrain` program in which to try GPU drivers, if there is one.
    fn probe_program(&self) -> Option<PathBuf>;
}

/// A flag that was given but cannot apply. `Display` gives the note that says so.
#[derive(Clone, Copy, Debug)]
pub struct InertFlag {
    flag: &'static str,
    reason: &'static str,
}

impl InertFlag {
    /// `flag` is the name without its dashes.
    pub fn new(flag: &'static str, reason: &'static str) -> Self {
        Self { flag, reason }
    }
}

impl Display for InertFlag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "note: --{} has no effect: {}", self.flag, self.reason)
    }
}

/// A console, with the ways in which the tools speak.
#[derive(Clone)]
pub(crate) struct Io {
    pub console: Arc<dyn Console>,
}

impl Io {
    pub fn message(&self, line: impl Display) {
        self.console.message(&line.to_string());
    }

    pub fn result(&self, line: impl Display) {
        self.console.result(&line.to_string());
    }

    pub fn no_effect(&self, flag: &'static str, reason: &'static str) {
        self.message(InertFlag::new(flag, reason));
    }

    /// What has been written is a result, and every other notice is a message.
    pub fn notify(&self, notice: Notice) {
        for line in text::notice(&notice) {
            match notice {
                Notice::Wrote(_) => self.result(line),
                _ => self.message(line),
            }
        }
    }

    pub fn writer(&self, tool: &str) -> Writer {
        let io = self.clone();
        ocrtrain_run::output::writer(tool, move |notice| io.notify(notice))
    }
}
