//! The installed Tesseract: where it keeps its models, and how it reads lines with one of ours.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ocrtrain_data::{Dataset, Line};
use ocrtrain_model::Model;
use ocrtrain_recognise::Evaluation;
use ocrtrain_text::{Order, clean_line, reorder};
use rayon::prelude::*;

use crate::error::{About, Result};
use crate::fail;

/// The page segmentation mode that takes each image as one line, with no layout analysis.
pub const RAW_LINE: u8 = 13;
/// The most images that one process is given, which bounds the temporary files.
const MAX_BATCH: usize = 500;
/// Tesseract prints this between the texts of two images.
const PAGE_SEPARATOR: char = '\u{C}';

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

/// The names of the installed Tesseract's variables, if it can list them.
pub fn variables() -> Option<Vec<String>> {
    let output = Command::new("tesseract").arg("--print-parameters").output().ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let names: Vec<String> = listing.lines().filter_map(|row| Some(row.split_once('\t')?.0.into())).collect();
    if names.is_empty() { None } else { Some(names) }
}

/// Scores what Tesseract reads with a model, taking each image as one line.
pub fn evaluate_model(model: &Model, lines: &[Line]) -> Result<Evaluation> {
    evaluate(&model.to_traineddata(model.precision())?, lines, RAW_LINE)
}

/// Scores what Tesseract reads with a model and its dictionaries. One process runs for each thread.
pub fn evaluate(traineddata: &[u8], lines: &[Line], psm: u8) -> Result<Evaluation> {
    let tessdata = tempfile::tempdir().about("cannot make a temporary folder for Tesseract")?;
    fs::write(tessdata.path().join("model.traineddata"), traineddata).about("cannot copy the model for Tesseract")?;
    let mut dataset = Dataset { lines: lines.to_vec(), ..Dataset::default() };
    dataset.retain(|line| line.image().map(drop));

    let batch_size = dataset.lines.len().div_ceil(rayon::current_num_threads()).clamp(1, MAX_BATCH);
    let batches = dataset.lines.par_chunks(batch_size);
    let texts = batches.map(|batch| read(tessdata.path(), batch, psm)).collect::<Result<Vec<_>>>()?;

    let mut evaluation = Evaluation::default();
    evaluation.skipped = dataset.skipped;
    for (line, text) in dataset.lines.iter().zip(texts.concat()) {
        let logical = clean_line(&text, Order::Logical);
        evaluation.add(line, if line.order() == Order::Logical { logical } else { reorder(&logical) });
    }
    Ok(evaluation)
}

/// Runs one process, and returns its text for each line.
fn read(tessdata: &Path, lines: &[Line], psm: u8) -> Result<Vec<String>> {
    let folder = tempfile::tempdir_in(tessdata)?;
    let mut list = String::new();
    for (index, line) in lines.iter().enumerate() {
        let name = format!("{index}.png");
        fs::write(folder.path().join(&name), line.png()).about("cannot write a line for Tesseract")?;
        list += &format!("{name}\n");
    }
    fs::write(folder.path().join("list"), list)?;

    let output = Command::new("tesseract")
        .args(["list", "-", "--tessdata-dir", "..", "-l", "model", "--psm", &psm.to_string()])
        .current_dir(folder.path())
        .env("OMP_THREAD_LIMIT", "1")
        .output()
        .about("cannot run tesseract; install it, or put it on PATH")?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let texts: Vec<String> = printed.split(PAGE_SEPARATOR).take(lines.len()).map(String::from).collect();
    if !output.status.success() || texts.len() != lines.len() {
        let messages = String::from_utf8_lossy(&output.stderr);
        let complaint = messages.lines().rfind(|line| !line.starts_with("Page ")).unwrap_or("no message");
        fail!("tesseract failed ({}): {complaint}", output.status);
    }
    Ok(texts)
}
