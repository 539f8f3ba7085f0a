#![no_main]

use ocrtrain_model::Model;
use ocrtrain_text::{Radicals, Recoder, Unicharset};

const MODEL: &[u8] = include_bytes!("../../tests/samples/stock/latin-tiny-int.traineddata");
/// Where the container's table has the offset of the word dictionary.
const WORDS_OFFSET: usize = 4 + 8 * 19;

// The bytes are tried as a word graph, over the start of a real model's, and as a table of radicals.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let offset = |at: usize| u64::from_le_bytes(MODEL[at..][..8].try_into().unwrap()) as usize;
    let mut file = MODEL.to_vec();
    file[offset(WORDS_OFFSET)..offset(WORDS_OFFSET + 8)].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
    let _ = Model::from_traineddata(&file).unwrap().language();
    if let Ok(radicals) = Radicals::parse(&String::from_utf8_lossy(bytes)) {
        Recoder::compress(&Unicharset::from_texts(["a一丁가"]), &radicals);
    }
});
