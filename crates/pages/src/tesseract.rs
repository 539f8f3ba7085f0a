//! The installed Tesseract, which finds and reads the lines of a page.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use ocrtrain_data::{Image, PageLayout};
use ocrtrain_run::notice::Notify;
use ocrtrain_run::{About, Error, Result, fail, models};
use tempfile::{NamedTempFile, TempDir};

use crate::page::{Page, Scan};

/// Tesseract's own default, in which it finds the columns and the blocks of a page.
const AUTOMATIC: u8 = 3;
const VERTICAL_BLOCK: u8 = 5;

/// Tesseract with one model.
pub(crate) struct Tesseract {
    tessdata: TempDir,
    /// Its name and version.
    pub version: String,
    /// The page segmentation mode.
    pub psm: u8,
}

/// The page segmentation mode that was asked for, or else the default.
pub(crate) fn segmentation_mode(psm: Option<u8>, vertical: bool) -> Result<u8> {
    match psm {
        None if vertical => Ok(VERTICAL_BLOCK),
        None => Ok(AUTOMATIC),
        Some(psm @ 3..=13) => Ok(psm),
        Some(psm) => Err(Error::Usage(format!("--psm cannot be {psm}: expected a number from 3 to 13"))),
    }
}

impl Tesseract {
    /// The name and the version of the installed program. `purpose` says what it is needed for.
    pub fn find(purpose: &str) -> Result<String> {
        let Ok(output) = Command::new("tesseract").arg("--version").output() else {
            fail!("Tesseract is needed {purpose}, but it is not on PATH; install it, such as Debian's tesseract-ocr");
        };
        Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().trim().into())
    }

    pub fn new(version: String, model: &Path, psm: u8, notify: Notify) -> Result<Self> {
        let traineddata = models::traineddata(model, notify)?;
        let tessdata = tempfile::tempdir().about("cannot make a temporary folder for Tesseract")?;
        fs::write(tessdata.path().join("model.traineddata"), traineddata)
            .about("cannot copy the model for Tesseract")?;
        Ok(Self { tessdata, version, psm })
    }

    /// Returns the lines that Tesseract finds, each with its text.
    pub fn read(&self, page: &Page, scan: &Scan) -> Result<PageLayout> {
        let mut command = Command::new("tesseract");
        // Where it can, Tesseract gets the file itself, so that it goes by the same resolution as it will for the user.
        let copy;
        if let Some(number) = scan.number_in_file {
            command.arg(std::path::absolute(&page.file)?).args(["-", "-c", &format!("tessedit_page_number={number}")]);
        } else {
            copy = self.temporary_copy(&scan.image).about("cannot write a page for Tesseract")?;
            command.arg(copy.path()).arg("-");
        }
        command.arg("--tessdata-dir").arg(self.tessdata.path());
        command.args(["-l", "model", "--psm", &self.psm.to_string(), "-c", "tessedit_create_hocr=1"]);
        let output =
            command.env("OMP_THREAD_LIMIT", "1").stdin(Stdio::null()).output().about("cannot run tesseract")?;

        let layouts = PageLayout::parse_hocr(&String::from_utf8_lossy(&output.stdout)).unwrap_or_default();
        match layouts.into_iter().next() {
            Some(layout) if output.status.success() => Ok(layout),
            _ => {
                let messages = String::from_utf8_lossy(&output.stderr);
                let complaint = messages.lines().rfind(|line| !line.starts_with("Page ")).unwrap_or("no message");
                fail!("{page}: tesseract failed ({}): {complaint}", output.status)
            }
        }
    }

    /// Writes an image as PNM, which takes no time to encode.
    fn temporary_copy(&self, image: &Image) -> std::io::Result<NamedTempFile> {
        let is_grey = image.pixels().len() == image.width() * image.height();
        let mut file = NamedTempFile::with_suffix_in(".pnm", self.tessdata.path())?;
        write!(file, "{}\n{} {}\n255\n", if is_grey { "P5" } else { "P6" }, image.width(), image.height())?;
        file.write_all(image.pixels())?;
        Ok(file)
    }
}
