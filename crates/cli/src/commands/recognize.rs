//! `ocrtrain recognize`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ocrtrain_data::{Error, Image, Scaled};
use ocrtrain_train::Recogniser;
use rayon::prelude::*;

use crate::{device::DeviceArguments, models, report};

/// How many images are in memory at once.
const CHUNK: usize = 128;

/// Read line images, and print one line of text for each
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    /// Images that each show one line
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    #[command(flatten)]
    orientation: super::Orientation,
    #[command(flatten)]
    device: DeviceArguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let model = models::load(&self.model)?;
        let mut engine = self.device.choose_for_reading(model.spec())?.load(&model)?;
        let mut failures = 0;
        for paths in self.images.chunks(CHUNK) {
            let loaded: Vec<_> =
                paths.par_iter().map(|path| load(path, model.spec().height(), self.orientation.vertical)).collect();
            let images: Vec<Scaled> = loaded.iter().flatten().cloned().collect();
            let mut texts = Recogniser::on(&mut *engine, &model).read(&images)?.into_iter();
            for image in loaded {
                // An unreadable image still gets its row, so that rows and arguments stay in step.
                report::result(image.as_ref().ok().and_then(|_| texts.next()).unwrap_or_default())?;
                if let Err(error) = image {
                    report::message(error);
                    failures += 1;
                }
            }
        }
        ensure!(failures == 0, "{} could not be read", report::count(failures, "image"));
        Ok(())
    }
}

fn load(path: &Path, height: usize, is_vertical: bool) -> Result<Scaled, Error> {
    let image = Image::open(path)?;
    let image = if is_vertical && !image.lies_flat() { image.turned_left() } else { image };
    Scaled::new(&image, height).map_err(|cause| Error::new(path, cause))
}
