//! A figure is of all the input, and says how sure it is.

use crate::support::{Scratch, digits};

fn with_model(lines: u64) -> Scratch {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..lines);
    dir.train("lines --output run --max-lines 8").ok();
    dir
}

#[test]
fn a_gate_fails_if_it_could_not_score_a_line() {
    let dir = with_model(4);
    let gate = "ocrtrain eval run lines --fail-above 100";
    dir.run(gate).ok();
    dir.write("lines/3.unusable", "");
    dir.run(gate).ok();
    dir.write("lines/2.png", "not a picture");
    dir.run(gate).exits(1).says("--fail-above").says("lines/2.png");
}

#[test]
fn a_figure_from_few_lines_says_so_and_has_a_wider_interval() {
    let dir = with_model(40);
    let summary = dir.summary("run");
    assert!(summary["eval_too_few"] == true && summary["eval_rendered"] == false);
    assert!(dir.text("run/train.log").contains("too few lines to tell"));

    let width = |inputs: &str, too_few: bool| {
        let scores = dir.run(&format!("ocrtrain eval run {inputs} --json")).json();
        assert_eq!(scores["too_few_lines"], too_few);
        let [low, high] = [0, 1].map(|end| scores["cer_interval"][end].as_f64().unwrap());
        assert!((low..=high).contains(&scores["cer"].as_f64().unwrap()));
        high - low
    };
    assert!(width("lines/0.png lines/1.png lines/2.png", true) > 2.0 * width("lines", false));
}

#[test]
fn a_figure_from_rendered_lines_says_so() {
    let dir = Scratch::new();
    dir.write("numbers", digits());
    dir.train("--text numbers --output run --max-lines 8").ok().prints("only rendered");
    assert_eq!(dir.summary("run")["eval_rendered"], true);
}

#[test]
fn letter_case_can_be_ignored() {
    let dir = Scratch::new();
    dir.write("model/model.traineddata", crate::support::sample("stock/latin-tiny-float.traineddata"));
    dir.digit_lines("lines", 0..1);
    let reading = dir.run("ocrtrain recognize model lines/0.png --language-model none").ok().out;
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    dir.write("lines/0.gt.txt", reading.chars().map(swap).collect::<String>());
    assert_ne!(dir.run("ocrtrain eval model lines --json").json()["cer"], 0.0);
    assert_eq!(dir.run("ocrtrain eval model lines --ignore-case --json").json()["cer"], 0.0);
}

#[test]
fn a_comparison_on_one_line_gives_no_verdict_and_a_mark_is_printed_as_itself() {
    let dir = with_model(4);
    dir.write("lines/0.gt.txt", "\u{902}");
    let output = dir.run("ocrtrain eval run lines/0.png --compare run").ok();
    output.prints(": too few lines to tell\n").prints("\"◌\u{902}\"");
}
