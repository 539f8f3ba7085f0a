//! Turns the rows of manifests into sources.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, InFile, Kind, Origin, read_text};

use super::source::Source;
use crate::manifest::{self, ColumnNames, Entry, ImageFinder, Row};
use crate::state::{JOURNAL_FILE, RECORD_SUFFIX};

/// The folder that a manifest's paths start from is found by looking for this many of its images.
const SAMPLED_IMAGES: usize = 100;
/// A folder's manifest has one of these names.
const USUAL_STEMS: [&str; 5] = ["metadata", "labels", "label", "gt", "rec_gt"];
const PADDLE_CROPS: &str = "rec_gt.txt";
/// A folder with more tables and lone texts than this keeps something else than manifests in them.
const MAX_UNUSUAL: usize = 20;

/// Those of a folder's tables and lone texts that are tried as manifests, in order.
pub(super) fn candidates(mut files: Vec<PathBuf>, takes_any_name: bool) -> Vec<PathBuf> {
    let is_unusual = |path: &PathBuf| {
        !USUAL_STEMS.iter().any(|usual| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(usual)))
    };
    files.retain(|path| !path.ends_with(JOURNAL_FILE) && !path.to_string_lossy().ends_with(RECORD_SUFFIX));
    if !takes_any_name || files.len() > MAX_UNUSUAL {
        files.retain(|path| !is_unusual(path));
    }
    files.sort_by_cached_key(|path| (is_unusual(path), path.clone()));
    files
}

/// Returns a source for each row, or `None` if `text`, which is the content of `path`, is not a manifest.
pub(super) fn sources(path: &Path, text: &str, columns: &ColumnNames) -> Result<Option<Vec<Source>>, Error> {
    let Some(rows) = manifest::parse(text, columns).in_file(path)? else { return Ok(None) };
    let mut sample = Vec::new();
    for row in rows.iter().take(SAMPLED_IMAGES) {
        if let Entry::Line { image, .. } | Entry::Boxes { image, .. } = &row.entry {
            sample.push(image.as_str());
        }
    }
    let mut images = ImageFinder::new(path, &sample);

    let file = Origin::file(path);
    let wanted = columns.split.among(rows.iter().filter_map(|row| row.split));
    let source = |Row { number, entry, split }| {
        let row = file.line(None, number);
        let missing = |expected: PathBuf| {
            let cause = format!("there is no image {}", expected.display());
            Source::UnusableRow(row.clone(), Kind::NoPartner.problem(cause, "add it, or correct the row"))
        };
        match entry {
            Entry::Line { image, text } => images.find(&image).map_or_else(missing, |image| Source::Row {
                image,
                text,
                row: row.clone(),
                set_aside: wanted.refusal(split).map(Box::new),
            }),
            // PPOCRLabel puts the name of the folder before each image's, and the folder may have been renamed since.
            Entry::Boxes { image, boxes } => {
                let beside = path.with_file_name(image.rsplit(['/', '\\']).next().unwrap_or_default());
                let is_beside = image.matches(['/', '\\']).count() == 1
                    && beside.is_file()
                    && !path.with_file_name(&image).is_file();
                let found = if is_beside { Ok(beside) } else { images.find(&image) };
                found.map_or_else(missing, |image| Source::Boxes { image, labels: path.into(), boxes })
            }
            Entry::Title(title) => {
                let cause = format!("line {number} names no image, so it is taken for a heading: {:?}", title.trim());
                Source::Warning(path.to_owned(), Kind::NoPartner.problem(cause, "if it is data, correct it"))
            }
            Entry::Unusable(problem) => Source::UnusableRow(row, problem),
        }
    };
    Ok(Some(rows.into_iter().map(source).collect()))
}

/// Gives the images that were `found` without a transcription their texts, from the manifests among `candidates`.
///
/// An image with a transcription of its own keeps it, so a folder that has both gives each line once.
pub(super) fn complete(found: &mut Vec<Source>, candidates: &[PathBuf], columns: &ColumnNames) {
    let is_untranscribed = |source: &Source| matches!(source, Source::LoneImage { .. });
    if candidates.is_empty() || !found.iter().any(is_untranscribed) {
        return;
    }
    let transcribed = found.iter().filter(|source| !is_untranscribed(source));
    let mut taken: HashSet<PathBuf> = transcribed.flat_map(Source::files).map(Path::to_owned).collect();
    let mut rows = Vec::new();
    for path in candidates {
        let mut own = match read_text(path).and_then(|text| sources(path, &text, columns)) {
            Ok(own) => own.unwrap_or_default(),
            Err(error) => vec![Source::Unusable(error.path, error.cause)],
        };
        // PPOCRLabel writes its own crops of the same lines beside its labels.
        let has_boxes =
            |source: &Source| matches!(source, Source::Boxes { labels, .. } if labels.parent() == path.parent());
        let repeats_boxes = path.ends_with(PADDLE_CROPS) && rows.iter().any(has_boxes);
        for source in &mut own {
            if let (Source::Row { set_aside, .. }, true) = (source, repeats_boxes) {
                *set_aside = Some(Box::new(
                    Kind::OtherSplit
                        .problem("it is a crop of a line that Label.txt gives", "name rec_gt.txt to use the crops"),
                ));
            }
        }
        own.retain(|source| !matches!(source, Source::Row { image, .. } | Source::Boxes { image, .. } if taken.contains(image)));
        taken.extend(own.iter().flat_map(Source::files).map(Path::to_owned));
        rows.append(&mut own);
    }
    found.retain(|source| !matches!(source, Source::LoneImage { image, .. } if taken.contains(image)));
    found.append(&mut rows);
}
