//! The settings of a training run.

use std::path::PathBuf;

use ocrtrain_job::Preset;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::ground_truth::GroundTruthConfig;
use ocrtrain_job::langdata::Langdata;
use ocrtrain_job::language::{DictionaryUse, LanguageConfig};
use ocrtrain_render::{Capture, Polarity, Writing};
use ocrtrain_train::{Arithmetic, Augment, Budget, Optimiser, Recipe};
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::card_config::CardConfig;

/// The settings of a training run, as plain data.
///
/// Each field is a flag of `ocrtrain train`, with its doc comment as the help. With serde it has the flag's own
/// spelling, such as `max-lines`, and so it is also a key of the TOML file and a keyword in Python.
///
/// A field that is `None` takes its default or, when the run is resumed, the checkpoint's value. Without `max_lines`,
/// `epochs` or `max_time`, training stops when the held-out error no longer falls.
#[derive(Clone, Debug, SmartDefault, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct TrainConfig {
    /// Ground truth: folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, .lstmf files,
    /// folders written by extract, kraken's .arrow files, lists of these, or manifests in CSV, TSV or JSON Lines.
    #[cfg_attr(feature = "cli", arg(value_name = "INPUT"))]
    pub inputs: Vec<PathBuf>,
    /// The folder for NAME.traineddata, summary.json, report.html, the checkpoints and the log.
    #[cfg_attr(feature = "cli", arg(value_name = "DIR"))]
    pub output: PathBuf,
    /// The model's name, which Tesseract takes as its language [default: model].
    #[default("model")]
    pub name: String,
    /// Ground truth to evaluate on, and never to train on; may be repeated [default: a tenth of the input].
    #[cfg_attr(feature = "cli", arg(value_name = "INPUT"))]
    pub eval: Vec<PathBuf>,
    /// The fraction of the input to evaluate on when there is no `--eval`, from 0 to 0.9 [default: 0.1].
    #[cfg_attr(feature = "cli", arg(value_name = "SHARE"))]
    pub held_out: Option<f64>,
    /// Cross-validate: train K models, each with another part of the input held out, and give their mean CER.
    #[cfg_attr(feature = "cli", arg(value_name = "K"))]
    pub folds: Option<usize>,
    /// Train only the model that holds out this one of the K parts, counted from 1.
    #[cfg_attr(feature = "cli", arg(value_name = "N"))]
    pub fold: Option<usize>,
    /// The shade of the ink that the model is to read [default: dark].
    #[cfg_attr(feature = "cli", arg(value_name = "INK"))]
    pub polarity: Option<Polarity>,
    /// The only characters that the model may print besides the space, each written out, such as `0123456789.-`.
    #[cfg_attr(feature = "cli", arg(value_name = "CHARS", allow_hyphen_values = true))]
    pub alphabet: Option<String>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    pub vertical: bool,
    /// The network, in Tesseract's notation, such as `[1,36,0,1 Ct3,3,16 Mp3,3 S12,1 Lbx64 Lbx64 O1c#]`.
    #[cfg_attr(feature = "cli", arg(value_name = "VGSL"))]
    pub net_spec: Option<String>,
    /// A network by name, in place of `--net-spec` [default: by the material, which is balanced for print].
    #[cfg_attr(feature = "cli", arg(value_name = "NAME"))]
    pub preset: Option<Preset>,
    /// Store this value of Tesseract's textord_min_linesize in the model. Tesseract's own is 1.25 [default: none, but
    /// other settings of the layout analysis for Arabic script and for text full of accents].
    #[cfg_attr(feature = "cli", arg(value_name = "FACTOR"))]
    pub min_line_size: Option<f32>,
    /// What becomes of the model's dictionaries [default: extended or off, whichever Tesseract reads the held-out lines
    /// better with].
    #[cfg_attr(feature = "cli", arg(value_name = "USE"))]
    pub dictionaries: Option<DictionaryUse>,
    /// Continue from the checkpoint in the output folder, if there is one.
    pub resume: bool,
    /// Also add the lines of train.log to this file.
    #[cfg_attr(feature = "cli", arg(value_name = "FILE"))]
    pub log: Option<PathBuf>,
    /// How often to save the checkpoint and the best model so far [default: 60].
    #[default(60.0)]
    #[cfg_attr(feature = "cli", arg(value_name = "SECONDS"))]
    pub checkpoint_every: f64,

    /// Fine-tune this model: a .traineddata file, a checkpoint, a run's folder or an installed language.
    #[cfg_attr(feature = "cli", arg(value_name = "MODEL", help_heading = "Fine-tuning"))]
    pub from: Option<PathBuf>,
    /// The fraction of training lines that are rendered from the starting model's own words, so that it keeps its
    /// skill. 0 turns this off [default: 0.15].
    #[cfg_attr(feature = "cli", arg(value_name = "SHARE", help_heading = "Fine-tuning"))]
    pub rehearsal: Option<f64>,
    /// Do not train the starting model's first N layers. Layers are the items of its VGSL after the input.
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Fine-tuning"))]
    pub freeze: Option<usize>,
    /// Keep only the starting model's first N layers, and put those of `--net-spec` on top, such as `[Lfx256 O1c#]`.
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Fine-tuning"))]
    pub keep_layers: Option<usize>,

    /// Render training lines from this text [default: that of `--lang`].
    #[cfg_attr(feature = "cli", arg(value_name = "FILE", help_heading = "Rendered lines"))]
    pub text: Option<PathBuf>,
    /// Render random matches of this regular expression, such as `[0-9]{2}:[0-5][0-9]`; may be repeated.
    #[serde(rename = "pattern")]
    #[cfg_attr(feature = "cli", arg(id = "pattern", value_name = "REGEX", allow_hyphen_values = true))]
    #[cfg_attr(feature = "cli", arg(help_heading = "Rendered lines"))]
    pub patterns: Vec<String>,
    /// Render each line of the text as it stands, and make up no lines from its words.
    #[cfg_attr(feature = "cli", arg(help_heading = "Rendered lines"))]
    pub keep_line_breaks: bool,
    /// The fraction of training lines that are rendered when there is ground truth too, from 0 to 0.99. With 0, no
    /// lines are rendered for scarce new characters either [default: 0.5].
    #[cfg_attr(feature = "cli", arg(value_name = "SHARE", help_heading = "Rendered lines"))]
    pub rendered_share: Option<f64>,
    /// How printed and scanned the rendered lines look, from 0 (clean) to 2 [default: 1].
    #[cfg_attr(feature = "cli", arg(value_name = "STRENGTH", help_heading = "Rendered lines"))]
    pub degrade: Option<f32>,
    /// What the rendered lines imitate [default: scan, or both with `--pattern`].
    #[cfg_attr(feature = "cli", arg(value_name = "KIND", help_heading = "Rendered lines"))]
    pub capture: Option<Capture>,
    /// Which way the rendered lines run [default: as the ground truth does].
    #[cfg_attr(feature = "cli", arg(value_name = "MODE", help_heading = "Rendered lines"))]
    pub writing_mode: Option<Writing>,
    /// Write a PNG that shows some of the training lines, rendered or not.
    #[cfg_attr(feature = "cli", arg(value_name = "FILE", help_heading = "Rendered lines"))]
    pub contact_sheet: Option<PathBuf>,

    /// Stop after training on this many lines, which Tesseract calls iterations.
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Budget"))]
    pub max_lines: Option<u64>,
    /// Stop after this many passes over the training lines.
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Budget"))]
    pub epochs: Option<u64>,
    /// Stop after training for this long.
    #[cfg_attr(feature = "cli", arg(value_name = "SECONDS", help_heading = "Budget"))]
    pub max_time: Option<f64>,
    /// Stop early if the CER on the evaluation lines falls to this.
    #[cfg_attr(feature = "cli", arg(value_name = "PERCENT", help_heading = "Budget"))]
    pub target_cer: Option<f64>,

    /// The update rule [default: muon].
    #[cfg_attr(feature = "cli", arg(alias = "optimizer", value_name = "RULE", help_heading = "Recipe"))]
    pub optimiser: Option<Optimiser>,
    /// The numbers that the CPU multiplies. A GPU has only float32 [default: int16 with AVX2 or VNNI, else float32].
    #[cfg_attr(feature = "cli", arg(value_name = "TYPE", help_heading = "Recipe"))]
    pub arithmetic: Option<Arithmetic>,
    /// The number of lines in each update [default: from 8 to 256, by the length of the run].
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Recipe"))]
    pub batch_size: Option<usize>,
    /// The learning rate before it decays [default: by the batch size; for 16 lines 0.01, or 0.005 with `--from`].
    #[cfg_attr(feature = "cli", arg(value_name = "R", help_heading = "Recipe"))]
    pub learning_rate: Option<f32>,
    /// The share of each weight that an update takes away, as a multiple of the learning rate, from 0 to 1 [default: by
    /// the length of the run and the amount of data].
    #[cfg_attr(feature = "cli", arg(value_name = "FACTOR", help_heading = "Recipe"))]
    pub weight_decay: Option<f32>,
    /// When to splice and distort lines, and apply dropout [default: auto].
    #[cfg_attr(feature = "cli", arg(value_name = "WHEN", help_heading = "Recipe"))]
    pub augment: Option<Augment>,
    /// How strongly lines are distorted, from 0 to 1.5 [default: 1, or 1.25 for a new network that trains for many
    /// epochs].
    #[cfg_attr(feature = "cli", arg(value_name = "STRENGTH", help_heading = "Recipe"))]
    pub distortion: Option<f32>,
    /// The dropout rate before the output layer, from 0 to 0.8. Between LSTMs it is half of this [default: 0.2, or 0.3
    /// for a new network that trains for many epochs].
    #[cfg_attr(feature = "cli", arg(value_name = "SHARE", help_heading = "Recipe"))]
    pub dropout: Option<f32>,
    /// The fraction of scanned lines in which words are replaced with words of other lines, from 0 to 1 [default: 0.5
    /// from three epochs on].
    #[cfg_attr(feature = "cli", arg(value_name = "SHARE", help_heading = "Recipe"))]
    pub splicing: Option<f32>,
    /// The seed of the first weights, of the order of lines and of every distortion [default: 0].
    #[cfg_attr(feature = "cli", arg(value_name = "N", help_heading = "Recipe"))]
    pub seed: Option<u64>,

    /// The columns of manifests, and the character rules.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub ground_truth: GroundTruthConfig,
    /// The fonts of the rendered lines.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub fonts: FontConfig,
    /// The language whose text and lists are used.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub langdata: Langdata,
    /// The alphabet and the dictionaries.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub language: LanguageConfig,
    /// The provenance in the model card.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub card: CardConfig,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl TrainConfig {
    /// Whether these settings are for a whole cross-validation, and not for a single run.
    pub fn trains_every_fold(&self) -> bool {
        self.folds.is_some() && self.fold.is_none()
    }

    /// Settings to train a new model on the ground truth in `input`, and to write it into the folder `output`.
    pub fn new(input: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { inputs: vec![input.into()], output: output.into(), ..Self::default() }
    }

    /// Settings to train a new model on lines that are rendered from a language's text, such as `eng` or `Amharic`.
    pub fn for_language(lang: impl Into<String>, output: impl Into<PathBuf>) -> Self {
        let mut config = Self { output: output.into(), ..Self::default() };
        config.langdata.lang = Some(lang.into());
        config
    }

    /// Fine-tunes this model, in place of training a new one.
    #[must_use]
    pub fn from_model(self, model: impl Into<PathBuf>) -> Self {
        Self { from: Some(model.into()), ..self }
    }

    /// The file that the run exports its best model to.
    pub fn model_path(&self) -> PathBuf {
        self.output.join(self.model_file_name())
    }

    pub(crate) fn model_file_name(&self) -> String {
        format!("{}.traineddata", self.name)
    }

    /// Whether lines are rendered from a text of the user's choice.
    pub(crate) fn has_text(&self) -> bool {
        self.text.is_some() || !self.patterns.is_empty() || self.langdata.lang.is_some()
    }

    /// Whether the text is rendered line by line, as for a narrow job.
    pub fn has_whole_lines(&self) -> bool {
        self.keep_line_breaks || !self.patterns.is_empty()
    }

    /// `recipe`, with every setting that is given in place of its own.
    pub(crate) fn apply_to(&self, mut recipe: Recipe) -> Recipe {
        if let Some(size) = self.batch_size {
            recipe.batch_sizes = [size; 2];
        }
        if let Some(rate) = self.learning_rate {
            recipe.learning_rates = [rate; 2];
        }
        recipe.optimiser = self.optimiser.unwrap_or(recipe.optimiser);
        recipe.arithmetic = self.arithmetic.unwrap_or(recipe.arithmetic);
        recipe.weight_decay = self.weight_decay.unwrap_or(recipe.weight_decay);
        recipe.splicing = self.splicing.unwrap_or(recipe.splicing);
        recipe.seed = self.seed.unwrap_or(recipe.seed);
        recipe.augment = self.augment.unwrap_or(recipe.augment);
        recipe.distortion = self.distortion.unwrap_or(recipe.distortion);
        recipe.dropout = self.dropout.unwrap_or(recipe.dropout);
        recipe.frozen_layers = self.freeze.unwrap_or(recipe.frozen_layers);
        recipe
    }

    /// The budget, if any of its limits is given.
    pub(crate) fn budget(&self) -> Option<Budget> {
        let budget = Budget { lines: self.max_lines, epochs: self.epochs, seconds: self.max_time };
        if budget == Budget::default() { None } else { Some(budget) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn settings_are_stored_under_the_names_of_their_flags() {
        let stored = json!({
            "inputs": ["lines"], "output": "run", "from": "eng", "max-lines": 500, "font": ["Inter"], "lang": "deu",
            "device": "cuda:0,1", "augment": "never", "writing-mode": "vertical-upright", "norm-mode": "graphemes",
        });
        let mut expected = TrainConfig::new("lines", "run").from_model("eng");
        expected.max_lines = Some(500);
        expected.fonts.names = vec!["Inter".into()];
        expected.langdata.lang = Some("deu".into());
        expected.language.norm_mode = Some(ocrtrain_text::Units::Graphemes);
        expected.compute.device = "cuda:0,1".parse().unwrap();
        expected.augment = Some(Augment::Never);
        expected.writing_mode = Some(Writing::VerticalUpright);

        assert_eq!(serde_json::from_value::<TrainConfig>(stored).unwrap(), expected);
        let written = serde_json::to_value(&expected).unwrap();
        assert_eq!(serde_json::from_value::<TrainConfig>(written).unwrap(), expected);
    }

    #[test]
    fn a_misspelt_setting_is_refused() {
        let error = serde_json::from_value::<TrainConfig>(json!({ "max-line": 500 })).unwrap_err();
        assert!(error.to_string().contains("unknown field `max-line`"), "{error}");
    }
}
