//! We read what Tesseract reads, and our models read well there.

use crate::{disagreement, installed, score, scratch};

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn stock_models_read_the_same_here_as_in_tesseract() {
    let dir = scratch();
    for (model, name, step) in [("eng", "eng", 1), ("frk", "frk", 1), ("data/models/fra-best.traineddata", "fra", 8)] {
        let file = installed(&dir, model);
        dir.run(&format!("combine_tessdata -e {file} {name}.lstm {name}.lstm-unicharset {name}.lstm-recoder")).ok();
        dir.run(&format!("combine_tessdata {name}.")).ok();
        let differing = disagreement(&dir, name, "data/fraktur/eval", step);
        assert!(differing <= 0.1, "{name}: {differing}%");
    }
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn a_stock_model_exported_again_scores_the_same_with_its_dictionaries() {
    let dir = scratch();
    dir.run("ocrtrain export frk --output copy.traineddata").ok();
    assert_eq!(score(&dir, "copy.traineddata", "data/fraktur/eval"), 4.24);
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn fraktur_from_scratch_beats_stock_training_and_finds_planted_errors() {
    let dir = scratch();
    dir.run("ocrtrain train data/fraktur/train --output out --max-lines 20000").ok();
    dir.run("ocrtrain export out --int8 --output int8.traineddata").ok();
    for model in ["out/model.traineddata", "int8.traineddata"] {
        let theirs = score(&dir, model, "data/fraktur/eval");
        let ours = dir.run(&format!("ocrtrain eval {model} data/fraktur/eval --json")).json()["cer"].as_f64().unwrap();
        assert!(theirs <= 3.8 && (ours - theirs).abs() <= 0.2, "{model}: {theirs}% in Tesseract, {ours}% here");
    }
    let found = crate::ground_truth::planted_errors_found(&dir, "out");
    assert!(found >= 40, "the model finds only {found} of 45 planted errors");
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn the_readme_command_gives_a_model_that_reads_a_new_page() {
    let dir = scratch();
    dir.run("ocrtrain train --lang eng --output out").ok();
    let text = std::fs::read_to_string(crate::repository("LICENSE")).unwrap();
    let words = text.split_whitespace().skip(300).take(400).collect::<Vec<_>>().join(" ");
    dir.write("text", &words);
    for font in ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono"] {
        dir.run(&format!("ocrtrain render --text text --font '{font}' --outputbase page --page-size 2400x3500")).ok();
        let read = dir.run("tesseract page.tif - --tessdata-dir out -l model").ok().out;
        let mut counts = ocrtrain_text::ErrorCounts::default();
        counts.add(&words, &ocrtrain_text::clean_line(&read, ocrtrain_text::Order::Logical));
        assert!(counts.cer() < 2.0, "{font}: {}%", counts.cer());
    }
}
