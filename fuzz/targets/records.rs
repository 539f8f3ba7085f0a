//! Reads a file of line records.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ocrtrain_data::records::parse(bytes.to_vec());
});
