//! Ground truth, good and bad.

use std::fs;

use crate::support::Scratch;

#[test]
fn bad_lines_are_named_and_counted_and_the_run_goes_on() {
    let dir = Scratch::new();
    dir.pair("gt/good", (200, 36), "ab");
    dir.pair("gt/empty", (200, 36), " \r\n");
    dir.pair("gt/two", (200, 36), "one\ntwo");
    dir.pair("gt/narrow", (30, 36), "abcdefghijklmnopqrst");
    dir.pair("gt/corrupt", (200, 36), "ab");
    dir.write("gt/corrupt.png", &dir.read("gt/corrupt.png")[..60]);
    dir.write("gt/lonely.gt.txt", "ab");
    dir.write("gt/\u{1B}[31m.png", dir.read("gt/good.png"));
    let run = dir.run("ocrtrain train gt --output out --max-lines 2").ok();
    run.says("empty.gt.txt: the transcription is empty")
        .says("two.gt.txt: it has 2 lines of text")
        .says("narrow.png: the 30 x 36 image is too narrow for its text: it needs 20 steps, has 10")
        .says("corrupt.png: cannot decode the image")
        .says("lonely.gt.txt: it has no image")
        .says("\\u{1b}[31m.png: it has no transcription");
    assert_eq!(dir.summary("out")["skipped"], 6);

    fs::remove_file(dir.path("gt/good.png")).unwrap();
    dir.run("ocrtrain train gt --output none").exits(1).says("no usable line");
    assert!(!dir.path("none").exists());
}

#[test]
fn a_new_character_grows_a_new_alphabet_and_is_named_once_for_a_fixed_one() {
    let dir = Scratch::new();
    dir.pair("gt/plain", (200, 36), "a b");
    dir.train("gt --output base --max-lines 1").ok();
    dir.pair("gt/pound", (200, 36), "ab £");
    dir.pair("gt/pound too", (200, 36), "£ba");
    dir.train("gt --output grown --max-lines 1").ok().says("3 lines, 0 skipped");
    dir.run("ocrtrain inspect grown").ok().prints("a b £");

    let fixed = dir.run("ocrtrain train gt --from base --output fixed --max-lines 1").ok();
    assert_eq!(fixed.err.matches("'£' (U+00A3)").count(), 1);
    fixed.says("pound.png").says("pound too.png").says("1 line, 2 skipped");
}

#[test]
fn a_very_wide_line_is_trained_on() {
    let dir = Scratch::new();
    dir.pair("gt/wide", (5000, 36), &"word ".repeat(80));
    dir.run("ocrtrain train gt --output out --max-lines 2").ok().says("loss");
    assert!(dir.summary("out")["lines_trained"] == 2 && dir.summary("out")["skipped"] == 0);
}

#[test]
fn a_missing_or_meaningless_input_fails() {
    let dir = Scratch::new();
    dir.write("notes.txt", "Not a list\nof files");
    fs::create_dir(dir.path("empty")).unwrap();
    for command in ["train --output out", "extract --output out"] {
        dir.run(&format!("ocrtrain {command} nowhere")).exits(1).says("nowhere: No such file");
        dir.run(&format!("ocrtrain {command} notes.txt")).exits(1).says("notes.txt: it is not a folder");
        dir.run(&format!("ocrtrain {command} empty")).exits(1).says("no ground truth found");
    }
}

#[test]
fn a_tesstrain_folder_gives_each_line_once() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.tif", "stock/latin.box", "stock/latin.lstmf"]);
    dir.pair("deep/er/line", (200, 36), "ab");
    dir.write("deep/er/line.box", "WordStr 0 0 200 36 0 #ab\n");
    dir.run("ocrtrain extract . --output records").ok().prints("5 lines").prints("0 skipped");
}

#[test]
fn files_as_people_save_them_give_the_same_records() {
    let dir = Scratch::new();
    dir.pair("clean/a", (200, 36), "café au lait");
    dir.write("messy/My Line.v2.BIN.PNG", dir.read("clean/a.png"));
    dir.write("messy/my line.v2.GT.txt", "\u{FEFF}cafe\u{301}  au lait\r\n\r\n");
    dir.write("lists/all.txt", "\u{FEFF}../messy/My Line.v2.BIN.PNG\r\n\r\n");
    let line = |input: &str| {
        let dataset = ocrtrain_data::read(&[dir.path(input)]).unwrap();
        assert!(dataset.skipped.is_empty() && dataset.lines.len() == 1, "{input}: {dataset:?}");
        (dataset.lines[0].text().to_owned(), dataset.lines[0].image().unwrap())
    };
    for input in ["messy", "messy/my line.v2.GT.txt", "lists/all.txt"] {
        assert_eq!(line(input), line("clean"));
    }
}
