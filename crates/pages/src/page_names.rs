//! Gives each page the name of its record in the output folder.
//!
//! A page is known by its pixels. So it keeps its lines when its file is renamed, when pages are put before it in a
//! PDF, or when another file of its name is added. A new page never takes the name of one that is there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use ocrtrain_data::state::{PageRecord, PageSource};
use ocrtrain_job::Result;

use crate::discover::with_folder;
use crate::page::Page;

/// What a record says about its page.
pub(crate) struct KnownPage {
    fingerprint: String,
    place: Place,
}

/// Where a page was read from. A record of version 1 has only the name that messages gave it.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Source(PageSource),
    Named(String),
}

impl From<PageRecord> for KnownPage {
    fn from(record: PageRecord) -> Self {
        Self { fingerprint: record.fingerprint, place: record.source.map_or(Place::Named(record.page), Place::Source) }
    }
}

/// Where a page lies, as seen from a folder. A path that is not Unicode has no place in a record.
pub(crate) fn source_of(page: &Page, folder: &Path) -> Option<PageSource> {
    let file = page.file().canonicalize().ok()?;
    let relative = pathdiff::diff_paths(&file, folder.canonicalize().ok()?).unwrap_or(file);
    Some(PageSource { file: relative.to_str()?.into(), index: page.index })
}

/// Returns a name for each page. `fingerprints` are those of the pages, and may be missing if none is `known`.
pub(crate) fn assign(
    pages: &[Page],
    fingerprints: &[Option<String>],
    known: &BTreeMap<String, KnownPage>,
    folder: &Path,
) -> Result<Vec<String>> {
    let mut by_pixels = HashMap::<&str, Vec<&str>>::new();
    let mut by_place = HashMap::<&Place, Vec<&str>>::new();
    for (name, page) in known {
        by_pixels.entry(&page.fingerprint).or_default().push(name);
        by_place.entry(&page.place).or_default().push(name);
    }
    let candidates = |(page, fingerprint): (&Page, &Option<String>)| {
        let places = source_of(page, folder).map(Place::Source).into_iter().chain([Place::Named(page.to_string())]);
        let in_place: Vec<&str> = places.filter_map(|place| by_place.get(&place)).flatten().copied().collect();
        let alike = fingerprint.as_deref().and_then(|hash| by_pixels.get(hash)).cloned().unwrap_or_default();
        let both = alike.iter().copied().filter(|name| in_place.contains(name)).collect();
        [both, alike, in_place]
    };
    let candidates: Vec<[Vec<&str>; 3]> = pages.iter().zip(fingerprints).map(candidates).collect();

    // All pages take a record by the surest sign before any takes one by a weaker.
    let mut names = vec![None; pages.len()];
    let mut claimed = HashSet::new();
    for sign in 0..3 {
        for (name, candidates) in names.iter_mut().zip(&candidates).filter(|(name, _)| name.is_none()) {
            *name = candidates[sign].iter().find(|&&name| claimed.insert(name)).map(|&name| name.to_owned());
        }
    }

    let mut taken: HashSet<String> = known.keys().map(|name| name.to_lowercase()).collect();
    for (name, page) in names.iter_mut().zip(pages).filter(|(name, _)| name.is_none()) {
        let numbered = (2..).map(|number| format!("{}-{number}", page.name));
        let mut choices = [page.name.clone(), with_folder(page.file(), &page.name)?].into_iter().chain(numbered);
        *name = choices.find(|name| taken.insert(name.to_lowercase()));
    }
    Ok(names.into_iter().flatten().collect())
}
