//! Decodes an image file of any format.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ocrtrain_image::Image::decode(bytes);
});
