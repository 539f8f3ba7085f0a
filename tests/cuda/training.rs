//! Whole runs on the GPU.

use ocrtrain_train::Checkpoint;

use crate::{Machine, SMALL};

/// The latest weights of a run.
fn weights(machine: &Machine, run: &str) -> Vec<f32> {
    let run = Checkpoint::from_bytes(&machine.read(&format!("{run}/checkpoint.safetensors"))).unwrap();
    run.latest.weights().iter().flat_map(|tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap()).collect()
}

/// Training moves the weights by some distance. Two runs must end within a hundredth of it.
#[track_caller]
fn assert_same_training(machine: &Machine, run: &str, other: &str) {
    let distance =
        |a, b| weights(machine, a).iter().zip(weights(machine, b)).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
    assert!(
        distance(run, other) < 0.01 * distance(run, "base"),
        "{} against {}",
        distance(run, other),
        distance(run, "base")
    );
}

fn train(output: &str, lines: usize, flags: &str) -> String {
    format!("train gt --net-spec {SMALL} --output {output} --max-lines {lines} --batch-size 6 --augment always {flags}")
}

#[test]
fn one_gpu_two_gpus_and_the_cpu_train_the_same_model() {
    let machine = Machine::new();
    machine.on("", &train("cpu", 120, "--device cpu")).ok();
    machine
        .on("", &train("one", 120, "--device cuda:1"))
        .ok()
        .says("device      cuda:1 (Stand-in 1, cuBLAS), as requested");
    machine.on("", &train("two", 120, "--device cuda:0,1 --threads 1")).ok();
    assert_same_training(&machine, "one", "cpu");
    assert_same_training(&machine, "two", "one");

    let summary = machine.summary("two");
    assert_eq!(summary["device"], "cuda:0,1");
    assert!(summary["device_seconds"].as_f64().unwrap() > 0.0);

    machine.on("", &train("again", 120, "--device cuda:1")).ok();
    assert!(machine.read("again/model.traineddata") == machine.read("one/model.traineddata"));
}

#[test]
fn checkpoints_move_between_devices() {
    let machine = Machine::new();
    for (run, devices) in [("stays", ["cpu", "cpu", "cpu"]), ("moves", ["cpu", "cuda", "cpu"])] {
        for (device, lines) in devices.into_iter().zip([24, 48, 72]) {
            machine.on("", &train(run, lines, &format!("--resume --device {device}"))).ok();
        }
    }
    assert_same_training(&machine, "moves", "stays");
}

#[test]
fn eval_and_recognize_run_on_the_gpu() {
    let machine = Machine::new();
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
    let machine = Machine::with(&["cuda"]);
    machine.on("", &train("roomy", 60, "--device cuda")).ok();
    for kilobytes in [100, 130, 170] {
        let run = format!("tight-{kilobytes}");
        machine.on(&format!("memory={kilobytes}000"), &train(&run, 60, "--device cuda")).ok();
        assert!(
            machine.count("refuse") > 0 && machine.count("launch ctc_gradient") > machine.count("launch adamw"),
            "{run}"
        );
        assert_same_training(&machine, &run, "roomy");
    }
    machine.on("memory=20000", &train("none", 60, "--device cuda")).exits(1).says("cuda:0 is out of memory");
}

#[test]
fn a_step_of_the_default_network_has_few_launches_one_wait_at_most_and_no_allocation() {
    for libraries in [&["cuda"][..], &["cuda", "cublas"]] {
        let machine = Machine::with(libraries);
        for (index, width) in [9, 90, 12, 15].into_iter().enumerate() {
            machine.pair(&format!("mixed/{index}"), (width, 36), "a");
        }
        machine.on("", "eval base gt --device cuda").ok();
        machine.on("", "train mixed --output out --max-lines 24 --batch-size 1 --augment always --device cuda").ok();
        let log = machine.text("log");
        let steps: Vec<&str> = log.split("launch adamw").collect();
        assert_eq!(steps.len(), 25);
        // The first eight steps meet every width, and the last piece is the evaluation.
        for step in &steps[8..24] {
            let count = |event| step.matches(event).count();
            assert!((40..80).contains(&count("launch")) && count("wait") <= 1 && count("allocate") == 0, "{step}");
        }
    }
}
