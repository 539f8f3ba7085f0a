//! Each way in which a GPU can fail becomes a message. A named device stops the run, and `auto` goes on and says why.

use std::fs;

use crate::{EVAL, Machine, SMALL, train};

#[test]
fn without_a_driver_auto_takes_the_cpu_and_times_nothing() {
    let machine = Machine::with(&[]);
    // An installed driver cannot be hidden, but its GPUs can.
    let listing = machine.on("", "devices --json").json();
    let has_no_driver = listing["cuda_problem"].as_str().is_some_and(|text| text.starts_with("no NVIDIA"));
    let cause = if has_no_driver { "no NVIDIA driver is installed" } else { "NVIDIA driver" };
    let _ = fs::remove_dir_all(machine.path(".cache"));
    machine.on("", &format!("CUDA_VISIBLE_DEVICES= {EVAL} --device cuda")).exits(1).says(cause);
    machine.on("", &format!("CUDA_VISIBLE_DEVICES= {EVAL}")).ok().says("device      cpu (").says(cause);
    assert!(!machine.path(".cache").exists());
}

#[test]
fn a_gpu_that_cannot_work_is_refused_or_passed_over_with_its_cause() {
    for (settings, cause) in [
        ("version=11040", "supports only CUDA 11.4, and 11.8 is needed; install version 520 or later"),
        ("gpus=0", "finds no GPU"),
        ("gpus=1,capability=52", "compute capability is 5.2, and 6.1 is needed"),
        ("gpus=1,bad_context=0", "CUDA_ERROR_DEVICE_UNAVAILABLE"),
        ("gpus=1,crash=0", "crashed (signal: 6"),
        (
            "gpus=1,bad_compiler=1",
            "(the compiler said: ptxas fatal: line 9: no such instruction / Assembly aborted); update",
        ),
        ("gpus=1,wrong=0", "wrong arithmetic"),
        ("gpus=1,memory=1000", "out of memory"),
    ] {
        let machine = Machine::new();
        for device in ["cuda", "cuda:0"] {
            machine.on(settings, &format!("train gt --output out --device {device}")).exits(1).says(cause);
        }
        machine.on(settings, EVAL).ok().says("device      cpu (").says(cause);
        assert!(!machine.path("out").exists() && !machine.path(".cache").exists(), "{settings}");
    }
}

#[test]
fn a_toolkits_stub_hides_no_driver_and_is_named_if_it_is_all_there_is() {
    let stub = "int cuDriverGetVersion() { return 34; }";
    let eval = format!("OCRTRAIN_LSTM=general {EVAL} --device cuda");
    let machine = Machine::new();
    machine.compile("lib/libcuda.so", stub, "");
    machine.on("gpus=1", &eval).ok().says("device      cuda:0");
    fs::rename(machine.path("lib/libcuda.so"), machine.path("lib/libcuda.so.1")).unwrap();
    machine.on("gpus=1", &eval).exits(1).says("only the CUDA toolkit's stub");
}

#[test]
fn a_driver_that_hangs_is_given_up_on() {
    Machine::new()
        .on("hang=0", &format!("OCRTRAIN_PROBE_SECONDS=1 {EVAL} --device cuda:0"))
        .exits(1)
        .says("did not answer");
}

#[test]
fn one_bad_card_does_not_block_a_good_one() {
    for fault in ["bad_context=0", "crash=0", "wrong=0"] {
        let machine = Machine::new();
        let eval = format!("OCRTRAIN_LSTM=general {EVAL}");
        machine
            .on(fault, &format!("{eval} --device cuda"))
            .ok()
            .says("device      cuda:1")
            .says("passed over cuda:0: ");
        machine.on(fault, &format!("{eval} --device cuda:1")).ok();
        machine.on(fault, &eval).ok().says("passed over cuda:0: ").says(", cuda:1 ");
        machine.on(fault, &format!("{eval} --device cuda:1,0")).exits(1).says("cannot use cuda:0");
    }
}

#[test]
fn the_checkpoint_survives_a_lost_gpu() {
    let machine = Machine::with_cublas();
    let train = |output| {
        let flags = "--max-lines 96 --batch-size 8 --checkpoint-every 0 --device cuda --resume";
        format!("train gt --net-spec {SMALL} --output {output} {flags}")
    };
    machine.on("", &train("probed")).ok();
    // Now that the checks are remembered, all launches belong to the run. The GPU is lost in its second round.
    machine.on("", &train("whole")).ok();
    let kernels = machine.count("launch") - machine.count("launch sgemm") - machine.count("launch memset");
    machine
        .on(&format!("lose_after={}", kernels * 5 / 6), &train("cut"))
        .exits(1)
        .says("on cuda:0 failed with CUDA_ERROR_LAUNCH_FAILED")
        .says("--resume");
    machine.on("", &train("cut")).ok().says("resumed after 64 lines");
    assert!(machine.read("cut/model.traineddata") == machine.read("whole/model.traineddata"));
}

#[test]
fn a_gpu_that_is_wrong_only_at_the_size_of_the_job_is_refused() {
    let machine = Machine::with_cublas();
    let command = |output: &str, flags: &str| {
        format!(
            "OCRTRAIN_LSTM=general train gt --net-spec {SMALL} --output {output} --max-lines 0 --device cuda {flags}"
        )
    };
    // The GPU passes the check before its first use. No launch with a small batch is large enough to go wrong.
    machine.on("gpus=1", &command("profiled", "")).ok();
    let settings = "gpus=1,wrong_beyond=40";
    machine.on(settings, &command("small", "--batch-size 2")).ok();
    machine
        .on(settings, &command("large", "--batch-size 16"))
        .exits(1)
        .says("wrong arithmetic in this model's gradient");
    let eval = format!("OCRTRAIN_LSTM=general {EVAL} --device cuda");
    machine.on(settings, &eval).exits(1).says("wrong arithmetic in this model's output");
    assert!(!machine.path("large").exists());
}

#[test]
fn auto_passes_over_a_gpu_that_has_filled_up_or_gone_bad_since_it_was_timed() {
    let machine = Machine::with_cublas();
    let auto = |settings: &str, output: &str| {
        let command = format!("OCRTRAIN_LSTM=general {}", train(output, 0, "--device auto"));
        machine.on(&format!("gpus=1,{settings}"), &command).ok()
    };
    auto("", "timed");
    machine.set_speed("Stand-in 0", 1e9);
    auto("", "well").says("device      cuda:0");
    auto("memory=5000", "full").says("device      cpu (").says("passed over cuda:0: cuda:0 is out of memory");
    auto("wrong_beyond=0", "bad").says("device      cpu (").says("passed over cuda:0: wrong arithmetic");
}
