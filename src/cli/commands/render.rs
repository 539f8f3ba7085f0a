//! `ocrtrain render`

use anyhow::Result;

use crate::RenderConfig;
use crate::cli::terminal;
use crate::cli::text2image_flags::Text2imageFlags;

/// Set text in fonts, as multi-page TIFFs with box files or as line images
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    #[command(flatten)]
    config: RenderConfig,
    #[command(flatten)]
    text2image: Text2imageFlags,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.text2image.note_inert_flags();
        self.text2image.apply_to(&mut self.config.style);
        crate::render(&self.config, terminal::notice)?;
        Ok(())
    }
}
