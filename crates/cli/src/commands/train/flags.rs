//! The flags of `train`.

use std::path::PathBuf;

use clap::ArgGroup;
use ocrtrain_train::{Augment, Budget, Recipe};

use crate::commands::{INPUT_HELP, between};
use crate::device::DeviceArguments;

/// Far beyond any real run, and small enough that sums of lines cannot overflow.
const MAX_COUNT: u64 = 1_000_000_000_000;
const MAX_SECONDS: f64 = 1e9;

/// Train a model on ground truth, or on lines rendered from text and fonts
#[derive(clap::Args)]
#[command(group(ArgGroup::new("material").required(true).args(["inputs", "lang", "text"])))]
#[command(
    after_help = "With no --max-lines, --epochs or --max-time, training stops when held-out CER no longer improves."
)]
pub struct Arguments {
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    pub(super) inputs: Vec<PathBuf>,
    /// The folder for NAME.traineddata, summary.json, the checkpoint and the log
    #[arg(long, value_name = "DIR")]
    pub(super) output: PathBuf,
    /// The model's name, which Tesseract takes as its language
    #[arg(long, default_value = "model", value_parser = name)]
    pub(super) name: String,
    /// Ground truth to evaluate on, and never train on; may be repeated [default: a tenth of the input]
    #[arg(long, value_name = "INPUT")]
    pub(super) eval: Vec<PathBuf>,
    /// Continue this model, with its alphabet unchanged: a .traineddata, checkpoint, run's folder or installed language
    #[arg(long, value_name = "MODEL", conflicts_with = "net_spec")]
    pub(super) from: Option<PathBuf>,
    /// The network [default: "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]"]
    #[arg(long, value_name = "VGSL")]
    pub(super) net_spec: Option<String>,
    /// Continue from the checkpoint in the output folder, if there is one
    #[arg(long)]
    pub(super) resume: bool,
    /// How often to save the checkpoint and the best model so far
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = between(0.0, MAX_SECONDS))]
    pub(super) checkpoint_every: f64,

    /// Render lines from the built-in text of this language: eng
    #[arg(long, value_name = "L", help_heading = "Rendered lines")]
    pub(super) lang: Option<String>,
    /// Render lines from this text
    #[arg(long, value_name = "FILE", help_heading = "Rendered lines")]
    pub(super) text: Option<PathBuf>,
    /// A font's name or file; may be repeated [default: the built-in DejaVu Serif, Sans and Sans Mono]
    #[arg(long = "font", value_name = "NAME|FILE", conflicts_with = "inputs", help_heading = "Rendered lines")]
    pub(super) fonts: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts are used
    #[arg(long, value_name = "DIR", conflicts_with = "inputs", help_heading = "Rendered lines")]
    pub(super) fonts_dir: Vec<PathBuf>,

    /// Stop after training on this many lines (Tesseract's iterations)
    #[arg(long, value_name = "N", value_parser = between(0, MAX_COUNT), help_heading = "Budget")]
    max_lines: Option<u64>,
    /// Stop after this many passes over the training lines
    #[arg(long, value_name = "N", value_parser = between(1, MAX_COUNT), help_heading = "Budget")]
    epochs: Option<u64>,
    /// Stop after training for this long
    #[arg(long, value_name = "SECONDS", value_parser = between(0.001, MAX_SECONDS), help_heading = "Budget")]
    max_time: Option<f64>,

    /// Lines in each update [default: 4 until the network begins to read, then 8 or one for each thread]
    #[arg(long, value_name = "N", value_parser = between(1usize, 4096), help_heading = "Recipe")]
    batch_size: Option<usize>,
    /// The rate before it decays [default: 0.002, then 0.003; with --from, 0.0005]
    #[arg(long, value_name = "R", value_parser = between(1e-9f32, 1.0), help_heading = "Recipe")]
    learning_rate: Option<f32>,
    /// When to distort lines and apply dropout [default: auto]
    #[arg(long, value_name = "WHEN", help_heading = "Recipe")]
    augment: Option<When>,
    /// Decides the first weights, the order of lines and every distortion [default: 0]
    #[arg(long, value_name = "N", help_heading = "Recipe")]
    seed: Option<u64>,

    #[command(flatten)]
    pub(super) device: DeviceArguments,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    /// Once the network has begun to read
    Auto,
    /// From the first line
    Always,
    /// Not at all
    Never,
}

fn name(text: &str) -> Result<String, &'static str> {
    // Tesseract reads `+` and `~` in a language as operators.
    if text.is_empty() || text.contains(['/', '\\', '+', '~']) || text.contains(char::is_control) {
        return Err("a name cannot be empty or contain /, \\, + or ~");
    }
    Ok(text.into())
}

impl Arguments {
    /// `base`, changed by the flags that were given.
    pub(super) fn recipe(&self, mut base: Recipe) -> Recipe {
        base.seed = self.seed.unwrap_or(base.seed);
        base.batch_sizes = self.batch_size.map_or(base.batch_sizes, |size| [size; 2]);
        base.learning_rates = self.learning_rate.map_or(base.learning_rates, |rate| [rate; 2]);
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
