//! Language models, patterns and calibration.

use crate::support::{Scratch, sample};

#[test]
fn a_pattern_binds_and_stored_language_models_and_calibrations_apply() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..300);
    dir.train("lines --max-lines 2000 --output run").ok().prints("with it and");
    assert!(dir.text("run/calibration.json").contains(r#""version": 1"#));
    let read = |flags: &str| {
        let row = dir.run(&format!("ocrtrain recognize run lines/1.png --format json {flags}")).json();
        (row["text"].as_str().unwrap().to_owned(), row["confidence"].as_f64().unwrap())
    };
    std::fs::remove_file(dir.path("run/calibration.json")).unwrap();
    let (free, sure) = read("--language-model none");
    assert_eq!(read("--language-model none --pattern '[0-9 ]+'").0, free);
    let (bound, unsure) = read("--pattern '7{3}'");
    assert!(bound == "777" && unsure < 0.01 && unsure < sure, "{bound} {unsure} {sure}");
    dir.run("ocrtrain recognize run lines/1.png --pattern '('").exits(2).says("pattern");

    dir.write("run/calibration.json", sample("v1/calibration.json"));
    let expected = 1.0 / (1.0 + (1.0 - 0.5 * (sure / (1.0 - sure)).ln()).exp());
    assert!((read("--language-model none").1 - expected).abs() < 0.01);

    // This language model knows only sevens, and has so great a weight that it overrules the network.
    let model = String::from_utf8(sample("v1/language-model.json")).unwrap();
    dir.write("run/language-model.json", format!("\u{FEFF}{}", model.replace('\n', "\r\n")));
    let scores = dir.run("ocrtrain eval run lines --json").json();
    assert!(scores["cer_with_language_model"].as_f64().unwrap() > scores["cer"].as_f64().unwrap(), "{scores}");
    dir.write("run/language-model.json", model.replace(r#""version": 1"#, r#""version": 2"#));
    dir.run("ocrtrain recognize run lines/1.png").exits(1).says("language-model.json").says("upgrade ocrtrain");
    dir.write("run/language-model.json", &model[..model.len() / 2]);
    dir.run("ocrtrain recognize run lines/1.png").exits(1).says("damaged");
}
