//! `ocrtrain check` finds each kind of problem in ground truth, and finds none in clean lines.

use image::{GrayImage, imageops};
use serde_json::Value;

use crate::support::Scratch;

/// Each problem as `file kind`, in order, with a star if the line is unusable.
fn problems(report: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(report).unwrap();
    let spell = |problem: &Value| {
        assert!(problem["cause"] != "" && problem["remedy"] != "");
        let file = problem["file"].as_str().unwrap();
        let kind = problem["kind"].as_str().unwrap();
        let star = if problem["unusable"] == true { "*" } else { "" };
        format!("{file} {kind}{star}")
    };
    let mut found: Vec<String> = report["problems"].as_array().unwrap().iter().map(spell).collect();
    found.sort();
    found
}

#[test]
fn clean_lines_have_no_problems() {
    let dir = Scratch::new();
    dir.digit_lines("gt", 0..40);
    let report = dir.run("ocrtrain check gt --json").json();
    assert!(report["lines"] == 40 && report["problems"] == serde_json::json!([]), "{report}");
    let sevens: usize = (0..40).map(|line| dir.text(&format!("gt/{line}.gt.txt")).matches('7').count()).sum();
    assert_eq!(report["histogram"]["7"], sevens);
    dir.run("ocrtrain check gt").ok().prints(&format!("{sevens} '7'")).prints("warnings    none");
}

#[test]
fn each_problem_is_found_in_its_file_and_nowhere_else() {
    let dir = Scratch::new();
    dir.digit_lines("gt", 0..40);
    let image = |line: usize| image::open(dir.path(&format!("gt/{line}.png"))).unwrap().into_luma8();
    let replace = |line: usize, image: GrayImage| image.save(dir.path(&format!("gt/{line}.png"))).unwrap();
    std::fs::remove_file(dir.path("gt/10.gt.txt")).unwrap();
    std::fs::remove_file(dir.path("gt/11.png")).unwrap();
    dir.write("gt/12.png", "not an image");
    dir.write("gt/13.gt.txt", b"caf\xE9");
    dir.write("gt/14.gt.txt", "\n");
    dir.write("gt/15.gt.txt", "12".repeat(400));
    replace(16, imageops::rotate90(&image(16)));
    let line = image(17);
    let mut stacked = GrayImage::new(line.width(), 2 * line.height());
    for top in [0, line.height()] {
        imageops::replace(&mut stacked, &line, 0, top.into());
    }
    replace(17, stacked);
    dir.write("gt/17.gt.txt", "12345 678");
    let mut negative = image(18);
    imageops::invert(&mut negative);
    replace(18, negative);
    image(19).save(dir.path("gt/copy.bmp")).unwrap();
    dir.write("gt/copy.gt.txt", dir.read("gt/19.gt.txt"));
    dir.write("gt/20.gt.txt", "1\u{200B}".repeat(5));
    dir.write("gt/21.gt.txt", "aa\u{430} ".repeat(5));
    dir.write("gt/22.gt.txt", "12 £");
    dir.write("gt/23.gt.txt", "םולש ".repeat(5));
    dir.digit_lines("held", 39..41);

    let expected = [
        "gt/10.png no_partner*",
        "gt/11.gt.txt no_partner*",
        "gt/12.png undecodable*",
        "gt/13.gt.txt undecodable*",
        "gt/14.gt.txt empty*",
        "gt/15.png too_narrow*",
        "gt/16.png vertical*",
        "gt/17.png several_lines",
        "gt/18.png inverted",
        "gt/20.png invisible_character",
        "gt/21.png look_alike",
        "gt/22.png rare_character",
        "gt/23.png reversed",
        "gt/copy.bmp duplicated",
        "held/39.png in_train_and_eval",
    ];
    assert_eq!(problems(&dir.run("ocrtrain check gt --eval held --json").exits(1).out), expected);
    dir.run("ocrtrain check gt").exits(1).prints("unusable    gt/13.gt.txt: it is not UTF-8 text; save it as UTF-8");

    dir.train("gt --eval held --output out --max-lines 1")
        .ok()
        .says("unusable: 2 undecodable, 2 no partner")
        .says("1 in train and eval");
    assert_eq!(dir.text("out/skipped.txt").lines().count(), 7);
}

#[test]
fn a_model_ranks_wrong_labels_first() {
    let dir = Scratch::new();
    dir.digit_lines("train", 0..200);
    dir.train("train --output out --max-lines 4000").ok();
    dir.digit_lines("gt", 500..530);
    dir.write("gt/507.gt.txt", "4711 0815 4711");
    dir.write("gt/521.gt.txt", dir.text("gt/521.gt.txt") + " 99x");
    let run = dir.run("ocrtrain check gt --model out --top 2 --json").ok();
    assert!(problems(&run.out).contains(&"gt/521.png not_in_alphabet".into()));
    let report = run.json();
    let suspects = report["suspects"].as_array().unwrap();
    assert!(suspects.iter().map(|suspect| &suspect["file"]).eq(["gt/507.png", "gt/521.png"]));
    dir.run("ocrtrain check gt --top 2").exits(2);
}
