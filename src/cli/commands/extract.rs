//! `ocrtrain extract`

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use ocrtrain_job::phrases::count;

use crate::cli::flags::{GroundTruthFlags, INPUT_HELP, LanguageFlags, VERTICAL_HELP};
use crate::cli::shared_flags::Exposures;
use crate::cli::terminal::{self, field};
use crate::extract::{FileKind, PagesConfig};
use crate::{ExtractConfig, Extracted, Notice};

/// Collect ground truth, or pages rendered from a text, into line records, a unicharset and a starter traineddata
#[derive(clap::Args)]
#[command(group(ArgGroup::new("material").required(true).multiple(true).args(["inputs", "lang", "text"])))]
pub struct Arguments {
    #[arg(value_name = "INPUT", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// The folder to write, which train and eval then take as an input
    #[arg(long, value_name = "DIR", alias = "output_dir", required_unless_present = "line_images")]
    output: Option<PathBuf>,
    /// Write each line into this folder, as a PNG with a .gt.txt. The flag alone means the folder of --output
    #[arg(long, value_name = "DIR")]
    line_images: Option<Option<PathBuf>>,
    /// Also write the lines for lstmtraining and lstmeval, as lines.lstmf and the list file lstmf.list
    #[arg(long)]
    lstmf: bool,
    /// Also split the lines as train does, with this fraction for evaluation. list.train and list.eval name the parts
    #[arg(long, value_name = "SHARE")]
    held_out: Option<f64>,
    /// Add to the alphabet of this model, and keep its dictionaries
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,
    #[command(flatten)]
    ground_truth: GroundTruthFlags,
    #[command(flatten)]
    language: LanguageFlags,
    #[command(flatten)]
    pages: PageFlags,
}

/// The flags of `tesstrain.sh`, under its spellings too.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Rendered pages")]
struct PageFlags {
    /// Render this text [default, when there is no INPUT: that of --lang]
    #[arg(long, value_name = "FILE", alias = "training_text")]
    text: Option<PathBuf>,
    /// The fonts, each by its name or its file
    #[arg(long, value_name = "NAME|FILE", num_args = 1.., visible_alias = "fontlist")]
    font: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts that suit the text are used
    #[arg(long, value_name = "DIR", alias = "fonts_dir")]
    fonts_dir: Vec<PathBuf>,
    /// How light or heavy the print is, from -5 to 5. Each font is set at each value, such as -1,0,1 [default: 0]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    exposures: Option<Exposures>,
    /// The size of the type [default: 12]
    #[arg(long, value_name = "POINTS", alias = "ptsize")]
    size: Option<f32>,
    /// Stop after this many pages of each font
    #[arg(long, value_name = "N", alias = "maxpages")]
    max_pages: Option<usize>,
    /// How printed and scanned the pages look, from 0 to 2 [default: 0.5]
    #[arg(long, value_name = "STRENGTH")]
    degrade: Option<f32>,
    /// Keep the pages in the output folder, as L.FONT.expN.tif and .box
    #[arg(long, alias = "save_box_tiff")]
    save_box_tiff: bool,
    #[arg(long = "linedata_only", alias = "noextract_font_properties", hide = true, action = clap::ArgAction::Count)]
    linedata_only: u8,
    #[arg(long = "tessdata_dir", hide = true)]
    tessdata_dir: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.pages.linedata_only > 0 {
            terminal::notice(Notice::NoEffect {
                flag: "linedata_only",
                reason: "nothing is ever made for the legacy engine",
            });
        }
        if self.pages.tessdata_dir.is_some() {
            terminal::notice(Notice::NoEffect {
                flag: "tessdata_dir",
                reason: "lines are cut out by their boxes, without Tesseract",
            });
        }
        let mut config = ExtractConfig::default();
        config.inputs = self.inputs;
        config.output = self.output.unwrap_or_default();
        config.line_images = self.line_images.map(|folder| folder.unwrap_or(config.output.clone()));
        config.ground_truth = self.ground_truth.config();
        config.lstmf = self.lstmf;
        config.held_out = self.held_out;
        config.from = self.from;
        config.vertical = self.vertical;
        config.language = self.language.config();
        config.pages = self.pages.config();
        print(&crate::extract(&config, terminal::notice)?);
        Ok(())
    }
}

impl PageFlags {
    /// Returns `None` if none of the flags is given.
    fn config(self) -> Option<PagesConfig> {
        let mut config = PagesConfig { text: self.text, ..PagesConfig::default() };
        config.fonts.names = self.font;
        config.fonts.folders = self.fonts_dir;
        config.exposures = self.exposures.map(|list| list.0).unwrap_or_default();
        config.size = self.size;
        config.max_pages = self.max_pages;
        config.degrade = self.degrade;
        config.save_box_tiff = self.save_box_tiff;
        let is_asked_for = config != PagesConfig::default() || self.linedata_only > 0 || self.tessdata_dir.is_some();
        if is_asked_for { Some(config) } else { None }
    }
}

fn print(extracted: &Extracted) {
    let lines = count(extracted.lines, "line");
    let characters = count(extracted.characters, "character");
    field("extracted", format_args!("{lines}, {characters}, {} skipped", extracted.skipped));
    if let Some(dictionaries) = &extracted.dictionaries {
        field("dictionary", dictionaries);
    }
    for file in &extracted.files {
        let label = match file.kind {
            FileKind::Records => "records",
            FileKind::TrainingRecords => "train",
            FileKind::EvaluationRecords => "eval",
            FileKind::Lstmf => "lstmf",
            FileKind::List => "list",
            FileKind::Unicharset => "unicharset",
            FileKind::Starter => "starter",
            FileKind::CharacterCounts => "counts",
            FileKind::LineImages => "line images",
        };
        field(label, file.path.display());
    }
}
