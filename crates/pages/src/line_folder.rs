//! The folder into which lines are written. Whatever a person has made or changed there is left alone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ocrtrain_data::list_lines;
use ocrtrain_data::state::{
    DRAFT_SUFFIX, LineFiles, LineRecord, LineState, Mismatch, PageRecord, RECORD_SUFFIX, TRUTH_SUFFIX,
};
use ocrtrain_files::{Error as FileError, Writer, read_text};
use ocrtrain_image::{Image, Rect};
use ocrtrain_job::{About, Result, fail};

use crate::event::LineCounts;
use crate::guess::guess;
use crate::page::Page;
use crate::page_names::{KnownPage, source_of};
use crate::reader::{ReadLine, ReadPage};

const IMAGE_SUFFIX: &str = ".png";
/// Two cuts show the same words if none of their edges are further apart than this many pixels.
const SAME_CUT: u32 = 12;

pub(crate) struct LineFolder<'a> {
    folder: &'a Path,
    writer: &'a Writer,
    palette: String,
    /// The lines that the folder had at the start, by name.
    lines: HashMap<String, LineFiles>,
    /// All that the names of its files then began with, up to a dot, in lower case.
    stems: HashSet<String>,
    pub known_pages: BTreeMap<String, KnownPage>,
}

/// A line that `align` may give a transcription, or take one from.
pub(crate) struct OpenLine {
    pub name: String,
    /// Its position among the lines that were read.
    pub index: usize,
    /// The transcription that an earlier call gave it, and whether that has a form which the user chose.
    pub earlier: Option<(String, bool)>,
}

/// What `align` has decided about a line.
pub(crate) enum Verdict {
    Aligned {
        text: String,
        chosen: bool,
    },
    Draft(Mismatch),
    /// It keeps its earlier transcription.
    Unchanged,
}

