//! The curves of runs as a PNG file.

use std::path::{Path, PathBuf};

use ocrtrain_data::Image;
use ocrtrain_run::output::{escape_controls, with_writer};
use ocrtrain_run::{Error, Notice, Result, check_png_name, fail, run_files};

use crate::chart::{Chart, MAX_SERIES, Scale, Series, WIDTH};
use crate::history::{self, EvaluationRecord};

/// What [`plot`] draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Curve {
    /// The CER on the evaluation lines.
    Cer,
    /// The training loss.
    Loss,
}

/// Draws how the error or the loss of the run in the folder `run` fell, and writes it as the PNG file `output`.
pub fn plot(run: &Path, curve: Curve, output: &Path, notify: impl FnMut(Notice)) -> Result<()> {
    plot_runs(&[run.into()], curve, output, notify)
}

/// Does the same as [`plot`] for several runs, whose curves share the axes. A legend names them by their folders.
pub fn plot_runs(runs: &[PathBuf], curve: Curve, output: &Path, mut notify: impl FnMut(Notice)) -> Result<()> {
    check_png_name("--output", Some(output))?;
    if !(1..=MAX_SERIES).contains(&runs.len()) {
        return Err(Error::Usage(format!("a plot has colours for 1 to {MAX_SERIES} runs, and not {}", runs.len())));
    }
    let (value, label): (fn(&EvaluationRecord) -> _, _) = match curve {
        Curve::Cer => (|record| record.cer, "CER on the evaluation lines, %"),
        Curve::Loss => (|record| record.loss, "CTC loss for each character"),
    };
    let metrics: Vec<PathBuf> = runs.iter().map(|run| run.join(run_files::METRICS)).collect();
    let mut series = Vec::new();
    let mut last_line = 0.0f64;
    for (run, metrics) in runs.iter().zip(&metrics) {
        let points = history::points(&history::read(metrics)?, value);
        let Some(&(lines, _)) = points.last() else { fail!("{}: the run has measured nothing yet", metrics.display()) };
        last_line = last_line.max(lines);
        series.push(Series { name: escape_controls(run.display()), points });
    }

    let pixels = Chart { series: &series, last_line, scale: Scale::Logarithmic }.to_pixels(label)?;
    let png = Image::colour(WIDTH as usize, pixels).and_then(|image| image.to_png());
    let png = png.map_err(|cause| ocrtrain_data::Error::new(output, cause))?;
    with_writer("plot", &mut notify, |writer, _| Ok(writer.reading(metrics).write_bytes(output, &png)?))
}
