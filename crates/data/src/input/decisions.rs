//! Carries what was decided in `review` over to line records that were extracted before.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_files::{Kind, Problem, read_text};
use ocrtrain_image::Image;
use ocrtrain_text::{Order, clean_line};

use super::names::stem_of;
use crate::dataset::{Dataset, Finding};
use crate::line::{Line, check_text};
use crate::state::{FolderNotes, Notes};

pub(super) fn marked() -> Problem {
    Kind::Marked
        .problem("it is marked as unusable", "to use it, undo that in `ocrtrain review`, or remove its .unusable file")
}

/// Skips the records whose image has been marked, and gives their corrections to those that have been reviewed.
pub(super) fn apply_to_records(path: &Path, records: &mut Dataset, notes: &Notes) {
    let mut places = HashMap::<PathBuf, Vec<(PathBuf, Arc<FolderNotes>)>>::new();
    let Dataset { lines, skipped, .. } = records;
    lines.retain_mut(|line| {
        let file = Path::new(line.origin.path());
        let (Some(folder), Some(name), None) = (file.parent(), file.file_name(), line.origin.number()) else {
            return true;
        };
        if !places.contains_key(folder) {
            places.insert(folder.to_owned(), decided_places(path, folder, notes));
        }
        for (place, beside) in &places[folder] {
            let stem = stem_of(file);
            let is_marked = beside.marks.contains_key(&*stem);
            let correction = beside.correction(&stem);
            // The recorded path may have been relative to another working folder, so only the pixels show the line.
            if (is_marked || correction.is_some()) && shows(&place.join(name), line) {
                if is_marked {
                    skipped.push(Finding { origin: line.origin.clone(), problem: marked() });
                    return false;
                }
                let text =
                    correction.and_then(|file| read_text(&file).ok()).map(|text| clean_line(&text, Order::Logical));
                if let Some(text) = text.filter(|text| check_text(text).is_ok()) {
                    line.text = text.into();
                    line.order = Order::Logical;
                }
                return true;
            }
        }
        true
    });
}

/// The folders with decisions in which the images of a recorded `folder` may be: within the records' own, or where the
/// path leads. The latter may be huge, so it is listed only if it has changed since the records were written.
fn decided_places(records: &Path, folder: &Path, notes: &Notes) -> Vec<(PathBuf, Arc<FolderNotes>)> {
    let names: Vec<_> = folder.iter().collect();
    let within_own = |start: usize| records.with_file_name(names[start..].iter().collect::<PathBuf>());
    let mut places: Vec<PathBuf> = (usize::from(folder.has_root())..=names.len()).map(within_own).collect();
    let changed = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    if changed(&folder.join(".")) >= changed(records) {
        places.push(folder.to_owned());
    }
    let with_notes = places.into_iter().filter(|place| place.join(".").is_dir()).map(|place| (notes.of(&place), place));
    with_notes.filter(|(beside, _)| beside.has_decisions()).map(|(beside, place)| (place, beside)).collect()
}

fn shows(file: &Path, line: &Line) -> bool {
    Image::open(file).is_ok_and(|image| {
        image.fingerprint() == line.image_hash || image.turned_left().fingerprint() == line.image_hash
    })
}
