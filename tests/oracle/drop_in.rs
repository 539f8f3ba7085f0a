//! Scripts that were written for Tesseract's training programs, run with ours in their place.

use std::collections::BTreeSet;

use crate::support::{Output, Scratch, TINY, finish, number_after, repository};
use crate::{FONTS, installed, score, scratch};

/// Runs a command line with our programs first on the path, under the names of Tesseract's.
fn with_links(dir: &Scratch, line: &str) -> Output {
    dir.run("ocrtrain compat --link bin").ok();
    let path = format!("{}:{}", dir.path("bin").display(), std::env::var("PATH").unwrap());
    finish(dir.command(line).env("PATH", path))
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn the_stock_pipeline_trains_from_scratch_and_fine_tunes() {
    let dir = scratch();
    dir.digit_lines("lines", 0..60);
    let pipeline = "bash data/../peers/stock_pipeline.sh lines";
    with_links(&dir, &format!("env NET_SPEC={TINY} LEARNING_RATE=0.005 {pipeline} new model 4000"))
        .ok()
        .prints("model_int: BCER eval=");
    with_links(&dir, &format!("env START_MODEL=data/models/fra-best.traineddata {pipeline} tuned model 200")).ok();
    for run in ["new", "tuned"] {
        assert!(dir.text(&format!("{run}/train.log")).contains("CER train="));
        let cer = score(&dir, &format!("{run}/model_int.traineddata"), "lines");
        assert!(cer < 5.0, "{run}: {cer}%");
    }

    // Tesseract's own tools take our checkpoints, and agree on what BCER means.
    let files = "--model new/ckpt/model_checkpoint --traineddata new/starter/model/model.traineddata";
    let error_rates = |program: &str, arguments: &str| {
        let said = dir.run(&format!("{program} --verbosity 0 {arguments}")).ok().err;
        ["BCER eval=", "BWER eval="].map(|label| number_after(&said, label))
    };
    let stock_model = format!("--model {} --eval_listfile new/list.train", installed(&dir, "frk"));
    for arguments in [format!("{files} --eval_listfile new/list.train"), stock_model] {
        let theirs = error_rates("lstmeval", &arguments);
        let ours = error_rates("ocrtrain compat lstmeval", &arguments);
        assert!((theirs[0] - ours[0]).abs() < 0.5 && (theirs[1] - ours[1]).abs() < 2.0, "{theirs:?} and {ours:?}");
    }
}

#[test]
#[ignore = "needs Tesseract, fonts and the packages of tools/requirements.txt in target/python"]
fn the_tesstrain_package_makes_lines_and_a_starter_from_a_font() {
    let dir = scratch();
    for kind in ["training_text", "wordlist", "numbers", "punc"] {
        let text = std::fs::read_to_string(repository(&format!("langdata/eng/eng.{kind}"))).unwrap();
        dir.write(&format!("langdata/eng/eng.{kind}"), text.split_inclusive('\n').take(20).collect::<String>());
    }
    dir.write("langdata/eng/eng.training_text.bigram_freqs", "th 9\nhe 5");
    let python = repository("target/python/bin/python");
    let tessdata = installed(&dir, "eng").replace("/eng.traineddata", "");
    let folders = format!(
        "--fonts_dir {FONTS} --langdata_dir langdata --tessdata_dir {tessdata} --output_dir {}",
        dir.path("out").display()
    );
    let tesstrain = format!("{} -m tesstrain", python.display());
    with_links(&dir, &format!("{tesstrain} --lang eng --linedata_only --fontlist 'Liberation Serif' {folders}")).ok();
    assert_eq!(dir.texts("out/eng.training_files.txt").len(), 18);
    let files = "--traineddata out/eng/eng.traineddata --train_listfile out/eng.training_files.txt";
    dir.run(&format!("lstmtraining {files} --net_spec {TINY} --model_output m --max_iterations 20"))
        .ok()
        .says("skip ratio=0.000");
    assert!(dir.run("ocrtrain eval eng out/eng.training_files.txt --json").json()["cer"].as_f64().unwrap() < 2.0);
}

/// The parts of a starter traineddata that must not depend on whose tools made it.
#[derive(Debug, PartialEq)]
struct Starter {
    /// The text, script, other case, direction and mirror of each entry, by id.
    entries: Vec<[String; 5]>,
    recoder: Vec<u8>,
    /// The words and the patterns of punctuation.
    dictionaries: [BTreeSet<String>; 2],
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn the_alphabet_tools_write_what_the_stock_ones_do() {
    let dir = scratch();
    dir.write("punc", " \n( )\n .\n");
    for (script, mode, flags) in [
        ("latin", 1, ""),
        ("arabic", 3, "--pass_through_recoder --lang_is_rtl"),
        ("hindi", 2, "--pass_through_recoder"),
    ] {
        dir.copy(&[&format!("stock/{script}.txt")]);
        dir.write("words", dir.text(&format!("{script}.txt")).replace(' ', "\n"));
        let make_starter = |prefix: &str| {
            let lists = "--words words --puncs punc --script_dir data/models";
            dir.run(&format!("{prefix}unicharset_extractor --norm_mode {mode} --output_unicharset u {script}.txt"))
                .ok();
            dir.run(&format!(
                "{prefix}combine_lang_model --input_unicharset u {lists} --output_dir . --lang l {flags}"
            ))
            .ok();
            dir.run(&format!("{prefix}combine_tessdata -u l/l.traineddata part")).ok();
            let dictionaries = ["word", "punc"].map(|kind| {
                dir.run(&format!("dawg2wordlist part.lstm-unicharset part.lstm-{kind}-dawg listed")).ok();
                dir.text("listed").lines().map(String::from).collect::<BTreeSet<_>>()
            });
            let columns = |row: &str| [0, 3, 4, 5, 6].map(|column| row.split(' ').nth(column).unwrap().to_owned());
            let entries = dir.text("part.lstm-unicharset").lines().skip(4).map(columns).collect();
            Starter { entries, recoder: dir.read("part.lstm-recoder"), dictionaries }
        };
        let theirs = make_starter("");
        let ours = make_starter("ocrtrain compat ");
        assert_eq!(ours, theirs, "{script}");
    }
}
