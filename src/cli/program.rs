//! The file by which this program can be run again.

use std::path::PathBuf;
use std::sync::OnceLock;

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Names the program's file: the binary, or the script that pip installs. Only the first call counts.
pub fn set_program(file: PathBuf) {
    PROGRAM.get_or_init(|| file);
}

/// The program is run again to try a GPU's driver where a crash does no harm, and `compat` makes links to it.
pub fn own_program() -> PathBuf {
    PROGRAM.get().cloned().unwrap_or_else(|| "ocrtrain".into())
}
