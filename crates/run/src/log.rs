//! A run's log files.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use ocrtrain_job::{About, Result};
use ocrtrain_text::escape_controls;

/// Lines wait in memory until there is a file, which is made only once the run is sure to start.
#[derive(Default)]
pub struct Log {
    files: Vec<File>,
    unwritten: String,
}

impl Log {
    /// Adds one more file for the lines to be appended to.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let file = fs::create_dir_all(folder).and_then(|()| File::options().create(true).append(true).open(path));
        self.files.push(file.about(format_args!("cannot write {}", path.display()))?);
        Ok(())
    }

    /// Appends lines, and any that still wait. If no file takes them they wait on, as that is no reason to stop a run.
    pub fn write(&mut self, lines: impl IntoIterator<Item = String>) {
        for line in lines {
            self.unwritten += &escape_controls(line);
            self.unwritten.push('\n');
        }
        let mut is_written = false;
        for file in &mut self.files {
            is_written |= file.write_all(self.unwritten.as_bytes()).is_ok();
        }
        if is_written {
            self.unwritten.clear();
        }
    }
}
