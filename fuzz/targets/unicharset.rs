//! Parses a unicharset. One that can be parsed must also survive being written and parsed again.

#![no_main]

use ocrtrain_text::{Codec, Recoder, Unicharset};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(unicharset) = Unicharset::parse(text) {
        assert_eq!(Unicharset::parse(&unicharset.to_string()).unwrap().texts().len(), unicharset.texts().len());
        let recoder = Recoder::pass_through(unicharset.texts().len());
        if let Ok(codec) = Codec::new(unicharset, recoder, None) {
            let last_row = text.lines().last().unwrap_or("");
            let _ = codec.encode(last_row);
        }
    }
});
