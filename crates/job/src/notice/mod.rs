//! What a job has to tell while it works: what it chose, what it left out, and what it wrote.

mod lines;

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use ocrtrain_data::Finding;
use ocrtrain_files::{Kind, WriteWarning};
use ocrtrain_model::{Language, Layer};
use ocrtrain_render::{Fallback, LeftOut};

use crate::device_choice::DeviceChoice;
use crate::phrases::{MAX_EXAMPLES, count};

/// Something that the user of a job should know. Nothing is left out of a job without a notice.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Notice {
    /// This device does the work.
    Device(DeviceChoice),
    /// One of several processes works on this device.
    RankDevice {
        /// The number of the process, from 0.
        rank: usize,
        /// The name of its machine.
        machine: String,
        /// Its device.
        device: DeviceChoice,
    },
    /// A GPU was asked for, but the job runs no network itself.
    NoGpuUsed,
    /// A setting was given, but cannot apply.
    NoEffect {
        /// Its flag, without the dashes.
        flag: &'static str,
        /// Why it cannot.
        reason: &'static str,
    },

    /// These lines or files cannot be used, and are left out.
    Skipped(Vec<Finding>),
    /// These lines are used, but their files are ambiguous.
    Doubtful(Vec<Finding>),
    /// The ground truth has been checked before training.
    Checked {
        /// How many lines cannot be used, by cause.
        unusable: Vec<(Kind, usize)>,
        /// How many warnings there are of each kind.
        warnings: Vec<(Kind, usize)>,
        /// How many lines were looked at for warnings, if not all were.
        sample: Option<usize>,
    },

    /// The font of this name was asked for, although it draws symbols in place of letters.
    SymbolFont(String),
    /// Fonts from a folder are not used.
    FontsLeftOut {
        /// Their names.
        fonts: Vec<String>,
        /// What is wrong with them.
        fault: FontFault,
    },
    /// Words of a text are not rendered.
    WordsLeftOut {
        /// Each word, with the character that is missing.
        words: Vec<LeftOut>,
        /// What the characters are missing from.
        missing_from: MissingFrom,
    },
    /// Lines of a text that keeps its line breaks are not rendered.
    LinesLeftOut {
        /// Each line, with the character that is missing.
        lines: Vec<LeftOut>,
        /// What the characters are missing from.
        missing_from: MissingFrom,
    },
    /// Characters that fonts lack are set in other fonts.
    Fallbacks(Vec<Fallback>),
    /// The end of a text does not fit on the pages that are allowed.
    LinesBeyondLastPage {
        /// The name of the font.
        font: String,
        /// How many lines are left out.
        lines: usize,
    },

    /// Dictionaries have been put into the model.
    Dictionaries(Dictionaries),
    /// One of the model's settings for Tesseract has been changed. The text says which, and why.
    SettingChanged(String),
    /// These settings have been added to the model, so that Tesseract keeps dots and accents with their lines.
    LayoutSettingsAdded(Vec<(&'static str, f32)>),
    /// In int8, Tesseract cuts the outputs of this layer off at 1.
    Int8Clips(Layer),
    /// A model reads clearly worse as int8.
    Int8Loses {
        /// By how much its CER rises.
        points: f64,
    },

    /// The installed Tesseract has no variable of this name, which has been stored in the model all the same.
    UnknownSetting(String),
    /// No `pdf.ttf` was found to copy into this folder. Tesseract 5 has that font built in.
    NoPdfFont(PathBuf),

    /// The run for one fold of a cross-validation begins.
    Fold {
        /// Its number, from 1.
        fold: usize,
        /// How many there are.
        folds: usize,
    },
    /// The run has no `config.toml`, for this reason.
    ConfigNotWritten(String),
    /// The newest checkpoint of a run is damaged, so the one before it is used.
    CheckpointDamaged {
        /// The file, and what is wrong with it.
        cause: String,
        /// How many lines the earlier checkpoint was trained on.
        lines: u64,
    },
    /// The release that wrote the checkpoint rendered other lines, so the error rate is measured afresh.
    RendererChanged,
    /// The system's fonts have changed since the checkpoint was written, and with them the rendered lines.
    SystemFontsChanged,

    /// An output has been written.
    Wrote(Output),
    /// A file was in the way of an output, or an output could not be locked.
    WriteWarning(WriteWarning),
    /// More files were in the way, and have been kept too. They get no notice of their own.
    MoreFilesKept,
    /// This many line images were there already with a text that somebody has corrected, and keep it.
    CorrectionsKept(usize),
    /// A file from an earlier call lies among the outputs, and has not been renewed.
    StaleFile {
        /// The file.
        path: PathBuf,
        /// The flags that would renew it.
        flags: &'static str,
    },
    /// Line images of another text lie among the new ones.
    StaleLineImages {
        /// The first of them.
        first: PathBuf,
        /// How many there are.
        count: usize,
    },
}

/// Why a font is not used for a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FontFault {
    /// It draws symbols in place of letters.
    Symbolic,
    /// It lacks much of the text.
    PoorCoverage,
    /// It looks like a font that is used.
    Duplicate,
    /// It can draw no whole word of the text.
    NoWord,
}

