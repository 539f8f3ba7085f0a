#![no_main]

use ocrtrain_text::{Codec, Recoder, Unicharset};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(unicharset) = Unicharset::parse(text) {
        assert_eq!(Unicharset::parse(&unicharset.to_string()).unwrap().texts().len(), unicharset.texts().len());
        let recoder = Recoder::pass_through(unicharset.texts().len());
        let _ = Codec::new(unicharset, recoder, None).map(|codec| codec.encode(text.lines().last().unwrap_or("")));
    }
});
