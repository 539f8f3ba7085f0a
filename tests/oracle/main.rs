//! Exchanges files with Tesseract 5.3's real programs in both directions, and measures accuracy on real scans.
//!
//! These need the Debian packages that `.ci/run` installs, and the ground truth in `../shared/data`. They are ignored
//! unless asked for: `cargo test --test oracle -- --ignored`.

mod book;
mod deploying;
mod drop_in;
mod fine_tuning;
mod ground_truth;
mod interoperation;
mod language;
mod reading;
mod report;
mod scans;
mod scripts;
mod settings;
#[path = "../support/mod.rs"]
mod support;
mod whole_pages;

use ocrtrain_text::{ErrorCounts, Order, clean_line};
use support::{Scratch, repository};

const FONTS: &str = "/usr/share/fonts";

/// The file of an installed language.
fn installed(dir: &Scratch, language: &str) -> String {
    let facts = dir.run(&format!("ocrtrain inspect {language}")).ok().out;
    let first_row = facts.lines().next().unwrap();
    first_row["file".len()..].trim().into()
}

/// A scratch folder with links to the scoring script and the shared data.
fn scratch() -> Scratch {
    let dir = Scratch::new();
    for (link, target) in [("score.py", "tools/peers/score.py"), ("data", "../shared/data")] {
        let path = repository(target);
        assert!(path.exists(), "{target} is missing");
        let quoted = shlex::try_quote(path.to_str().unwrap()).unwrap();
        dir.run(&format!("ln -s {quoted} {link}")).ok();
    }
    dir
}

/// The CER of a model as Tesseract reads it.
fn score(dir: &Scratch, model: &str, folder: &str) -> f64 {
    dir.run(&format!("python3 score.py {model} {folder}")).json()["cer"].as_f64().unwrap()
}

/// The percentage of characters in which `recognize` differs from Tesseract, on every `step`th image of a folder.
fn disagreement(dir: &Scratch, model: &str, folder: &str, step: usize) -> f64 {
    let names = dir.names(folder).into_iter().filter(|name| name.ends_with(".png"));
    let images: Vec<String> = names.step_by(step).map(|name| format!("{folder}/{name}")).collect();
    dir.write("images", images.join("\n"));
    let theirs = dir.run(&format!("tesseract images - --psm 13 --tessdata-dir . -l {model}")).ok().out;
    let ours =
        dir.run(&format!("ocrtrain recognize {model}.traineddata --language-model none {}", images.join(" "))).ok().out;
    assert!(
        ours.lines().count() == images.len() && theirs.split_whitespace().count() >= images.len(),
        "nothing was read"
    );
    let mut counts = ErrorCounts::default();
    // Tesseract puts a form feed between images.
    for (theirs, ours) in theirs.split('\u{C}').zip(ours.lines()) {
        counts.add(&clean_line(theirs, Order::Logical), ours);
    }
    counts.cer()
}

/// Asserts that a CER is within its limit, and prints both for `--show-output`.
///
/// A limit lies about half a point above what the product gives, or a quarter of it if that is more. That allows for
/// other cores and instruction sets, which round otherwise, and still catches a real regression.
#[track_caller]
fn assert_cer(what: &str, cer: f64, limit: f64) {
    println!("{what}: CER {cer:.2}%, limit {limit}%");
    assert!(cer <= limit, "{what}: {cer}% is above {limit}%");
}
