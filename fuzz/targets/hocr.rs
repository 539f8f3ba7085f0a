//! Parses an hOCR file.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = ocrtrain_layout::PageLayout::parse_hocr(text);
});
