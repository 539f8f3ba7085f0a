//! `ocrtrain review`

use anyhow::Result;

use crate::cli::program::with_probe;
use crate::cli::{interrupt, terminal};
use crate::{Review, ReviewConfig, StopHandle};

/// Serve a local page for correcting drafts and checking ground truth
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ReviewConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let mut review = Review::open(&self.config, terminal::notice)?;

        let stop = StopHandle::default();
        interrupt::catch(&stop);
        terminal::message(format_args!("{review}; open this address, and press Ctrl-C here to end"));
        terminal::result(review.address());
        review.serve(&stop)?;
        terminal::message(&review);
        Ok(())
    }
}
