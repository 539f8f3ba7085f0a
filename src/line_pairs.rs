//! Writes line images with their `.gt.txt` into a folder in which somebody may have been at work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ocrtrain_data::list_lines;
use ocrtrain_data::state::{LineState, TRUTH_SUFFIX};
use ocrtrain_files::{Writer, read_text};
use ocrtrain_image::Image;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Notice, Result, fail};

pub struct PairWriter<'a> {
    writer: &'a Writer,
    /// The state of each line that is there, by its image.
    states: HashMap<PathBuf, LineState>,
    corrected: AtomicUsize,
}

impl<'a> PairWriter<'a> {
    pub fn new(writer: &'a Writer, folder: &Path) -> Result<Self> {
        let lines = if folder.is_dir() { list_lines(folder)?.lines } else { Vec::new() };
        let states = lines.into_iter().map(|line| (line.image.clone(), line.state(None))).collect();
        Ok(Self { writer, states, corrected: AtomicUsize::new(0) })
    }

    /// A line that has this image already, and another text than the one that was written for it, is left alone.
    pub fn write(&self, image_path: &Path, png: &[u8], text: &str) -> Result<()> {
        let text_path = image_path.with_extension(&TRUTH_SUFFIX[1..]);
        let content = format!("{text}\n");
        if let Some(&state) = self.states.get(image_path) {
            let is_decided = matches!(state, LineState::Reviewed | LineState::Unusable);
            let is_changed =
                || !self.writer.has_written(&text_path) && read_text(&text_path).is_ok_and(|old| old != content);
            if is_decided || is_changed() {
                if Image::open(image_path).ok() == Image::decode(png).ok() {
                    self.corrected.fetch_add(1, Relaxed);
                    return Ok(());
                }
                if is_decided {
                    fail!(
                        "{}: it is another line, which has been reviewed; choose another folder",
                        image_path.display()
                    );
                }
                // The old text is about to be kept under another name, and is worth nothing without its image.
                self.writer.disown(image_path);
            }
        }
        self.writer.write_bytes(image_path, png)?;
        Ok(self.writer.write_bytes(&text_path, content.as_bytes())?)
    }

    pub fn finish(self, notify: Notify) {
        if let lines @ 1.. = self.corrected.into_inner() {
            notify(Notice::CorrectionsKept(lines));
        }
    }
}
