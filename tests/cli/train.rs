//! `ocrtrain train` learns, gives the same bytes for the same seed, and obeys each of its flags.

use crate::support::{Scratch, digits, finish};

#[test]
fn a_model_learns_to_read_lines_that_it_has_not_seen() {
    let dir = Scratch::new();
    dir.digit_lines("train", 0..300);
    dir.digit_lines("unseen", 1000..1030);
    let run = dir.train("train --output 'my out' --name digits --max-lines 5000").ok();
    assert!(run.err.lines().any(|line| line.starts_with("device      cpu (")));
    run.says("Muon, batch size 4 then 8")
        .says("lines/s, CER")
        .says(" left")
        .prints("tesseract IMAGE - --tessdata-dir 'my out' -l digits");

    let summary = dir.summary("my out");
    assert_eq!((&summary["device"], &summary["stop_reason"]), (&"cpu".into(), &"max_lines".into()));
    assert_eq!([&summary["lines_trained"], &summary["eval_lines"], &summary["skipped"]], [5000, 30, 0]);
    assert!(summary["eval_cer"].as_f64().unwrap() < 5.0 && summary["lines_per_second"].as_f64().unwrap() > 0.0);
    assert!(dir.text("my out/train.log").contains("begun to read"));

    dir.run("ocrtrain export 'my out' --int8 --output small.traineddata").ok().prints("on 30 lines that the run was");
    for model in ["'my out'", "'my out/digits.traineddata'", "'my out/checkpoint.safetensors'", "small.traineddata"] {
        let scores = dir.run(&format!("ocrtrain eval {model} unseen --json")).json();
        assert!(scores["cer"].as_f64().unwrap() < 5.0 && scores["lines"] == 30, "{model}: {scores}");
    }

    // White on black is read too.
    let mut negative = image::open(dir.path("unseen/1000.png")).unwrap();
    negative.invert();
    negative.save(dir.path("negative.png")).unwrap();
    let read = dir.run("ocrtrain recognize 'my out' unseen/1000.png negative.png").ok().out;
    let rows: Vec<&str> = read.lines().collect();
    assert!(rows.len() == 2 && rows[0].len() > 10 && rows[0] == rows[1], "{read}");

    // Training on wrong labels only harms the model, so the one that it started from is exported.
    for line in 0..300 {
        dir.write(&format!("train/{line}.gt.txt"), "1234");
    }
    dir.run("ocrtrain train train --eval unseen --from 'my out' --output worse --max-lines 300 --learning-rate 0.01")
        .ok()
        .says("never improved");
    assert_eq!(dir.read("worse/model.traineddata"), dir.read("my out/digits.traineddata"));
}

#[test]
fn text_and_fonts_are_enough_and_a_run_without_a_budget_ends_by_itself() {
    let dir = Scratch::new();
    dir.write("numbers.txt", digits() + "१२३");
    dir.train("--text numbers.txt --font 'dejavu sans mono' --output out")
        .ok()
        .says("U+0967")
        .says("until CER stops improving");
    assert_eq!(dir.summary("out")["stop_reason"], "no_improvement");
    assert!(dir.summary("out")["eval_cer"].as_f64().unwrap() < 5.0);
}

#[test]
fn the_built_in_english_covers_printable_ascii() {
    let dir = Scratch::new();
    dir.train("--lang eng --output out --max-lines 8").ok().says("DejaVu Serif, DejaVu Sans, DejaVu Sans Mono");
    let ascii: Vec<String> = ('!'..='~').map(String::from).collect();
    dir.run("ocrtrain inspect out/model.traineddata").ok().prints(&ascii.join(" "));
    dir.train("--lang xyz --output other").exits(1).says("is not a language of Tesseract's");
}

#[test]
fn the_same_seed_gives_the_same_bytes_and_every_flag_changes_them() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    dir.run("ocrtrain extract lines --output records").ok();
    let model = |name: &str, arguments: &str| {
        dir.train(&format!("--output {name} --max-lines 60 --threads 3 {arguments}")).ok();
        dir.read(&format!("{name}/model.traineddata"))
    };
    let first = model("first", "lines");
    assert!(first == model("again", "lines") && first == model("from-records", "records"));
    let distorted = model("distorted", "lines --augment always");
    assert!(distorted == model("distorted-again", "lines --augment always"));
    for flag in ["dropout", "distortion", "splicing"] {
        assert!(distorted != model(flag, &format!("lines --augment always --{flag} 0.7")), "{flag} was ignored");
    }
    let flags = [
        "--seed 1",
        "--batch-size 5",
        "--learning-rate 0.01",
        "--augment always",
        "--eval lines",
        "--optimiser adamw",
        "--weight-decay 0.01",
    ];
    for (index, flag) in flags.iter().enumerate() {
        assert!(first != model(&index.to_string(), &format!("lines {flag}")), "{flag} was ignored");
    }
}

#[test]
fn rendered_lines_join_real_ones_at_the_share_that_is_asked_for() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    dir.write("words", "only letters here");
    dir.train("lines --text words --rendered-share 0.25 --epochs 2 --output out --contact-sheet sheet.png").ok();
    // An epoch has 19 real lines and 7 rendered ones.
    assert_eq!([&dir.summary("out")["lines_trained"], &dir.summary("out")["eval_lines"]], [52, 1]);
    assert!(dir.model("out/model.traineddata").codec().encode("12 hello").is_ok() && dir.path("sheet.png").exists());
}

