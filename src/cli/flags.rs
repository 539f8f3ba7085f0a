//! The flags and the help that several commands share.

use std::path::PathBuf;

use super::program::own_program;
use crate::cli::shared_flags::{Choice, DeviceFlags, LangdataFlags, norm_mode, one_of};
use crate::{ComputeConfig, GroundTruthConfig, LanguageConfig, Recoder, Split, Units};

pub const INPUT_HELP: &str = "Ground truth: folders of line images with .gt.txt files, images with .box files, PAGE or \
                              ALTO XML, .lstmf files, folders written by extract, kraken's .arrow files, lists of \
                              these, or manifests in CSV, TSV or JSON Lines";
pub const MODEL_HELP: &str =
    "A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng";
pub const VERTICAL_HELP: &str = "The text is vertical. Rotate line images that are taller than they are wide";

pub fn compute_config(flags: &DeviceFlags) -> ComputeConfig {
    flags.config(Some(own_program()))
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Ground truth")]
pub struct GroundTruthFlags {
    /// The column of a manifest that names the images [default: found by its name and content]
    #[arg(long, value_name = "NAME|NUMBER")]
    image_column: Option<String>,
    /// The column of a manifest that has the texts [default: found by its name]
    #[arg(long, value_name = "NAME|NUMBER")]
    text_column: Option<String>,
    /// Character rules for transcriptions and readings, with one on each line, such as "ſ -> s"
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The lines to take from a manifest or a kraken file that assigns them to splits [default: train, but test for
    /// eval and all for check]
    #[arg(long, value_parser = one_of(vec![
        Choice::new("train", Split::Train, "The lines to train on"),
        Choice::new("validation", Split::Validation, "The lines for validation, or else those of the test"),
        Choice::new("test", Split::Test, "The lines of the test, or else those for validation"),
        Choice::new("all", Split::All, "Every line"),
    ]))]
    split: Option<Split>,
}

impl GroundTruthFlags {
    pub fn config(&self) -> GroundTruthConfig {
        let mut config = GroundTruthConfig::default();
        config.image_column = self.image_column.clone();
        config.text_column = self.text_column.clone();
        config.rules = self.rules.clone();
        config.split = self.split;
        config
    }
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Language")]
pub struct LanguageFlags {
    #[command(flatten)]
    langdata: LangdataFlags,
    /// A word list for the model's dictionary, with one word on each line
    #[arg(long, value_name = "FILE", alias = "wordlist")]
    words: Option<PathBuf>,
    /// Patterns for the model's number dictionary, in which a space stands for a digit
    #[arg(long, value_name = "FILE")]
    numbers: Option<PathBuf>,
    /// Patterns for the model's punctuation dictionary, in which a space stands for a word
    #[arg(long, value_name = "FILE")]
    punctuation: Option<PathBuf>,
    /// Settings for Tesseract to store in the model, as lines of `variable value`. They replace any that it has
    #[arg(long, value_name = "FILE")]
    tesseract_config: Option<PathBuf>,
    /// What one entry of the alphabet holds, numbered as in Tesseract [default: 3]
    #[arg(long, value_name = "MODE", value_parser = norm_mode())]
    norm_mode: Option<Units>,
    /// How the entries of the alphabet become outputs of the network [default: compressed]
    #[arg(long, value_name = "KIND", value_parser = one_of(vec![
        Choice::new("compressed", Recoder::Compressed, "One output for each code point. Hangul and Han are spelled out"),
        Choice::new("pass-through", Recoder::PassThrough, "One output for each entry"),
    ]))]
    recoder: Option<Recoder>,
    /// Tesseract's radical-stroke.txt, by which the compressed recoder spells Han [default: that of --langdata-dir]
    #[arg(long, value_name = "FILE")]
    radical_stroke: Option<PathBuf>,
}

impl LanguageFlags {
    pub fn config(self) -> LanguageConfig {
        let mut config = LanguageConfig::default();
        let langdata = self.langdata.config();
        config.lang = langdata.lang;
        config.langdata_dir = langdata.langdata_dir;
        config.words = self.words;
        config.numbers = self.numbers;
        config.punctuation = self.punctuation;
        config.tesseract_config = self.tesseract_config;
        config.norm_mode = self.norm_mode;
        config.recoder = self.recoder;
        config.radical_stroke = self.radical_stroke;
        config
    }
}
