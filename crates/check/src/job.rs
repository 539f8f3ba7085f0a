//! Finds what is wrong with ground truth, before any time is spent on training.

use std::collections::HashSet;
use std::env::temp_dir;
use std::path::PathBuf;

use ocrtrain_data::{Finding, Line, Split};
use ocrtrain_files::{Kind, Origin};
use ocrtrain_job::compute::{Compute, ComputeConfig};
use ocrtrain_job::ground_truth::{self, GroundTruthConfig};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Notice, Result, models};
use ocrtrain_model::Model;
use ocrtrain_recognize::{Comparison, Recognizer};
use ocrtrain_text::{Rules, describe};
use ocrtrain_train::check_fit;
use serde::{Deserialize, Serialize};

use crate::characters::character_counts;
use crate::report::{CheckReport, Suspect};
use crate::warnings::warnings;

/// The settings of [`check`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct CheckConfig {
    /// Ground truth: folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, .lstmf files,
    /// folders written by extract, kraken's .arrow files, lists of these, or manifests in CSV, TSV or JSON Lines.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "INPUT"))]
    pub inputs: Vec<PathBuf>,
    /// Evaluation lines to check too, also for images that they share with the input; may be repeated.
    #[cfg_attr(feature = "cli", arg(long, value_name = "INPUT"))]
    pub eval: Vec<PathBuf>,
    /// Read the lines with this model, and list those whose transcription is most likely to be wrong.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub model: Option<PathBuf>,
    /// The network that lines must be wide enough for [default: that of train].
    #[cfg_attr(feature = "cli", arg(long, value_name = "VGSL"))]
    pub net_spec: Option<String>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// How many of those lines to list [default: 20, or all with `--json`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub top: Option<usize>,
    /// The columns of manifests, and the character rules.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub ground_truth: GroundTruthConfig,
    /// The threads, and the device for the model.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl CheckConfig {
    /// Settings to check one input.
    pub fn new(input: impl Into<PathBuf>) -> Self {
        Self { inputs: vec![input.into()], ..Self::default() }
    }
}

/// Lists the unusable and the doubtful lines of some ground truth. It changes no file.
pub fn check(config: &CheckConfig, mut notify: impl FnMut(Notice) + Send) -> Result<CheckReport> {
    refuse_if(
        config.model.is_some() && config.net_spec.is_some(),
        "--model cannot be used with --net-spec, as it brings its own network",
    )?;
    refuse_if(
        config.top.is_some() && config.model.is_none(),
        "--top limits the lines that a model suspects; add --model",
    )?;
    let compute = Compute::start(&config.compute)?;
    compute.install(|| check_lines(config, &compute, &mut notify))
}

fn check_lines(config: &CheckConfig, compute: &Compute, notify: Notify) -> Result<CheckReport> {
    let mut spec = models::net_spec_or_default(config.net_spec.as_deref())?;
    let mut reader = None;
    if let Some(name) = &config.model {
        let model = models::load(name, notify)?;
        let device = compute.open_device_for_reading(model.network(), None, notify)?;
        spec = model.spec().clone();
        reader = Some((model, device));
    } else {
        config.compute.note_unused_gpu(notify);
    }

    config.ground_truth.check_columns(&[&config.inputs, &config.eval])?;
    let split = if config.eval.is_empty() { Split::All } else { Split::Train };
    let mut training = config.ground_truth.read(&config.inputs, config.vertical, split)?;
    let mut evaluation =
        config.ground_truth.read_near(&temp_dir(), &config.eval, config.vertical, Split::Validation)?;
    training.retain(|line| check_fit(line.size(), &line.visual_text(), &spec, None));
    evaluation.retain(|line| ground_truth::check_readable(line, &spec));
    if training.skipped.is_empty() {
        ground_truth::require_lines(&training)?;
    }

    // Records are not decoded as they are read, so a damaged image among them shows only now.
    let found = warnings(&training, &evaluation, usize::MAX);
    let (damaged, mut warnings): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|finding| finding.problem.kind() == Kind::Undecodable);
    warnings.extend(crate::conventions::mixed_conventions(&[&training.lines[..], &evaluation.lines].concat()));

    let mut suspects = Vec::new();
    if let Some((model, device)) = reader {
        let mut engine = device.load(&model)?;
        let mut recognizer = Recognizer::on(&mut *engine, &model);
        let mut comparisons = recognizer.compare(&training.lines)?;
        comparisons.extend(recognizer.compare(&evaluation.lines)?);
        add_model_warnings(&mut warnings, &comparisons, &model);
        suspects = rank_suspects(comparisons, &config.ground_truth.rules()?);
        suspects.truncate(config.top.unwrap_or(usize::MAX));
    }
    warnings.sort_by_key(|finding| finding.problem.kind());

    let skipped = [training.skipped, evaluation.skipped, damaged].concat();
    let (left_out, unusable) = skipped.into_iter().partition(|finding| finding.problem.kind().is_deliberate());
    Ok(CheckReport {
        lines: training.lines.len(),
        eval_lines: evaluation.lines.len(),
        characters: character_counts(&training.lines),
        unusable,
        left_out,
        warnings,
        suspects,
    })
}

/// Adds the lines that the model reads backwards, and the first line with each character that it cannot print.
fn add_model_warnings(warnings: &mut Vec<Finding>, comparisons: &[(&Line, Comparison)], model: &Model) {
    let reversed = warnings.iter().filter(|finding| finding.problem.kind() == Kind::Reversed);
    let known_reversed: HashSet<Origin> = reversed.map(|finding| finding.origin.clone()).collect();
    let mut unknown_characters = HashSet::new();
    for (line, comparison) in comparisons {
        if !known_reversed.contains(line.origin())
            && let Some(problem) = crate::order::reversed_against(line, &comparison.reading)
        {
            warnings.push(Finding { origin: line.origin().clone(), problem });
        }
        if let Err(character) = model.codec().encode(&line.visual_text())
            && unknown_characters.insert(character)
        {
            let cause = format!("the model cannot print {}", describe(character));
            let problem = Kind::NotInAlphabet.problem(cause, "correct it, or train from scratch");
            warnings.push(Finding { origin: line.origin().clone(), problem });
        }
    }
}

fn rank_suspects(comparisons: Vec<(&Line, Comparison)>, rules: &Rules) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for (line, Comparison { reading, doubt, .. }) in comparisons {
        let reading = rules.apply(&reading, line.order());
        if reading != line.text() {
            suspects.push(Suspect { origin: line.origin().clone(), text: line.text().into(), reading, score: doubt });
        }
    }
    suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
    suspects
}
