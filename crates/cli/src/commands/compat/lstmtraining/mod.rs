//! `lstmtraining`

mod start;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use ocrtrain_data::{Line, Scaled, Writer};
use ocrtrain_model::Precision;
use ocrtrain_train::{Budget, Checkpoint, Error, Event, ScannedLines, Trainer, check_fit, evaluation_interval};

use super::flags::Inert;
use super::log::{self, REPORT_EVERY, Recent, SAMPLE};
use super::networks;
use crate::commands::{Usage, between};
use crate::device::{self, DeviceArguments};
use crate::{interrupt::Interruption, output, report};

const OPTIMISER: &str = "the optimiser is AdamW with its own settings";
pub const INERT: &[Inert] = &[
    ("debug_interval", "0", "there is no viewer, and single lines are not shown"),
    ("debug_float", "false", "a gradient that is not a number is always refused"),
    ("net_mode", "192", OPTIMISER),
    ("momentum", "0.5", OPTIMISER),
    ("adam_beta", "0.999", OPTIMISER),
    ("weight_range", "0.1", "first weights are scaled to each layer"),
    ("perfect_sample_delay", "0", "every line is trained on"),
    ("max_image_MB", "6000", "images stay compressed until they are needed"),
    ("sequential_training", "false", "lines are always shuffled"),
    ("randomly_rotate", "false", "lines are never turned upside down"),
];
/// A best model gets its own file once its error is below this share of the last one's, as in Tesseract.
const WORTH_SAVING: f64 = 31.0 / 32.0;
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// The keys under which a checkpoint keeps the log's counters.
const IMPERFECT: &str = "learning iteration";
const BEST: &str = "best BCER";

/// Train a model, or with --stop_training, finish one
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Arguments {
    /// The starter, with the alphabet and dictionaries
    #[arg(long)]
    traineddata: PathBuf,
    /// The start of the checkpoints' names, or with --stop_training the file to write
    #[arg(long, default_value = "lstmtrain")]
    model_output: PathBuf,
    /// A list of .lstmf files to train on
    #[arg(long)]
    train_listfile: Option<PathBuf>,
    /// A list of .lstmf files to evaluate on
    #[arg(long)]
    eval_listfile: Option<PathBuf>,
    /// The network, or with --append_index its new top
    #[arg(long)]
    net_spec: Option<String>,
    /// A checkpoint, .lstm file or traineddata to start from, float or int8
    #[arg(long)]
    continue_from: Option<PathBuf>,
    /// The traineddata that it came from, if the alphabet changes
    #[arg(long, requires = "continue_from")]
    old_traineddata: Option<PathBuf>,
    /// Keep its layers up to this one, and put --net_spec on top
    #[arg(long, default_value_t = -1)]
    append_index: i32,
    /// Lines to train on; if negative, epochs; if 0, until the error stops falling
    #[arg(long, default_value_t = 0)]
    max_iterations: i32,
    /// Stop when the training BCER is this low, in percent
    #[arg(long, default_value_t = 0.01)]
    target_error_rate: f64,
    /// The rate for one line at a time, which is converted to that of a batch
    #[arg(long, value_parser = between(1e-9f32, 1.0))]
    learning_rate: Option<f32>,
    /// Use --learning_rate, or else the default, in place of the checkpoint's
    #[arg(long)]
    reset_learning_rate: bool,
    /// Write --continue_from as a traineddata
    #[arg(long)]
    stop_training: bool,
    /// Make that int8
    #[arg(long)]
    convert_to_int: bool,
    /// Show the network of --continue_from
    #[arg(long)]
    debug_network: bool,
    #[command(flatten)]
    device: DeviceArguments,
}

struct Lines {
    training: Vec<Line>,
    evaluation: Vec<Line>,
    skip_ratio: f64,
}

