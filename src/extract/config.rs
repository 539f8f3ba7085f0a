//! The settings for extracting lines.

use std::path::{Path, PathBuf};

use ocrtrain_job::Result;
use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::ground_truth::GroundTruthConfig;
use ocrtrain_job::language::LanguageConfig;
use ocrtrain_job::usage::{check_range, refuse_if};
use ocrtrain_render::Writing;

use crate::render::{MILD_DEGRADATION, RenderConfig};

/// The settings of [`extract`](super::extract).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExtractConfig {
    /// The ground truth to collect.
    pub inputs: Vec<PathBuf>,
    /// The folder to write. Every job then takes it as an input. It may be empty if there are `line_images`.
    pub output: PathBuf,
    /// A folder into which each line is written, as a PNG with a `.gt.txt`.
    pub line_images: Option<PathBuf>,
    /// The columns of manifests, and the character rules.
    pub ground_truth: GroundTruthConfig,
    /// Whether to write the lines for `lstmtraining` too, as `lines.lstmf` and `lstmf.list`.
    pub lstmf: bool,
    /// Also splits the lines as a run does, with this fraction for evaluation, from 0 to 0.9.
    pub held_out: Option<f64>,
    /// A model whose alphabet is extended and whose dictionaries are kept.
    pub from: Option<PathBuf>,
    /// Whether the text is vertical.
    pub vertical: bool,
    /// The alphabet and the dictionaries of the starter.
    pub language: LanguageConfig,
    /// Pages to render and collect too. If there are no inputs, they are rendered even without these settings.
    pub pages: Option<PagesConfig>,
}

/// Pages that are rendered for their lines, as `tesstrain.sh` does.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct PagesConfig {
    /// The text. The default is that of the language.
    pub text: Option<PathBuf>,
    /// The fonts.
    pub fonts: FontConfig,
    /// The exposures at which each font is set. The default is 0 alone.
    pub exposures: Vec<i8>,
    /// The size of the type, in points. The default is 12.
    pub size: Option<f32>,
    /// The most pages to render in each font. 0 is no limit.
    pub max_pages: Option<usize>,
    /// How printed and scanned the pages look, from 0 to 2. The default is 0.5.
    pub degrade: Option<f32>,
    /// Whether to keep the pages in the output folder.
    pub save_box_tiff: bool,
}

impl ExtractConfig {
    /// Settings to collect one input into a folder.
    pub fn new(input: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { inputs: vec![input.into()], output: output.into(), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.language.validate(self.from.is_some())?;
        refuse_if(
            self.line_images.as_ref().is_some_and(|folder| folder.as_os_str().is_empty()),
            "--line-images needs a folder; name one, or give --output",
        )?;
        if self.has_only_line_images() {
            let shapes_starter = self.from.is_some() || self.language.shapes_a_model();
            let keeps_pages = self.pages.as_ref().is_some_and(|pages| pages.save_box_tiff);
            refuse_if(
                self.lstmf || self.held_out.is_some() || shapes_starter || keeps_pages,
                "--line-images alone writes only images and their texts; add --output for the other flags",
            )?;
        }
        check_range("--held-out", self.held_out, 0.0..=0.9)?;
        refuse_if(
            self.pages_to_render().is_some_and(|pages| pages.text.is_none()) && self.language.lang.is_none(),
            "the flags for rendered pages need a text; add --text or --lang",
        )
    }

    pub(super) fn has_only_line_images(&self) -> bool {
        self.output.as_os_str().is_empty() && self.line_images.is_some()
    }

    pub(super) fn pages_to_render(&self) -> Option<PagesConfig> {
        if self.inputs.is_empty() { Some(self.pages.clone().unwrap_or_default()) } else { self.pages.clone() }
    }

    /// The settings that render the pages into `folder`.
    pub(super) fn render_config(&self, pages: &PagesConfig, folder: &Path) -> RenderConfig {
        let langdata = self.language.langdata();
        let name = Path::new(self.language.lang.as_deref().unwrap_or("page")).file_name().unwrap_or_default();
        let mut config = RenderConfig {
            text: pages.text.clone(),
            langdata,
            fonts: pages.fonts.clone(),
            outputbase: Some(folder.join(name)),
            exposures: if pages.exposures.is_empty() { vec![0] } else { pages.exposures.clone() },
            ..RenderConfig::default()
        };
        config.style.keep_line_breaks = true;
        config.style.size = pages.size.unwrap_or(config.style.size);
        config.style.max_pages = pages.max_pages.filter(|&pages| pages > 0);
        config.style.degradation = pages.degrade.unwrap_or(MILD_DEGRADATION);
        if self.vertical {
            config.style.writing = Writing::Vertical;
        }
        config
    }
}
