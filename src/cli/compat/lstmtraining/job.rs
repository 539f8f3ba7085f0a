//! The two things that `lstmtraining` does: it trains a network, or it turns one into a model.

use std::path::Path;

use ocrtrain_data::Line;
use ocrtrain_files::{Lock, Writer};
use ocrtrain_job::compute::{Compute, announce, check_run_fits, line_cache_bytes, training_task};
use ocrtrain_job::{Error, Result, StopHandle};
use ocrtrain_model::Precision;
use ocrtrain_train::{Budget, ScannedLines, Trainer};

use super::flags::Arguments;
use super::lines::Lines;
use super::start;
use super::training::{Ending, Training};
use crate::cli::compat::networks;
use crate::cli::program::with_probe;
use crate::cli::{interrupt, terminal};

/// Without `--eval_listfile`, this many training lines show when the error has stopped falling.
const STAND_IN_LINES: usize = 100;

pub fn run(flags: &Arguments) -> Result<Ending> {
    if flags.stop_training || flags.debug_network {
        write_model(flags)?;
        return Ok(Ending::Finished);
    }
    if flags.convert_to_int {
        terminal::no_effect("convert_to_int", "it applies only with --stop_training");
    }
    let Some(list) = &flags.train_listfile else {
        return Err(Error::Usage("give --train_listfile, or --stop_training".into()));
    };
    let compute = Compute::start(&with_probe(&flags.compute))?;
    compute.install(|| train(flags, list, &compute))
}

fn write_model(flags: &Arguments) -> Result<()> {
    let Some(checkpoint) = &flags.continue_from else {
        return Err(Error::Usage("give the checkpoint as --continue_from".into()));
    };
    let mut model = networks::joined(checkpoint, &flags.traineddata)?;
    if flags.debug_network {
        terminal::result(format_args!("{}, {} outputs", model.spec(), model.codec().recoder().outputs()));
        return Ok(());
    }
    if let Some(change) = model.keep_numbers_in_order() {
        terminal::message(format_args!("note: {change}"));
    }
    let precision = if flags.convert_to_int { Precision::Int8 } else { Precision::Float };
    // Some scripts write the model over its starter. That is allowed, as the model has all of the starter's parts.
    let writer = terminal::writer("lstmtraining --stop_training").reading([checkpoint]);
    writer.write_bytes(&flags.model_output, &model.to_traineddata(precision)?)?;
    terminal::message(format_args!("Wrote {} ({precision})", flags.model_output.display()));
    Ok(())
}

fn train(flags: &Arguments, list: &Path, compute: &Compute) -> Result<Ending> {
    let (writer, _lock) = claim_checkpoint(flags)?;
    let mut run = start::checkpoint(flags)?;
    run.budget = budget(flags.max_iterations);
    if run.progress.steps == 0 {
        run.recipe.arithmetic = compute.host().instructions.fastest_arithmetic();
    }
    let candidates = compute.candidates()?;

    let lines = Lines::read(list, flags.eval_listfile.as_deref(), &run.latest)?;
    let source = ScannedLines::new(lines.training.clone(), &run.latest).with_cache(line_cache_bytes(&candidates));
    let device = candidates.choose(training_task(&run.latest, run.recipe, run.recipe, &lines.training))?;
    let device = announce(device, run.latest.network(), &mut terminal::notice)?;
    check_run_fits(&run, &device, compute.host(), &lines.training)?;
    let stop = StopHandle::default();
    interrupt::catch(&stop);
    let trainer = Trainer::new(device.load(&run.latest)?, run, &source, trainers_evaluation(flags, &lines))?;
    Training::new(flags, trainer, &lines, writer)?.run(&stop)
}

/// Locks the checkpoint. One that is there is the run's own, as the run goes on from it.
fn claim_checkpoint(flags: &Arguments) -> Result<(Writer, Lock)> {
    let writer = terminal::writer("lstmtraining").reading([&flags.traineddata]).reading(&flags.old_traineddata);
    let checkpoint = flags.checkpoint_path();
    let lock = writer.lock(&checkpoint)?;
    let name = checkpoint.file_name().unwrap_or_default().to_string_lossy();
    lock.remove_partial_files(|file| file.starts_with(&*name));
    // Without our state beside it, the checkpoint is Tesseract's, and holds more than we would write in its place.
    if checkpoint.exists() && flags.state_path().exists() {
        writer.adopt(&checkpoint);
        writer.adopt(&flags.state_path());
    }
    Ok((writer, lock))
}

fn budget(max_iterations: i32) -> Budget {
    let mut budget = Budget::default();
    let amount = u64::from(max_iterations.unsigned_abs());
    if max_iterations > 0 {
        budget.lines = Some(amount);
    } else if max_iterations < 0 {
        budget.epochs = Some(amount);
    }
    budget
}

/// The lines that the trainer itself evaluates on. With a budget they decide nothing, so one is enough.
fn trainers_evaluation<'a>(flags: &Arguments, lines: &'a Lines) -> &'a [Line] {
    let mut chosen = &lines.evaluation[..];
    if chosen.is_empty() {
        chosen = &lines.training[..lines.training.len().min(STAND_IN_LINES)];
    }
    if flags.max_iterations == 0 { chosen } else { &chosen[..1] }
}
