//! Which variant is used, and that the choice changes no result.

use std::fs;

use crate::{EVAL, Machine, SMALL, train};

#[test]
fn a_run_repeats_and_resumes_to_the_byte_whichever_variant_won() {
    let machine = Machine::with_cublas();
    let run = |settings: &str, output: &str, lines, variable: &str| {
        let command = train(output, lines, "--device cuda --resume --refresh-profile");
        machine.on(&format!("gpus=1,{settings}"), &format!("OCRTRAIN_LSTM={variable} {command}")).ok()
    };
    run("", "general", 18, "general").says("kernels     Lfys4 general, Lbx5 general");
    run("", "fastest", 18, "auto").says("Lbx5 resident");
    machine.assert_same_bytes("fastest", "general");
    assert!(!run("slow=lstm_resident", "another", 18, "auto").err.contains("resident"));
    machine.assert_same_bytes("another", "general");
    for (variant, kernel) in [
        ("columns", "lstm_columns"),
        ("stepwise", "lstm_stepwise"),
        ("graph", "graph"),
        ("cooperative", "lstm_cooperative"),
        ("wide", "lstm_wide"),
        ("wide_cooperative", "lstm_wide_cooperative"),
    ] {
        machine
            .on("gpus=1", &format!("OCRTRAIN_LSTM={variant} {}", train(variant, 18, "--device cuda")))
            .ok()
            .says(variant);
        let log = machine.text("log");
        assert!(log.rsplit("launch adamw").nth(1).unwrap().contains(&format!("launch {kernel}")), "{variant}");
        machine.assert_same_bytes(variant, "general");
    }

    // The run is cut in its third round, and goes on with another kernel.
    let long = |output| train(output, 120, "--device cuda --resume --checkpoint-every 0");
    machine.on("gpus=1", &long("whole")).ok();
    machine.on("gpus=1,lose_after=500", &long("cut")).exits(1);
    machine.on("gpus=1", &format!("OCRTRAIN_LSTM=cooperative {}", long("cut"))).ok().says("resumed after");
    machine.assert_same_bytes("cut", "whole");
}

#[test]
fn a_variant_that_is_wrong_or_crashes_is_passed_over() {
    for (fault, cause) in
        [("wrong_in", "its results differ from the general kernel's"), ("crash_in", "the NVIDIA driver crashed")]
    {
        let machine = Machine::new();
        let settings = format!("gpus=1,{fault}=lstm_resident");
        let run = machine.on(&settings, &train("out", 6, "--device cuda")).ok();
        run.says(&format!("passed over the resident kernel for Lbx5: {cause}"));
        // The second run finds the fault in the cache, and does not try that kernel again.
        machine.on(&settings, &train("again", 6, "--device cuda")).ok().says(cause);
        assert_eq!((machine.count("context"), machine.count("launch lstm_resident")), (1, 0));
    }
}

#[test]
fn a_trial_that_was_killed_from_outside_is_not_remembered() {
    let machine = Machine::with_cublas();
    let run = |settings, output| {
        machine.on(settings, &format!("OCRTRAIN_LSTM=resident {}", train(output, 0, "--device cuda"))).ok()
    };
    run("gpus=1,killed_in=lstm_resident", "killed").says("Lbx5 general").says("was ended from outside");
    run("gpus=1", "again").says("Lbx5 resident");
}

#[test]
fn kernels_are_timed_at_the_batch_that_the_run_gets_on_a_gpu() {
    let machine = Machine::with_cublas();
    // A minute buys a GPU more lines than the CPU, and so larger batches. Losing the GPU ends the run early.
    let flags = "--max-time 60 --threads 1 --device cuda";
    let command = format!("OCRTRAIN_LSTM=resident train gt --net-spec [1,6,0,1S6,3Lfx2O1c1] --output out {flags}");
    machine.on("gpus=1,lose_after=400", &command).exits(1).says("batch size 8 then 32");
    let profile = fs::read_dir(machine.path(".cache")).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
    let tunings: Vec<_> =
        profile.map(|text| String::from_utf8(text).unwrap()).filter(|text| text.contains("kernels of")).collect();
    assert!(matches!(&tunings[..], [only] if only.contains("in batches of 32;")), "{tunings:?}");
}

#[test]
fn a_fused_convolution_is_timed_and_chosen_and_changes_no_bit() {
    let machine = Machine::with_cublas();
    for (output, variant, chosen) in [("general", "general", "Cr3,3,4 general"), ("fastest", "auto", "Cr3,3,4 fused")] {
        let flags = format!("--output {output} --max-lines 6 --batch-size 3 --device cuda");
        let command =
            format!("OCRTRAIN_LSTM={variant} train gt --net-spec [1,6,0,1Ct3,3,3Mp2,2Cr3,3,4Mp3,1O1c1] {flags}");
        machine.on("gpus=1,slow=gather_windows", &command).ok().says(chosen);
    }
    let log = machine.text("log");
    assert!(!log.rsplit("launch adamw").nth(1).unwrap().contains("gather_windows"));
    machine.assert_same_bytes("fastest", "general");
}

#[test]
fn bench_shows_every_variants_time_and_the_winner() {
    let machine = Machine::with_cublas();
    let bench = format!("bench --net-spec {SMALL} --batch-sizes 2 --seconds 0 --device cuda");
    let report = machine.on("gpus=1", &format!("{bench} --json")).json();
    let kernels = &report["devices"][1]["batches"][0]["kernels"];
    for (kernel, expected) in [
        (&kernels[0], &["general", "resident", "columns"][..]),
        (&kernels[1], &["general", "resident", "stepwise", "graph", "cooperative", "wide", "wide_cooperative"]),
    ] {
        let variants = kernel["variants"].as_array().unwrap();
        assert!(variants.iter().map(|tried| &tried["variant"]).eq(expected), "{kernel}");
        let milliseconds = |tried: &&serde_json::Value| tried["ms"].as_f64().unwrap();
        let fastest = variants.iter().min_by(|a, b| milliseconds(a).total_cmp(&milliseconds(b))).unwrap();
        assert_eq!(fastest["variant"], kernel["chosen"]);
    }
    machine.on("gpus=1", &bench).ok().prints("Lbx5 in batches of 2          resident     general ");
}

#[test]
fn a_gpu_too_small_for_a_cooperative_launch_does_without() {
    let machine = Machine::new();
    let pinned = format!("OCRTRAIN_LSTM=cooperative {EVAL} --device cuda");
    machine.on("gpus=1,multiprocessors=1", &pinned).ok().says("Lbx5 general");
    machine
        .on("", &format!("OCRTRAIN_LSTM=fastest {EVAL}"))
        .exits(1)
        .says("it must be auto or one of general, resident");
}
