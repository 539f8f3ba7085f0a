//! `lstmeval`

use std::path::PathBuf;

use ocrtrain_job::compute::Compute;
use ocrtrain_job::{Notice, Result, fail, ground_truth, models};
use ocrtrain_model::Model;
use ocrtrain_recognize::{Recognizer, StockScore};

use super::parser::{Inert, inert};
use super::{log, networks};
use crate::ComputeConfig;
use crate::cli::program::with_probe;
use crate::cli::terminal;

pub const INERT: &[Inert] = &[inert("max_image_MB", "2000", "images stay compressed until they are read")];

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
    /// What to show: 0 is no lines, 1 the lines with errors, 2 all lines and the rates of those with errors, 3 all rates
    #[arg(long, default_value_t = 1)]
    verbosity: u8,
    #[command(flatten)]
    compute: ComputeConfig,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let compute = Compute::start(&with_probe(&self.compute))?;
        let scores = compute.install(|| self.score(&compute))?;
        for score in &scores {
            // A line without errors needs one more level of verbosity for everything.
            let level = if score.truth == score.reading { self.verbosity.saturating_sub(1) } else { self.verbosity };
            if level >= 1 {
                terminal::message(format_args!("Truth:{}", score.truth));
                terminal::message(format_args!("OCR  :{}", score.reading));
            }
            if level >= 2 {
                terminal::message(format_args!("Line BCER={:.6}, BWER={:.6}", score.bcer, score.bwer));
            }
        }
        terminal::message(log::evaluation(&scores));
        Ok(())
    }

    fn score(&self, compute: &Compute) -> Result<Vec<StockScore>> {
        let notify = &mut terminal::notice;
        let model = self.load_model()?;
        let device = compute.open_device_for_reading(model.network(), None, notify)?;
        let dataset = ocrtrain_data::read(std::slice::from_ref(&self.eval_listfile))?;
        ground_truth::account_for(&dataset, notify)?;
        let (scores, skipped) = Recognizer::on(&mut *device.load(&model)?, &model).score(&dataset.lines)?;
        notify(Notice::Skipped(skipped));
        if scores.is_empty() {
            fail!("no usable line, for the reasons above");
        }
        Ok(scores)
    }

    /// A whole model, or else a network alone with the alphabet of `--traineddata`.
    fn load_model(&self) -> Result<Model> {
        let whole = models::load(&self.model, &mut terminal::notice);
        let Some(traineddata) = &self.traineddata else { return whole };
        if whole.is_ok() {
            terminal::no_effect("traineddata", "the model has its own alphabet");
            return whole;
        }
        networks::joined(&self.model, traineddata)
    }
}
