//! The installed Tesseract: where it keeps its models, and how it reads lines and pages with one of ours.

use std::ffi::OsString;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ocrtrain_data::{Dataset, Line};
use ocrtrain_image::Image;
use ocrtrain_layout::PageLayout;
use ocrtrain_model::Model;
use ocrtrain_recognize::Evaluation;
use ocrtrain_text::{Order, clean_line, reorder};
use rayon::prelude::*;

use crate::error::{About, Result, fail};
use crate::scratch::Scratch;

/// The page segmentation mode that takes each image as one line, with no layout analysis.
pub const RAW_LINE: u8 = 13;
/// The page segmentation modes that `--psm` may ask for.
pub const PAGE_MODES: RangeInclusive<u8> = 3..=13;
/// The most images that one process is given, which bounds the temporary files.
const MAX_BATCH: usize = 500;
/// Tesseract prints this between the texts of two images.
const PAGE_SEPARATOR: char = '\u{C}';
/// What the files that a process writes are called.
const OUTPUT: &str = "reading";

/// Tesseract's folder of models. The path is compiled into the program, so the only way to learn it is to ask.
pub fn tessdata_folder() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("TESSDATA_PREFIX")
        && !folder.is_empty()
    {
        return Some(folder.into());
    }
    let listing = Command::new("tesseract").arg("--list-langs").output().ok()?;
    if let Some(folder) = String::from_utf8_lossy(&listing.stdout).split('"').nth(1) {
        return Some(folder.into());
    }

    // Tesseract 4 names the folder only when it fails to find a model there.
    let mut command = Command::new("tesseract");
    command.args(["-", "-", "-l", "no-such-language"]).stdin(Stdio::null());
    let failure = command.output().ok()?;
    let complaint = String::from_utf8_lossy(&failure.stderr);
    let file = complaint.lines().find_map(|line| line.strip_prefix("Error opening data file "))?;
    Some(Path::new(file).parent()?.into())
}

/// Tesseract's name and version, if it is on `PATH`.
pub fn version() -> Option<String> {
    let output = Command::new("tesseract").arg("--version").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.trim().into())
}

/// Tesseract's name and version. `purpose` says what it is needed for.
pub fn require(purpose: &str) -> Result<String> {
    match version() {
        Some(version) => Ok(version),
        None => {
            fail!("Tesseract is needed {purpose}, but it is not on PATH; install it, such as Debian's tesseract-ocr")
        }
    }
}

/// The names of the installed Tesseract's variables, if it can list them.
pub fn variables() -> Option<Vec<String>> {
    let output = Command::new("tesseract").arg("--print-parameters").output().ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let names: Vec<String> = listing.lines().filter_map(|row| Some(row.split_once('\t')?.0.into())).collect();
    if names.is_empty() { None } else { Some(names) }
}

/// Scores what Tesseract reads with a model, taking each image as one line.
pub fn evaluate_model(model: &Model, lines: &[Line]) -> Result<Evaluation> {
    Tesseract::with_copy(&model.to_traineddata(model.precision())?, RAW_LINE)?.evaluate(lines)
}

/// The installed Tesseract with one model, in one page segmentation mode.
pub struct Tesseract {
    tessdata: PathBuf,
    language: OsString,
    psm: u8,
    /// It holds the model, unless Tesseract can load that where it is.
    _copy: Option<Scratch>,
}

/// What Tesseract makes of a page.
pub struct PageReading {
    /// Its lines.
    pub layout: PageLayout,
    /// The text that it prints.
    pub text: String,
}

impl Tesseract {
    /// Uses a traineddata file where it is, so that Tesseract also finds the languages that the model loads beside it.
    pub fn with_file(file: &Path, psm: u8) -> Option<Self> {
        let file = std::path::absolute(file).ok()?;
        // Tesseract reads `+` and `~` in a language as operators.
        let language = file.file_stem().filter(|stem| !stem.to_string_lossy().contains(['+', '~']))?;
        let tessdata = file.parent()?.into();
        (file.extension()? == "traineddata").then(|| Self { tessdata, language: language.into(), psm, _copy: None })
    }

    pub fn with_copy(traineddata: &[u8], psm: u8) -> Result<Self> {
        let copy = Scratch::new()?;
        fs::write(copy.path().join("model.traineddata"), traineddata).about("cannot copy the model for Tesseract")?;
        Ok(Self { tessdata: copy.path().into(), language: "model".into(), psm, _copy: Some(copy) })
    }

