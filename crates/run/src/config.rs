//! The settings of a training run.

use std::path::PathBuf;

use ocrtrain_job::Preset;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::ground_truth::GroundTruthConfig;
use ocrtrain_job::language::{DictionaryUse, LanguageConfig};
use ocrtrain_render::{Capture, Polarity, Writing};
use ocrtrain_train::{Augment, Budget, Optimiser, Recipe};
use serde::{Deserialize, Serialize};

/// The settings of a training run, as plain data.
///
/// Each field is named after its flag of `ocrtrain train`, and with serde it has the flag's own spelling, such as
/// `max-lines`. A field that is `None` takes its default or, when the run is resumed, the checkpoint's value.
///
/// Without `max_lines`, `epochs` or `max_time`, training stops when the held-out error no longer falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct TrainConfig {
    /// The ground truth: folders of line images with `.gt.txt` files, images with `.box` files, PAGE or ALTO XML,
    /// `.lstmf` files, folders of extracted records, kraken's Arrow files, lists of these, or manifests.
    pub inputs: Vec<PathBuf>,
    /// The folder for the model, the checkpoints, the log and the report.
    pub output: PathBuf,
    /// The model's name, which Tesseract takes as its language. The default is `model`.
    pub name: String,
    /// Ground truth to evaluate on, and never to train on. By default some of the inputs are held out.
    pub eval: Vec<PathBuf>,
    /// The fraction of the inputs to hold out, from 0 to 0.9. The default is 0.1.
    pub held_out: Option<f64>,
    /// The number of parts into which [`CrossValidation`](super::CrossValidation) deals the inputs, from 2 to 100.
    pub folds: Option<usize>,
    /// The one of those parts that a single run holds out, from 1.
    pub fold: Option<usize>,
    /// The columns of manifests, and the character rules.
    #[serde(flatten)]
    pub ground_truth: GroundTruthConfig,
    /// The shade of the ink that the model is to read. The default is dark.
    pub polarity: Option<Polarity>,
    /// The only characters that the model may print, besides the space.
    pub alphabet: Option<String>,
    /// Whether the text is vertical, so that line images which are taller than they are wide are rotated.
    pub vertical: bool,
    /// The network in VGSL, Tesseract's notation. With `keep_layers`, it is the new top of the starting model.
    pub net_spec: Option<String>,
    /// A network by name, in place of `net_spec`. The default is [`Preset::Balanced`].
    pub preset: Option<Preset>,
    /// Tesseract's `textord_min_linesize`, to store in the model. By default it is set only if the script needs it.
    pub min_line_size: Option<f32>,
    /// What becomes of the model's dictionaries. By default they are extended or left out, whichever Tesseract reads
    /// the held-out lines better with.
    pub dictionaries: Option<DictionaryUse>,
    /// Whether to continue from the checkpoint in the output folder, if there is one.
    pub resume: bool,
    /// A file to which the lines of `train.log` are added too.
    pub log: Option<PathBuf>,
    /// The seconds between two saves of the checkpoint and of the best model so far. The default is 60.
    pub checkpoint_every: f64,

    /// The model to fine-tune: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub from: Option<PathBuf>,
    /// The fraction of training lines that are rendered from the starting model's own words, so that it keeps its
    /// skill. The default is 0.15, and 0 turns rehearsal off.
    pub rehearsal: Option<f64>,
    /// How many of the starting model's first layers are not trained.
    pub freeze: Option<usize>,
    /// How many of the starting model's first layers are kept, with those of `net_spec` on top.
    pub keep_layers: Option<usize>,

    /// A text to render training lines from. The default is that of the language, if one is given.
    pub text: Option<PathBuf>,
    /// Regular expressions from which the text is made, in place of `text`. Each match is a line.
    #[serde(rename = "pattern")]
    pub patterns: Vec<String>,
    /// Whether each line of the text is rendered as it stands. Otherwise lines are made up from its words.
    pub keep_line_breaks: bool,
    /// The fraction of training lines that are rendered when there is ground truth too. The default is 0.5. With 0, no
    /// lines are rendered for scarce new characters either.
    pub rendered_share: Option<f64>,
    /// How printed and scanned the rendered lines look, from 0 (clean) to 2. The default is 1.
    pub degrade: Option<f32>,
    /// What the rendered lines imitate. The default is scans, and for patterns both scans and photographs.
    pub capture: Option<Capture>,
    /// Which way the rendered lines run. By default they run as the ground truth does.
    pub writing_mode: Option<Writing>,
    /// A PNG file to write, which shows some of the training lines.
    pub contact_sheet: Option<PathBuf>,
    /// The fonts of the rendered lines.
    #[serde(flatten)]
    pub fonts: FontConfig,
    /// The language, the alphabet and the dictionaries.
    #[serde(flatten)]
    pub language: LanguageConfig,

    /// Stops the run after this many training lines, which Tesseract calls iterations.
    pub max_lines: Option<u64>,
    /// Stops the run after this many passes over the training lines.
    pub epochs: Option<u64>,
    /// Stops the run after this many seconds of training.
    pub max_time: Option<f64>,
    /// Stops the run early if the CER on the evaluation lines falls to this, in percent.
    pub target_cer: Option<f64>,

    /// The update rule. The default is Muon.
    pub optimiser: Option<Optimiser>,
    /// The number of lines in each update. The defaults of this and of the next settings suit the length of the run and
    /// the amount of data.
    pub batch_size: Option<usize>,
    /// The learning rate before it decays.
    pub learning_rate: Option<f32>,
    /// The share of each weight that an update takes away, as a multiple of the learning rate, from 0 to 1.
    pub weight_decay: Option<f32>,
    /// When lines are spliced and distorted, and dropout is applied.
    pub augment: Option<Augment>,
    /// How strongly lines are distorted, from 0 to 1.5.
    pub distortion: Option<f32>,
    /// The dropout rate before the output layer, from 0 to 0.8. Between LSTMs it is half of this.
    pub dropout: Option<f32>,
    /// The fraction of scanned lines in which words are replaced with words of other lines, from 0 to 1.
    pub splicing: Option<f32>,
    /// The seed of the first weights, of the order of lines and of every distortion. The default is 0.
    pub seed: Option<u64>,

    /// The threads and the device.
    #[serde(flatten)]
    pub compute: ComputeConfig,
}

