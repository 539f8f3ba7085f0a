//! The file by which this program can be run again.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::ComputeConfig;

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Names the program's file: the binary, or the script that pip installs. Only the first call counts.
pub fn set_program(file: PathBuf) {
    PROGRAM.get_or_init(|| file);
}

/// The program is run again to try a GPU's driver where a crash does no harm, and `compat` makes links to it.
pub fn own_program() -> PathBuf {
    PROGRAM.get().cloned().unwrap_or_else(|| "ocrtrain".into())
}

/// The same settings, with GPU drivers tried in a child process.
pub fn with_probe(config: &ComputeConfig) -> ComputeConfig {
    let mut config = config.clone();
    config.probe_program = Some(own_program());
    config
}
