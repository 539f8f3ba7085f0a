//! Parses a box file, and places each of its boxes on a page.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(lines) = ocrtrain_data::boxes::parse(text) else { return };
    for entry in lines.iter().flatten() {
        entry.rect(4800);
    }
});
