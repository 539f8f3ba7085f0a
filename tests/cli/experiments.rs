//! Settings files, cross-validation, plots of several runs, and folders to deploy.

use crate::support::{Scratch, TINY, finish, sample};

#[test]
fn the_config_of_a_run_repeats_it_to_the_byte_from_any_folder() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..12);
    let flags = r"lines --pattern '\d{3}' --polarity both --learning-rate 0.007 --seed 3 --max-lines 60";
    dir.train(&format!("{flags} --threads 1 --name meter --output first")).ok();
    let mut again = dir.command("ocrtrain train --config ../first/config.toml --output ../second");
    finish(again.current_dir(dir.path("lines")).env_remove("OCRTRAIN_THREADS").env_remove("OCRTRAIN_DEVICE")).ok();
    assert!(dir.read("first/meter.traineddata") == dir.read("second/meter.traineddata"));
    assert_eq!(dir.summary("second")["threads"], 1);

    let before = dir.text("first/config.toml");
    dir.run("ocrtrain train --config first/config.toml --resume --max-lines 70").ok().says("resumed after 60 lines");
    assert_eq!(dir.text("first/config.toml"), before.replace("max-lines = 60", "max-lines = 70"));
}

#[test]
fn flags_beat_the_file_and_an_unknown_key_is_an_error() {
    let dir = Scratch::new();
    dir.pair("lines/a", (200, 36), "ab");
    dir.write("config.toml", sample("v1/config.toml"));
    dir.run(&format!("ocrtrain train --config config.toml --name model --max-lines 2 --net-spec {TINY}")).ok();
    let summary = dir.summary("run");
    assert!(summary["lines_trained"] == 2 && summary["seed"] == 7 && summary["model"] == "run/model.traineddata");

    dir.write("typo.toml", "\u{FEFF}inputs = 'lines'\r\nmax_line = 5\r\n");
    dir.run("ocrtrain train --config typo.toml --output other")
        .exits(2)
        .says("typo.toml: there is no setting called \"max_line\"; did you mean max-lines?");
}

#[test]
fn a_flag_turns_off_a_switch_of_the_file() {
    let dir = Scratch::new();
    dir.pair("lines/a", (200, 36), "ab");
    dir.write("config.toml", "inputs = 'lines'\nvertical = true\nmax-lines = 0\n");
    dir.train("--config config.toml --output on").ok();
    dir.train("--config config.toml --output off --vertical=false").ok();
    assert!(dir.text("on/config.toml").contains("vertical = true"));
    assert!(!dir.text("off/config.toml").contains("vertical"));
}

#[test]
fn every_flag_of_train_is_a_setting() {
    let help = Scratch::new().run("ocrtrain train -h").ok().out;
    let flags: Vec<&str> =
        help.lines().filter_map(|row| row.strip_prefix("      --")?.split([' ', '[']).next()).collect();
    assert!(flags.len() > 50 && flags[..3] == ["config", "output", "name"], "{help}");
    for flag in flags.into_iter().filter(|&flag| flag != "config") {
        let settings = serde_json::from_value::<ocrtrain::TrainSettings>(serde_json::json!({ flag: null }));
        assert!(settings.is_ok(), "{flag}");
    }
}

