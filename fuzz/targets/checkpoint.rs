//! Reads a checkpoint.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = <ocrtrain_train::Checkpoint>::from_bytes(bytes);
});
