//! `ocrtrain review`

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::flags::compute_config;
use crate::cli::shared_flags::DeviceFlags;
use crate::cli::{interrupt, terminal};
use crate::{Review, ReviewConfig, StopHandle};

/// Serve a local page for correcting drafts and checking ground truth
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of line images, with their .pred.txt or .gt.txt files
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The port on 127.0.0.1, or 0 for any [default: the one that this folder had last time, or 8417 for the first folder]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// A model that puts the transcriptions which `check` suspects first, and reads the lines that have none
    #[arg(long)]
    model: Option<PathBuf>,
    /// The text is vertical
    #[arg(long)]
    vertical: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut config = ReviewConfig::new(self.folder);
        config.port = self.port;
        config.model = self.model;
        config.vertical = self.vertical;
        config.compute = compute_config(&self.device);
        let mut review = Review::open(&config, terminal::notice)?;

        let stop = StopHandle::default();
        interrupt::catch(&stop);
        terminal::message(format_args!("{review}; open this address, and press Ctrl-C here to end"));
        terminal::result(review.address());
        review.serve(&stop)?;
        terminal::message(&review);
        Ok(())
    }
}
