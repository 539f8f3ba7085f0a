//! The installed Tesseract: where it keeps its models, and how it reads lines with one of ours.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use ocrtrain_data::{Dataset, Line};
use ocrtrain_model::Model;
use ocrtrain_text::{Order, clean_line, reorder};
use ocrtrain_train::Evaluation;
use rayon::prelude::*;

/// The mode that takes each image as one line, with no layout analysis.
pub const RAW_LINE: u8 = 13;
/// The most images that one process is given, which bounds the temporary files.
const MAX_BATCH: usize = 500;
const NO_LANGUAGE: &str = "no-such-language";

/// Its folder of models. That is compiled into it, so the only way to learn it is to ask.
pub fn tessdata_folder() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("TESSDATA_PREFIX").filter(|folder| !folder.is_empty()) {
        return Some(folder.into());
    }
    let listing = Command::new("tesseract").arg("--list-langs").output().ok()?;
    if let Some(folder) = String::from_utf8_lossy(&listing.stdout).split('"').nth(1) {
        return Some(folder.into());
    }
    // Tesseract 4 names the folder only when it fails to find a model there.
    let failure = Command::new("tesseract").args(["-", "-", "-l", NO_LANGUAGE]).stdin(Stdio::null()).output().ok()?;
    let complaint = String::from_utf8_lossy(&failure.stderr);
    let file = complaint.lines().find_map(|row| row.strip_prefix("Error opening data file "))?;
    Some(Path::new(file).parent()?.into())
}

/// Its name and version, if it is on `PATH`.
pub fn version() -> Option<String> {
    let output = Command::new("tesseract").arg("--version").output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.trim().into())
}

/// Scores what it reads with a model, taking each image as one line.
pub fn evaluate_model(model: &Model, lines: &[Line]) -> Result<Evaluation> {
    evaluate(&model.to_traineddata(model.precision())?, lines, RAW_LINE)
}

/// Scores what it reads with the model in `traineddata`, dictionaries and all, with one process for each thread.
pub fn evaluate(traineddata: &[u8], lines: &[Line], psm: u8) -> Result<Evaluation> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder for Tesseract")?;
    fs::write(folder.path().join("model.traineddata"), traineddata).context("cannot copy the model for Tesseract")?;
    let mut sound = Dataset { lines: lines.to_vec(), ..Dataset::default() };
    sound.retain(|line| line.image().map(drop));
    let lines = sound.lines;
    let batch = lines.len().div_ceil(rayon::current_num_threads()).clamp(1, MAX_BATCH);
    let pages = lines.par_chunks(batch).map(|lines| read(folder.path(), lines, psm)).collect::<Result<Vec<_>>>()?;
    let mut evaluation = Evaluation::default();
    evaluation.skipped = sound.skipped;
    for (line, page) in lines.iter().zip(pages.concat()) {
        let logical = clean_line(&page, Order::Logical);
        evaluation.add(line, if line.order() == Order::Logical { logical } else { reorder(&logical) });
    }
    Ok(evaluation)
}

fn read(tessdata: &Path, lines: &[Line], psm: u8) -> Result<Vec<String>> {
    let folder = tempfile::tempdir_in(tessdata)?;
    for (index, line) in lines.iter().enumerate() {
        fs::write(folder.path().join(format!("{index}.png")), line.png())
            .context("cannot write a line for Tesseract")?;
    }
    fs::write(folder.path().join("list"), (0..lines.len()).map(|index| format!("{index}.png\n")).collect::<String>())?;
    let output = Command::new("tesseract")
        .args(["list", "-", "--tessdata-dir", "..", "-l", "model", "--psm", &psm.to_string()])
        .current_dir(folder.path())
        .env("OMP_THREAD_LIMIT", "1")
        .output()
        .context("cannot run tesseract; install it, or put it on PATH")?;
    let pages: Vec<String> =
        String::from_utf8_lossy(&output.stdout).split('\u{C}').take(lines.len()).map(String::from).collect();
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().rfind(|row| !row.starts_with("Page ")).unwrap_or("no message");
    ensure!(output.status.success() && pages.len() == lines.len(), "tesseract failed ({}): {complaint}", output.status);
    Ok(pages)
}
