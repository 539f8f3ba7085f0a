//! Cross-validation: one run for each part of the ground truth, which that run holds out.

use std::io;

use ocrtrain_job::output::with_writer;
use ocrtrain_job::phrases::Field;
use ocrtrain_job::{Error, Notice, Result, StopHandle, fail, models, run_files};
use ocrtrain_train::StopReason;
use serde::Serialize;

use crate::config::TrainConfig;
use crate::event::Event;
use crate::run::Run;
use crate::summary::Summary;
use crate::{config_file, validate};

/// The runs of [`TrainConfig::folds`], whose settings have been checked. They write into `fold-1`, `fold-2` and so on,
/// within the output folder.
pub struct CrossValidation {
    config: TrainConfig,
    folds: usize,
    stop: StopHandle,
}

/// The result of a cross-validation. Serialised, it is `folds.json`. Error rates are in percent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoldsSummary {
    /// The CER of the runs on their held-out lines. It is `None` if they were interrupted.
    pub eval_cer: Option<Spread>,
    /// The same for the starting model.
    pub eval_cer_before: Option<Spread>,
    /// The CER as the installed Tesseract reads those lines.
    pub tesseract_cer: Option<Spread>,
    /// The summary of each run that has begun.
    pub runs: Vec<Summary>,
}

impl FoldsSummary {
    /// A listing of the CER of each fold, and of their mean and spread.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        for (run, number) in self.runs.iter().zip(1..) {
            let value = match run.measurements.own {
                Some(rates) if run.stop_reason != StopReason::Interrupted => {
                    rates.describe("held-out line", &format!("by {}", run.model.display()))
                }
                _ => run.stop_reason.to_string(),
            };
            fields.push(Field::new(format_args!("fold {number}"), value));
        }
        let spreads = [("CER", self.eval_cer), ("before", self.eval_cer_before), ("Tesseract", self.tesseract_cer)];
        for (name, spread) in spreads {
            if let Some(Spread { mean, deviation, min, max }) = spread {
                let value = format!("mean {mean:.2}%, standard deviation {deviation:.2}, from {min:.2}% to {max:.2}%");
                fields.push(Field::new(name, value));
            }
        }
        fields
    }
}

/// How a figure varies among the folds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation.
    pub deviation: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
}

impl Spread {
    /// There must be at least two values.
    fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            mean,
            deviation: (squares / (count - 1.0)).sqrt(),
            min: values.iter().copied().fold(f64::INFINITY, f64::min),
            max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

impl CrossValidation {
    /// Checks the settings. No file is read or written yet.
    pub fn new(config: TrainConfig) -> Result<Self> {
        validate::check_settings(&config)?;
        match (config.folds, config.fold) {
            (Some(folds), None) => Ok(Self { config, folds, stop: StopHandle::default() }),
            _ => Err(Error::Usage("cross-validation needs --folds, and no --fold".into())),
        }
    }

    /// A handle that stops the current run, and keeps any further one from starting.
    pub fn stop_handle(&self) -> StopHandle {
        self.stop.clone()
    }

    /// Trains one fold after the other, as [`Run::train`] does.
    pub fn train(self, mut on_event: impl FnMut(Event) + Send) -> Result<FoldsSummary> {
        let output = &self.config.output;
        if models::has_checkpoint(output) {
            fail!("{} already holds a run; choose another --output", output.display());
        }
        let mut runs = Vec::new();
        for fold in 1..=self.folds {
            let mut config = self.config.clone();
            config.fold = Some(fold);
            config.output = output.join(format!("{}{fold}", run_files::FOLD_PREFIX));
            on_event(Event::Notice(&Notice::Fold { fold, folds: self.folds }));
            runs.push(Run::stopped_by(config, self.stop.clone())?.train(&mut on_event)?);
            if self.stop.is_stopped() {
                break;
            }
        }
        let summary = self.summarise(runs);
        self.save(&summary, &mut on_event)?;
        Ok(summary)
    }

    fn summarise(&self, runs: Vec<Summary>) -> FoldsSummary {
        let spread = |figure: fn(&Summary) -> Option<f64>| {
            let finished = runs.iter().filter(|run| run.stop_reason != StopReason::Interrupted);
            let values: Vec<f64> = finished.filter_map(figure).collect();
            if values.len() == self.folds { Some(Spread::of(&values)) } else { None }
        };
        FoldsSummary {
            eval_cer: spread(|run| run.eval_cer),
            eval_cer_before: spread(|run| run.eval_cer_before),
            tesseract_cer: spread(|run| run.tesseract_cer),
            runs,
        }
    }

    fn save(&self, summary: &FoldsSummary, on_event: &mut dyn FnMut(Event)) -> Result<()> {
        let json = serde_json::to_string_pretty(summary).map_err(io::Error::from)? + "\n";
        let output = &self.config.output;
        with_writer("train", &mut |notice| on_event(Event::Notice(&notice)), |writer, notify| {
            writer.write_bytes(&output.join(run_files::FOLDS), json.as_bytes())?;
            let compute = summary.runs.first().map(|run| (run.device.as_str(), run.threads));
            let write = if self.config.resume { config_file::update } else { config_file::write };
            write(&writer, &self.config, compute, notify)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_that_of_a_sample() {
        assert_eq!(Spread::of(&[2.0, 6.0, 4.0]), Spread { mean: 4.0, deviation: 2.0, min: 2.0, max: 6.0 });
    }
}
