//! Tries the bytes as a model's dictionary, as its configuration, and as a table of radicals.

#![no_main]

use ocrtrain_model::{Container, Model};
use ocrtrain_text::{Radicals, Recoder, Unicharset};

const MODEL: &[u8] = include_bytes!("../../tests/samples/stock/latin-tiny-int.traineddata");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = Container::from_bytes(MODEL).unwrap();
    file.replace("lstm-word-dawg", bytes.to_vec()).unwrap();
    file.replace("config", bytes.to_vec()).unwrap();
    let mut model = Model::from_traineddata(&file.to_bytes()).unwrap();
    let _ = model.language();
    let _ = model.reading_codec();
    let _ = model.invert_threshold();
    model.release_for(["a 1"]);
    if let Ok(radicals) = Radicals::parse(&String::from_utf8_lossy(bytes)) {
        Recoder::compress(&Unicharset::from_texts(["a一丁가"]), &radicals);
    }
});
