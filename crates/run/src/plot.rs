//! The curves of runs as a PNG file.

use std::path::{Path, PathBuf};

use ocrtrain_image::Image;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::usage::check_png_name;
use ocrtrain_job::{Error, Notice, Result, fail, run_files};
use ocrtrain_report::chart::{CURVE_COLOURS, Chart, Points, Scale, WIDTH};
use ocrtrain_text::escape_controls;

use crate::history::{self, EvaluationRecord, ProgressRecord};

/// The measures of the legend, in pixels.
const TEXT_SIZE: f32 = 20.0;
const KEY: std::ops::Range<usize> = 80..120;
const TEXT_LEFT: usize = 132;
const GAP: usize = 8;

/// What [`plot`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    /// The CER on the evaluation lines.
    Cer,
    /// The training loss.
    Loss,
}

/// Draws how the error or the loss of some runs fell. Their curves share the axes, and a legend names them by their
/// folders. The folder of a cross-validation stands for the runs of its folds.
pub fn plot(runs: &[PathBuf], curve: Curve, output: &Path, mut notify: impl FnMut(Notice)) -> Result<()> {
    check_png_name("--output", Some(output))?;
    let runs: Vec<PathBuf> = runs.iter().flat_map(|run| with_folds(run)).collect();
    let colours = CURVE_COLOURS.len();
    if !(1..=colours).contains(&runs.len()) {
        return Err(Error::Usage(format!("a plot has colours for 1 to {colours} runs, and not {}", runs.len())));
    }
    let curves = runs.iter().map(|run| points(run, curve)).collect::<Result<Vec<_>>>()?;
    let last_line = curves.iter().flatten().map(|&(lines, _)| lines).fold(0.0, f64::max);
    let label = match curve {
        Curve::Cer => "CER on the evaluation lines, %",
        Curve::Loss => "CTC loss for each character",
    };
    let mut pixels = Chart { curves: &curves, last_line, scale: Scale::Logarithmic }.to_pixels(label)?;
    if runs.len() > 1 {
        for (run, colour) in runs.iter().zip(CURVE_COLOURS) {
            add_to_legend(&mut pixels, run, [colour.0, colour.1, colour.2])?;
        }
    }

    let png = Image::colour(WIDTH as usize, pixels).and_then(|image| image.to_png());
    let png = png.map_err(|cause| ocrtrain_files::Error::new(output, cause))?;
    let inputs = runs.iter().flat_map(|run| [run_files::METRICS, run_files::PROGRESS].map(|name| run.join(name)));
    with_writer("plot", &mut notify, |writer, _| Ok(writer.reading(inputs).write_bytes(output, &png)?))
}

/// The runs of the folds in a folder, or else the folder itself.
fn with_folds(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let number = |name: &str| name.strip_prefix(run_files::FOLD_PREFIX)?.parse::<u32>().ok();
    let mut folds: Vec<_> =
        entries.filter_map(|entry| Some((number(entry.file_name().to_str()?)?, entry.path()))).collect();
    folds.sort();
    if folds.is_empty() || folder.join(run_files::METRICS).exists() {
        return vec![folder.into()];
    }
    folds.into_iter().map(|(_, run)| run).collect()
}

fn points(run: &Path, curve: Curve) -> Result<Points> {
    let metrics = run.join(run_files::METRICS);
    let evaluations: Vec<EvaluationRecord> = history::read(&metrics)?;
    // The loss is recorded there far more often than at the evaluations, if the run has that file.
    let stretches: Vec<ProgressRecord> = history::read(&run.join(run_files::PROGRESS)).unwrap_or_default();
    let points = match curve {
        Curve::Cer => history::points(&evaluations, |record| record.cer),
        Curve::Loss if stretches.is_empty() => history::points(&evaluations, |record| record.loss),
        Curve::Loss => history::points(&stretches, |record| record.loss),
    };
    if points.is_empty() {
        fail!("{}: the run has measured nothing yet", metrics.display());
    }
    Ok(points)
}

/// Adds rows of pixels with a run's colour and its name.
fn add_to_legend(pixels: &mut Vec<u8>, run: &Path, colour: [u8; 3]) -> Result<()> {
    let width = WIDTH as usize;
    let rows =
        ocrtrain_render::label(&escape_controls(run.display()), TEXT_SIZE, (width - TEXT_LEFT - 4 * GAP) as f32)?;
    for (number, text) in rows.iter().enumerate() {
        for (y, shades) in text.pixels().chunks(text.width()).enumerate() {
            let mut row = vec![[255; 3]; width];
            if number == 0 && y.abs_diff(text.height() / 2) <= 2 {
                row[KEY].fill(colour);
            }
            for (pixel, &shade) in row[TEXT_LEFT..].iter_mut().zip(shades) {
                *pixel = [shade; 3];
            }
            pixels.extend(row.as_flattened());
        }
        pixels.resize(pixels.len() + 3 * width * GAP, 255);
    }
    Ok(())
}
