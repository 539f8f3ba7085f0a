//! What a run achieved.

use std::path::{Path, PathBuf};

use ocrtrain_job::language::DictionaryUse;
use ocrtrain_job::phrases::{Field, count, duration, interval, tesseract_command};
use ocrtrain_job::run_files;
use ocrtrain_recognize::{ENOUGH_LINES, Evaluation};
use ocrtrain_train::StopReason;
use serde::{Serialize, Serializer};

use crate::config::TrainConfig;
use crate::decoding::LanguageModelChoice;
use crate::dictionaries::DictionaryChoice;
use crate::warning::Warning;

/// The result of a run. Serialised, it is the run's `summary.json`. Error rates are in percent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The `.traineddata` file with the best weights.
    #[serde(serialize_with = "path_as_text")]
    pub model: PathBuf,
    /// The device, as `--device` spells it.
    pub device: String,
    /// How long the device computed for in this process, in seconds.
    pub device_seconds: f64,
    /// The number of threads in this process.
    pub threads: usize,
    /// The number of processes.
    pub ranks: usize,
    /// The instruction set of the CPU's kernels.
    pub instruction_set: String,
    /// The network, in VGSL.
    pub net_spec: String,
    /// The seed.
    pub seed: u64,
    /// How many lines have been trained on, also before the run was resumed.
    pub lines_trained: u64,
    /// How long that took, with the evaluations.
    pub seconds: f64,
    /// The speed of training.
    pub lines_per_second: f64,
    /// The CER of the best weights on the held-out lines. It is `None` if no lines are held out.
    pub eval_cer: Option<f64>,
    /// Its 95% confidence interval.
    pub eval_cer_interval: Option<[f64; 2]>,
    /// Whether those lines are only rendered, so that real ones will read worse.
    pub eval_rendered: bool,
    /// Whether they are too few for the CER to say much about others.
    pub eval_too_few: bool,
    /// The CER of the starting model on the same lines.
    pub eval_cer_before: Option<f64>,
    /// The number of those lines.
    pub eval_lines: usize,
    /// How many lines the best weights were trained on.
    pub best_at_lines: Option<u64>,
    /// The CER on the held-out lines that the language model was tuned on, if the run has kept one.
    pub language_model_cer: Option<f64>,
    /// The CER on held-out lines as the installed Tesseract reads them.
    pub tesseract_cer: Option<f64>,
    /// The same for the starting model.
    pub tesseract_cer_before: Option<f64>,
    /// The CER on rendered lines of the starting model's own words, which shows what has been forgotten.
    pub old_domain_cer: Option<f64>,
    /// The same for the starting model.
    pub old_domain_cer_before: Option<f64>,
    /// The characters that the starting model could not spell.
    pub new_characters: Vec<char>,
    /// What became of the model's dictionaries. It is `None` if it has had none, or if the run was interrupted.
    pub dictionaries: Option<DictionaryUse>,
    /// How many lines and files could not be used. The run's `skipped.txt` lists them.
    pub skipped: usize,
    /// How many updates were left out, because their loss or gradient was not a number.
    pub refused_updates: u64,
    /// Why the run ended.
    pub stop_reason: StopReason,

    /// What is wrong with the model, if anything is.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
    /// The measurements behind the error rates above, which are taken on training lines if none are held out.
    #[serde(skip)]
    pub measurements: Measurements,
}