#[test]
fn folds_hold_out_each_line_once_and_are_plotted_together() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..10);
    dir.train("lines --folds 3 --max-lines 16 --output cv").ok().prints("standard deviation").says("2 of 3");
    let mut held_out: Vec<_> =
        (1..=3).flat_map(|fold| dir.texts(&format!("cv/fold-{fold}/evaluation.arrow"))).collect();
    let mut all = dir.texts("lines");
    held_out.sort();
    all.sort();
    assert_eq!(held_out, all);

    let result: serde_json::Value = serde_json::from_slice(&dir.read("cv/folds.json")).unwrap();
    let sum: f64 = (1..=3).map(|fold| dir.summary(&format!("cv/fold-{fold}"))["eval_cer"].as_f64().unwrap()).sum();
    assert!((result["eval_cer"]["mean"].as_f64().unwrap() - sum / 3.0).abs() < 1e-9);
    dir.run("ocrtrain train --config cv/fold-2/config.toml --output again").ok();
    assert!(dir.read("again/model.traineddata") == dir.read("cv/fold-2/model.traineddata"));
    dir.train("lines --folds 11 --output many").exits(1).says("at least as many different line images");
    dir.train("lines --folds 3 --held-out 0.2 --output many").exits(2);

    let colours = |runs: &str| {
        dir.run(&format!("ocrtrain plot {runs} --output plot.png")).ok();
        let picture = image::open(dir.path("plot.png")).unwrap().into_rgb8();
        [[20, 90, 170], [220, 110, 10]].map(|colour| picture.pixels().any(|pixel| pixel.0 == colour))
    };
    assert_eq!([colours("cv/fold-1"), colours("cv/fold-1 cv/fold-2")], [[true, false], [true, true]]);
    assert_eq!(colours("cv"), [true, true]);
}

#[test]
fn every_run_of_a_plot_can_be_told_and_its_loss_is_drawn_before_any_evaluation() {
    let dir = Scratch::new();
    let legend = |names: [&str; 2]| {
        for name in names {
            dir.write(&format!("{name}/metrics.jsonl"), "");
            dir.write(
                &format!("{name}/progress.jsonl"),
                r#"{"lines":200,"steps":25,"seconds":1,"loss":2,"learning_rate":1}"#,
            );
        }
        dir.run(&format!("ocrtrain plot {} --loss --output plot.png", names.join(" "))).ok();
        let picture = image::open(dir.path("plot.png")).unwrap().into_rgb8();
        let below_chart: Vec<_> = picture.rows().skip(600).flatten().map(|pixel| pixel.0).collect();
        assert!(below_chart.contains(&[20, 90, 170]) && below_chart.contains(&[220, 110, 10]));
        below_chart
    };
    let long = |end: &str| format!("{}{end}", "long-name-".repeat(20));
    for [one, other] in [[long("1"), long("2")], ["हिन्दी".into(), "मराठी".into()], ["日本".into(), "中国".into()]]
    {
        assert!(legend(["a", &one]) != legend(["a", &other]), "{one}");
    }
}

#[test]
#[cfg(unix)]
fn an_interrupted_cross_validation_saves_its_fold_and_starts_no_other() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..6);
    let running =
        dir.start(&format!("ocrtrain train lines --net-spec {TINY} --folds 2 --max-lines 99999999 --output cv"));
    crate::support::wait_until(|| dir.path("cv/fold-1/config.toml").exists());
    running.signal("INT").finish().exits(130).prints("add --resume");
    assert!(dir.path("cv/fold-1/summary.json").exists() && !dir.path("cv/fold-2").exists());
}

#[test]
fn export_stores_settings_and_leaves_a_folders_own_configs_alone() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-float.traineddata"]);
    dir.write("tessdata/configs/hocr", "mine");
    let export = "ocrtrain export latin-tiny-float.traineddata --tessdata tessdata";
    dir.run(&format!("{export} --set tessedit_char_whitelist=a --set 'tessedit_char_whitelist=a =b'"))
        .ok()
        .prints("--tessdata-dir tessdata -l latin-tiny-float");
    let config = dir.model("tessdata/latin-tiny-float.traineddata").language().unwrap().config;
    assert_eq!(config.unwrap(), "tessedit_char_whitelist a =b\n");
    assert_eq!(dir.text("tessdata/configs/hocr"), "mine");
    assert_eq!(dir.text("tessdata/configs/pdf"), "tessedit_create_pdf 1\n");

    for fault in ["--set key", "--set 'a b=1'", "--set 'a=1\nb 2'", "--name a/b"] {
        dir.run(&format!("{export} {fault}")).exits(2);
    }
}
