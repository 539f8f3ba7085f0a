//! A run's curve as a PNG file.

use std::path::Path;

use ocrtrain_data::Image;
use ocrtrain_run::output::with_writer;
use ocrtrain_run::{Notice, Result, check_png_name, fail, run_files};

use crate::chart::{Chart, Scale, WIDTH};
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
pub fn plot(run: &Path, curve: Curve, output: &Path, mut notify: impl FnMut(Notice)) -> Result<()> {
    check_png_name("--output", Some(output))?;
    let metrics = run.join(run_files::METRICS);
    let records: Vec<EvaluationRecord> = history::read(&metrics)?;
    let (points, label) = match curve {
        Curve::Cer => (history::points(&records, |record| record.cer), "CER on the evaluation lines, %"),
        Curve::Loss => (history::points(&records, |record| record.loss), "CTC loss for each character"),
    };
    let Some(&(last_line, _)) = points.last() else {
        fail!("{}: the run has measured nothing yet", metrics.display());
    };

    let pixels = Chart { points: &points, last_line, scale: Scale::Logarithmic }.to_pixels(label)?;
    let png = Image::colour(WIDTH as usize, pixels).and_then(|image| image.to_png());
    let png = png.map_err(|cause| ocrtrain_data::Error::new(output, cause))?;
    with_writer("plot", &mut notify, |writer, _| Ok(writer.reading([metrics]).write_bytes(output, &png)?))
}
