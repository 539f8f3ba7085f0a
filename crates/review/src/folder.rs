//! The folder that is reviewed, and the only way in which the files of its lines are reached.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ocrtrain_data::state::{DRAFT_SUFFIX, LineFiles, TRUTH_SUFFIX, Transcription, UNUSABLE_SUFFIX, Verdict};
use ocrtrain_data::{Finding, Listing, list_lines};
use ocrtrain_files::{Origin, Problem, read_text};
use ocrtrain_job::{About, Result, fail};
use twox_hash::XxHash3_64;

const MAX_TEXT_BYTES: u64 = 1 << 20;
/// File systems take names of 255 bytes, and a transcription has a longer name than its own while it is written.
const MAX_STEM_BYTES: usize = 240;
const OUTSIDE: &str = "it is a link that leads out of the folder; copy the file in, or review the folder that holds it";

pub(crate) struct Folder {
    /// The canonical path.
    pub root: PathBuf,
    opened: SystemTime,
}

/// What the files of a line hold at one moment.
#[derive(Default)]
pub(crate) struct Contents {
    /// Its text is that of the file which a decision writes, without the line break at its end.
    pub verdict: Verdict,
    /// The text of its row in a manifest.
    pub row: Option<String>,
    pub draft: Option<String>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let root = path.canonicalize().about(path.display())?;
        if !root.is_dir() {
            fail!("{}: it is not a folder; give the folder that holds the line images", path.display());
        }
        Ok(Self { root, opened: SystemTime::now() })
    }

    /// A name that no other folder has, and that does not give the path away.
    pub fn id(&self) -> String {
        format!("{:016x}", XxHash3_64::oneshot(self.root.as_os_str().as_encoded_bytes()))
    }

    /// The lines that can be reviewed. Any other is among the skipped.
    pub fn list(&self) -> Result<Listing> {
        let mut listing = list_lines(&self.root)?;
        listing.lines.retain(|line| {
            let is_outside = || [line.image.clone(), self.truth_file(line), self.draft_file(line), self.mark_file(line)].iter().any(|file| self.check(file).is_err());
            let description = match &line.transcription {
                _ if line.image.to_str().is_none() => "its name is not Unicode; rename it".into(),
                _ if line.has_link && is_outside() => OUTSIDE.into(),
                Some(Transcription::Other(file)) => format!(
                    "its text is in {}, which review cannot change; make pairs of it with `ocrtrain extract --line-images`",
                    file.display()
                ),
                _ => return true,
            };
            listing.skipped.push(Finding { origin: Origin::file(&line.image), problem: Problem::new(description) });
            false
        });
        Ok(listing)
    }

    /// Fails if links lead from a path below the folder out of it.
    pub fn check<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        let existing = if path.symlink_metadata().is_ok() { path } else { path.parent().unwrap_or(path) };
        if !existing.canonicalize().is_ok_and(|target| target.starts_with(&self.root)) {
            fail!("{}: {OUTSIDE}", path.display());
        }
        Ok(path)
    }

    fn file(&self, line: &LineFiles, suffix: &str) -> PathBuf {
        self.root.join(format!("{}{suffix}", line.name))
    }

    /// The file that holds a line's transcription, or that will. A `NAME.gt.txt` beats any other, even if it is new.
    pub fn truth_file(&self, line: &LineFiles) -> PathBuf {
        let usual = self.file(line, TRUTH_SUFFIX);
        match &line.transcription {
            Some(Transcription::File(own)) if *own != usual && !usual.exists() => own.clone(),
            None if !usual.exists() && self.file(line, ".txt").exists() => self.file(line, ".txt"),
            _ => usual,
        }
    }

    pub fn draft_file(&self, line: &LineFiles) -> PathBuf {
        line.draft.clone().unwrap_or_else(|| self.file(line, DRAFT_SUFFIX))
    }

    pub fn mark_file(&self, line: &LineFiles) -> PathBuf {
        line.mark.clone().unwrap_or_else(|| self.file(line, UNUSABLE_SUFFIX))
    }

    /// Reads a line's files afresh, so that a change in an editor counts like one in another tab.
    pub fn read(&self, line: &LineFiles) -> Result<Contents> {
        let text = self.text(&self.truth_file(line))?;
        let row = match &line.transcription {
            Some(Transcription::Row { text, .. }) => Some(text.clone()),
            _ => None,
        };
        let draft = if text.is_none() && row.is_none() { self.text(&self.draft_file(line))? } else { None };
        Ok(Contents { verdict: Verdict { text, unusable: self.check(&self.mark_file(line))?.exists() }, row, draft })
    }

    /// Says why no decision about a line can be carried out, and what to do about that.
    pub fn check_writable(&self, line: &LineFiles) -> Result<()> {
        if !line.image.exists() {
            fail!("its image is gone; put it back, or skip the line");
        }
        if Path::new(&line.name).file_name().is_some_and(|stem| stem.len() > MAX_STEM_BYTES) {
            fail!(
                "its name is too long for a transcription; shorten it to {MAX_STEM_BYTES} bytes, and start review again"
            );
        }
        if let Some(Transcription::Row { row, .. }) = &line.transcription
            && Path::new(row.path())
                .metadata()
                .and_then(|manifest| manifest.modified())
                .is_ok_and(|time| time > self.opened && time <= SystemTime::now())
        {
            fail!("{} has been changed; start review again to read it", row.path());
        }
        Ok(())
    }

    /// It is `None` if there is no such file.
    fn text(&self, path: &Path) -> Result<Option<String>> {
        match path.metadata() {
            Err(_) => Ok(None),
            Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_TEXT_BYTES => {
                fail!("{}: it is not the text of one line; remove it", path.display())
            }
            Ok(_) => Ok(Some(read_text(self.check(path)?)?.trim_end_matches('\n').into())),
        }
    }
}

impl Contents {
    pub fn transcription(&self) -> Option<&str> {
        self.verdict.text.as_deref().or(self.row.as_deref())
    }

    /// Its transcription, or else its draft.
    pub fn text(&self) -> Option<&str> {
        self.transcription().or(self.draft.as_deref())
    }
}
