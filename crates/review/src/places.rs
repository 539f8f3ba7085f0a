//! Finds the page that a line was cut from, so that the line can be shown in its place.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_data::state::PageRecord;
use ocrtrain_job::{Result, fail};
use ocrtrain_pages::page::{Document, Page};

const PREVIEW_SIDE: usize = 1600;
/// This many previews are kept, as decoding a page takes a noticeable time.
const CACHED_PAGES: usize = 100;

/// Where a line lies.
pub(crate) struct Place {
    /// The record of its page.
    pub record: Arc<Path>,
    pub corners: [[i32; 2]; 4],
}

pub(crate) struct Preview {
    /// The width and the height of the page itself.
    pub size: [usize; 2],
    pub jpeg: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Previews(VecDeque<(Arc<Path>, Preview)>);

impl Previews {
    pub fn of(&mut self, place: &Place) -> Result<&Preview> {
        if let Some(index) = self.0.iter().position(|(record, _)| *record == place.record) {
            return Ok(&self.0[index].1);
        }
        self.0.truncate(CACHED_PAGES - 1);
        self.0.push_front((place.record.clone(), preview(&place.record)?));
        Ok(&self.0[0].1)
    }
}

/// A record may name any file, but only one with the recorded pixels is shown.
fn preview(record_file: &Path) -> Result<Preview> {
    let record = PageRecord::open(record_file)?;
    let (file, index) = match (&record.source, record.page.rsplit_once(", page ")) {
        (Some(source), _) => (record_file.with_file_name(&source.file), source.index),
        (None, Some((file, number))) => (file.into(), number.parse::<usize>().unwrap_or(1).saturating_sub(1)),
        (None, None) => (PathBuf::from(&record.page), 0),
    };
    let scan =
        |file| Page { document: Arc::new(Document::open(file, None).ok()?), index, name: String::new() }.scan().ok();
    match Some(file).filter(|file| file.is_file()).and_then(scan) {
        Some(scan) if PageRecord::hash(scan.image.fingerprint()) == record.fingerprint => {
            let jpeg = scan
                .image
                .to_preview(PREVIEW_SIDE)
                .map_err(|problem| ocrtrain_files::Error::new(record_file, problem))?;
            Ok(Preview { size: [scan.image.width(), scan.image.height()], jpeg })
        }
        _ => {
            fail!("{} has been moved or changed; run draft or align on it again to see its lines in place", record.page)
        }
    }
}
