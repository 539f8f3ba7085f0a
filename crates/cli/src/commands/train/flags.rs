//! The flags of `train`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ArgGroup;
use ocrtrain_train::{Augment, Budget, Recipe};

use crate::commands::{INPUT_HELP, Orientation, Usage, between, png_path};
use crate::device::DeviceArguments;
use crate::language::LanguageArguments;
use crate::typesetting::{FontArguments, WritingMode};

/// Far beyond any real run, and small enough that sums of lines cannot overflow.
const MAX_COUNT: u64 = 1_000_000_000_000;
const MAX_SECONDS: f64 = 1e9;

/// Train or fine-tune a model on ground truth, on lines rendered from text and fonts, or on both
#[derive(clap::Args)]
#[command(group(ArgGroup::new("material").required(true).multiple(true).args(["inputs", "lang", "text"])))]
#[command(
    after_help = "With no --max-lines, --epochs or --max-time, training stops when held-out CER no longer improves."
)]
pub struct Arguments {
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    pub(super) inputs: Vec<PathBuf>,
    /// The folder for NAME.traineddata, summary.json, report.html, the checkpoints and the log
    #[arg(long, value_name = "DIR")]
    pub(super) output: PathBuf,
    /// The model's name, which Tesseract takes as its language
    #[arg(long, default_value = "model", value_parser = name)]
    pub(super) name: String,
    /// Ground truth to evaluate on, and never train on; may be repeated [default: a tenth of the input]
    #[arg(long, value_name = "INPUT")]
    pub(super) eval: Vec<PathBuf>,
    /// The share of the input to evaluate on, when there is no --eval [default: 0.1]
    #[arg(long, value_name = "SHARE", conflicts_with = "eval", requires = "inputs", value_parser = between(0.0, 0.9))]
    pub(super) held_out: Option<f64>,
    /// The network [default: "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]"]
    #[arg(long, value_name = "VGSL")]
    pub(super) net_spec: Option<String>,
    /// A network that has been measured, in place of --net-spec
    #[arg(long, value_name = "NAME", conflicts_with_all = ["net_spec", "from"])]
    pub(super) preset: Option<Preset>,
    /// Tesseract's textord_min_linesize, to store in the model; its own is 1.25 [default: 2.5 for text full of
    /// accents, 1.75 with four more settings for Arabic script, and otherwise none]
    #[arg(long, value_name = "FACTOR", value_parser = between(0.5f32, 10.0))]
    pub(super) min_line_size: Option<f32>,
    /// Continue from the checkpoint in the output folder, if there is one
    #[arg(long)]
    pub(super) resume: bool,
    /// Also add the rows of train.log to this file
    #[arg(long, value_name = "FILE")]
    pub(super) log: Option<PathBuf>,
    /// How often to save the checkpoint and the best model so far
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = between(0.0, MAX_SECONDS))]
    pub(super) checkpoint_every: f64,
    #[command(flatten)]
    pub(super) orientation: Orientation,

    /// Fine-tune this model: a .traineddata, a checkpoint, a run's folder or an installed language
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["norm_mode", "recoder", "radical_stroke"], help_heading = "Fine-tuning")]
    pub(super) from: Option<PathBuf>,
    /// The share of lines that are rendered from that model's own words, so that it keeps its skill; 0 turns this off
    /// [default: 0.15]
    #[arg(long, value_name = "SHARE", value_parser = between(0.0, 0.9), help_heading = "Fine-tuning")]
    pub(super) rehearsal: Option<f64>,
    /// Leave its first N layers as they are, counting the items of its VGSL after the input
    #[arg(long, value_name = "N", requires = "from", help_heading = "Fine-tuning")]
    freeze: Option<usize>,
    /// Keep only its first N layers, and put those of --net-spec on top, such as "[Lfx256 O1c#]"
    #[arg(long, value_name = "N", requires_all = ["from", "net_spec"], help_heading = "Fine-tuning")]
    pub(super) keep_layers: Option<usize>,

    /// Render lines from this text [default: that of --lang]
    #[arg(long, value_name = "FILE", help_heading = "Rendered lines")]
    pub(super) text: Option<PathBuf>,
    /// Their share beside ground truth. With 0, no lines are rendered for scarce new characters either [default: 0.5]
    #[arg(long, value_name = "SHARE", requires = "inputs", value_parser = between(0.0, 0.99), help_heading = "Rendered lines")]
    pub(super) rendered_share: Option<f64>,
    /// How printed and scanned they look: 0 is clean, and the most is 2 [default: 1]
    #[arg(long, value_name = "STRENGTH", value_parser = between(0f32, 2.0), help_heading = "Rendered lines")]
    pub(super) degrade: Option<f32>,
    /// Which way they run [default: as the ground truth does]
    #[arg(long, value_name = "MODE", help_heading = "Rendered lines")]
    pub(super) writing_mode: Option<WritingMode>,
    /// Write a PNG that shows some of the training lines, rendered or not
    #[arg(long, value_name = "FILE", value_parser = png_path, help_heading = "Rendered lines")]
    pub(super) contact_sheet: Option<PathBuf>,
    #[command(flatten)]
    pub(super) fonts: FontArguments,
    #[command(flatten)]
    pub(super) language: LanguageArguments,

    /// Stop after training on this many lines (Tesseract's iterations)
    #[arg(long, value_name = "N", value_parser = between(0, MAX_COUNT), help_heading = "Budget")]
    max_lines: Option<u64>,
    /// Stop after this many passes over the training lines
    #[arg(long, value_name = "N", value_parser = between(1, MAX_COUNT), help_heading = "Budget")]
    epochs: Option<u64>,
    /// Stop after training for this long
    #[arg(long, value_name = "SECONDS", value_parser = between(0.001, MAX_SECONDS), help_heading = "Budget")]
    max_time: Option<f64>,
    /// Stop early if CER on the evaluation lines falls to this
    #[arg(long, value_name = "PERCENT", value_parser = between(0.0, 100.0), help_heading = "Budget")]
    pub(super) target_cer: Option<f64>,

    /// Lines in each update [default: 4 until the network begins to read, then 8 or one for each thread]
    #[arg(long, value_name = "N", value_parser = between(1usize, 4096), help_heading = "Recipe")]
    batch_size: Option<usize>,
    /// The rate before it decays [default: 0.004, then 0.005; with --from, 0.002]
    #[arg(long, value_name = "R", value_parser = between(1e-9f32, 1.0), help_heading = "Recipe")]
    learning_rate: Option<f32>,
    /// When to distort lines and apply dropout [default: auto]
    #[arg(long, value_name = "WHEN", help_heading = "Recipe")]
    augment: Option<When>,
    /// How strongly lines are distorted [default: 1]
    #[arg(long, value_name = "STRENGTH", value_parser = between(0f32, 1.5), help_heading = "Recipe")]
    distortion: Option<f32>,
    /// The share of values dropped before the output layer; between LSTMs it is half of this [default: 0.2]
    #[arg(long, value_name = "SHARE", value_parser = between(0f32, 0.8), help_heading = "Recipe")]
    dropout: Option<f32>,
    /// Decides the first weights, the order of lines and every distortion [default: 0]
    #[arg(long, value_name = "N", help_heading = "Recipe")]
    seed: Option<u64>,

    #[command(flatten)]
    pub(super) device: DeviceArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    /// Once the network has begun to read, but not in a short run from scratch
    Auto,
    /// From the first line
    Always,
    /// Not at all
    Never,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// Trains and reads the fastest
    Fast,
    /// Far more accurate than the default network, and somewhat slower
    Balanced,
    /// The largest and slowest, and the most accurate by a little
    Best,
}

