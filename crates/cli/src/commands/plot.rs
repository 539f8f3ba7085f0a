//! `ocrtrain plot`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_report::{Curve, plot};

use crate::terminal;

/// Draw how a run's error or loss fell, as a PNG
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder that train wrote
    run: PathBuf,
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
        plot(&self.run, curve, &self.output, terminal::notice)?;
        terminal::result(format_args!("wrote {}", self.output.display()));
        Ok(())
    }
}
