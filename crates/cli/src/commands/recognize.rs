//! `ocrtrain recognize`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain::Model;
use ocrtrain_compat::flags::DeviceFlags;
use ocrtrain_report::text::count;

use crate::flags::{MODEL_HELP, VERTICAL_HELP, compute_config};
use crate::terminal;

/// How many images are in memory at once.
const CHUNK: usize = 128;

/// Read line images, and print one line of text for each
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Images that each show one line
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut model = Model::load_on(&self.model, &compute_config(&self.device))?;
        model.set_vertical(self.vertical);
        for notice in model.notices() {
            terminal::notice(notice.clone());
        }

        let mut failures = 0;
        for paths in self.images.chunks(CHUNK) {
            for reading in model.recognize_files(paths)? {
                match reading {
                    Ok(reading) => terminal::result(reading.text),
                    Err(error) => {
                        // An unreadable image still gets its line, so that lines and arguments stay in step.
                        terminal::result("");
                        terminal::message(error);
                        failures += 1;
                    }
                }
            }
        }
        ensure!(failures == 0, "{} could not be read", count(failures, "image"));
        Ok(())
    }
}
