//! Parses character rules, and applies them to their own text.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(rules) = ocrtrain_text::Rules::parse(text) {
        rules.apply(text, ocrtrain_text::Order::Logical);
    }
});