impl Preset {
    pub fn vgsl(self) -> &'static str {
        match self {
            Self::Fast => "[1,36,0,1 Ct3,3,16 Mp3,3 S12,1 Lbx64 Lbx64 O1c#]",
            Self::Balanced => "[1,36,0,1 Ct3,3,16 Mp3,3 Ct3,3,32 Mp2,1 S6,1 Lbx96 Lbx96 O1c#]",
            Self::Best => "[1,48,0,1 Ct3,3,24 Mp3,3 Ct3,3,48 Mp2,1 S8,1 Lbx128 Lbx128 O1c#]",
        }
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    // Tesseract reads `+` and `~` in a language as operators.
    if text.is_empty() || text.contains(['/', '\\', '+', '~']) || text.contains(char::is_control) {
        return Err("a name cannot be empty or contain /, \\, + or ~");
    }
    Ok(text.into())
}

impl Arguments {
    /// Refuses flags that would have no effect.
    pub(super) fn check_usage(&self, is_resumed_with_base: bool) -> Result<()> {
        let has_text = self.text.is_some() || self.language.langdata.lang.is_some();
        let has_base = self.from.is_some() || is_resumed_with_base;
        let can_render = has_base || has_text;
        let styles_lines = !self.fonts.is_empty() || self.degrade.is_some() || self.writing_mode.is_some();
        let is_plain = matches!(self.augment, Some(When::Never));
        let faults = [
            (
                self.rehearsal.is_some() && !has_base,
                "--rehearsal keeps the skill of a starting model; name one with --from",
            ),
            (
                self.from.is_some() && self.net_spec.is_some() && self.keep_layers.is_none(),
                "--from brings its own network; add --keep-layers to replace the top of it with --net-spec",
            ),
            (
                styles_lines && (!can_render || !has_base && self.rendered_share == Some(0.0)),
                "the flags for fonts and rendered lines need lines to render; add --text, --lang or --from",
            ),
            (
                self.rendered_share
                    .is_some_and(|share| if share == 0.0 { self.text.is_some() || !can_render } else { !has_text }),
                "--rendered-share is the share of lines from --text or --lang; give both, or neither",
            ),
            (
                is_plain && (self.distortion.is_some() || self.dropout.is_some()),
                "--augment never turns off --distortion and --dropout; set one of those to 0 instead",
            ),
        ];
        match faults.into_iter().find(|&(applies, _)| applies) {
            Some((_, fault)) => bail!(Usage(fault)),
            None => Ok(()),
        }
    }

