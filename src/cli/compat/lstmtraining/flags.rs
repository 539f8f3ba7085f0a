//! The flags of `lstmtraining`.

use std::path::PathBuf;

use crate::ComputeConfig;
use crate::cli::compat::parser::{Inert, inert};
use crate::cli::values::between;

const OPTIMISER: &str = "the optimiser is AdamW with its own settings";
pub const INERT: &[Inert] = &[
    inert("debug_interval", "0", "there is no viewer, and single lines are not shown"),
    inert("debug_float", "false", "a gradient that is not a number is always refused"),
    inert("net_mode", "192", OPTIMISER),
    inert("momentum", "0.5", OPTIMISER),
    inert("adam_beta", "0.999", OPTIMISER),
    inert("weight_range", "0.1", "first weights are scaled to each layer"),
    inert("perfect_sample_delay", "0", "every line is trained on"),
    inert("max_image_MB", "6000", "images stay compressed until they are needed"),
    inert("sequential_training", "false", "lines are always shuffled"),
    inert("randomly_rotate", "false", "lines are never turned upside down"),
];

/// Train a model, or with --stop_training, finish one
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Arguments {
    /// The starter traineddata, with the alphabet and dictionaries
    #[arg(long)]
    pub(super) traineddata: PathBuf,
    /// What the names of the checkpoints start with. With --stop_training, the file to write
    #[arg(long, default_value = "lstmtrain")]
    pub(super) model_output: PathBuf,
    /// A list of .lstmf files to train on
    #[arg(long)]
    pub(super) train_listfile: Option<PathBuf>,
    /// A list of .lstmf files to evaluate on
    #[arg(long)]
    pub(super) eval_listfile: Option<PathBuf>,
    /// The network. With --append_index, its new top
    #[arg(long)]
    pub(super) net_spec: Option<String>,
    /// A checkpoint, .lstm file or traineddata to start from, float or int8
    #[arg(long)]
    pub(super) continue_from: Option<PathBuf>,
    /// The traineddata that --continue_from came from, if the alphabet changes
    #[arg(long, requires = "continue_from")]
    pub(super) old_traineddata: Option<PathBuf>,
    /// Keep the layers of --continue_from up to this one, and put --net_spec on top
    #[arg(long, default_value_t = -1)]
    pub(super) append_index: i32,
    /// How many lines to train on. A negative number counts epochs, and 0 trains until the error stops falling
    #[arg(long, default_value_t = 0)]
    pub(super) max_iterations: i32,
    /// Stop when the training BCER is this low, in percent
    #[arg(long, default_value_t = 0.01)]
    pub(super) target_error_rate: f64,
    /// The rate for one line at a time, which is converted to that of a batch
    #[arg(long, value_parser = between(1e-9f32, 1.0))]
    pub(super) learning_rate: Option<f32>,
    /// Use --learning_rate, or else the default, in place of the checkpoint's
    #[arg(long)]
    pub(super) reset_learning_rate: bool,
    /// Write --continue_from as a traineddata
    #[arg(long)]
    pub(super) stop_training: bool,
    /// With --stop_training, store the weights as int8
    #[arg(long)]
    pub(super) convert_to_int: bool,
    /// Show the network of --continue_from
    #[arg(long)]
    pub(super) debug_network: bool,
    #[command(flatten)]
    pub(super) compute: ComputeConfig,
}

impl Arguments {
    /// `MODEL_OUTPUT_suffix`
    pub(super) fn output(&self, suffix: &str) -> PathBuf {
        let mut path = self.model_output.clone().into_os_string();
        path.push("_");
        path.push(suffix);
        path.into()
    }

    /// The latest network, in Tesseract's form.
    pub(super) fn checkpoint_path(&self) -> PathBuf {
        self.output("checkpoint")
    }

    /// The rest of the run's state, in our form.
    pub(super) fn state_path(&self) -> PathBuf {
        self.output("checkpoint.safetensors")
    }
}
