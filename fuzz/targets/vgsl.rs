//! Parses VGSL. A network that can be parsed must also survive being written and parsed again.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(spec) = text.parse::<ocrtrain_model::Spec>() {
        assert_eq!(spec.to_string().parse::<ocrtrain_model::Spec>().unwrap(), spec);
        let _ = spec.weights(100);
        let _ = spec.steps(1000);
    }
});