impl<'a> LineFolder<'a> {
    pub fn open(folder: &'a Path, writer: &'a Writer, palette: String) -> Result<Self> {
        let mut stems = HashSet::new();
        let mut known_pages = BTreeMap::new();
        for entry in folder.read_dir().about(folder.display())?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            stems.extend(name.match_indices('.').map(|(dot, _)| name[..dot].to_lowercase()));
            if let Some(page) = name.strip_suffix(RECORD_SUFFIX).filter(|page| !page.starts_with("._")) {
                known_pages.insert(page.to_owned(), PageRecord::open(&entry.path())?.into());
            }
        }
        let lines = list_lines(folder)?.lines.into_iter().map(|line| (line.name.clone(), line)).collect();
        Ok(Self { folder, writer, palette, lines, stems, known_pages })
    }

    fn state(&self, line: &LineRecord) -> LineState {
        let has_more_than_a_draft =
            || [TRUTH_SUFFIX, ".txt", IMAGE_SUFFIX].iter().any(|suffix| self.file(&line.name, suffix).exists());
        match self.lines.get(&line.name) {
            Some(files) => files.state(Some(line)),
            // Its image has been removed.
            None if has_more_than_a_draft() => LineState::Transcribed,
            None => LineState::Draft,
        }
    }

    /// Writes the lines of a page as drafts, in place of those that an earlier call left of it. It returns the lines
    /// that are open to `align`, and how many others it has left alone.
    ///
    /// A line that is more than a draft keeps its name and its files, and a new line in its place is not written.
    pub fn write(&self, page: &Page, name: &str, read: &ReadPage) -> Result<(Vec<OpenLine>, usize)> {
        let path = PageRecord::path(self.folder, name);
        let mut record = PageRecord::new(
            page.to_string(),
            source_of(page, self.folder),
            read.scan.image.fingerprint(),
            self.palette.clone(),
        );
        let earlier = if path.exists() { PageRecord::open(&path)? } else { record.clone() };
        let states = earlier.lines.iter().map(|line| (line, self.state(line)));
        let (mut drafts, kept): (Vec<_>, Vec<_>) = states.partition(|&(_, state)| state == LineState::Draft);
        let is_same_page = earlier.fingerprint == record.fingerprint;
        if !is_same_page && !kept.is_empty() {
            fail!(
                "{page}: it has changed, and {} has transcribed or corrected lines of the page that it was; rename it to \
                 add it as a new page, or choose another --output",
                self.folder.display()
            );
        }
        record.lines = kept.iter().map(|&(line, _)| line.clone()).collect();

        let mut open = Vec::new();
        let mut spare_names = (read.lines.len() + 1..).map(|number| format!("{name}_{number:03}"));
        for (index, line) in read.lines.iter().enumerate() {
            let mut new = line_record(format!("{name}_{:03}", index + 1), line);
            if let Some(&(old, state)) = kept.iter().find(|(old, _)| are_in_one_place(old, &new)) {
                let is_same_cut = old.bounds.iter().zip(new.bounds).all(|(old, new)| old.abs_diff(new) <= SAME_CUT);
                if state == LineState::Aligned
                    && is_same_cut
                    && open.iter().all(|line: &OpenLine| line.name != old.name)
                {
                    let earlier = Some((self.aligned_text(old)?, old.chosen));
                    open.push(OpenLine { name: old.name.clone(), index, earlier });
                }
                continue;
            }
            let is_predecessor = |(old, _): &(&LineRecord, _)| {
                if is_same_page { are_in_one_place(old, &new) } else { old.name == new.name }
            };
            if let Some(position) = drafts.iter().position(is_predecessor) {
                new.name = drafts.remove(position).0.name.clone();
                self.writer.adopt(&self.file(&new.name, IMAGE_SUFFIX));
                self.writer.adopt(&self.file(&new.name, DRAFT_SUFFIX));
            } else if earlier.lines.is_empty()
                && let Some(files) = self.with_same_image(&new.name, &line.cut.image)
            {
                // The page's record has been lost, but a line can still be told by its image.
                if files.state(Some(&new)) != LineState::Draft {
                    record.lines.push(new);
                    continue;
                }
            } else {
                let is_free = |name: &String| {
                    !self.stems.contains(&name.to_lowercase()) && earlier.lines.iter().all(|old| old.name != *name)
                };
                new.name = std::iter::once(new.name).chain(&mut spare_names).find(is_free).unwrap_or_default();
            }

            let png = line.cut.image.to_png().map_err(|problem| FileError::new(page.file(), problem))?;
            self.writer.write_bytes(&self.file(&new.name, IMAGE_SUFFIX), &png)?;
            self.write_text(&new.name, DRAFT_SUFFIX, &new.reading.text)?;
            open.push(OpenLine { name: new.name.clone(), index, earlier: None });
            record.lines.push(new);
        }

        for (stale, _) in drafts {
            self.remove(&stale.name, DRAFT_SUFFIX)?;
            self.remove(&stale.name, IMAGE_SUFFIX)?;
        }
        if !record.lines.is_empty() || path.exists() {
            self.save(&path, &record)?;
        }
        let left_alone = record.lines.len() - open.len();
        Ok((open, left_alone))
    }

    /// Carries out what `align` has decided about the lines of a page.
    pub fn settle(&self, page_name: &str, verdicts: Vec<(String, Verdict)>) -> Result<LineCounts> {
        let mut counts = LineCounts::default();
        if verdicts.is_empty() {
            return Ok(counts);
        }
        let path = PageRecord::path(self.folder, page_name);
        let mut record = PageRecord::open(&path)?;
        for (name, verdict) in verdicts {
            let Some(line) = record.lines.iter_mut().find(|line| line.name == name) else { continue };
            // Somebody may have been at work while the other pages were read.
            let truth = self.file(&name, TRUTH_SUFFIX);
            let has_truth = truth.exists();
            let is_untouched = if has_truth {
                self.state(line) == LineState::Aligned
            } else {
                self.holds(&name, DRAFT_SUFFIX, &line.reading.text)
            };
            match verdict {
                Verdict::Aligned { text, chosen } if is_untouched => {
                    self.writer.adopt(&truth);
                    self.write_text(&name, TRUTH_SUFFIX, &text)?;
                    self.remove(&name, DRAFT_SUFFIX)?;
                    *line = LineRecord { aligned: Some(text), chosen, mismatch: None, ..line.clone() };
                    counts.aligned += 1;
                }
                Verdict::Draft(mismatch) if is_untouched => {
                    if has_truth {
                        self.write_text(&name, DRAFT_SUFFIX, &line.reading.text)?;
                        self.remove(&name, TRUTH_SUFFIX)?;
                    }
                    *line = LineRecord { aligned: None, chosen: false, mismatch: Some(mismatch), ..line.clone() };
                    counts.drafts += 1;
                    *counts.mismatches.entry(mismatch).or_default() += 1;
                }
                _ => counts.untouched += 1,
            }
        }
        self.save(&path, &record)?;
        Ok(counts)
    }

    fn with_same_image(&self, name: &str, image: &Image) -> Option<&LineFiles> {
        self.lines.get(name).filter(|files| Image::open(&files.image).is_ok_and(|old| old == *image))
    }

    fn aligned_text(&self, line: &LineRecord) -> Result<String> {
        Ok(read_text(&self.file(&line.name, TRUTH_SUFFIX))?.trim().into())
    }

    fn holds(&self, name: &str, suffix: &str, text: &str) -> bool {
        read_text(&self.file(name, suffix)).is_ok_and(|content| content.trim() == text)
    }

    fn file(&self, name: &str, suffix: &str) -> PathBuf {
        self.folder.join(format!("{name}{suffix}"))
    }

    fn write_text(&self, name: &str, suffix: &str, text: &str) -> Result<()> {
        Ok(self.writer.write_bytes(&self.file(name, suffix), format!("{text}\n").as_bytes())?)
    }

    fn remove(&self, name: &str, suffix: &str) -> Result<()> {
        let file = self.file(name, suffix);
        if file.exists() { fs::remove_file(&file).about(file.display()) } else { Ok(()) }
    }

    fn save(&self, path: &Path, record: &PageRecord) -> Result<()> {
        self.writer.adopt(path);
        Ok(self.writer.write_with(path, |file| Ok(serde_json::to_writer(file, record)?))?)
    }
}

