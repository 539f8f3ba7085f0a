//! The library as another program uses it: through the `ocrtrain` crate alone.

use std::fs;
use std::path::Path;
use std::thread;

use ocrtrain::{
    CheckConfig, EvalConfig, Event, ExportConfig, ExtractConfig, Model, Notice, Precision, RenderConfig, Run,
    StopReason, Summary, TrainConfig,
};

use crate::embedded::run_silently;
use crate::support::{Scratch, TINY};

fn tiny_config(folder: &Path, output: &str, lines: u64) -> TrainConfig {
    let mut config = TrainConfig::new(folder.join("lines"), folder.join(output));
    config.net_spec = Some(TINY.into());
    config.max_lines = Some(lines);
    config.compute.device = "cpu".parse().unwrap();
    config.compute.threads = Some(2);
    config
}

fn train(config: TrainConfig) -> Summary {
    Run::new(config).unwrap().train(|_| {}).unwrap()
}

#[test]
fn every_job_runs_in_one_process_and_prints_nothing() {
    let set_up = || {
        let dir = Scratch::new();
        dir.digit_lines("lines", 0..60);
        dir.write("lines/orphan.gt.txt", "1");
        dir.write("text.txt", "12 345 漢");
        let command = dir.command("ocrtrain");
        (dir, command)
    };
    run_silently(set_up, || {
        let here = Path::new("");
        let first = train(tiny_config(here, "first", 3000));
        let mut config = tiny_config(here, "second", 40).from_model(&first.model);
        config.net_spec = None;
        let second = train(config);
        assert_eq!([first.lines_trained, second.lines_trained], [3000, 40]);
        assert_eq!(second.eval_cer_before, first.eval_cer);
        assert_eq!(first.skipped, 1);

        let mut model = Model::load("first").unwrap();
        let evaluation = model.evaluate("lines").unwrap();
        assert!(evaluation.errors.cer() < 20.0 && evaluation.lines == 60 && evaluation.skipped.len() == 1);
        let readings = model.recognize_files(&["lines/0.png", "missing.png", "lines/1.png"]).unwrap();
        assert!(readings[1].as_ref().is_err_and(|error| error.to_string().contains("missing.png")));
        let reading = readings[2].as_ref().unwrap();
        assert_eq!(reading.characters.iter().map(|character| &*character.text).collect::<String>(), reading.text);
        assert!(reading.characters.len() > 3 && reading.characters.is_sorted_by_key(|character| character.left));

        let scores = ocrtrain::evaluate(&EvalConfig::new("first", "lines"), drop).unwrap();
        assert_eq!(scores.first.evaluation.errors.cer(), evaluation.errors.cer());
        assert_eq!(ocrtrain::check(&CheckConfig::new("lines"), drop).unwrap().unusable.len(), 1);
        assert_eq!(ocrtrain::extract(&ExtractConfig::new("lines", "records"), drop).unwrap().lines, 60);
        let mut config = ExportConfig::new("first", "small.traineddata");
        config.precision = Some(Precision::Int8);
        assert!(ocrtrain::export(&config, drop).unwrap().int8_cost.is_some());

        let mut notices = Vec::new();
        let pages = ocrtrain::render(&RenderConfig::new("text.txt", "page"), |notice| notices.push(notice)).unwrap();
        assert!(pages == [Path::new("page.tif")] && pages[0].is_file());
        assert!(matches!(notices[..], [Notice::WordsLeftOut { .. }, Notice::Wrote(_)]), "{notices:?}");
    });
}

#[test]
fn two_runs_at_once_give_the_bytes_that_the_program_gives() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..30);
    dir.train("lines --output program --max-lines 200").ok();
    let folder = dir.path("");
    thread::scope(|scope| {
        for output in ["one", "two"] {
            let config = tiny_config(&folder, output, 200);
            scope.spawn(|| train(config));
        }
    });
    for output in ["one", "two"] {
        assert!(dir.read(&format!("{output}/model.traineddata")) == dir.read("program/model.traineddata"));
        assert!(dir.text(&format!("{output}/train.log")).contains("--max-lines was reached"));
        assert!(dir.text(&format!("{output}/report.html")).contains("Finished"));
    }
}

#[test]
fn a_run_that_its_caller_stops_is_resumed_by_the_program_to_the_same_bytes() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..30);
    let run = Run::new(tiny_config(&dir.path(""), "stopped", 400)).unwrap();
    let handle = run.stop_handle();
    let stop_early = |event: Event| {
        if matches!(event, Event::Advanced { progress, .. } if progress.lines >= 100) {
            handle.stop();
        }
    };
    let summary = run.train(stop_early).unwrap();
    assert_eq!(summary.stop_reason, StopReason::Interrupted);
    assert!((100..400).contains(&summary.lines_trained));
    assert_eq!(dir.summary("stopped"), serde_json::to_value(&summary).unwrap());

    dir.train("lines --output stopped --max-lines 400 --resume").ok().says("resumed after");
    dir.train("lines --output unbroken --max-lines 400").ok();
    assert!(dir.read("stopped/model.traineddata") == dir.read("unbroken/model.traineddata"));
}

#[test]
fn bad_settings_and_bad_input_are_errors_that_write_nothing() {
    let dir = Scratch::new();
    let mut config = tiny_config(&dir.path(""), "out", 10);
    let missing = Run::new(config.clone()).unwrap().train(|_| {}).unwrap_err();
    assert!(!missing.is_usage() && missing.to_string().contains("lines"), "{missing}");
    config.dropout = Some(f32::NAN);
    assert!(Run::new(config).is_err_and(|error| error.is_usage()));

    dir.write("text.txt", "a");
    let mut config = RenderConfig::new(dir.path("text.txt"), dir.path("out/page"));
    config.style.degradation = f32::INFINITY;
    assert!(ocrtrain::render(&config, drop).is_err_and(|error| error.is_usage()));
    assert!(!fs::exists(dir.path("out")).unwrap());
}
