//! Turns the rows of manifests into sources.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::source::Source;
use crate::error::{Error, InFile};
use crate::files::read_text;
use crate::manifest::{self, ColumnNames, Entry, ImageFinder, Row};
use crate::origin::Origin;
use crate::problem::Kind;

/// The folder that a manifest's paths start from is found by looking for this many of its images.
const SAMPLED_IMAGES: usize = 100;
/// A file of one of these types can be nothing but a manifest or a list.
const TYPES: [&str; 4] = ["csv", "tsv", "jsonl", "ndjson"];
/// A folder's manifest has one of these names, with one of the [`TYPES`] or `.txt`.
const USUAL_STEMS: [&str; 5] = ["metadata", "labels", "label", "gt", "rec_gt"];

pub(super) fn has_manifest_type(path: &Path) -> bool {
    path.extension().is_some_and(|extension| TYPES.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// The files in a folder that have one of the usual names of a manifest, in order.
fn candidates_in(folder: &Path) -> Vec<PathBuf> {
    let has_usual_name = |path: &PathBuf| {
        let is_text = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt"));
        let stem = path.file_stem().unwrap_or_default();
        (is_text || has_manifest_type(path)) && USUAL_STEMS.iter().any(|usual| stem.eq_ignore_ascii_case(usual))
    };
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut candidates: Vec<PathBuf> = paths.filter(has_usual_name).collect();
    candidates.sort();
    candidates
}

/// Returns a source for each row, or `None` if `text`, which is the content of `path`, is not a manifest.
pub(super) fn sources(path: &Path, text: &str, columns: &ColumnNames) -> Result<Option<Vec<Source>>, Error> {
    let Some(rows) = manifest::parse(text, columns).in_file(path)? else { return Ok(None) };
    let mut sample = Vec::new();
    for row in rows.iter().take(SAMPLED_IMAGES) {
        if let Entry::Line { image, .. } = &row.entry {
            sample.push(image.as_str());
        }
    }
    let mut images = ImageFinder::new(path, &sample);

    let file = Origin::file(path);
    let source = |Row { number, entry }| {
        let row = file.line(None, number);
        match entry {
            Entry::Line { image, text } => match images.find(&image) {
                Ok(image) => Source::Row { image, text, row },
                Err(expected) => {
                    let cause = format!("there is no image {}", expected.display());
                    Source::UnusableRow(row, Kind::NoPartner.problem(cause, "add it, or correct the row"))
                }
            },
            Entry::Title(title) => {
                let cause = format!("line {number} names no image, so it is taken for a heading: {:?}", title.trim());
                Source::Warning(path.to_owned(), Kind::NoPartner.problem(cause, "if it is data, correct it"))
            }
            Entry::Unusable(problem) => Source::UnusableRow(row, problem),
        }
    };
    Ok(Some(rows.into_iter().map(source).collect()))
}

/// Gives the images that were `found` without a transcription their texts, from the manifests in `folders`.
///
/// An image with a transcription of its own keeps it, so a folder that has both gives each line once.
pub(super) fn complete(found: &mut Vec<Source>, folders: &[PathBuf], columns: &ColumnNames) {
    let is_untranscribed = |source: &Source| matches!(source, Source::LoneImage { .. });
    if !found.iter().any(is_untranscribed) {
        return;
    }
    let candidates: Vec<PathBuf> = folders.iter().flat_map(|folder| candidates_in(folder)).collect();
    if candidates.is_empty() {
        return;
    }
    let transcribed = found.iter().filter(|source| !is_untranscribed(source));
    let mut taken: HashSet<PathBuf> = transcribed.flat_map(Source::files).map(Path::to_owned).collect();
    let mut rows = Vec::new();
    for path in &candidates {
        let mut own = match read_text(path).and_then(|text| sources(path, &text, columns)) {
            Ok(own) => own.unwrap_or_default(),
            Err(error) => vec![Source::Unusable(error.path, error.cause)],
        };
        own.retain(|source| !matches!(source, Source::Row { image, .. } if taken.contains(image)));
        taken.extend(own.iter().flat_map(Source::files).map(Path::to_owned));
        rows.append(&mut own);
    }
    found.retain(|source| !matches!(source, Source::LoneImage { image, .. } if taken.contains(image)));
    found.append(&mut rows);
}
