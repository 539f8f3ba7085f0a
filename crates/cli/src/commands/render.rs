//! `ocrtrain render`

use std::{fmt::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use ocrtrain_data::tiff::{FaxPage, FaxWriter};
use ocrtrain_data::{read_text, write_bytes, write_with};
use ocrtrain_render::{Document, FontLibrary, PageStyle};
use rayon::prelude::*;

use super::between;
use crate::report::{self, count};

/// Set text in fonts, as a multi-page TIFF with a box file
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The text to set, in UTF-8. A blank line starts a new paragraph
    #[arg(long, value_name = "FILE")]
    text: PathBuf,
    /// Write BASE.tif and BASE.box
    #[arg(long, value_name = "BASE")]
    outputbase: PathBuf,
    /// A font's name or file. With several, the text is set in each in turn [default: the built-in DejaVu Serif]
    #[arg(long = "font", value_name = "NAME|FILE")]
    fonts: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts are used
    #[arg(long, value_name = "DIR")]
    fonts_dir: Vec<PathBuf>,
    /// The type size
    #[arg(long, value_name = "POINTS", default_value_t = PageStyle::default().size, value_parser = between(1f32, 500.0))]
    size: f32,
    /// Dots to the inch
    #[arg(long, value_name = "DPI", default_value_t = PageStyle::default().resolution)]
    #[arg(value_parser = between(30u32, 2400))]
    resolution: u32,
    /// In pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "3600x4800", value_parser = page_size)]
    page_size: (u32, u32),
    /// On all four sides
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().margin)]
    margin: u32,
    /// Extra space between lines
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().leading)]
    leading: u32,
    /// Extra space between characters
    #[arg(long, value_name = "EMS", default_value_t = 0.0, value_parser = between(-0.2f32, 5.0))]
    char_spacing: f32,
    /// Heavier print, up to 5, or lighter, down to -5
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = between(-5i8, 5))]
    exposure: i8,
    /// Start a new line wherever the text does, and not only after a blank line
    #[arg(long)]
    keep_line_breaks: bool,
}

fn page_size(text: &str) -> Result<(u32, u32), &'static str> {
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    sides.ok_or("expected a width and a height, such as 2480x3508")
}

impl Arguments {
    fn style(&self) -> PageStyle {
        let mut style = PageStyle::default();
        (style.size, style.resolution, (style.width, style.height)) = (self.size, self.resolution, self.page_size);
        (style.margin, style.leading, style.character_spacing) = (self.margin, self.leading, self.char_spacing);
        (style.exposure, style.keep_line_breaks) = (self.exposure, self.keep_line_breaks);
        style
    }

    pub fn run(self) -> Result<()> {
        let [image_path, box_path] = ["tif", "box"].map(|extension| self.outputbase.with_added_extension(extension));
        let names_a_file =
            !self.outputbase.to_string_lossy().ends_with(std::path::is_separator) && image_path != box_path;
        ensure!(names_a_file, "--outputbase needs a name after its folder, such as out/page");
        ensure!(!box_path.is_dir(), "{}: it is a folder; choose another --outputbase", box_path.display());
        let text = read_text(&self.text)?;
        let mut fonts = FontLibrary::new(&self.fonts_dir)?.select(&self.fonts)?;
        if self.fonts.is_empty() && self.fonts_dir.is_empty() {
            fonts.truncate(1);
        }
        let mut documents = Vec::new();
        for font in &fonts {
            let document = Document::new(&text, font, self.style())
                .with_context(|| format!("cannot render {}", self.text.display()))?;
            report::left_out_rows(document.left_out(), &format!("{} has no", font.name()))
                .iter()
                .for_each(report::message);
            documents.push(document);
        }

        let pages: Vec<_> =
            documents.iter().flat_map(|document| (0..document.pages()).map(move |page| (document, page))).collect();
        let draw = |(number, (document, index)): (usize, &(&Document, usize))| -> Result<(FaxPage, String)> {
            let (page, mut rows) = (document.draw(*index, number as u32)?, String::new());
            page.boxes.iter().try_for_each(|entry| writeln!(rows, "{entry}"))?;
            Ok((FaxPage::new(&page.image), rows))
        };
        let (images, rows): (Vec<_>, Vec<_>) = pages.par_iter().enumerate().map(draw).collect::<Result<_>>()?;
        write_with(&image_path, |file| {
            let mut writer = FaxWriter::new(file, self.resolution)?;
            images.iter().try_for_each(|page| writer.add(page))
        })?;
        write_bytes(&box_path, rows.concat().as_bytes())?;

        let (lines, pages) =
            (count(documents.iter().map(Document::lines).sum::<usize>(), "line"), count(pages.len(), "page"));
        report::result(format_args!("wrote {} and {}: {lines} on {pages}", image_path.display(), box_path.display()))
    }
}
