//! The files of a page's lines in the output folder. Whatever a person has done to a line there is left alone.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ocrtrain_data::scans::{DRAFT_SUFFIX, UNUSABLE_SUFFIX};
use ocrtrain_data::{Error as FileError, Rect, Writer, read_text};
use ocrtrain_run::{About, Result, fail};
use ocrtrain_text::{Order, clean_line};

use crate::align::Mismatch;
use crate::event::LineCounts;
use crate::page::Page;
use crate::reader::{ReadLine, ReadPage};
use crate::record::{Guess, LineRecord, PageRecord};

pub(crate) const TRUTH_SUFFIX: &str = ".gt.txt";
const IMAGE_SUFFIX: &str = ".png";

/// A line's text from the running text, or why it has none. It is `None` if there is no running text.
pub(crate) type Alignment = Option<Result<String, Mismatch>>;

/// Whether a file is one of those that are written for a line.
pub(crate) fn is_cut_line(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let line_name = [IMAGE_SUFFIX, TRUTH_SUFFIX, DRAFT_SUFFIX].iter().find_map(|suffix| name.strip_suffix(suffix));
    let Some((page_name, number)) = line_name.and_then(|name| name.rsplit_once('_')) else { return false };
    number.parse::<u32>().is_ok() && PageRecord::path(&path.with_file_name(""), page_name).is_file()
}

pub(crate) struct LineFolder<'a> {
    pub folder: &'a Path,
    pub writer: &'a Writer,
    pub palette: String,
}

impl LineFolder<'_> {
    /// Writes the lines of a page in place of the drafts that an earlier call left of it.
    ///
    /// A line that has been settled keeps its name and its files, and a new line in the same place is not written.
    pub fn write(&self, page: &Page, read: &ReadPage, alignments: Vec<Alignment>) -> Result<LineCounts> {
        let path = PageRecord::path(self.folder, &page.name);
        let mut record = PageRecord::new(page.to_string(), read.fingerprint, self.palette.clone());
        let mut replaceable = HashSet::new();
        if path.exists() {
            let earlier = PageRecord::open(&path)?;
            for line in earlier.lines {
                if self.is_decided(&line.name) || self.is_edited(&line) {
                    record.lines.push(line);
                } else {
                    replaceable.insert(line.name);
                }
            }
            if earlier.fingerprint != record.fingerprint && !record.lines.is_empty() {
                fail!(
                    "{page}: {} has corrected lines of another page that was also called {}; rename the page, or choose \
                     another --output",
                    self.folder.display(),
                    page.name
                );
            }
        }
        let settled = record.lines.clone();
        let mut counts = LineCounts { untouched: settled.len(), ..LineCounts::default() };
        let mut spare_numbers = read.lines.len() + 1..;

        for (number, (line, alignment)) in (1..).zip(read.lines.iter().zip(alignments)) {
            if settled.iter().any(|old| old.overlaps(line.bounds)) {
                continue;
            }
            let png = line.image.to_png().map_err(|problem| FileError::new(&page.file, problem))?;
            let mut name = format!("{}_{number:03}", page.name);
            // Without its page's record, a transcribed line can still be told by its image.
            if self.is_decided(&name) && fs::read(self.file(&name, IMAGE_SUFFIX)).is_ok_and(|old| old == png) {
                counts.untouched += 1;
                record.lines.push(line_record(name, line, None));
                continue;
            }
            while self.is_decided(&name) || settled.iter().any(|old| old.name == name) {
                name = format!("{}_{:03}", page.name, spare_numbers.next().unwrap_or_default());
            }
            if replaceable.remove(&name) {
                self.writer.adopt(&self.file(&name, IMAGE_SUFFIX));
                self.writer.adopt(&self.file(&name, DRAFT_SUFFIX));
            }

            self.writer.write_bytes(&self.file(&name, IMAGE_SUFFIX), &png)?;
            let mismatch = alignment.as_ref().and_then(|alignment| alignment.as_ref().err()).copied();
            if let Some(Ok(truth)) = alignment {
                self.write_text(&name, TRUTH_SUFFIX, &truth)?;
                counts.aligned += 1;
            } else {
                counts.drafts += 1;
            }
            if let Some(mismatch) = mismatch {
                *counts.mismatches.entry(mismatch).or_default() += 1;
            }
            // An aligned line needs no draft, but one that is there must not be left with another line's image.
            if !self.is_decided(&name) || self.file(&name, DRAFT_SUFFIX).exists() {
                self.write_text(&name, DRAFT_SUFFIX, &line.reading.text)?;
            }
            record.lines.push(line_record(name, line, mismatch));
        }

        for name in replaceable {
            for stale in [self.file(&name, DRAFT_SUFFIX), self.file(&name, IMAGE_SUFFIX)] {
                if stale.exists() {
                    fs::remove_file(&stale).about(stale.display())?;
                }
            }
        }
        if !record.lines.is_empty() || path.exists() {
            self.writer.adopt(&path);
            self.writer.write_with(&path, |file| Ok(serde_json::to_writer(file, &record)?))?;
        }
        Ok(counts)
    }

    fn file(&self, name: &str, suffix: &str) -> PathBuf {
        self.folder.join(format!("{name}{suffix}"))
    }

    fn write_text(&self, name: &str, suffix: &str, text: &str) -> Result<()> {
        Ok(self.writer.write_bytes(&self.file(name, suffix), format!("{text}\n").as_bytes())?)
    }

    /// Whether a line has a transcription, or is marked as unusable.
    fn is_decided(&self, name: &str) -> bool {
        [TRUTH_SUFFIX, UNUSABLE_SUFFIX].iter().any(|suffix| self.file(name, suffix).symlink_metadata().is_ok())
    }

    /// Whether somebody has changed a draft in an editor.
    fn is_edited(&self, line: &LineRecord) -> bool {
        let draft = self.file(&line.name, DRAFT_SUFFIX);
        draft.exists() && !read_text(&draft).is_ok_and(|text| clean_line(&text, Order::Logical) == line.reading.text)
    }
}

fn line_record(name: String, line: &ReadLine, mismatch: Option<Mismatch>) -> LineRecord {
    let Rect { left, top, right, bottom } = line.bounds;
    LineRecord { name, bounds: [left, top, right, bottom], reading: Guess::new(&line.reading), mismatch }
}
