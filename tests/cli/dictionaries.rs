//! What becomes of a model's dictionaries when its run ends.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Output, Scratch, finish};

/// A folder with lines of digits, and the model `base`, whose dictionary has one pattern of numbers.
fn with_base() -> Scratch {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..30);
    dir.digit_lines("held-out", 100..101);
    dir.write("numbers", "         \n");
    dir.train("lines --numbers numbers --max-lines 0 --output base").ok();
    dir
}

/// Fine-tunes `base`, with no program to be found but those in `bin`.
fn fine_tune(dir: &Scratch, flags: &str) -> Output {
    let train = "ocrtrain train lines --eval held-out --from base --rehearsal 0 --max-lines 24 --output out --resume";
    finish(dir.command(&format!("{train} {flags}")).env("PATH", dir.path("bin")))
}

fn number_patterns(dir: &Scratch) -> usize {
    let exported = dir.model("out/model.traineddata").language().unwrap();
    assert_eq!(dir.checkpoint("out").unwrap().best.language().unwrap(), exported);
    exported.numbers.len()
}

#[test]
fn without_tesseract_they_are_extended_and_a_flag_changes_that_afterwards() {
    let dir = with_base();
    fine_tune(&dir, "").ok().prints("dictionary  extended by");
    let extended = dir.read("out/model.traineddata");
    assert!(number_patterns(&dir) > 1 && dir.summary("out")["dictionaries"] == "extended");

    for (choice, patterns) in [("off", 0), ("unchanged", 1)] {
        fine_tune(&dir, &format!("--dictionaries {choice}")).ok().prints(&format!("dictionary  {choice}\n"));
        assert!(number_patterns(&dir) == patterns && dir.summary("out")["dictionaries"] == choice);
    }
    fine_tune(&dir, "--dictionaries extended").ok();
    assert!(dir.read("out/model.traineddata") == extended);
}

#[test]
fn the_better_reading_by_tesseract_decides() {
    let dir = with_base();
    fine_tune(&dir, "--dictionaries off").ok();
    fs::copy(dir.path("out/model.traineddata"), dir.path("plain")).unwrap();
    let truth = dir.text("held-out/100.gt.txt");
    for (with, without, choice) in [("0", &*truth, "off"), (&truth, "0", "extended"), ("0", "0", "extended")] {
        // This stands in for Tesseract, and reads one text with the model that has no dictionaries and another without.
        let is_plain = format!("/usr/bin/cmp -s \"$4/model.traineddata\" {}", dir.path("plain").display());
        dir.write(
            "bin/tesseract",
            format!("#!/bin/sh\nif {is_plain}; then echo {without}; else echo {with}; fi | /usr/bin/tee \"$2.txt\"\n"),
        );
        fs::set_permissions(dir.path("bin/tesseract"), fs::Permissions::from_mode(0o755)).unwrap();

        fine_tune(&dir, "").ok().prints(&format!("dictionary  {choice}")).prints("as Tesseract's CER is");
        assert_eq!(number_patterns(&dir) == 0, choice == "off");
        assert_eq!(dir.summary("out")["tesseract_cer"] == 0.0, with != without);
    }
}

#[test]
fn a_list_that_is_named_stays_and_a_choice_without_effect_is_refused() {
    let dir = with_base();
    fine_tune(&dir, "--numbers numbers").ok().prints("dictionary  unchanged");
    assert_eq!(number_patterns(&dir), 1);

    fine_tune(&dir, "--numbers numbers --dictionaries off").exits(2).says("would leave out");
    dir.train("lines --dictionaries extended --output none").exits(1).says("has no dictionaries");
    dir.train("--lang eng --dictionaries extended --output none").exits(2).says("from ground truth");
    dir.train("lines --max-lines 8 --output none").ok();
    assert!(dir.summary("none")["dictionaries"].is_null());
}
