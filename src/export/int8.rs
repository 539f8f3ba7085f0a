//! Fits a model to int8, and measures what that costs.

use std::path::PathBuf;

use ocrtrain_data::{Line, Split};
use ocrtrain_device::Device;
use ocrtrain_job::compute::{Compute, ComputeConfig, evaluate_on};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Notice, Result, ground_truth, model_words, run_files};
use ocrtrain_model::{Model, Precision};
use ocrtrain_render::{FontLibrary, LineStyle};

use super::config::ExportConfig;
use super::exported::{Int8Cost, TestLines};

/// The outputs of all unbounded layers are tried divided by each of these, and then each layer's by [`STEP`] more or less.
const FACTORS: [f64; 5] = [1.0, 1.5, 2.25, 3.4, 5.0];
const STEP: f64 = 1.5;
/// That search reads about this many lines.
const SEARCH_LINES: usize = 100;
/// int8 cannot hold a model if it costs more than this many points, and more than this share of its CER.
const MAX_POINTS: f64 = 0.5;
const MAX_SHARE: f64 = 0.05;

/// Returns the model that is to be stored as int8, and what that costs.
pub(super) fn fit(config: &ExportConfig, model: &Model, notify: Notify) -> Result<(Model, Int8Cost)> {
    let (lines, source) = test_lines(config, model, notify)?;
    let unbounded = if model.precision() == Precision::Float { model.unbounded_layers() } else { Vec::new() };
    if lines.is_empty() {
        unbounded.first().into_iter().for_each(|&layer| notify(Notice::Int8Clips(model.spec().layers()[layer])));
        return Ok((model.clone(), Int8Cost::NoLines));
    }
    let compute = Compute::start(&ComputeConfig::default())?;
    let cpu = Device::cpu(compute.host());
    let rules = config.ground_truth.rules()?;
    let cer = |model: &Model, lines: &[Line]| -> Result<f64> {
        let evaluation = compute.install(|| evaluate_on(&cpu, model, lines))?;
        Ok(ground_truth::rescore(evaluation, lines, &rules).errors.cer())
    };
    let cer_in_int8 =
        |model: &Model, lines: &[Line]| cer(&Model::from_traineddata(&model.to_traineddata(Precision::Int8)?)?, lines);

    let mut fitted = model.clone();
    if !unbounded.is_empty() {
        let sample: Vec<Line> = lines.iter().step_by(lines.len().div_ceil(SEARCH_LINES)).cloned().collect();
        let factors =
            best_factors(unbounded.len(), |factors| cer_in_int8(&model.with_outputs_divided(factors)?, &sample))?;
        fitted = model.with_outputs_divided(&factors)?;
    }
    let (cer_before, cer_after) = (cer(model, &lines)?, cer_in_int8(&fitted, &lines)?);
    if cer_after - cer_before > MAX_POINTS.max(MAX_SHARE * cer_before) {
        notify(Notice::Int8Loses { points: cer_after - cer_before });
    }
    Ok((fitted, Int8Cost::Measured { cer_before, cer_after, lines: lines.len(), source }))
}

fn best_factors(layers: usize, cer: impl Fn(&[f64]) -> Result<f64>) -> Result<Vec<f64>> {
    let better = |best: (f64, Vec<f64>), factors: Vec<f64>| -> Result<_> {
        let cer = cer(&factors)?;
        Ok(if cer < best.0 { (cer, factors) } else { best })
    };
    let mut best =
        FACTORS.into_iter().map(|factor| vec![factor; layers]).try_fold((f64::INFINITY, Vec::new()), better)?;
    for layer in 0..layers {
        let changed = [STEP, STEP.recip()].map(|step| {
            let mut factors = best.1.clone();
            factors[layer] *= step;
            factors
        });
        best = changed.into_iter().try_fold(best, better)?;
    }
    Ok(best.1)
}

fn test_lines(config: &ExportConfig, model: &Model, notify: Notify) -> Result<(Vec<Line>, TestLines)> {
    let mut read = |inputs: &[PathBuf]| -> Result<Vec<Line>> {
        let dataset = config.ground_truth.read(inputs, false, Split::Test)?;
        ground_truth::account_for(&dataset, notify)?;
        Ok(dataset.lines)
    };
    if !config.eval.is_empty() {
        return Ok((read(&config.eval)?, TestLines::Given));
    }
    let of_the_run = config.model.join(run_files::EVALUATION_LINES);
    if of_the_run.is_file() {
        return Ok((read(&[of_the_run])?, TestLines::OfTheRun));
    }
    let rendered = match model_words::synthesiser(model, FontLibrary::new(&[])?.all(), LineStyle::default())? {
        Some(synthesiser) => synthesiser.held_out_lines()?,
        None => Vec::new(),
    };
    Ok((model_words::to_lines(rendered, "the model")?, TestLines::Rendered))
}