impl Default for TrainConfig {
    fn default() -> Self {
        Self {
            inputs: Vec::new(),
            output: PathBuf::new(),
            name: "model".into(),
            eval: Vec::new(),
            held_out: None,
            folds: None,
            fold: None,
            ground_truth: GroundTruthConfig::default(),
            polarity: None,
            alphabet: None,
            vertical: false,
            net_spec: None,
            preset: None,
            min_line_size: None,
            dictionaries: None,
            resume: false,
            log: None,
            checkpoint_every: 60.0,
            from: None,
            rehearsal: None,
            freeze: None,
            keep_layers: None,
            text: None,
            patterns: Vec::new(),
            keep_line_breaks: false,
            rendered_share: None,
            degrade: None,
            capture: None,
            writing_mode: None,
            contact_sheet: None,
            fonts: FontConfig::default(),
            language: LanguageConfig::default(),
            max_lines: None,
            epochs: None,
            max_time: None,
            target_cer: None,
            optimiser: None,
            batch_size: None,
            learning_rate: None,
            weight_decay: None,
            augment: None,
            distortion: None,
            dropout: None,
            splicing: None,
            seed: None,
            compute: ComputeConfig::default(),
        }
    }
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

    /// Settings to train a new model on lines that are rendered from a built-in language's text, such as `eng`.
    pub fn for_language(lang: impl Into<String>, output: impl Into<PathBuf>) -> Self {
        let mut config = Self { output: output.into(), ..Self::default() };
        config.language.lang = Some(lang.into());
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
        self.text.is_some() || !self.patterns.is_empty() || self.language.lang.is_some()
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
        expected.language.lang = Some("deu".into());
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
