//! Opens a PDF, and draws its first page.

#![no_main]

use ocrtrain_pages::page::{Document, Page};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scan.pdf");
    std::fs::write(&path, bytes).unwrap();
    if let Ok(document) = Document::open(path, None)
        && document.pages > 0
    {
        let _ = Page { document: document.into(), index: 0, name: String::new() }.scan();
    }
});
