//! Fine-tuning with `ocrtrain train --from`.

use ocrtrain_model::Model;

use crate::support::{Scratch, digits};

const BASE: &str = "latin-tiny-int.traineddata";

fn with_base() -> Scratch {
    let dir = Scratch::new();
    dir.copy(&[&format!("stock/{BASE}"), "stock/latin.lstmf"]);
    dir
}

fn weights(model: &Model) -> Vec<Vec<f32>> {
    model.weights().iter().map(|block| block.flatten_all().unwrap().to_vec1().unwrap()).collect()
}

/// The model with the latest weights of a run, which need not be its best.
fn latest(dir: &Scratch, run: &str) -> Model {
    dir.run(&format!("ocrtrain export {run}/checkpoint.safetensors --output latest.traineddata")).ok();
    dir.model("latest.traineddata")
}

#[test]
fn new_characters_are_appended_and_nothing_old_changes() {
    let dir = with_base();
    dir.pair("lines/a", (300, 36), "ferry ± 漢");
    dir.run(&format!("ocrtrain train lines --from {BASE} --output out --max-lines 0"))
        .ok()
        .says("2 characters: '±' '漢'")
        .says("rendered for the scarce ones: '±'\n")
        .says("the starting model does not read these fonts");
    let old = dir.model(BASE);
    let new = dir.model("out/model.traineddata");
    assert!(new.codec().unicharset().texts().eq(old.codec().unicharset().texts().chain(["±", "漢"])));
    assert_eq!(
        (new.codec().encode("The ferry"), new.codec().blank()),
        (old.codec().encode("The ferry"), old.codec().blank())
    );
    assert!(weights(&new).iter().zip(weights(&old)).all(|(new, old)| new.starts_with(&old)));
    let mut expected = old.language().unwrap();
    expected.config = Some("preserve_interword_spaces 1\n".into());
    assert_eq!(new.language().unwrap(), expected);
}

#[test]
fn frozen_and_kept_layers_keep_their_weights() {
    let dir = with_base();
    let old = weights(&dir.model(BASE));
    // For each weight matrix, this gives 1 if training has left it unchanged.
    let unchanged = |name: &str, flags: &str| {
        dir.run(&format!("ocrtrain train latin.lstmf --from {BASE} --output {name} --max-lines 16 {flags}")).ok();
        weights(&latest(&dir, name)).iter().zip(&old).map(|(new, old)| u8::from(new == old)).collect::<Vec<_>>()
    };
    assert_eq!(unchanged("all", ""), [0; 6]);
    assert_eq!(unchanged("one", "--freeze 1"), [1, 0, 0, 0, 0, 0]);
    assert_eq!(unchanged("output", "--freeze 6"), [1, 1, 1, 1, 1, 0]);
    assert_eq!(unchanged("top", "--keep-layers 4 --freeze 4 --net-spec '[Lbx10 O1c#]'"), [1, 1, 1, 0, 0, 0]);
    assert_eq!(dir.summary("top")["net_spec"], "[1,36,0,1 Ct3,3,4 Mp3,3 Lfys8 Lfx8 Lbx10 O1c#]");
    for (flags, cause) in [
        ("--freeze 7", "only 6 trained layers"),
        ("--keep-layers 7 --net-spec [O1c#]", "only 6 layers"),
        ("--keep-layers 2 --net-spec [1,36,0,1O1c#]", "only the new layers"),
    ] {
        dir.run(&format!("ocrtrain train latin.lstmf --from {BASE} --output refused {flags}")).exits(1).says(cause);
    }
}

#[test]
fn rehearsal_keeps_the_old_skill_and_both_are_reported() {
    let dir = Scratch::new();
    dir.write("numbers", digits());
    // The same text with `a` for 0, `b` for 1 and so on.
    let as_letter = |c: char| if c == ' ' { c } else { (c as u8 - b'0' + b'a') as char };
    dir.write("letters", digits().chars().map(as_letter).collect::<String>());
    dir.train("--text numbers --words numbers --degrade 0 --output base --max-lines 3000 --learning-rate 0.006").ok();
    let tune = |name: &str, flags: &str| {
        let train = "ocrtrain train --text letters --degrade 0 --from base";
        let run = dir.run(&format!("{train} --output {name} --max-lines 2000 --learning-rate 0.006 {flags}"));
        run.ok().prints("old domain").err
    };
    tune("kept", "");
    let said = tune("forgotten", "--rehearsal 0");
    let figures = |name: &str| {
        let fields = ["eval_cer_before", "eval_cer", "old_domain_cer_before", "old_domain_cer"];
        fields.map(|field| dir.summary(name)[field].as_f64().unwrap())
    };
    let [before, after, old_before, kept] = figures("kept");
    let [.., forgotten] = figures("forgotten");
    assert!(
        before > 70.0 && after < 15.0 && old_before < 20.0 && kept < 35.0 && forgotten > 70.0,
        "{before} {after} {old_before} {kept} {forgotten}"
    );
    assert!(said.contains("warning: it reads the starting model's own words worse"), "{said}");
}

#[test]
fn a_resumed_run_needs_no_starting_model_and_rehearses_as_before() {
    let dir = with_base();
    dir.pair("lines/a", (300, 36), "ferry ±");
    let train = |flags: &str| dir.run(&format!("ocrtrain train lines latin.lstmf --rehearsal 0.3 {flags}"));
    train(&format!("--from {BASE} --output whole --max-lines 40")).ok();
    train(&format!("--from {BASE} --output parts --max-lines 0")).ok();
    train(&format!("--from {BASE} --output parts --resume --degrade 0.5")).exits(1).says("with no --degrade");
    std::fs::remove_file(dir.path(BASE)).unwrap();
    train("--output parts --resume --max-lines 40").ok();
    assert!(weights(&latest(&dir, "parts")) == weights(&latest(&dir, "whole")));
}

#[test]
fn the_shares_that_are_printed_are_those_of_the_whole_mixture() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    dir.write("text", digits());
    dir.train("lines --max-lines 0 --output base").ok();
    let mixture = "--text text --rendered-share 0.5 --rehearsal 0.2 --held-out 0";
    dir.run(&format!("ocrtrain train lines --from base {mixture} --max-lines 0 --output out"))
        .ok()
        .says("20 lines, 0 skipped; they are 40% of lines")
        .says("mixed with  40% of lines")
        .says("rehearsal   20% of lines");
}
