//! `ocrtrain plot`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_run::{Curve, plot};

use crate::cli::terminal;

/// Draw how the error or the loss of one or more runs fell, as a PNG
#[derive(clap::Args)]
pub struct Arguments {
    /// The folders that train wrote
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// The picture to write
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Draw the training loss in place of the CER on the evaluation lines
    #[arg(long)]
    loss: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let curve = if self.loss { Curve::Loss } else { Curve::Cer };
        plot(&self.runs, curve, &self.output, terminal::notice)?;
        terminal::result(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}
