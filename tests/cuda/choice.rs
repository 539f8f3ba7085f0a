//! Which device is used, and what is said and remembered about it.

use crate::{EVAL, Machine, SMALL};

#[test]
fn the_flag_beats_the_variable_and_numbers_follow_cuda() {
    let machine = Machine::new();
    let eval = format!("OCRTRAIN_LSTM=general {EVAL}");
    machine.on("", &format!("OCRTRAIN_DEVICE=cuda:1 {eval}")).ok().says("cuda:1 (Stand-in 1");
    machine.on("", &format!("OCRTRAIN_DEVICE=cuda:1 {eval} --device cuda:0")).ok().says("cuda:0 (Stand-in 0");
    machine.on("", &format!("CUDA_VISIBLE_DEVICES=1 {eval} --device cuda:0")).ok().says("cuda:0 (Stand-in 1");
    machine.on("", &format!("CUDA_VISIBLE_DEVICES=1 {eval} --device cuda:1")).exits(1).says("shows 1 GPU");
    machine.on("", &format!("CUDA_VISIBLE_DEVICES= {eval} --device cuda")).exits(1).says("CUDA_VISIBLE_DEVICES");
    machine.on("", &format!("OCRTRAIN_DEVICE=0 {eval}")).exits(2).says("write cuda:0");
}

#[test]
fn auto_takes_the_fastest_and_a_second_start_repeats_nothing() {
    let machine = Machine::new();
    let train = |output: &str, flags: &str| {
        format!("OCRTRAIN_LSTM=general train gt --net-spec {SMALL} --output {output} --max-lines 0{flags}")
    };
    machine
        .on("", &train("a", ""))
        .ok()
        .says("device      cpu (")
        .says("fastest to train in batches of")
        .says(" lines/s, cuda:");
    assert_eq!(machine.count("context"), 4, "each GPU is checked and timed");
    machine.on("", &train("b", "")).ok().says("device      cpu (");
    assert_eq!(machine.text("log"), "");

    // An interpreter never beats the CPU, so the profile is made to say that the second GPU does.
    machine.set_speed("Stand-in 1", 1e9);
    machine.on("", &train("c", "")).ok().says("device      cuda:1").says("cuda:1 1000000000 lines/s");
    assert_eq!(
        (machine.count("context"), machine.count("launch adamw"), &machine.summary("c")["device"]),
        (1, 1, &"cuda:1".into()),
        "the only update is that of the comparison with the CPU"
    );
    // A GPU that passed on an earlier day may be unusable now.
    machine.on("bad_context=1", &train("d", "")).ok().says("device      cpu (").says("passed over cuda:1: creating");
    machine.on("bad_context=0", &format!("{EVAL} --device cuda")).ok().says("device      cuda:1");

    for (settings, flags, contexts) in
        [("", " --batch-size 2", 2), ("version=12080", "", 4), ("", " --refresh-profile", 4)]
    {
        let output = format!("e{contexts}{}", flags.len());
        machine.on(settings, &train(&output, flags)).ok().says("device      cpu (");
        assert_eq!(machine.count("context"), contexts, "{settings}{flags}");
    }
}

#[test]
fn auto_times_reading_for_a_job_that_reads_and_starts_no_gpu_for_one_line() {
    let machine = Machine::with_cublas();
    machine.on("gpus=1", "recognize base gt/0.png").ok().says("as it is done before a GPU could start");
    assert_eq!(machine.count("context"), 0);
    machine.on("gpus=1", &format!("OCRTRAIN_LSTM=general {EVAL}")).ok().says("as the fastest to read: cpu ");
}

#[test]
fn int16_is_refused_on_a_gpu_but_its_runs_resume_there() {
    let machine = Machine::with_cublas();
    let train = |flags: &str| {
        machine
            .on("gpus=1", &format!("OCRTRAIN_LSTM=general train gt --net-spec {SMALL} --output out --resume {flags}"))
    };
    train("--max-lines 8 --arithmetic int16 --device cuda").exits(1).says("int16 is only for the CPU");
    train("--max-lines 8 --arithmetic int16 --device cpu").ok().says("seed 0, int16");
    train("--max-lines 12 --device cuda").ok().says("seed 0, float32");
    train("--max-lines 16 --device cpu").ok().says("seed 0, int16");
}

#[test]
fn the_cpu_render_and_extract_never_load_the_driver() {
    let machine = Machine::new();
    let loads = |command: &str| {
        let trace = machine.on("", &format!("OCRTRAIN_LSTM=general LD_DEBUG=files {command}")).ok().err;
        trace.contains("libcu") || trace.contains("libOpenCL")
    };
    assert!(loads(&format!("{EVAL} --device cuda")));
    for command in
        [&format!("{EVAL} --device cpu"), "render --text gt/0.gt.txt --outputbase page", "extract gt --output records"]
    {
        assert!(!loads(command) && machine.text("log").is_empty(), "{command}");
    }
}

#[test]
fn devices_lists_memory_driver_libraries_and_health() {
    let machine = Machine::with_cublas();
    let run = machine.on("bad_context=1", "devices").ok().prints("supports CUDA 12.4").prints("cuBLAS      12.4.5");
    run.prints("cuda:0      Stand-in 0, 8.0 GiB, compute capability 8.6, cuBLAS, healthy")
        .prints("unusable: creating a context");
    let listing = machine.on("bad_context=1", "devices --json").json();
    let devices = listing["devices"].as_array().unwrap();
    let healthy = devices.iter().map(|entry| (entry["device"].as_str().unwrap(), entry["healthy"] == true));
    assert!(healthy.eq([("cpu", true), ("cuda:0", true), ("cuda:1", false)]));
    machine.on("version=11040", "devices").ok().prints("unavailable: the NVIDIA driver supports only CUDA 11.4");
    machine.on("gpus=0", "devices --check").exits(1).says("no GPU to check");
    machine.on("gpus=1,wrong=0", "devices --check").exits(1).says("the GPU check failed");
}

#[test]
fn bench_validates_and_then_sets_devices_side_by_side() {
    let machine = Machine::with_cublas();
    let bench = format!("OCRTRAIN_LSTM=general bench --net-spec {SMALL} --batch-sizes 2,1 --seconds 0");
    let report = machine.on("gpus=1", &format!("{bench} --json")).json();
    for (measured, device) in report["devices"].as_array().unwrap().iter().zip(["cpu", "cuda:0"]) {
        let batch = &measured["batches"][1];
        assert!(measured["device"] == device && batch["batch_size"] == 2);
        for figure in [
            &measured["startup_seconds"],
            &measured["matmul_gflops"],
            &batch["lines_per_second"],
            &batch["compute_ms"],
            &batch["transfer_ms"],
        ] {
            assert!(figure.as_f64().unwrap() > 0.0, "{measured}");
        }
    }
    machine.on("", &format!("{bench} --device cuda:0,1")).ok().prints("batches of 2, lines/s").prints("cuda:0,1 ");
    // The GPU's pass is remembered, so it is the benchmark's own validation that finds this.
    machine.on("gpus=1,wrong=0", &bench).exits(1).says("cuda:0 was not timed: wrong arithmetic");
}
