//! The Makefile for training runs.

use crate::support::{Output, Scratch, TINY, digits, finish, repository};

fn make(dir: &Scratch, arguments: &str) -> Output {
    let mut command = dir.command(&format!("make MODEL_NAME=m DATA_DIR='my data' {arguments}"));
    command.arg("-f").arg(repository("Makefile")).env("OCRTRAIN", env!("CARGO_BIN_EXE_ocrtrain"));
    finish(command.env("FONTCONFIG_FILE", repository("tests/support/no-fonts.conf")))
}

#[test]
fn only_what_changed_is_redone_and_clean_spares_the_users_files() {
    let dir = Scratch::new();
    let lines = "my data/m-ground-truth/it's a folder";
    dir.digit_lines(lines, 0..20);
    dir.pair(&format!("{lines}/a line $x"), (200, 36), "12 34");
    let users_files = [
        "my data/m/m.wordlist",
        "my data/m/notes.txt",
        "my data/m/eval/mine.log",
        &format!("{lines}/0.box"),
        &format!("{lines}/0.lstmf"),
    ];
    for file in users_files {
        dir.write(file, "12\n");
    }
    let run =
        |arguments: &str| make(&dir, &format!("NET_SPEC={TINY} RATIO_TRAIN=0.8 MAX_ITERATIONS=40 {arguments}")).ok();

    run("training").says("16 lines, 0 skipped");
    assert_eq!(dir.model("my data/m.traineddata").language().unwrap().words, ["12"]);
    assert!(dir.texts("my data/m/list.train").len() == 16 && dir.texts("my data/m/list.eval").len() == 5);
    run("--question training unicharset lists proto-model");
    run("training").prints("Nothing to be done");
    run("training MAX_ITERATIONS=60 DEVICE=cpu").says("resumed after 40 lines");
    dir.write(&format!("{lines}/1.gt.txt"), "5678");
    run("training EPOCHS=2").says("the earlier run is now in").says("from scratch");
    assert_eq!(dir.summary("my data/m/checkpoints")["lines_trained"], 32);

    let rest = run("traineddata evaluation plot charfreq EPOCHS=2").prints("BCER eval=").prints("int8 costs");
    assert!(!rest.err.contains("lines/s") && image::open(dir.path("my data/m/m.plot_cer.png")).is_ok());
    run("--question traineddata evaluation plot EPOCHS=2");

    run("clean clean-box");
    assert!(users_files.iter().all(|file| dir.path(file).exists()) && dir.path("my data/m.traineddata").exists());
    assert_eq!(
        dir.path("my data/m").read_dir().unwrap().count(),
        4,
        "two files, a folder of the user's, and the earlier run"
    );
}

#[test]
fn without_a_net_spec_it_trains_tesstrains_network() {
    let dir = Scratch::new();
    dir.digit_lines("my data/m-ground-truth", 0..12);
    make(&dir, "training MAX_ITERATIONS=1").ok().says("Lfys48 Lfx96 Lrx96 Lfx192");
}

#[test]
fn it_trains_from_a_text_and_fine_tunes() {
    let dir = Scratch::new();
    dir.write("my text", digits());
    let text = "TEXT='my text' FONTS='DejaVu Sans, DejaVu Serif Bold' MAX_ITERATIONS=8";
    make(&dir, &format!("training {text} NET_SPEC=fast LANG_TYPE=Indic"))
        .ok()
        .says("in DejaVu Sans, DejaVu Serif Bold");
    assert_eq!(dir.model("my data/m.traineddata").codec().blank(), 2);

    dir.pair("my data/tuned-ground-truth/a", (200, 36), "12 x");
    make(&dir, "training MODEL_NAME=tuned START_MODEL=m TESSDATA='my data' LEARNING_RATE=0.01 MAX_ITERATIONS=8")
        .ok()
        .says("rate 0.01");
    assert!(dir.text("my data/tuned/unicharset").starts_with("14\n"));
    make(&dir, "training MODEL_NAME=none").exits(2).says("none-ground-truth");
    make(&dir, "help").ok().prints("GROUND_TRUTH_DIR   [my data/m-ground-truth]");
}

#[test]
fn the_targets_that_use_a_run_never_train_it_again() {
    let dir = Scratch::new();
    dir.digit_lines("my data/m-ground-truth", 0..12);
    dir.write("my data/langdata/m/m.config", "tessedit_do_invert 0\n");
    dir.write("my data/m/m.traineddata", "mine");
    let first = make(&dir, &format!("tesseract-langdata plot NET_SPEC={TINY} MAX_ITERATIONS=8 LOG_FILE=log PSM=6"));
    first.ok().says("PSM has no effect").says("is kept as my data/m/m.traineddata.old");
    assert!(dir.text("log").contains("stopped") && dir.model("my data/m.traineddata").invert_threshold() == 0.0);

    let checkpoint = dir.read("my data/m/checkpoints/checkpoint.safetensors");
    make(&dir, "plot evaluation traineddata").ok();
    assert!(dir.read("my data/m/checkpoints/checkpoint.safetensors") == checkpoint);
    make(&dir, &format!("training NET_SPEC={TINY} MAX_ITERATIONS=16")).ok();
    make(&dir, "traineddata").ok().prints("tessdata_best");
    assert!(dir.read("my data/m/tessdata_best/m.traineddata") == dir.read("my data/m.traineddata"));

    let model = dir.read("my data/m.traineddata");
    make(&dir, "training START_MODEL=m TESSDATA='my data'").exits(2).says("is the start model");
    assert!(dir.read("my data/m.traineddata") == model);
    make(&dir, "data/m.traineddata").exits(2).says("no file is a target here");
}

#[test]
fn a_models_name_stays_text() {
    let dir = Scratch::new();
    let name = "a b`touch mark`;'c";
    dir.digit_lines(&format!("my data/{name}-ground-truth"), 0..12);
    let settings = format!("MODEL_NAME={} NET_SPEC={TINY} MAX_ITERATIONS=4", shlex::try_quote(name).unwrap());
    make(&dir, &format!("training evaluation plot {settings}")).ok();
    make(&dir, &format!("--question training evaluation plot {settings}")).ok();
    make(&dir, &format!("training RANDOM_SEED=1 {settings}")).ok().says("the earlier run is now in");
    make(&dir, &format!("clean {settings}")).ok();
    assert!(dir.names(".").iter().all(|name| name != "mark") && dir.names(&format!("my data/{name}")).len() == 1);
}
