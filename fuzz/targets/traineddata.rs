//! Reads a model. One that can be read must also survive being written and read again.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = ocrtrain_model::Model::from_traineddata(bytes) {
        let written = model.to_traineddata(model.precision()).unwrap();
        assert_eq!(ocrtrain_model::Model::from_traineddata(&written).unwrap().spec(), model.spec());
        let _ = model.network().quantised();
        let _ = model.codec().encode("The quiet ferry");
    }
    let _ = ocrtrain_model::NetworkFile::from_bytes(bytes);
});