fn line_record(name: String, ReadLine { cut, reading, .. }: &ReadLine) -> LineRecord {
    let Rect { left, top, right, bottom } = cut.bounds;
    LineRecord {
        name,
        bounds: [left, top, right, bottom],
        corners: Some(cut.corners.map(|corner| [corner.x.round() as i32, corner.y.round() as i32])),
        image: Some(PageRecord::hash(cut.image.fingerprint())),
        reading: guess(reading),
        aligned: None,
        chosen: false,
        mismatch: None,
    }
}

/// Whether the middle of either line lies within the other. The upright boxes of skewed lines overlap too much to tell.
fn are_in_one_place(a: &LineRecord, b: &LineRecord) -> bool {
    let holds_middle_of = |line: &LineRecord, other: &LineRecord| {
        let [left, top, right, bottom] = other.bounds.map(f64::from);
        let (x, y) = ((left + right) / 2.0, (top + bottom) / 2.0);
        line.corners.is_some_and(|corners| {
            let corners = corners.map(|corner| corner.map(f64::from));
            let mut edges = corners.iter().zip(corners.iter().cycle().skip(1));
            edges.all(|(from, to)| (to[0] - from[0]) * (y - from[1]) >= (to[1] - from[1]) * (x - from[0]))
        })
    };
    a.bounds == b.bounds || holds_middle_of(a, b) || holds_middle_of(b, a)
}
