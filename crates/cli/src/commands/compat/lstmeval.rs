//! `lstmeval`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_train::Recogniser;

use super::{flags::Inert, log, networks};
use crate::device::DeviceArguments;
use crate::{models, report};

pub const INERT: &[Inert] = &[("max_image_MB", "2000", "images stay compressed until they are read")];

/// Measure a model's error rates
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Arguments {
    /// A traineddata, or a checkpoint with --traineddata
    #[arg(long)]
    model: PathBuf,
    /// The alphabet of a checkpoint
    #[arg(long)]
    traineddata: Option<PathBuf>,
    /// A list of .lstmf files
    #[arg(long)]
    eval_listfile: PathBuf,
    /// Show no lines (0), those with errors (1), or all (2). From 2 on, those with errors get their rates, and from 3 on, all
    #[arg(long, default_value_t = 1)]
    verbosity: u8,
    #[command(flatten)]
    device: DeviceArguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let model = match (models::load(&self.model), &self.traineddata) {
            (Ok(model), given) => {
                given.iter().for_each(|_| super::no_effect("traineddata", "the model has its own alphabet"));
                model
            }
            (Err(_), Some(traineddata)) => networks::joined(&self.model, traineddata)?,
            (Err(error), None) => return Err(error),
        };
        let device = self.device.choose_for_reading(model.spec())?;
        let dataset = ocrtrain_data::read(&[self.eval_listfile])?;
        report::account_for(&dataset)?;
        let (scores, skipped) = Recogniser::on(&mut *device.load(&model)?, &model).score(&dataset.lines)?;
        report::skipped_rows(&skipped).iter().for_each(report::message);
        ensure!(!scores.is_empty(), "no usable line, for the reasons above");
        for score in scores.iter().filter(|score| self.verbosity > u8::from(score.truth == score.reading)) {
            report::message(format_args!("Truth:{}", score.truth));
            report::message(format_args!("OCR  :{}", score.reading));
            if self.verbosity > 1 + u8::from(score.truth == score.reading) {
                report::message(format_args!("Line BCER={:.6}, BWER={:.6}", score.bcer, score.bwer));
            }
        }
        report::message(log::evaluation(&scores));
        Ok(())
    }
}
