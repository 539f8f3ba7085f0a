//! What has become of a line since it was cut from its page, and the files that say so.
//!
//! Every command asks this module, so that none of them replaces or passes over what a person has done.

mod folder_notes;
mod journal;
mod line_files;
mod page_record;

pub(crate) use folder_notes::{FolderNotes, Notes};
pub use journal::{JOURNAL_FILE, Journal, Verdict};
pub use line_files::{DRAFT_SUFFIX, LineFiles, LineState, TRUTH_SUFFIX, Transcription, UNUSABLE_SUFFIX, WRITER_NAME};
pub use page_record::{Guess, LineRecord, Mismatch, PageRecord, PageSource, RECORD_SUFFIX};