    /// The flags that shape the alphabet, the dictionaries and the rendered lines, which a resumed run must repeat.
    pub(super) fn settings(&self) -> Result<String> {
        fn given(flag: &str, value: Option<impl std::fmt::Debug>) -> Option<String> {
            value.map(|value| format!("--{flag} {value:?}"))
        }
        let lists = self.language.lists(false)?;
        let list_hash = |list: &[String]| (!list.is_empty()).then(|| crc32fast::hash(list.join("\n").as_bytes()));
        let flags = [
            given("rehearsal", self.rehearsal),
            given("rendered-share", self.rendered_share),
            given("degrade", self.degrade),
            given("writing-mode", self.writing_mode),
            given("min-line-size", self.min_line_size),
            given("norm-mode", self.language.norm_mode),
            given("recoder", self.language.recoder),
            given("radical-stroke", self.language.radical_stroke.as_ref().map(|_| "FILE")),
            given("tesseract-config", lists.config.as_ref().map(|config| crc32fast::hash(config.as_bytes()))),
            given("words", list_hash(&lists.words)),
            given("numbers", list_hash(&lists.numbers)),
            given("punctuation", list_hash(&lists.punctuation)),
        ];
        Ok(flags.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// `base`, changed by the flags that were given.
    pub(super) fn recipe(&self, mut base: Recipe) -> Recipe {
        base.seed = self.seed.unwrap_or(base.seed);
        base.batch_sizes = self.batch_size.map_or(base.batch_sizes, |size| [size; 2]);
        base.learning_rates = self.learning_rate.map_or(base.learning_rates, |rate| [rate; 2]);
        base.distortion = self.distortion.unwrap_or(base.distortion);
        base.dropout = self.dropout.unwrap_or(base.dropout);
        base.frozen_layers = self.freeze.unwrap_or(base.frozen_layers);
        base.augment = self.augment.map_or(base.augment, |when| match when {
            When::Auto => Augment::Auto,
            When::Always => Augment::Always,
            When::Never => Augment::Never,
        });
        base
    }

    /// The budget, if any of its flags was given.
    pub(super) fn budget(&self) -> Option<Budget> {
        let mut budget = Budget::default();
        (budget.lines, budget.epochs, budget.seconds) = (self.max_lines, self.epochs, self.max_time);
        Some(budget).filter(|&budget| budget != Budget::default())
    }
}
