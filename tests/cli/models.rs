//! `eval`, `recognize`, `export` and `inspect`.

use std::fs;

use crate::support::{Scratch, finish};

#[test]
fn eval_scores_every_line_of_every_file_and_unknown_characters_are_errors() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-float.traineddata", "stock/latin.lstmf"]);
    dir.pair("gt/foreign", (30, 36), &"£".repeat(20));
    dir.run("ocrtrain extract gt --output one --lstmf").ok();
    let eval = |inputs: &str| dir.run(&format!("ocrtrain eval latin-tiny-float.traineddata {inputs} --json")).json();
    let scores = eval("one/lines.lstmf");
    assert_eq!(["cer", "wer", "lines", "skipped"].map(|name| scores[name].as_f64().unwrap()), [100.0, 100.0, 1.0, 0.0]);
    assert!(scores["confusions"][0]["truth"] == "£".repeat(20) && scores["worst"][0]["edits"] == 20, "{scores}");
    dir.run("ocrtrain eval latin-tiny-float.traineddata gt").ok().prints("    20  gt/foreign.png\n        truth  ££");
    assert_eq!(eval("one/lines.lstmf latin.lstmf")["lines"], 5);
}

#[test]
fn recognize_keeps_a_row_for_an_image_that_it_cannot_read() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata", "stock/latin.tif"]);
    dir.pair("dot", (1, 90), "");
    let run = dir.run("ocrtrain recognize latin-tiny-int.traineddata dot.png missing.png latin.tif").exits(1);
    assert_eq!(run.says("missing.png: No such file").says("several pages").out.lines().count(), 3);
}

#[test]
fn export_fails_onto_a_folder_and_without_a_model() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata", "stock/latin-starter.traineddata", "stock/latin-tiny.checkpoint"]);
    fs::create_dir(dir.path("folder")).unwrap();
    dir.run("ocrtrain export latin-tiny-int.traineddata --output folder")
        .exits(1)
        .says("folder: cannot write it: it is a folder");
    dir.run("ocrtrain export missing --output x").exits(1).says("missing: no such file");
    dir.run("ocrtrain export latin-starter.traineddata --output x").exits(1).says("no LSTM network");
    dir.run("ocrtrain export latin-tiny.checkpoint --output x").exits(1).says("--stop_training");
    dir.run("ocrtrain export latin-tiny-int.traineddata --output x --int8 --float").exits(2);
    assert!(!dir.path("x").exists());
}

#[test]
fn a_language_is_found_through_tessdata_prefix() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata"]);
    finish(dir.command("ocrtrain inspect latin-tiny-int").env("TESSDATA_PREFIX", dir.path(""))).ok().prints("int8");
}

#[test]
fn inspect_knows_each_kind_of_file() {
    let dir = Scratch::new();
    for (file, fact) in [
        ("latin-tiny-float.traineddata", "[1,36,0,1 Ct3,3,4 Mp3,3 Lfys8 Lfx8 Lrx8 Lfx12 O1c54]"),
        ("latin-starter.traineddata", "lstm-word-dawg"),
        ("latin-tiny.checkpoint", "trained on  20 lines"),
        ("latin.unicharset", "entries     55"),
        ("latin.lstmf", "Nobody knows!"),
    ] {
        dir.copy(&[&format!("stock/{file}")]);
        dir.run(&format!("ocrtrain inspect {file}")).ok().prints(fact);
    }
    dir.write("other", "something else");
    dir.run("ocrtrain inspect other").exits(1).says("it is not a model");
}
