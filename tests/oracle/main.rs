//! Both directions against Tesseract 5.3's real programs, and accuracy on real scans.
//!
//! These need the Debian packages that `.ci/run` installs, and the ground truth in `../shared/data`. They are ignored
//! unless asked for: `cargo test --test oracle -- --ignored`.

mod drop_in;
mod fine_tuning;
mod ground_truth;
mod interoperation;
mod language;
mod reading;
mod report;
mod scripts;
mod settings;
#[path = "../support/mod.rs"]
mod support;

use ocrtrain_text::{ErrorCounts, Order, clean_line};
use support::{Scratch, repository};

const FONTS: &str = "/usr/share/fonts";

/// The file of an installed language.
fn installed(dir: &Scratch, language: &str) -> String {
    dir.run(&format!("ocrtrain inspect {language}")).ok().out.lines().next().unwrap()["file".len()..].trim().into()
}

/// A scratch folder with links to the scoring script and the shared data.
fn scratch() -> Scratch {
    let dir = Scratch::new();
    for (link, target) in [("score.py", "tools/peers/score.py"), ("data", "../shared/data")] {
        assert!(repository(target).exists(), "{target} is missing");
        dir.run(&format!("ln -s {} {link}", shlex::try_quote(repository(target).to_str().unwrap()).unwrap())).ok();
    }
    dir
}

/// The CER of a model as Tesseract reads it.
fn score(dir: &Scratch, model: &str, folder: &str) -> f64 {
    dir.run(&format!("python3 score.py {model} {folder}")).json()["cer"].as_f64().unwrap()
}

/// The percentage of characters in which `recognize` differs from Tesseract, on every `step`th image of a folder.
fn disagreement(dir: &Scratch, model: &str, folder: &str, step: usize) -> f64 {
    let names =
        dir.path(folder).read_dir().unwrap().map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
    let mut images: Vec<String> = names.filter(|name| name.ends_with(".png")).collect();
    images.sort();
    let images: Vec<String> = images.into_iter().step_by(step).collect();
    dir.write("images", images.join("\n"));
    let theirs = dir.run(&format!("tesseract images - --psm 13 --tessdata-dir . -l {model}")).ok().out;
    let ours = dir.run(&format!("ocrtrain recognize {model}.traineddata {}", images.join(" "))).ok().out;
    assert!(
        ours.lines().count() == images.len() && theirs.split_whitespace().count() >= images.len(),
        "nothing was read"
    );
    let mut counts = ErrorCounts::default();
    theirs
        .split('\u{C}')
        .zip(ours.lines())
        .for_each(|(theirs, ours)| counts.add(&clean_line(theirs, Order::Logical), ours));
    counts.cer()
}
