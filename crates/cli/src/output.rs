//! The writer that every command uses, with its warnings on standard error.

use std::sync::atomic::{AtomicUsize, Ordering};

use ocrtrain_data::Writer;

use crate::report;

/// A folder of line images can have thousands of files to keep.
const MAX_WARNINGS: usize = 10;

pub fn writer(command: &str) -> Writer {
    let warnings = AtomicUsize::new(0);
    Writer::new(command, move |warning| match warnings.fetch_add(1, Ordering::Relaxed) {
        ..MAX_WARNINGS => report::message(format_args!("warning: {warning}")),
        MAX_WARNINGS => report::message("warning: more files were there before, and each is kept in the same way"),
        _ => {}
    })
}
