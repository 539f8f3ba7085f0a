#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for entry in ocrtrain_data::boxes::parse(text).iter().flatten().flatten() {
        entry.rect(4800);
    }
});