#[test]
fn every_preset_trains() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..2);
    let weights = ["fast", "balanced", "best"].map(|preset| {
        dir.run(&format!("ocrtrain train lines --preset {preset} --max-lines 2 --output {preset}")).ok();
        dir.model(&format!("{preset}/model.traineddata")).spec().weights(12)
    });
    assert!(weights.is_sorted_by(|a, b| a < b), "{weights:?}");
}

#[test]
fn the_default_network_is_balanced_and_a_preset_keeps_tesstrains() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..2);
    dir.run("ocrtrain train lines --max-lines 0 --output default").ok().says("Mp2,1 S6,1 Lbx96 Lbx96 O1c#]");
    dir.run("ocrtrain train lines --max-lines 0 --output old --preset tesstrain --optimiser adamw")
        .ok()
        .says("[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c#]")
        .says("AdamW, batch size 4 then 8, learning rate 0.004 then 0.005, weight decay 0.02");
}

#[test]
fn the_number_of_threads_changes_no_setting() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    for optimiser in ["muon", "adamw"] {
        let recipe = |threads: usize| {
            let run = format!("{optimiser}-{threads}");
            dir.train(&format!("lines --max-lines 16 --optimiser {optimiser} --threads {threads} --output {run}")).ok();
            dir.checkpoint(&run).unwrap().recipe
        };
        assert_eq!(recipe(1), recipe(24));
    }
}

#[test]
fn each_budget_is_used_up() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    for (flags, reason, lines) in
        [("--epochs 3 --held-out 0", "epochs", 60), ("--max-lines 7 --epochs 1", "max_lines", 7)]
    {
        dir.train(&format!("lines --output {reason} {flags}")).ok();
        let summary = dir.summary(reason);
        assert_eq!((&summary["stop_reason"], &summary["lines_trained"]), (&reason.into(), &lines.into()));
    }
    dir.train("lines --output timed --max-time 0.2").ok();
    assert_eq!(dir.summary("timed")["stop_reason"], "max_time");
}

#[test]
fn too_few_lines_are_all_trained_on() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..5);
    dir.train("lines --output out --epochs 1").ok().says("too few lines").prints("on 5 training lines");
    assert!(dir.summary("out")["lines_trained"] == 5 && dir.summary("out")["eval_cer"].is_null());
}

#[test]
fn the_learning_rate_counts_when_continuing_and_flags_that_cannot_are_refused() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata", "stock/latin.lstmf"]);
    let from = "ocrtrain train latin.lstmf --from latin-tiny-int.traineddata --max-lines 16";
    let latest = |rate: &str| {
        dir.run(&format!("{from} --output {rate} --learning-rate {rate}")).ok().says(&format!("learning rate {rate},"));
        dir.run(&format!("ocrtrain export {rate}/checkpoint.safetensors --output latest.traineddata")).ok();
        dir.read("latest.traineddata")
    };
    assert!(latest("0.001") != latest("0.002"));
    for flags in [
        "--net-spec [1,8,0,1O1c]",
        "--norm-mode 1",
        "--rendered-share 0.5",
        "--keep-layers 2",
        "--augment never --dropout 0.1",
        "--learning-rate nan",
        "--batch-size 0",
        "--name a/b",
    ] {
        dir.run(&format!("{from} --output refused {flags}")).exits(2);
    }
    dir.run("ocrtrain train latin.lstmf --output refused --font Arial").exits(2).says("add --text");
    assert!(!dir.path("refused").exists());
}

#[test]
fn an_unsupported_network_stops_before_anything_is_written() {
    let dir = Scratch::new();
    dir.run("ocrtrain train --lang eng --output out --net-spec '[1,36,0,1 L2xy16 O1c1]'")
        .exits(1)
        .says("cannot use `L2xy16`");
    dir.run("ocrtrain train --lang eng --output out --net-spec '[1,36,0,1 Mp3,200 O1c1]'").exits(1).says("too narrow");
    assert!(!dir.path("out").exists());
}

#[test]
fn a_named_device_never_falls_back() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata", "stock/latin.lstmf"]);
    let eval = |flags: &str, variable: &str, value: &str| {
        let mut command = dir.command(&format!("ocrtrain eval latin-tiny-int.traineddata latin.lstmf {flags}"));
        finish(command.env(variable, value))
    };
    eval("", "OCRTRAIN_DEVICE", "cuda:99").exits(1).says("cannot use");
    eval("--device cpu --threads 3", "OCRTRAIN_DEVICE", "cuda").ok().says("cpu (3 threads");
    eval("--device 0", "OCRTRAIN_DEVICE", "cpu").exits(2).says("write cuda:0 or opencl:0 for the GPU");
    eval("--device cuda:1,1", "OCRTRAIN_DEVICE", "cpu").exits(2).says("named twice");
    eval("", "OCRTRAIN_SIMD", "portable").ok().says("portable");
    eval("", "OCRTRAIN_SIMD", "mmx").exits(1).says("this processor has");
}
