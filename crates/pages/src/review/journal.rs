//! The file `review.jsonl`, which has a row for each decision with what the line was before it.
//!
//! It is what lets a decision be undone after a restart, and it keeps every transcription that was replaced.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use ocrtrain_run::{About, Result, fail};
use serde::{Deserialize, Serialize};

pub(super) const FILE_NAME: &str = "review.jsonl";
const VERSION: u32 = 1;

/// What has been decided about a line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Verdict {
    /// Its transcription, if it has one.
    pub text: Option<String>,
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

pub(super) struct Journal {
    path: PathBuf,
    /// For each line, what it was before each decision that has not been undone.
    earlier: HashMap<String, Vec<Verdict>>,
    /// Whether the last row was cut short, as by a power cut.
    is_torn: bool,
}

impl Journal {
    pub fn open(path: PathBuf) -> Result<Self> {
        let bytes = if path.exists() { fs::read(&path).about(path.display())? } else { Vec::new() };
        let is_torn = bytes.last().is_some_and(|&last| last != b'\n');
        let mut journal = Self { path, earlier: HashMap::new(), is_torn };
        // A row that was cut short belongs to a decision that was never carried out.
        let rows = bytes.split(|&byte| byte == b'\n').filter_map(|row| serde_json::from_slice(row).ok());
        for row in rows.collect::<Vec<serde_json::Value>>() {
            match serde_json::from_value::<Row>(row) {
                Ok(row) if row.version <= VERSION => journal.remember(row),
                _ => fail!(
                    "{}: this release did not write it; upgrade ocrtrain, or move it away",
                    journal.path.display()
                ),
            }
        }
        Ok(journal)
    }

    /// What a line was before its last decision.
    pub fn earlier(&self, name: &str) -> Option<&Verdict> {
        self.earlier.get(name)?.last()
    }

    /// Puts a decision on disk, and then calls `carry_out`. If that fails, the decision is taken out again.
    pub fn record(
        &mut self,
        name: &str,
        undo: bool,
        [before, after]: [&Verdict; 2],
        carry_out: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let row = Row { version: VERSION, name: name.into(), undo, before: before.clone(), after: after.clone() };
        let json = serde_json::to_string(&row).map_err(std::io::Error::from)?;
        let mut file = File::options().create(true).append(true).open(&self.path).about(self.path.display())?;
        let length = file.metadata()?.len();
        let line = format!("{}{json}\n", if self.is_torn { "\n" } else { "" });
        let noted = file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).about(self.path.display());
        if let Err(error) = noted.and_then(|()| carry_out()) {
            self.is_torn |= file.set_len(length).is_err();
            return Err(error);
        }
        self.is_torn = false;
        self.remember(row);
        Ok(())
    }

    fn remember(&mut self, row: Row) {
        let earlier = self.earlier.entry(row.name).or_default();
        if row.undo {
            earlier.pop();
        } else {
            earlier.push(row.before);
        }
    }
}
