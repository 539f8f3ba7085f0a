//! `text2image`: `render` with other defaults, and `fonts` with other output.

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use ocrtrain_data::read_text;
use ocrtrain_render::{FontLibrary, Repertoire};

use super::flags::{self, Inert};
use crate::commands::{Usage, between, render};
use crate::{output, report};

const DISTORTION: &str = "the strength of degradation covers all flaws together";
const GLYPH_IMAGES: &str = "there are no images of single glyphs";
const INERT: &[Inert] = &[
    ("invert", "true", "pages are never white on black"),
    ("white_noise", "true", DISTORTION),
    ("smooth_noise", "true", DISTORTION),
    ("blur", "true", DISTORTION),
    ("bidirectional_rotation", "false", "pages are turned either way at random"),
    ("unicharset_file", "", "it only filters --render_ngrams"),
    ("glyph_resized_size", "0", GLYPH_IMAGES),
    ("glyph_num_border_pixels_to_pad", "0", GLYPH_IMAGES),
];

/// Set text in a font, as BASE.tif and BASE.box
#[derive(clap::Args)]
#[group(skip)]
#[command(rename_all = "snake_case")]
#[command(mut_arg("text", |flag| flag.required_unless_present("list_available_fonts")))]
#[command(mut_arg("outputbase", |flag| flag.required_unless_present("list_available_fonts")))]
struct Arguments {
    #[command(flatten)]
    render: render::Arguments,
    /// List the fonts
    #[arg(long)]
    list_available_fonts: bool,
    /// List the fonts that can draw the text
    #[arg(long)]
    find_fonts: bool,
    /// The share of its characters that they must draw
    #[arg(long, default_value_t = 1.0, value_parser = between(0.0, 1.0))]
    min_coverage: f64,
    /// Write a page in each as BASE.FONT.tif, or else their names as BASE.fontlist.txt [default: true]
    #[arg(long)]
    render_per_font: Option<bool>,
    /// Write a BASE.fontinfo with no entries, for scripts that expect one
    #[arg(long)]
    only_extract_font_properties: bool,
    #[arg(long, hide = true, aliases = ["output_word_boxes", "output_individual_glyph_images"])]
    render_ngrams: bool,
}

pub fn run(arguments: &[OsString]) -> Result<()> {
    let mut arguments = flags::parse::<Arguments>("text2image", arguments, INERT)?;
    arguments.render.keep_line_breaks = true;
    arguments.render.stock.degrade_image.get_or_insert(true);
    let Arguments { render, .. } = &arguments;
    if arguments.render_ngrams {
        bail!(Usage("n-grams, word boxes and glyph images are for Tesseract's legacy engine; use its own text2image"));
    }
    if arguments.list_available_fonts {
        let fonts = FontLibrary::new(&render.fonts.fonts_dir)?.all();
        return fonts
            .iter()
            .enumerate()
            .try_for_each(|(number, font)| report::result(format_args!("{number:3}: {}", font.name())));
    }
    let base = render.outputbase.as_deref().context("give --outputbase")?;
    let writer = output::writer("text2image").reading(&render.text);
    if arguments.only_extract_font_properties {
        report::message("note: the .fontinfo file has no entries: only Tesseract's legacy engine uses them");
        return Ok(writer.write_bytes(&base.with_added_extension("fontinfo"), b"0\n")?);
    }
    if !arguments.find_fonts {
        if render.fonts.names.is_empty() && !render.fonts.fonts_dir.is_empty() {
            bail!(Usage("give --font; --list_available_fonts shows the names"));
        }
        return arguments.render.run();
    }

    let text = read_text(render.text.as_deref().context("give --text")?)?;
    let (repertoire, characters) = (Repertoire::new(&text), text.chars().filter(|c| !c.is_whitespace()).count());
    let mut found = String::new();
    for font in FontLibrary::new(&render.fonts.fonts_dir)?.all().iter().filter(|font| !font.is_symbolic()) {
        let coverage = repertoire.coverage(font);
        if coverage.share < arguments.min_coverage || coverage.share == 0.0 {
            continue;
        }
        let (name, kinds) = (font.name(), repertoire.len() - coverage.missing.len());
        let (hits, raw) = (coverage.share * characters as f64, 100.0 * kinds as f64 / repertoire.len() as f64);
        report::message(format_args!(
            "{name} : {hits:.0} hits = {:.2}%, raw = {kinds} = {raw:.2}%",
            100.0 * coverage.share
        ));
        found += &format!("{name}\n");
        if arguments.render_per_font != Some(false) {
            let mut page = render.clone();
            (page.fonts.names, page.max_pages) = (vec![name.into()], Some(1));
            page.outputbase = Some(base.with_added_extension(render::file_name(font)));
            page.run()?;
        }
    }
    anyhow::ensure!(
        !found.is_empty(),
        "no font draws enough of the text; lower --min_coverage, or see `ocrtrain fonts`"
    );
    if arguments.render_per_font == Some(false) {
        writer.write_bytes(&base.with_added_extension("fontlist.txt"), found.as_bytes())?;
    }
    Ok(())
}