/// What lacks the character that keeps a word from being rendered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MissingFrom {
    /// The font of this name.
    Font(String),
    /// Every font of the run.
    Fonts,
    /// Every font of the run, or the alphabet of its model.
    FontsOrModel,
    /// Every font of the run, or the alphabet that the run is limited to.
    FontsOrAlphabet,
}

/// Files that rendering has written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Pages with their boxes.
    Pages {
        /// The multi-page TIFF.
        image: PathBuf,
        /// The box file.
        boxes: PathBuf,
        /// How many pages there are.
        pages: usize,
        /// How many lines they hold.
        lines: usize,
    },
    /// Line images, each with its `.gt.txt`.
    LineImages {
        /// The path of the images, with `*` for their numbers.
        pattern: PathBuf,
        /// How many there are.
        lines: usize,
    },
    /// Pages with random layouts, each with its PAGE XML.
    Layouts {
        /// The path of the images, with `*` for their numbers.
        pattern: PathBuf,
        /// How many there are.
        pages: usize,
    },
    /// A file of ALTO or PAGE.
    Xml(PathBuf),
    /// A searchable PDF, or a file of hOCR or of text.
    Book(PathBuf),
    /// A model card that could not be called `README.md`.
    Card(PathBuf),
    /// One picture of many lines.
    ContactSheet {
        /// The PNG file.
        path: PathBuf,
        /// How many lines it shows.
        lines: usize,
    },
}

/// The sizes of the lists that a model's dictionaries were made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dictionaries {
    /// The number of words.
    pub words: usize,
    /// The number of patterns for numbers.
    pub numbers: usize,
    /// The number of patterns for punctuation.
    pub punctuation: usize,
    /// The entries that the model's alphabet cannot spell.
    pub left_out: Vec<String>,
}

impl Dictionaries {
    /// Returns `None` if all three lists are empty.
    pub fn of(lists: &Language, left_out: &[&str]) -> Option<Self> {
        if lists.words.is_empty() && lists.numbers.is_empty() && lists.punctuation.is_empty() {
            return None;
        }
        Some(Self {
            words: lists.words.len(),
            numbers: lists.numbers.len(),
            punctuation: lists.punctuation.len(),
            left_out: left_out.iter().map(|&entry| entry.to_owned()).collect(),
        })
    }
}

/// Where the steps of a job send their notices.
pub type Notify<'a> = &'a mut dyn FnMut(Notice);

impl Display for Output {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Pages { image, boxes, pages, lines } => {
                let extent = format!("{} on {}", count(*lines, "line"), count(*pages, "page"));
                write!(out, "wrote {} and {}: {extent}", image.display(), boxes.display())
            }
            Self::LineImages { pattern, lines } => {
                write!(out, "wrote {} and their .gt.txt: {}", pattern.display(), count(*lines, "line"))
            }
            Self::Card(path) => {
                write!(out, "wrote the model card as {}, as README.md holds another text", path.display())
            }
            Self::Layouts { pattern, pages } => {
                write!(out, "wrote {} and their .xml: {}", pattern.display(), count(*pages, "page"))
            }
            Self::Xml(path) | Self::Book(path) => write!(out, "wrote {}", path.display()),
            Self::ContactSheet { path, lines } => {
                write!(out, "wrote {}: a contact sheet of {}", path.display(), count(*lines, "line"))
            }
        }
    }
}

impl Display for Dictionaries {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let sizes = [(self.words, "word"), (self.numbers, "number pattern"), (self.punctuation, "punctuation pattern")];
        let sizes: Vec<String> =
            sizes.iter().filter(|(size, _)| *size > 0).map(|&(size, noun)| count(size, noun)).collect();
        write!(out, "{}", sizes.join(", "))?;
        if !self.left_out.is_empty() {
            let examples = &self.left_out[..self.left_out.len().min(MAX_EXAMPLES)];
            write!(out, "; left out {} that the alphabet cannot spell, such as {examples:?}", self.left_out.len())?;
        }
        Ok(())
    }
}
