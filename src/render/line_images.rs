//! Writes each line of a document as an image beside its text.

use std::path::Path;

use ocrtrain_files::Writer;
use ocrtrain_job::notice::{Notify, Output};
use ocrtrain_job::{Notice, Result};
use ocrtrain_render::Document;
use rayon::prelude::*;

use crate::line_pairs::PairWriter;

/// Writes `STEM.LABEL_000000.png` and `STEM.LABEL_000000.gt.txt`, and so on.
pub fn write(writer: &Writer, stem: &Path, label: &str, document: &Document, notify: Notify) -> Result<()> {
    let path = |line: usize, extension: &str| stem.with_added_extension(format!("{label}_{line:06}.{extension}"));
    let lines = document.lines();
    let _lock = writer.lock(&stem.with_added_extension(label))?;
    let pairs = PairWriter::new(writer, stem.parent().unwrap_or(stem))?;
    (0..lines).into_par_iter().try_for_each(|line| -> Result<()> {
        let image_path = path(line, "png");
        let image = document.draw_line(line)?.image;
        let png = image.to_png().map_err(|problem| ocrtrain_files::Error::new(&image_path, problem))?;
        pairs.write(&image_path, &png, document.text(line).unwrap_or_default())
    })?;
    pairs.finish(notify);

    // An earlier, longer text has left the lines that follow ours.
    let stale = (lines..).take_while(|&line| path(line, "png").exists()).count();
    if stale > 0 {
        notify(Notice::StaleLineImages { first: path(lines, "png"), count: stale });
    }
    let pattern = stem.with_added_extension(format!("{label}_*.png"));
    notify(Notice::Wrote(Output::LineImages { pattern, lines }));
    Ok(())
}
