//! The settings of a run as they have been resolved against its lines and its checkpoint.

pub mod listing;

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use ocrtrain_job::phrases::count;
use ocrtrain_model::Spec;
use ocrtrain_train::{Budget, Recipe};

use crate::material::Material;

/// What a run is about to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The network.
    pub network: Spec,
    /// What the lines were found to be, if that chose the network.
    pub material: Option<Material>,
    /// How many weights it has.
    pub weights: usize,
    /// How many entries its alphabet has.
    pub characters: usize,
    /// Where the weights come from.
    pub start: StartingPoint,
    /// The model that the run began from, if that is known.
    pub starting_model: Option<PathBuf>,
    /// What it learns from.
    pub mix: LineMix,
    /// What its error is measured on.
    pub evaluation: EvaluationLines,
    /// The batch sizes, the learning rates and the regularisation.
    pub recipe: Recipe,
    /// How long it trains.
    pub budget: Budget,
}

/// Where the weights of a run come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartingPoint {
    /// They are new.
    Scratch,
    /// They are new, although the run was told to resume, because there is no checkpoint.
    NothingToResume,
    /// They are those of this model.
    Model(PathBuf),
    /// They are those of a checkpoint, which has been trained on this many lines.
    Checkpoint(u64),
}

/// The lines on which a run measures its error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvaluationLines {
    /// Lines that are never trained on.
    HeldOut {
        /// How many are read at each evaluation.
        read: usize,
        /// How many are held out in all.
        total: usize,
    },
    /// This many lines that are never trained on, but that are only rendered.
    Rendered(usize),
    /// Some of the training lines, because the settings hold none out.
    NoneHeldOut,
    /// Some of the training lines, because there are too few to hold any out.
    TooFewLines,
}

impl EvaluationLines {
    /// Whether the lines are kept from training.
    pub fn is_held_out(self) -> bool {
        matches!(self, Self::HeldOut { .. } | Self::Rendered(_))
    }
}

/// The kinds of line that a run learns from. Each number of lines is that in one epoch.
#[derive(Clone, Debug, Default)]
pub struct LineMix {
    /// The lines of all kinds.
    pub epoch_lines: usize,
    /// The lines of ground truth.
    pub ground_truth: usize,
    /// How many lines and files of ground truth cannot be used.
    pub skipped: usize,
    /// The lines that are rendered from a text.
    pub text: Option<RenderedText>,
    /// The characters that the starting model could not spell.
    pub new_characters: Vec<char>,
    /// The lines that are rendered for those of them that are scarce.
    pub scarce: Option<ScarceCharacters>,
    /// What keeps the starting model's skill, if there is a starting model.
    pub rehearsal: Option<Rehearsal>,
}

/// Training lines that are rendered from a text.
#[derive(Clone, Debug)]
pub struct RenderedText {
    /// What the text is called.
    pub name: String,
    /// The names of the fonts.
    pub fonts: Vec<String>,
    /// The number of lines.
    pub lines: usize,
}

/// Training lines that are rendered for new characters of which the ground truth has few.
#[derive(Clone, Debug)]
pub struct ScarceCharacters {
    /// The characters.
    pub characters: Vec<char>,
    /// The number of lines.
    pub lines: usize,
}

/// Whether a run goes on with lines like those that its starting model learnt from.
#[derive(Clone, Debug)]
pub enum Rehearsal {
    /// Lines are rendered from the starting model's own words.
    On {
        /// The names of the fonts.
        fonts: Vec<String>,
        /// The number of lines.
        lines: usize,
    },
    /// The settings turn it off.
    Off,
    /// No font draws the starting model's script.
    NoFont,
    /// The starting model does not read printed lines in these fonts, so it learnt from something else.
    Unreadable,
    /// The transcriptions have one letter case where the images have both, and rehearsal would contradict them.
    OtherCase,
}

impl Display for EvaluationLines {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Self::HeldOut { read, total } if read < total => {
                write!(out, "{read} of the {total} held-out lines (with --held-out or --eval, all are read)")
            }
            Self::HeldOut { read, .. } => out.write_str(&count(read, "held-out line")),
            Self::Rendered(lines) => write!(out, "{}, which are only rendered", count(lines, "held-out line")),
            Self::NoneHeldOut => out.write_str("none held out: measuring CER on some training lines"),
            Self::TooFewLines => {
                out.write_str("too few lines to hold any out: training on all of them, and measuring CER on those")
            }
        }
    }
}
