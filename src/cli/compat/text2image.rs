//! `text2image`, which is `render` with other defaults, and `fonts` with other output.

use std::path::Path;

use ocrtrain_files::read_text;
use ocrtrain_job::compute::on_threads;
use ocrtrain_job::fonts::NO_FALLBACK;
use ocrtrain_job::{Error, Result, fail};
use ocrtrain_render::{FontLibrary, Repertoire};

use super::parser::{Inert, inert};
use crate::cli::terminal;
use crate::cli::text2image_flags::Text2imageFlags;
use crate::cli::values::between;
use crate::render::{RenderConfig, font_label, render};

const DISTORTION: &str = "the strength of degradation covers all flaws together";
const GLYPH_IMAGES: &str = "there are no images of single glyphs";
pub const INERT: &[Inert] = &[
    inert("invert", "true", "pages are white on black only with --polarity"),
    inert("white_noise", "true", DISTORTION),
    inert("smooth_noise", "true", DISTORTION),
    inert("blur", "true", DISTORTION),
    inert("bidirectional_rotation", "false", "pages are turned either way at random"),
    inert("unicharset_file", "", "it only filters --render_ngrams"),
    inert("glyph_resized_size", "0", GLYPH_IMAGES),
    inert("glyph_num_border_pixels_to_pad", "0", GLYPH_IMAGES),
];

/// Set text in a font, as BASE.tif and BASE.box
#[derive(clap::Args)]
#[group(skip)]
#[command(rename_all = "snake_case")]
#[command(mut_arg("text", |flag| flag.required_unless_present("list_available_fonts")))]
#[command(mut_arg("outputbase", |flag| flag.required_unless_present("list_available_fonts")))]
pub struct Arguments {
    /// List the fonts
    #[arg(long)]
    list_available_fonts: bool,
    /// List the fonts that can draw the text
    #[arg(long)]
    find_fonts: bool,
    /// The fraction of the text's characters that such a font must draw
    #[arg(long, default_value_t = 1.0, value_parser = between(0.0, 1.0))]
    min_coverage: f64,
    /// Write a page in each font found, as BASE.FONT.tif. With false, list them in BASE.fontlist.txt [default: true]
    #[arg(long)]
    render_per_font: Option<bool>,
    /// Write a BASE.fontinfo with no entries, for scripts that expect one
    #[arg(long)]
    only_extract_font_properties: bool,
    #[arg(long, hide = true, aliases = ["output_word_boxes", "output_individual_glyph_images"])]
    render_ngrams: bool,
    #[command(flatten)]
    config: RenderConfig,
    #[command(flatten)]
    text2image: Text2imageFlags,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        if self.render_ngrams {
            let remedy =
                "n-grams, word boxes and glyph images are for Tesseract's legacy engine; use its own text2image";
            return Err(Error::Usage(remedy.into()));
        }
        let config = self.config();
        if self.list_available_fonts {
            for (number, font) in on_threads(|| Ok(FontLibrary::new(&config.fonts.folders)?.all()))?.iter().enumerate()
            {
                terminal::result(format_args!("{number:3}: {}", font.name()));
            }
            return Ok(());
        }

        let Some(base) = config.outputbase.as_deref() else { fail!("give --outputbase") };
        if self.only_extract_font_properties {
            terminal::message("note: the .fontinfo file has no entries: only Tesseract's legacy engine uses them");
            let writer = terminal::writer("text2image").reading(&config.text);
            return Ok(writer.write_bytes(&base.with_added_extension("fontinfo"), b"0\n")?);
        }
        self.text2image.note_inert_flags();
        if self.find_fonts {
            return on_threads(|| self.find_fonts(&config, base));
        }
        if config.fonts.names.is_empty() && !config.fonts.folders.is_empty() {
            return Err(Error::Usage("give --font; --list_available_fonts shows the names".into()));
        }
        render(&config, terminal::notice)?;
        Ok(())
    }

    /// `text2image` keeps the lines of its text, sets them in one font, and degrades its pages unless it is told not to.
    fn config(&mut self) -> RenderConfig {
        let mut config = self.config.clone();
        config.style.keep_line_breaks = true;
        if config.fonts.fallbacks.is_empty() {
            config.fonts.fallbacks.push(NO_FALLBACK.into());
        }
        self.text2image.degrade_image.get_or_insert(true);
        self.text2image.apply_to(&mut config.style);
        config
    }

    fn find_fonts(&self, config: &RenderConfig, base: &Path) -> Result<()> {
        let Some(text_path) = &config.text else { fail!("give --text") };
        let text = read_text(text_path)?;
        let repertoire = Repertoire::new(&text);
        let characters = text.chars().filter(|character| !character.is_whitespace()).count();
        let renders_pages = self.render_per_font.unwrap_or(true);

        let mut font_list = String::new();
        for font in FontLibrary::new(&config.fonts.folders)?.all().iter().filter(|font| !font.is_symbolic()) {
            let coverage = repertoire.coverage(font);
            if coverage.share < self.min_coverage || coverage.share == 0.0 {
                continue;
            }
            let name = font.name();
            let hits = coverage.share * characters as f64;
            let percent = 100.0 * coverage.share;
            let kinds = repertoire.len() - coverage.missing.len();
            let percent_of_kinds = 100.0 * kinds as f64 / repertoire.len() as f64;
            terminal::message(format_args!(
                "{name} : {hits:.0} hits = {percent:.2}%, raw = {kinds} = {percent_of_kinds:.2}%"
            ));
            font_list += &format!("{name}\n");
            if renders_pages {
                let mut one_page = config.clone();
                one_page.fonts.names = vec![name.into()];
                one_page.style.max_pages = Some(1);
                one_page.outputbase = Some(base.with_added_extension(font_label(name)));
                render(&one_page, terminal::notice)?;
            }
        }

        if font_list.is_empty() {
            fail!("no font draws enough of the text; lower --min_coverage, or see `ocrtrain fonts`");
        }
        if !renders_pages {
            let writer = terminal::writer("text2image").reading([text_path]);
            writer.write_bytes(&base.with_added_extension("fontlist.txt"), font_list.as_bytes())?;
        }
        Ok(())
    }
}
