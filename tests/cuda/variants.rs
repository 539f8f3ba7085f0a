//! Which LSTM variant is used, and that the choice changes no result.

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
    ] {
        machine
            .on("gpus=1", &format!("OCRTRAIN_LSTM={variant} {}", train(variant, 18, "--device cuda")))
            .ok()
            .says(variant);
        let log = machine.text("log");
        assert!(log.split("launch adamw").nth(2).unwrap().contains(&format!("launch {kernel}")), "{variant}");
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
fn bench_shows_every_variants_time_and_the_winner() {
    let machine = Machine::with_cublas();
    let bench = format!("bench --net-spec {SMALL} --batch-sizes 2 --seconds 0 --device cuda");
    let report = machine.on("gpus=1", &format!("{bench} --json")).json();
    let kernels = &report["devices"][1]["batches"][0]["kernels"];
    for (kernel, expected) in [
        (&kernels[0], &["general", "resident", "columns"][..]),
        (&kernels[1], &["general", "resident", "stepwise", "graph", "cooperative"]),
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