    /// The page segmentation mode.
    pub fn psm(&self) -> u8 {
        self.psm
    }

    /// Scores what Tesseract reads in line images. One process runs for each thread.
    pub fn evaluate(&self, lines: &[Line]) -> Result<Evaluation> {
        let mut dataset = Dataset { lines: lines.to_vec(), ..Dataset::default() };
        dataset.retain(|line| line.image().map(drop));

        let batch_size = dataset.lines.len().div_ceil(rayon::current_num_threads()).clamp(1, MAX_BATCH);
        let batches = dataset.lines.par_chunks(batch_size);
        let texts = batches.map(|batch| self.read_lines(batch)).collect::<Result<Vec<_>>>()?;

        let mut evaluation = Evaluation::default();
        evaluation.skipped = dataset.skipped;
        for (line, text) in dataset.lines.iter().zip(texts.concat()) {
            let logical = clean_line(&text, Order::Logical);
            evaluation.add(line, if line.order() == Order::Logical { logical } else { reorder(&logical) });
        }
        Ok(evaluation)
    }

    fn read_lines(&self, lines: &[Line]) -> Result<Vec<String>> {
        let folder = Scratch::new()?;
        let mut list = String::new();
        for (index, line) in lines.iter().enumerate() {
            let name = format!("{index}.png");
            fs::write(folder.path().join(&name), line.png()).about("cannot write a line for Tesseract")?;
            list += &format!("{name}\n");
        }
        fs::write(folder.path().join("list"), list)?;

        let printed = self.run(&folder, Path::new("list"), self.psm, &[])?;
        let texts: Vec<String> = printed.split(PAGE_SEPARATOR).take(lines.len()).map(String::from).collect();
        if texts.len() != lines.len() {
            fail!("tesseract read only {} of {} lines", texts.len(), lines.len());
        }
        Ok(texts)
    }

    /// Lays out and reads a page, in the mode `psm`.
    ///
    /// `stored` is a file that has these very pixels, with the page's number in it. Tesseract is given that if it can
    /// read it, so that it goes by the same resolution as it will for the user.
    pub fn read_page(&self, image: &Image, stored: Option<(&Path, u32)>, psm: u8) -> Result<PageReading> {
        let folder = Scratch::new()?;
        let read = |file: &Path, number: u32| -> Result<PageReading> {
            let page = format!("tessedit_page_number={number}");
            let text = self.run(&folder, file, psm, &["-c", &page, "-c", "tessedit_create_hocr=1"])?;
            let hocr = fs::read(folder.path().join(OUTPUT).with_extension("hocr")).about("tesseract wrote no hOCR")?;
            match PageLayout::parse_hocr(&String::from_utf8_lossy(&hocr)).into_iter().next() {
                Some(layout) => Ok(PageReading { layout, text }),
                None => fail!("tesseract found no page"),
            }
        };
        if let Some((file, number)) = stored
            && let Ok(reading) = read(&std::path::absolute(file)?, number)
        {
            return Ok(reading);
        }
        // PNM takes no time to encode.
        let kind = if image.pixels().len() == image.width() * image.height() { "P5" } else { "P6" };
        let header = format!("{kind}\n{} {}\n255\n", image.width(), image.height());
        let copy = folder.path().join("page.pnm");
        fs::write(&copy, [header.as_bytes(), image.pixels()].concat()).about("cannot write a page for Tesseract")?;
        read(&copy, 0)
    }

    /// Runs one process in `folder`, and returns its text.
    fn run(&self, folder: &Scratch, input: &Path, psm: u8, settings: &[&str]) -> Result<String> {
        let mut command = Command::new("tesseract");
        command.arg(input).arg(OUTPUT).arg("--tessdata-dir").arg(&self.tessdata).arg("-l").arg(&self.language);
        command.args(["--psm", &psm.to_string(), "-c", "tessedit_create_txt=1"]).args(settings);
        command.current_dir(folder.path()).env("OMP_THREAD_LIMIT", "1").stdin(Stdio::null());
        let output = command.output().about("cannot run tesseract; install it, or put it on PATH")?;
        match fs::read(folder.path().join(OUTPUT).with_extension("txt")) {
            Ok(text) if output.status.success() => Ok(String::from_utf8_lossy(&text).into_owned()),
            _ => {
                let messages = String::from_utf8_lossy(&output.stderr);
                let complaint = messages.lines().rfind(|line| !line.starts_with("Page ")).unwrap_or("no message");
                fail!("tesseract failed ({}): {complaint}", output.status)
            }
        }
    }
}
