//! Reads an lstmf file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ocrtrain_data::lstmf::parse(bytes.to_vec(), &ocrtrain_files::Origin::file("fuzz".as_ref()));
});
