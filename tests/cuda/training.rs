//! Whole runs on the GPU.

use crate::support::sample;
use crate::{Machine, SMALL, train};

#[test]
fn one_gpu_two_gpus_and_the_cpu_train_the_same_model() {
    let machine = Machine::with_cublas();
    machine.on("", &train("cpu", 120, "--device cpu")).ok();
    machine
        .on("", &train("one", 120, "--device cuda:1"))
        .ok()
        .says("device      cuda:1 (Stand-in 1, cuBLAS), as requested");
    machine.on("", &train("two", 120, "--device cuda:0,1 --threads 1")).ok();
    machine.assert_same_training("one", "cpu");
    machine.assert_same_training("two", "one");

    let summary = machine.summary("two");
    assert_eq!(summary["device"], "cuda:0,1");
    assert!(summary["device_seconds"].as_f64().unwrap() > 0.0);

    machine.on("", &train("again", 120, "--device cuda:1")).ok();
    assert!(machine.read("again/model.traineddata") == machine.read("one/model.traineddata"));
}

#[test]
fn checkpoints_move_between_devices() {
    let machine = Machine::with_cublas();
    for (run, devices) in [("stays", ["cpu", "cpu", "cpu"]), ("moves", ["cpu", "cuda", "cpu"])] {
        for (device, lines) in devices.into_iter().zip([24, 48, 72]) {
            machine.on("", &train(run, lines, &format!("--resume --device {device}"))).ok();
        }
    }
    machine.assert_same_training("moves", "stays");
}

#[test]
fn eval_and_recognize_run_on_the_gpu() {
    let machine = Machine::with_cublas();
    machine
        .run(&format!("ocrtrain train gt --net-spec {SMALL} --output taught --max-lines 3000 --learning-rate 0.02"))
        .ok();
    machine.run("ocrtrain export taught --int8 --output int8.traineddata").ok();
    for command in
        ["eval taught gt --json", "recognize taught gt/0.png gt/4.png", "recognize int8.traineddata gt/1.png gt/2.png"]
    {
        let on_cpu = machine.on("", &format!("{command} --device cpu")).ok().out;
        assert!(!on_cpu.trim().is_empty());
        assert_eq!(machine.on("", &format!("{command} --device cuda")).ok().out, on_cpu);
        assert!(machine.count("launch lstm") > 0);
    }
}

#[test]
fn a_batch_that_does_not_fit_is_split_with_the_same_result() {
    let machine = Machine::new();
    let run = |settings: &str, output: &str| {
        machine.on(settings, &format!("OCRTRAIN_LSTM=general {}", train(output, 60, "--device cuda")))
    };
    run("", "roomy").ok();
    // Linux refuses what does not fit. Windows would grant it, so there only the count of free memory stops a pass.
    for settings in ["granted=100000", "granted=170000", "memory=130000"] {
        let output = settings.replace('=', "-");
        run(settings, &output).ok();
        assert!(machine.count("launch ctc_gradient") > machine.count("launch adamw"), "{settings}");
        assert_eq!((machine.count("refuse") > 0, machine.count("spill")), (settings.starts_with("granted"), 0));
        machine.assert_same_training(&output, "roomy");
    }
    run("memory=20000", "none").exits(1).says("cuda:0 is out of memory");
}

#[test]
fn a_released_checkpoint_resumes_on_the_gpu() {
    let machine = Machine::with_cublas();
    machine.copy(&["v1/lines.arrow"]);
    for version in ["v1", "v2"] {
        let checkpoint = format!("{version}/checkpoint.safetensors");
        machine.write(&checkpoint, sample(&checkpoint));
        let resume = format!("train lines.arrow --output {version} --resume --max-lines 12 --device cuda");
        machine.on("gpus=1", &resume).ok().says("resumed after 8 lines");
        assert_eq!(machine.summary(version)["device"], "cuda:0");
    }
}
