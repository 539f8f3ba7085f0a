//! One module for each subcommand, with its flags and its `run`.

pub mod bench;
pub mod check;
pub mod compat;
pub mod devices;
pub mod eval;
pub mod export;
pub mod extract;
pub mod fonts;
pub mod inspect;
pub mod manual;
pub mod plot;
pub mod recognize;
pub mod render;
pub mod train;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ocrtrain_data::{Dataset, Image, Reader, Writer};
use ocrtrain_model::Spec;

const INPUT_HELP: &str = "Folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, \
                          .lstmf files, folders written by extract, or lists of these";

/// Flags that do not go together, in a way that the parser cannot see. Its exit status is the parser's.
#[derive(Debug)]
pub struct Usage(&'static str);

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.0)
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Orientation {
    /// The lines run down the page: turn those that still stand to lie flat, as Tesseract does
    #[arg(long)]
    vertical: bool,
}

impl Orientation {
    fn read(&self, inputs: &[PathBuf]) -> Result<Dataset> {
        self.read_for(&std::env::temp_dir(), inputs)
    }

    /// Images that are too many for memory wait on the disk that is to hold `output`.
    fn read_for(&self, output: &Path, inputs: &[PathBuf]) -> Result<Dataset> {
        let mut reader = Reader::default();
        reader.vertical = self.vertical;
        reader.temporary_folder = output.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(".")).into();
        Ok(reader.read(inputs)?)
    }
}

/// Returns a row that says so.
fn write_contact_sheet(writer: &Writer, path: &Path, lines: &[Image]) -> Result<String> {
    let sheet =
        ocrtrain_render::contact_sheet(lines)?.to_png().map_err(|cause| ocrtrain_data::Error::new(path, cause))?;
    writer.write_bytes(path, &sheet)?;
    Ok(format!("wrote {}: a contact sheet of {}", path.display(), crate::report::count(lines.len(), "line")))
}

/// Parses the name of a PNG file.
fn png_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_png = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("png"));
    Some(text.into()).filter(is_png).ok_or("expected a name that ends in .png")
}

/// Parses the value of `--net-spec`, if it was given.
fn net_spec(text: Option<&str>) -> Result<Option<Spec>> {
    text.map(str::parse).transpose().context("--net-spec")
}

/// Parses a number within bounds, which also keeps out infinity and NaN.
fn between<T>(least: T, most: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display + Copy,
{
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}