impl Summary {
    /// A listing of why the run stopped, where its files are, how well its model reads, and how to use it.
    pub fn fields(&self, config: &TrainConfig) -> Vec<Field> {
        let work = format!("{} in {}", count(self.lines_trained, "line"), duration(self.seconds));
        let stopped = format!("after {work} ({:.0} lines/s): {}", self.lines_per_second, self.stop_reason);
        let mut fields = vec![
            Field::new("stopped", stopped),
            Field::new("model", self.model.display()),
            Field::new("report", config.output.join(run_files::REPORT).display()),
        ];

        let measured = &self.measurements;
        let noun = if measured.is_held_out { "held-out line" } else { "training line" };
        if let Some(rates) = measured.own
            && let Some(best_at) = self.best_at_lines
        {
            let detail = format!("from the best weights, at {}", count(best_at, "line"));
            fields.push(Field::new("CER", rates.describe(noun, &detail)));
            if !measured.is_held_out {
                fields.push(Field::new("", "it has been trained on these lines, so others will read worse"));
            } else if measured.is_rendered {
                fields.push(Field::new(
                    "",
                    "these lines are only rendered, and real ones will read worse; score some with ocrtrain eval",
                ));
            } else if rates.has_too_few_lines() {
                fields.push(Field::new(
                    "",
                    "too few lines to tell how others will read; add more, or cross-validate with --folds 5",
                ));
            }
        }
        fields.extend(measured.language_model.map(|choice| Field::new("language", choice)));
        if let Some(rates) = measured.old_domain {
            fields.push(Field::new("old domain", rates.describe("rendered line", "of the starting model's own words")));
        }
        if let Some(choice) = measured.dictionaries {
            fields.push(Field::new("dictionary", choice));
        }
        if let Some(rates) = measured.tesseract
            && let Some(version) = &measured.tesseract_version
        {
            fields.push(Field::new("Tesseract", rates.describe(noun, &format!("by {version} with --psm 13"))));
        }

        // The images of a narrow job each show one short line, in which Tesseract's layout analysis finds nothing.
        let page_mode = if config.has_whole_lines() { " --psm 13" } else { "" };
        fields.push(Field::new("use it", tesseract_command(&config.output, &config.name) + page_mode));
        fields
    }
}

/// Every reading that a run made with its best model.
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    /// Whether the evaluation lines were kept from training.
    pub is_held_out: bool,
    /// Whether they are only rendered.
    pub is_rendered: bool,
    /// Our own reading of the evaluation lines. There is none if the run was stopped before its first evaluation.
    pub own: Option<ErrorRates>,
    /// Our reading of the starting model's own words.
    pub old_domain: Option<ErrorRates>,
    /// Tesseract's reading of the evaluation lines.
    pub tesseract: Option<ErrorRates>,
    /// Tesseract's name and version, if it is installed.
    pub tesseract_version: Option<String>,
    /// What became of the model's dictionaries, and why.
    pub dictionaries: Option<DictionaryChoice>,
    /// What became of the language model, and why.
    pub language_model: Option<LanguageModelChoice>,
}

/// The CER of the best model and of the starting model, on the same lines.
#[derive(Clone, Copy, Debug)]
pub struct ErrorRates {
    /// That of the starting model, if there is one.
    pub before: Option<f64>,
    /// That of the best model.
    pub after: f64,
    /// Its 95% confidence interval.
    pub interval: Option<[f64; 2]>,
    /// The number of lines.
    pub lines: usize,
}

impl ErrorRates {
    pub(crate) fn of(after: &Evaluation, before: Option<f64>) -> Self {
        Self { before, after: after.errors.cer(), interval: Some(after.interval()), lines: after.lines }
    }

    /// Whether the lines are too few for their error rate to say much about others.
    pub fn has_too_few_lines(self) -> bool {
        self.lines < ENOUGH_LINES
    }

    /// The figures in words. `noun` is what one of the lines is called.
    pub(crate) fn describe(self, noun: &str, detail: &str) -> String {
        let range = self.interval.map(|range| format!(" ({})", interval(range))).unwrap_or_default();
        let mut text = format!("{:.2}% on {}{range}, {detail}", self.after, count(self.lines, noun));
        if let Some(before) = self.before {
            text += &format!("; {before:.2}% before");
        }
        text
    }

    /// How many points worse the best model is than the starting model.
    pub(crate) fn rise(self) -> f64 {
        self.before.map_or(0.0, |before| self.after - before)
    }
}

/// A path need not be Unicode, and JSON must be.
pub(crate) fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
