//! Lists the line images in a folder, each with the transcription that reading the folder would give it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, Origin, canonical};
use ocrtrain_layout::PageLayout;

use super::discover;
use super::names::stem_of;
use super::source::Source;
use crate::dataset::Finding;
use crate::state::{LineFiles, Notes, Transcription};

/// What a folder and the folders in it hold.
#[derive(Default)]
pub struct Listing {
    /// The line images, in the order of their names.
    pub lines: Vec<LineFiles>,
    /// The records of the pages that they were cut from.
    pub records: Vec<PathBuf>,
    /// The files that belong to no line.
    pub skipped: Vec<Finding>,
}

/// Lists a folder without decoding an image or opening a line's text.
pub fn list_lines(root: &Path) -> Result<Listing, Error> {
    let (sources, folders) = discover::sources_with_any_manifest(root)?;
    let notes = Notes::default();
    let real_root = canonical(root);
    let is_linked =
        |folder: &&PathBuf| folder.strip_prefix(root).is_ok_and(|below| real_root.join(below) != canonical(folder));
    let linked_folders: HashSet<&Path> = folders.iter().filter(is_linked).map(PathBuf::as_path).collect();
    let mut layouts = HashMap::new();
    for source in &sources {
        if let Source::Layout { xml, .. } = source {
            layouts.insert(stem_of(xml).to_lowercase(), xml.clone());
        }
    }

    let mut listing = Listing::default();
    for source in sources {
        let (image, mut transcription) = match source {
            Source::Pair { image, text, .. } => (image, Some(Transcription::File(text))),
            Source::Page { image, boxes: file } | Source::Lstmf { image: Some(image), path: file } => {
                (image, Some(Transcription::Other(file)))
            }
            Source::LoneImage { image, text } => (image, text.map(Transcription::File)),
            Source::Row { image, text, row, .. } => (image, Some(Transcription::Row { text, row })),
            Source::Unusable(path, problem) if !path.is_dir() => {
                listing.skipped.push(Finding { origin: Origin::file(&path), problem });
                continue;
            }
            Source::UnusableRow(origin, problem) => {
                listing.skipped.push(Finding { origin, problem });
                continue;
            }
            _ => continue,
        };
        let stem = stem_of(&image);
        let beside = notes.beside(&image);
        // A page may lie among its own lines.
        let is_page = beside.records.contains_key(&*stem) && !beside.drafts.contains_key(&*stem);
        let Some(below) = image.strip_prefix(root).ok().filter(|_| !is_page) else { continue };
        if transcription.is_none() && !layouts.is_empty() {
            let xml = layouts.get(&stem.to_lowercase()).filter(|xml| is_transcribed(xml));
            transcription = xml.cloned().map(Transcription::Other);
        }

        let draft = beside.drafts.get(&*stem).cloned();
        let mark = beside.marks.get(&*stem).cloned();
        let text_file = match &transcription {
            Some(Transcription::File(file)) => Some(file),
            _ => None,
        };
        let has_link = image.parent().is_some_and(|folder| linked_folders.contains(folder))
            || [Some(&image), text_file, draft.as_ref(), mark.as_ref()]
                .into_iter()
                .flatten()
                .any(|file| beside.links.contains(file));
        let name = below.with_file_name(&*stem).to_string_lossy().into_owned();
        let is_reviewed = beside.is_reviewed(&stem);
        listing.lines.push(LineFiles { name, image, transcription, draft, mark, is_reviewed, has_link });
    }
    // Of several versions of an image, the preferred one comes first.
    listing.lines.sort_by(|a, b| a.name.cmp(&b.name));
    listing.lines.dedup_by(|later, first| later.name == first.name);
    listing.records =
        folders.iter().flat_map(|folder| notes.of(folder).records.values().cloned().collect::<Vec<_>>()).collect();
    listing.records.sort();
    Ok(listing)
}

fn is_transcribed(xml: &Path) -> bool {
    PageLayout::open(xml).is_ok_and(|pages| pages.iter().any(|page| !page.has_confidences && !page.text().is_empty()))
}
