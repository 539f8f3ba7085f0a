//! The flags of `train`. The library checks their ranges, and which of them go together.

use std::path::PathBuf;

use clap::ArgGroup;

use crate::cli::flags::{GroundTruthFlags, INPUT_HELP, LanguageFlags, VERTICAL_HELP, compute_config};
use crate::cli::shared_flags::{Choice, DeviceFlags, FontFlags, capture, one_of, polarity, writing_mode};
use crate::{Augment, Capture, DictionaryUse, Optimiser, Polarity, Preset, TrainConfig, TrainSettings, Writing};

/// Train or fine-tune a model on ground truth, on lines rendered from text and fonts, or on both
#[derive(clap::Args)]
#[command(group(ArgGroup::new("material").required(true).multiple(true).args(["inputs", "lang", "text", "pattern", "config"])))]
#[command(
    after_help = "With no --max-lines, --epochs or --max-time, training stops when held-out CER no longer improves."
)]
pub struct Arguments {
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// The folder for NAME.traineddata, summary.json, report.html, the checkpoints and the log
    #[arg(long, value_name = "DIR", required_unless_present = "config")]
    output: Option<PathBuf>,
    /// Take settings from this TOML file, under the names of these flags. A flag beats the file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The model's name, which Tesseract takes as its language [default: model]
    #[arg(long)]
    name: Option<String>,
    /// Ground truth to evaluate on, and never to train on; may be repeated [default: a tenth of the input]
    #[arg(long, value_name = "INPUT")]
    eval: Vec<PathBuf>,
    /// The fraction of the input to evaluate on when there is no --eval, from 0 to 0.9 [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    held_out: Option<f64>,
    /// Cross-validate: train K models, each with another part of the input held out, and give their mean CER
    #[arg(long, value_name = "K")]
    folds: Option<usize>,
    /// Train only the model that holds out this one of the K parts, counted from 1
    #[arg(long, value_name = "N")]
    fold: Option<usize>,
    /// The shade of the ink that the model is to read [default: dark]
    #[arg(long, value_name = "INK", value_parser = polarity())]
    polarity: Option<Polarity>,
    /// The only characters that the model may print besides the space, each written out, such as 0123456789.-
    #[arg(long, value_name = "CHARS", allow_hyphen_values = true)]
    alphabet: Option<String>,
    /// The network, in Tesseract's notation, such as "[1,36,0,1 Ct3,3,16 Mp3,3 S12,1 Lbx64 Lbx64 O1c#]"
    #[arg(long, value_name = "VGSL")]
    net_spec: Option<String>,
    /// A network by name, in place of --net-spec [default: balanced]
    #[arg(long, value_name = "NAME", value_parser = one_of(vec![
        Choice::new("fast", Preset::Fast, "Trains and reads the fastest"),
        Choice::new("balanced", Preset::Balanced, "The most accurate for the time that it takes"),
        Choice::new("best", Preset::Best, "The largest and slowest, and the most accurate by a little"),
        Choice::new("tesstrain", Preset::Tesstrain, "The network of tesstrain"),
    ]))]
    preset: Option<Preset>,
    /// Store this value of Tesseract's textord_min_linesize in the model. Tesseract's own is 1.25 [default: none,
    /// but other settings of the layout analysis for Arabic script and for text full of accents]
    #[arg(long, value_name = "FACTOR")]
    min_line_size: Option<f32>,
    /// What becomes of the model's dictionaries [default: extended or off, whichever Tesseract reads the held-out lines
    /// better with]
    #[arg(long, value_name = "USE", value_parser = one_of(vec![
        Choice::new("unchanged", DictionaryUse::Unchanged, "They stay as they are"),
        Choice::new("extended", DictionaryUse::Extended, "The words of the training lines are added to them"),
        Choice::new("off", DictionaryUse::Off, "They are left out"),
    ]))]
    dictionaries: Option<DictionaryUse>,
    /// Continue from the checkpoint in the output folder, if there is one
    #[arg(long)]
    resume: bool,
    /// Also add the lines of train.log to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// How often to save the checkpoint and the best model so far [default: 60]
    #[arg(long, value_name = "SECONDS")]
    checkpoint_every: Option<f64>,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,

    /// Fine-tune this model: a .traineddata file, a checkpoint, a run's folder or an installed language
    #[arg(long, value_name = "MODEL", help_heading = "Fine-tuning")]
    from: Option<PathBuf>,
    /// The fraction of training lines that are rendered from the starting model's own words, so that it keeps its
    /// skill. 0 turns this off [default: 0.15]
    #[arg(long, value_name = "SHARE", help_heading = "Fine-tuning")]
    rehearsal: Option<f64>,
    /// Do not train the starting model's first N layers. Layers are the items of its VGSL after the input
    #[arg(long, value_name = "N", help_heading = "Fine-tuning")]
    freeze: Option<usize>,
    /// Keep only the starting model's first N layers, and put those of --net-spec on top, such as "[Lfx256 O1c#]"
    #[arg(long, value_name = "N", help_heading = "Fine-tuning")]
    keep_layers: Option<usize>,

    /// Render training lines from this text [default: that of --lang]
    #[arg(long, value_name = "FILE", help_heading = "Rendered lines")]
    text: Option<PathBuf>,
    /// Render random matches of this regular expression, such as '[0-9]{2}:[0-5][0-9]'; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Rendered lines")]
    pattern: Vec<String>,
    /// Render each line of the text as it stands, and make up no lines from its words
    #[arg(long, help_heading = "Rendered lines")]
    keep_line_breaks: bool,
    /// The fraction of training lines that are rendered when there is ground truth too, from 0 to 0.99. With 0, no lines
    /// are rendered for scarce new characters either [default: 0.5]
    #[arg(long, value_name = "SHARE", help_heading = "Rendered lines")]
    rendered_share: Option<f64>,
    /// How printed and scanned the rendered lines look, from 0 (clean) to 2 [default: 1]
    #[arg(long, value_name = "STRENGTH", help_heading = "Rendered lines")]
    degrade: Option<f32>,
    /// What the rendered lines imitate [default: scan, or both with --pattern]
    #[arg(long, value_name = "KIND", value_parser = capture(), help_heading = "Rendered lines")]
    capture: Option<Capture>,
    /// Which way the rendered lines run [default: as the ground truth does]
    #[arg(long, value_name = "MODE", value_parser = writing_mode(), help_heading = "Rendered lines")]
    writing_mode: Option<Writing>,
    /// Write a PNG that shows some of the training lines, rendered or not
    #[arg(long, value_name = "FILE", help_heading = "Rendered lines")]
    contact_sheet: Option<PathBuf>,
    #[command(flatten)]
    ground_truth: GroundTruthFlags,
    #[command(flatten)]
    fonts: FontFlags,
    #[command(flatten)]
    language: LanguageFlags,

    /// Stop after training on this many lines, which Tesseract calls iterations
    #[arg(long, value_name = "N", help_heading = "Budget")]
    max_lines: Option<u64>,
    /// Stop after this many passes over the training lines
    #[arg(long, value_name = "N", help_heading = "Budget")]
    epochs: Option<u64>,
    /// Stop after training for this long
    #[arg(long, value_name = "SECONDS", help_heading = "Budget")]
    max_time: Option<f64>,
    /// Stop early if the CER on the evaluation lines falls to this
    #[arg(long, value_name = "PERCENT", help_heading = "Budget")]
    target_cer: Option<f64>,

    /// The update rule [default: muon]
    #[arg(long, alias = "optimizer", value_name = "RULE", help_heading = "Recipe", value_parser = one_of(vec![
        Choice::new("muon", Optimiser::Muon, "Learns more from each line, and from larger batches"),
        Choice::new("adamw", Optimiser::AdamW, "Learns well only in batches of about 8"),
    ]))]
    optimiser: Option<Optimiser>,
    /// The number of lines in each update [default: from 8 to 256, by the length of the run]
    #[arg(long, value_name = "N", help_heading = "Recipe")]
    batch_size: Option<usize>,
    /// The learning rate before it decays [default: by the batch size; for 16 lines 0.01, or 0.005 with --from]
    #[arg(long, value_name = "R", help_heading = "Recipe")]
    learning_rate: Option<f32>,
    /// The share of each weight that an update takes away, as a multiple of the learning rate, from 0 to 1 [default: by
    /// the length of the run and the amount of data]
    #[arg(long, value_name = "FACTOR", help_heading = "Recipe")]
    weight_decay: Option<f32>,
    /// When to splice and distort lines, and apply dropout [default: auto]
    #[arg(long, value_name = "WHEN", help_heading = "Recipe", value_parser = one_of(vec![
        Choice::new("auto", Augment::Auto, "Once the network has begun to read, but not in a short run from scratch"),
        Choice::new("always", Augment::Always, "From the first line"),
        Choice::new("never", Augment::Never, "Not at all"),
    ]))]
    augment: Option<Augment>,
    /// How strongly lines are distorted, from 0 to 1.5 [default: 1, or 1.25 for a new network that trains for many epochs]
    #[arg(long, value_name = "STRENGTH", help_heading = "Recipe")]
    distortion: Option<f32>,
    /// The dropout rate before the output layer, from 0 to 0.8. Between LSTMs it is half of this [default: 0.2, or
    /// 0.3 for a new network that trains for many epochs]
    #[arg(long, value_name = "SHARE", help_heading = "Recipe")]
    dropout: Option<f32>,
    /// The fraction of scanned lines in which words are replaced with words of other lines, from 0 to 1 [default: 0.5
    /// from three epochs on]
    #[arg(long, value_name = "SHARE", help_heading = "Recipe")]
    splicing: Option<f32>,
    /// The seed of the first weights, of the order of lines and of every distortion [default: 0]
    #[arg(long, value_name = "N", help_heading = "Recipe")]
    seed: Option<u64>,

    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn config(self) -> crate::Result<TrainConfig> {
        let mut config = TrainConfig::default();
        config.inputs = self.inputs;
        config.output = self.output.unwrap_or_default();
        config.eval = self.eval;
        config.held_out = self.held_out;
        config.folds = self.folds;
        config.fold = self.fold;
        config.polarity = self.polarity;
        config.alphabet = self.alphabet;
        config.ground_truth = self.ground_truth.config();
        config.net_spec = self.net_spec;
        config.preset = self.preset;
        config.min_line_size = self.min_line_size;
        config.dictionaries = self.dictionaries;
        config.resume = self.resume;
        config.log = self.log;
        config.vertical = self.vertical;

        config.from = self.from;
        config.rehearsal = self.rehearsal;
        config.freeze = self.freeze;
        config.keep_layers = self.keep_layers;

        config.text = self.text;
        config.patterns = self.pattern;
        config.keep_line_breaks = self.keep_line_breaks;
        config.capture = self.capture;
        config.rendered_share = self.rendered_share;
        config.degrade = self.degrade;
        config.writing_mode = self.writing_mode;
        config.contact_sheet = self.contact_sheet;
        config.fonts = self.fonts.config();
        config.language = self.language.config();

        config.max_lines = self.max_lines;
        config.epochs = self.epochs;
        config.max_time = self.max_time;
        config.target_cer = self.target_cer;

        config.optimiser = self.optimiser;
        config.batch_size = self.batch_size;
        config.learning_rate = self.learning_rate;
        config.weight_decay = self.weight_decay;
        config.augment = self.augment;
        config.distortion = self.distortion;
        config.dropout = self.dropout;
        config.splicing = self.splicing;
        config.seed = self.seed;
        config.compute = compute_config(&self.device);

        if let Some(file) = &self.config {
            config = TrainSettings::read(file)?.overridden_by(&config)?;
        }
        // These flags beat the file even where they are given their default values.
        config.name = self.name.unwrap_or(config.name);
        config.checkpoint_every = self.checkpoint_every.unwrap_or(config.checkpoint_every);
        config.compute.device = self.device.device().unwrap_or(config.compute.device);
        Ok(config)
    }
}
