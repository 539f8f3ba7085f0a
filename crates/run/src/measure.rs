//! Sets a finished run's model beside the one that it started from, by our reading and by Tesseract's.

use ocrtrain_data::Line;
use ocrtrain_device::{Device, Host};
use ocrtrain_job::compute::evaluate_on;
use ocrtrain_job::ground_truth::rescore;
use ocrtrain_job::{Result, tesseract};
use ocrtrain_recognize::Evaluation;
use ocrtrain_train::{Finished, StopReason};

use crate::config::TrainConfig;
use crate::data::TrainingData;
use crate::diagnosis;
use crate::dictionaries::Settled;
use crate::discrepancy::Readings;
use crate::setup::EvaluationLines;
use crate::summary::{ErrorRates, Measurements, Summary};
use crate::warning::Warning;

/// A rise in CER of at least this many points shows in a figure with two decimals.
const VISIBLE_RISE: f64 = 0.005;
/// A rise in CER on the old domain of more than this many points is forgetting, and not chance.
const FORGETTING: f64 = 1.0;

/// What stays the same while a process trains.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a TrainConfig,
    pub data: &'a TrainingData,
    pub host: &'a Host,
    pub device: &'a Device,
    pub ranks: usize,
}

/// The summary from what the trainer has measured already. It reads no line. `interval` is that of the best CER.
pub fn quick_summary(finished: &Finished, context: Context, interval: Option<[f64; 2]>) -> Summary {
    summarise(finished, context, known_measurements(finished, context, interval), Vec::new())
}

/// The whole summary. `sample` is the part of the evaluation lines that Tesseract reads.
///
/// An interrupted run reads nothing more, as its user is waiting for it to end.
pub fn full_summary(
    finished: &Finished,
    context: Context,
    interval: Option<[f64; 2]>,
    sample: &[Line],
    settled: Option<Settled>,
) -> Result<Summary> {
    let mut measurements = known_measurements(finished, context, interval);
    measurements.dictionaries = settled.as_ref().map(|settled| settled.choice);
    let mut tesseract_warning = None;
    if finished.reason != StopReason::Interrupted {
        let rules = context.config.ground_truth.rules()?;
        let starting_cer = |lines: &[Line]| -> Result<Option<f64>> {
            let Some(model) = &finished.run.base else { return Ok(None) };
            Ok(Some(rescore(evaluate_on(context.device, model, lines)?, lines, &rules).errors.cer()))
        };
        if let Some(own) = &mut measurements.own {
            own.before = starting_cer(&context.data.evaluation)?;
        }
        let old_lines = &context.data.old_domain;
        if !old_lines.is_empty() {
            let after = evaluate_on(context.device, &finished.run.best, old_lines)?;
            measurements.old_domain = Some(ErrorRates::of(&after, starting_cer(old_lines)?));
        }

        measurements.tesseract_version = tesseract::version();
        if measurements.tesseract_version.is_some() {
            // A Tesseract that fails is no reason to fail a run whose model has been saved.
            match read_with_tesseract(finished, context, sample, settled.and_then(|settled| settled.reading)) {
                Ok((rates, warning)) => {
                    measurements.tesseract = Some(rates);
                    tesseract_warning = warning;
                }
                Err(error) => tesseract_warning = Some(Warning::TesseractFailed(error.to_string())),
            }
        }
    }
    let warnings = warnings(finished, context, &measurements, tesseract_warning);
    Ok(summarise(finished, context, measurements, warnings))
}

fn known_measurements(finished: &Finished, context: Context, interval: Option<[f64; 2]>) -> Measurements {
    let lines = context.data.evaluation.len();
    Measurements {
        is_held_out: context.data.evaluation_kind.is_held_out(),
        is_rendered: matches!(context.data.evaluation_kind, EvaluationLines::Rendered(_)),
        own: finished.run.progress.best.map(|(after, _)| ErrorRates { before: None, after, interval, lines }),
        ..Measurements::default()
    }
}

