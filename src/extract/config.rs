//! The settings for extracting lines.

use std::path::{Path, PathBuf};

use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::ground_truth::GroundTruthConfig;
use ocrtrain_job::langdata::Langdata;
use ocrtrain_job::language::LanguageConfig;
use ocrtrain_job::usage::{check_range, refuse_if};
use ocrtrain_job::{Error, Result};
use ocrtrain_render::Writing;

use crate::render::{Exposures, MILD_DEGRADATION, RenderConfig};

/// The settings of [`extract`](super::extract).
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct ExtractConfig {
    /// Ground truth: folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, .lstmf files,
    /// folders written by extract, kraken's .arrow files, lists of these, or manifests in CSV, TSV or JSON Lines.
    #[cfg_attr(feature = "cli", arg(value_name = "INPUT"))]
    pub inputs: Vec<PathBuf>,
    /// The folder to write, which train and eval then take as an input.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR", alias = "output_dir"))]
    #[cfg_attr(feature = "cli", arg(required_unless_present = "line_images"))]
    pub output: Option<PathBuf>,
    /// Write each line into this folder, as a PNG with a .gt.txt. The flag alone means the folder of `--output`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub line_images: Option<Option<PathBuf>>,
    /// Also write the lines for lstmtraining and lstmeval, as lines.lstmf and the list file lstmf.list.
    #[cfg_attr(feature = "cli", arg(long))]
    pub lstmf: bool,
    /// Also split the lines as train does, with this fraction for evaluation. list.train and list.eval name the parts.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub held_out: Option<f64>,
    /// Add to the alphabet of this model, and keep its dictionaries.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub from: Option<PathBuf>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// The columns of manifests, and the character rules.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub ground_truth: GroundTruthConfig,
    /// The language whose text and lists are used.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub langdata: Langdata,
    /// The alphabet and the dictionaries of the starter.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub language: LanguageConfig,
    /// Pages to render and collect too. If there are no inputs, they are rendered even without these settings.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub pages: PagesConfig,
}

/// Pages that are rendered for their lines, as `tesstrain.sh` does.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Rendered pages"))]
#[non_exhaustive]
pub struct PagesConfig {
    /// Render this text [default, when there is no INPUT: that of `--lang`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", alias = "training_text"))]
    pub text: Option<PathBuf>,
    /// How light or heavy the print is, from -5 to 5. Each font is set at each value, such as -1,0,1 [default: 0].
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", allow_hyphen_values = true))]
    pub exposures: Option<Exposures>,
    /// The size of the type [default: 12].
    #[cfg_attr(feature = "cli", arg(long, value_name = "POINTS", alias = "ptsize"))]
    pub size: Option<f32>,
    /// Stop after this many pages of each font.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", alias = "maxpages"))]
    pub max_pages: Option<usize>,
    /// How printed and scanned the pages look, from 0 to 2 [default: 0.5].
    #[cfg_attr(feature = "cli", arg(long, value_name = "STRENGTH"))]
    pub degrade: Option<f32>,
    /// Keep the pages in the output folder, as L.FONT.expN.tif and .box.
    #[cfg_attr(feature = "cli", arg(long, alias = "save_box_tiff"))]
    pub save_box_tiff: bool,
    /// The fonts.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub fonts: FontConfig,
}

impl ExtractConfig {
    /// Settings to collect one input into a folder.
    pub fn new(input: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { inputs: vec![input.into()], output: Some(output.into()), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.langdata.validate()?;
        self.language.validate(self.from.is_some())?;
        if self.output.is_none() {
            let shapes_starter = self.from.is_some() || self.language.shapes_a_model();
            let keeps_pages = self.pages.save_box_tiff;
            refuse_if(
                self.lstmf || self.held_out.is_some() || shapes_starter || keeps_pages,
                "--line-images alone writes only images and their texts; add --output for the other flags",
            )?;
        }
        check_range("--held-out", self.held_out, 0.0..=0.9)?;
        refuse_if(
            self.pages_to_render().is_some_and(|pages| pages.text.is_none()) && self.langdata.lang.is_none(),
            "the flags for rendered pages need a text; add --text or --lang",
        )
    }

    pub(super) fn line_image_folder(&self) -> Option<&Path> {
        self.line_images.as_ref()?.as_deref().or(self.output.as_deref())
    }

    /// The folder for the records, or else the one for the line images.
    pub(super) fn main_folder(&self) -> Result<&Path> {
        let folder = self.output.as_deref().or(self.line_image_folder());
        folder.ok_or_else(|| Error::Usage("--line-images needs a folder; name one, or give --output".into()))
    }

    pub(super) fn pages_to_render(&self) -> Option<&PagesConfig> {
        (self.inputs.is_empty() || self.pages != PagesConfig::default()).then_some(&self.pages)
    }

    /// The settings that render the pages into `folder`.
    pub(super) fn render_config(&self, pages: &PagesConfig, folder: &Path) -> RenderConfig {
        let langdata = if pages.text.is_some() { Langdata::default() } else { self.langdata.clone() };
        let name = Path::new(self.langdata.lang.as_deref().unwrap_or("page")).file_name().unwrap_or_default();
        let mut config = RenderConfig {
            text: pages.text.clone(),
            langdata,
            fonts: pages.fonts.clone(),
            outputbase: Some(folder.join(name)),
            exposures: pages.exposures.clone().or(Some(Exposures(vec![0]))),
            ..RenderConfig::default()
        };
        config.style.keep_line_breaks = true;
        config.style.size = pages.size.unwrap_or(config.style.size);
        config.style.max_pages = pages.max_pages;
        config.style.degradation = pages.degrade.unwrap_or(MILD_DEGRADATION);
        if self.vertical {
            config.style.writing = Writing::Vertical;
        }
        config
    }
}
