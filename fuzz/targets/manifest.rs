//! Reads a manifest of any kind. Its images are missing, so each row is only listed as skipped.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("labels.txt");
    std::fs::write(&path, bytes).unwrap();
    let _ = ocrtrain_data::read(&[path]);
});