/// Also returns a warning if Tesseract reads the model clearly worse than we do. `known` is its reading with the best
/// model, if that has been made already.
fn read_with_tesseract(
    finished: &Finished,
    context: Context,
    lines: &[Line],
    known: Option<Evaluation>,
) -> Result<(ErrorRates, Option<Warning>)> {
    let mut before = None;
    if let Some(model) = &finished.run.base {
        let rules = context.config.ground_truth.rules()?;
        before = Some(rescore(tesseract::evaluate_model(model, lines)?, lines, &rules).errors.cer());
    }
    let model = &finished.run.best;
    let theirs = match known {
        Some(reading) => reading,
        None => tesseract::evaluate_model(model, lines)?,
    };
    let ours = evaluate_on(context.device, model, lines)?;
    let readings = Readings { model, lines, ours: &ours, theirs: &theirs };
    let cause = readings.explain(context.data.evaluation_kind.is_held_out())?;
    let warning = cause.map(|cause| Warning::WorseInTesseract { points: readings.gap(), cause });
    Ok((ErrorRates::of(&theirs, before), warning))
}

fn warnings(
    finished: &Finished,
    context: Context,
    measurements: &Measurements,
    tesseract_warning: Option<Warning>,
) -> Vec<Warning> {
    let recipe = &finished.run.recipe;
    let progress = &finished.run.progress;
    let was_interrupted = finished.reason == StopReason::Interrupted;
    let has_failed =
        if was_interrupted { diagnosis::is_stuck(recipe, progress) } else { diagnosis::has_failed(recipe, progress) };

    let mut warnings = Vec::new();
    let is_best_untrained = progress.best.is_some_and(|(_, lines)| lines == 0);
    if is_best_untrained && !recipe.from_scratch && progress.lines > 0 {
        warnings.push(Warning::NeverImproved { was_interrupted });
    }
    for (rates, in_tesseract) in [(measurements.own, false), (measurements.tesseract, true)] {
        let points = rates.map_or(0.0, ErrorRates::rise);
        if points >= VISIBLE_RISE {
            warnings.push(Warning::WorseThanStart { points, in_tesseract });
        }
    }
    let forgotten = measurements.old_domain.map_or(0.0, ErrorRates::rise);
    if forgotten > FORGETTING {
        warnings.push(Warning::Forgetting(forgotten));
    }
    match tesseract_warning {
        // How Tesseract reads a model that has failed is of no interest.
        Some(Warning::WorseInTesseract { .. }) if has_failed => {}
        other => warnings.extend(other),
    }
    if has_failed {
        warnings.push(Warning::NotLearning(diagnosis::diagnose(recipe, progress, context.data)));
    }
    warnings
}

fn summarise(finished: &Finished, context: Context, measurements: Measurements, warnings: Vec<Warning>) -> Summary {
    let progress = &finished.run.progress;
    let if_held_out = |rates: Option<ErrorRates>| if measurements.is_held_out { rates } else { None };
    let own = if_held_out(measurements.own);
    let in_tesseract = if_held_out(measurements.tesseract);
    Summary {
        model: context.config.model_path(),
        device: context.device.name.clone(),
        device_seconds: finished.device_seconds,
        threads: context.host.threads,
        ranks: context.ranks,
        instruction_set: context.host.instructions.to_string(),
        net_spec: finished.run.best.spec().to_string(),
        seed: finished.run.recipe.seed,
        lines_trained: progress.lines,
        seconds: progress.seconds,
        lines_per_second: if progress.lines == 0 { 0.0 } else { progress.lines as f64 / progress.seconds },
        eval_cer: own.map(|rates| rates.after),
        eval_cer_interval: own.and_then(|rates| rates.interval),
        eval_rendered: measurements.is_rendered,
        eval_too_few: own.is_some_and(ErrorRates::has_too_few_lines),
        eval_cer_before: own.and_then(|rates| rates.before),
        eval_lines: own.map_or(0, |rates| rates.lines),
        best_at_lines: progress.best.map(|(_, lines)| lines),
        language_model_cer: None,
        tesseract_cer: in_tesseract.map(|rates| rates.after),
        tesseract_cer_before: in_tesseract.and_then(|rates| rates.before),
        old_domain_cer: measurements.old_domain.map(|rates| rates.after),
        old_domain_cer_before: measurements.old_domain.and_then(|rates| rates.before),
        new_characters: context.data.mix.new_characters.clone(),
        dictionaries: measurements.dictionaries.map(|choice| choice.chosen),
        skipped: context.data.skipped.len(),
        refused_updates: progress.refused,
        stop_reason: finished.reason,
        warnings,
        measurements,
    }
}
