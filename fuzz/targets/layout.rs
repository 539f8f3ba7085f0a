//! Parses a PAGE or ALTO file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = ocrtrain_layout::PageLayout::parse(text);
});
