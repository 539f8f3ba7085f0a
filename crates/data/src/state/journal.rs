//! The file `review.jsonl`, which has a row for each decision with what the line was before it.
//!
//! It says which lines a person has looked at, and it keeps every transcription that was replaced.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use ocrtrain_files::{Error, InFile, Problem};
use serde::{Deserialize, Serialize};

/// The journal's name, in the folder that is reviewed.
pub const JOURNAL_FILE: &str = "review.jsonl";
const VERSION: u32 = 1;

/// What has been decided about a line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Its transcription, if it has one.
    pub text: Option<String>,
    /// Whether it is marked as unusable.
    pub unusable: bool,
}

#[derive(Serialize, Deserialize)]
struct Row {
    version: u32,
    name: String,
    /// Whether this takes back the line's last decision.
    undo: bool,
    before: Verdict,
    after: Verdict,
}

/// The decisions about the lines of a folder. A line's name is its path below that folder, without its type.
pub struct Journal {
    path: PathBuf,
    /// For each line, what it was before and after each decision that has not been undone.
    standing: HashMap<String, Vec<[Verdict; 2]>>,
    /// Whether the last row was cut short, as by a power cut.
    is_torn: bool,
}

impl Journal {
    /// Reads a journal, which need not exist yet.
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let bytes = if path.exists() { fs::read(&path).in_file(&path)? } else { Vec::new() };
        let is_torn = bytes.last().is_some_and(|&last| last != b'\n');
        let mut journal = Self { path, standing: HashMap::new(), is_torn };
        // A row that was cut short belongs to a decision that was never carried out.
        let rows = bytes.split(|&byte| byte == b'\n').filter_map(|row| serde_json::from_slice(row).ok());
        for row in rows.collect::<Vec<serde_json::Value>>() {
            match serde_json::from_value::<Row>(row) {
                Ok(row) if row.version <= VERSION => journal.remember(row),
                _ => {
                    let problem = Problem::new("this release did not write it; upgrade ocrtrain, or move it away");
                    return Err(Error::new(&journal.path, problem));
                }
            }
        }
        Ok(journal)
    }

    /// What a line was before and after each of its decisions that has not been undone.
    pub fn decisions(&self, name: &str) -> &[[Verdict; 2]] {
        self.standing.get(name).map_or(&[], Vec::as_slice)
    }

    /// Puts a decision on disk, and then calls `carry_out`. If that fails, the decision is taken out again.
    pub fn record(
        &mut self,
        name: &str,
        undo: bool,
        [before, after]: [&Verdict; 2],
        carry_out: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let row = Row { version: VERSION, name: name.into(), undo, before: before.clone(), after: after.clone() };
        let json = serde_json::to_string(&row).in_file(&self.path)?;
        let mut file = File::options().create(true).append(true).open(&self.path).in_file(&self.path)?;
        let length = file.metadata().in_file(&self.path)?.len();
        let line = format!("{}{json}\n", if self.is_torn { "\n" } else { "" });
        let noted = file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).in_file(&self.path);
        if let Err(error) = noted.and_then(|()| carry_out()) {
            self.is_torn |= file.set_len(length).is_err();
            return Err(error);
        }
        self.is_torn = false;
        self.remember(row);
        Ok(())
    }

    fn remember(&mut self, row: Row) {
        let standing = self.standing.entry(row.name).or_default();
        if row.undo {
            standing.pop();
        } else {
            standing.push([row.before, row.after]);
        }
    }
}