fn tell_of_damage(event: Event) -> Result<(), Error> {
    if let Event::Skipped(found) = event {
        report::message(format_args!("skipped {found}"));
    }
    Ok(())
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.stop_training || self.debug_network {
            return self.finish();
        }
        if self.convert_to_int {
            super::no_effect("convert_to_int", "it applies only with --stop_training");
        }
        let Some(list) = &self.train_listfile else { bail!(Usage("give --train_listfile, or --stop_training")) };
        let host = self.device.host()?;
        let (writer, _lock) = self.claim()?;
        let mut run = self.start(host.threads)?;
        let device = self.device.choose(&host, run.latest.spec(), run.recipe.batch_sizes[1])?;
        device::rows(&device, run.latest.spec())?.iter().for_each(report::message);
        run.budget = Budget::default();
        match self.max_iterations {
            0 => {}
            lines @ 1.. => run.budget.lines = Some(lines.unsigned_abs().into()),
            epochs => run.budget.epochs = Some(epochs.unsigned_abs().into()),
        }

        let lines = self.read(list, &run)?;
        device::check_run_fits(&run, &device, &host, &lines.training)?;
        let source =
            ScannedLines::new(lines.training.clone(), &run.latest).with_cache(device::line_cache_bytes(&device));
        // With a budget, the trainer's own evaluation decides nothing.
        let judged = if lines.evaluation.is_empty() {
            &lines.training[..lines.training.len().min(4 * SAMPLE)]
        } else {
            &lines.evaluation
        };
        let judged = if self.max_iterations == 0 { judged } else { &judged[..1] };
        let interruption = Interruption::watch()?;
        let trainer = Trainer::on(device.load(&run.latest)?, run, &source, judged)?;
        self.train(trainer, &lines, &writer, &interruption)
    }

    fn finish(&self) -> Result<()> {
        let Some(checkpoint) = &self.continue_from else { bail!(Usage("give the checkpoint as --continue_from")) };
        let mut model = networks::joined(checkpoint, &self.traineddata)?;
        if self.debug_network {
            return report::result(format_args!("{}, {} outputs", model.spec(), model.codec().recoder().outputs()));
        }
        model.keep_numbers_in_order().iter().for_each(|change| report::message(format_args!("note: {change}")));
        let precision = if self.convert_to_int { Precision::Int8 } else { Precision::Float };
        // Some scripts write the model over its starter. That is kept, and not refused: the model has all its parts.
        let writer = output::writer("lstmtraining --stop_training").reading([checkpoint]);
        writer.write_bytes(&self.model_output, &model.to_traineddata(precision)?)?;
        report::message(format_args!("Wrote {} ({precision})", self.model_output.display()));
        Ok(())
    }

    fn read(&self, list: &Path, run: &Checkpoint) -> Result<Lines> {
        let (spec, mut training) = (run.latest.spec(), ocrtrain_data::read(&[list.into()])?);
        training.retain(|line| check_fit(line.size(), &line.visual_text(), spec, Some(run.latest.codec())));
        report::account_for(&training)?;
        let mut evaluation = ocrtrain_data::read(self.eval_listfile.as_slice())?;
        evaluation.retain(|line| Scaled::width_of(line.size(), spec.height()).map(drop));
        if self.eval_listfile.is_some() {
            report::account_for(&evaluation).context("--eval_listfile")?;
        }
        let skip_ratio = training.skipped.len() as f64 / training.lines.len() as f64;
        // The sample that is read for the log must not follow the order of the files.
        training.lines.sort_by_key(Line::image_hash);
        Ok(Lines { training: training.lines, evaluation: evaluation.lines, skip_ratio })
    }

    /// `MODEL_OUTPUT_suffix`
    fn output(&self, suffix: &str) -> PathBuf {
        [self.model_output.as_os_str(), "_".as_ref(), suffix.as_ref()]
            .into_iter()
            .collect::<std::ffi::OsString>()
            .into()
    }

    fn train(&self, mut trainer: Trainer, lines: &Lines, writer: &Writer, interruption: &Interruption) -> Result<()> {
        let run = trainer.checkpoint()?;
        let counter = |key: &str| run.identity.get(key).and_then(|value| value.parse::<f64>().ok());
        let mut done = run.progress.lines;
        let (mut recent, mut best) =
            (Recent::new(counter(IMPERFECT).map_or(done, |count| count as u64)), counter(BEST).unwrap_or(100.0));
        let (mut best_saved, mut saved, mut evaluated) = (best.min(75.0), None::<Instant>, done);
        loop {
            let skipped = done / REPORT_EVERY * SAMPLE as u64 % lines.training.len() as u64;
            let sample: Vec<Line> =
                lines.training.iter().cycle().skip(skipped as usize).take(SAMPLE).cloned().collect();
            let stop = trainer.run_until((done / REPORT_EVERY + 1) * REPORT_EVERY, Duration::MAX, tell_of_damage)?;
            let before = std::mem::replace(&mut done, trainer.progress().lines);
            recent.add(trainer.recogniser().score(&sample)?.0, done - before);
            let (bcer, mut row) = (recent.bcer(), recent.row(done, lines.skip_ratio));
            let is_last = stop.is_some() || recent.is_full() && bcer <= self.target_error_rate;

            let is_best = bcer < best;
            best = best.min(bcer);
            row += &format!(" {} BCER = {bcer:.3}", if is_best { "New best" } else { "Current" });
            if !lines.evaluation.is_empty()
                && (is_last || done >= evaluated + evaluation_interval(lines.evaluation.len()))
            {
                // Scripts find this part by the digit that stands before it.
                row += &format!(
                    "At iteration {}, stage 0, {}",
                    recent.imperfect,
                    log::evaluation(&trainer.recogniser().score(&lines.evaluation)?.0)
                );
                evaluated = done;
            }
            if is_best && (bcer < WORTH_SAVING * best_saved || is_last) {
                let path = self.output(&format!("{bcer:.3}_{}_{done}.checkpoint", recent.imperfect));
                networks::write(writer, &path, &trainer.checkpoint()?.latest)?;
                (row, best_saved) = (format!("{row} wrote best model:{}", path.display()), bcer);
            }
            let is_interrupted = interruption.is_requested.load(Ordering::Relaxed);
            if is_last || is_interrupted || saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
                let mut run = trainer.checkpoint()?.clone();
                run.identity
                    .extend([(IMPERFECT.into(), recent.imperfect.to_string()), (BEST.into(), best.to_string())]);
                self.save(writer, &run)?;
                (row, saved) = (row + " wrote checkpoint.", Some(Instant::now()));
            }
            report::message(row);
            if is_last {
                report::message(format_args!(
                    "Finished! Selected model with minimal training error rate (BCER) = {best:.3}"
                ));
                return Ok(());
            }
            if is_interrupted {
                bail!(interruption.error());
            }
        }
    }
}
