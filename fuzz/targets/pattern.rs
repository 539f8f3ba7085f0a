//! Parses a pattern, and draws some of its matches.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pattern) = text.parse::<ocrtrain_render::Pattern>() {
        let _ = ocrtrain_render::Pattern::text(&[pattern], 3, 0);
    }
});
