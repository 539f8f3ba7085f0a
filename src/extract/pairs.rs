//! Writes lines as pairs of an image and a `.gt.txt` file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_data::Line;
use ocrtrain_files::Writer;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Notice, Result};
use ocrtrain_text::{Order, reorder};
use rayon::prelude::*;

use crate::line_pairs::PairWriter;

const TEXT_SUFFIX: &str = ".gt.txt";
/// File systems take names of 255 bytes, and the numbers and suffixes need room too.
const MAX_STEM_BYTES: usize = 200;

/// Each pair is named after the file that its line came from. The text is in logical order.
pub fn write(writer: &Writer, folder: &Path, lines: &[Line], notify: Notify) -> Result<()> {
    let stems = distinct_stems(lines);
    let paths = |stem: &String| [folder.join(format!("{stem}.png")), folder.join(format!("{stem}{TEXT_SUFFIX}"))];
    // Nothing is written if any file would replace an input.
    stems.par_iter().flat_map_iter(paths).try_for_each(|path| writer.check(&path))?;

    let pairs = PairWriter::new(writer, folder)?;
    lines.par_iter().zip(&stems).try_for_each(|(line, stem)| {
        let [image_path, _] = paths(stem);
        let text = if line.order() == Order::Visual { reorder(line.text()) } else { line.text().into() };
        pairs.write(&image_path, line.png(), &text)
    })?;
    pairs.finish(notify);

    let stale = other_pairs(folder, &stems);
    if let Some(first) = stale.iter().min() {
        notify(Notice::StaleLineImages { first: first.clone(), count: stale.len() });
    }
    Ok(())
}

/// A name for each line that no other has, even where letter case does not count.
fn distinct_stems(lines: &[Line]) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut copies = HashMap::<String, usize>::new();
    let mut stems = Vec::with_capacity(lines.len());
    for line in lines {
        let plain = stem_of(line);
        let mut stem = plain.clone();
        while !taken.insert(stem.to_lowercase()) {
            let copy = copies.entry(plain.to_lowercase()).or_insert(1);
            *copy += 1;
            stem = format!("{plain}-{copy}");
        }
        stems.push(stem);
    }
    stems
}

/// Dots give way to underscores, because a name such as `a.bin.png` would stand for the same line as `a.png`.
fn stem_of(line: &Line) -> String {
    let origin = line.origin();
    let name = Path::new(origin.path()).file_stem().unwrap_or("line".as_ref()).to_string_lossy();
    let name = name[..name.floor_char_boundary(MAX_STEM_BYTES)].replace(|c: char| c == '.' || c.is_control(), "_");
    match origin.number() {
        Some(number) => format!("{name}_{number:06}"),
        None => name,
    }
}

fn other_pairs(folder: &Path, stems: &[String]) -> Vec<PathBuf> {
    let own: HashSet<&str> = stems.iter().map(String::as_str).collect();
    let is_other = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(TEXT_SUFFIX).is_some_and(|stem| !own.contains(stem))
    };
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_other).collect()
}
