//! The names of the files in a run's folder.

/// The newest checkpoint.
pub const CHECKPOINT: &str = "checkpoint.safetensors";
/// The checkpoint before it.
pub const PREVIOUS_CHECKPOINT: &str = "checkpoint.previous.safetensors";
/// The best weights of a run of `train-segmenter`.
pub const SEGMENTER: &str = "segmenter.safetensors";
/// The language model, if one helps.
pub const LANGUAGE_MODEL: &str = "language-model.json";
/// What makes the confidences of readings without a language model true.
pub const CALIBRATION: &str = "calibration.json";
/// Some of the lines that the run is evaluated on.
pub const EVALUATION_LINES: &str = "evaluation.arrow";
/// The lines and files that could not be used.
pub const SKIPPED: &str = "skipped.txt";
/// The result of the run.
pub const SUMMARY: &str = "summary.json";
/// The model card.
pub const CARD: &str = "README.md";
/// The settings that repeat the run.
pub const CONFIG: &str = "config.toml";
/// The result of a cross-validation, in the folder that holds the runs of its folds.
pub const FOLDS: &str = "folds.json";
/// The run of a fold is in a folder of this name, followed by the fold's number.
pub const FOLD_PREFIX: &str = "fold-";
/// What the run has said.
pub const LOG: &str = "train.log";
/// The run as a web page.
pub const REPORT: &str = "report.html";
/// One JSON object for each evaluation.
pub const METRICS: &str = "metrics.jsonl";
/// One JSON object for every few hundred lines of training.
pub const PROGRESS: &str = "progress.jsonl";
/// The end of the names of our TensorBoard files.
pub const TENSORBOARD_SUFFIX: &str = ".ocrtrain";
