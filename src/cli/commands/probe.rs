//! `ocrtrain probe`, which only `ocrtrain` itself calls.

use anyhow::Result;

use crate::cli::terminal;

/// Answers a question about the GPUs for another ocrtrain process
#[derive(clap::Args)]
pub struct Arguments {
    question: String,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        // A driver may have left a line unfinished, so the answer starts on a new one.
        terminal::verbatim(format!("\n{}\n", ocrtrain_device::answer(&self.question)).as_bytes());
        Ok(())
    }
}
