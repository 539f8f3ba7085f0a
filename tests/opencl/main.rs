//! The real program on real OpenCL runtimes that compute on the CPU: PoCL, and Mesa's rusticl.
//!
//! These need Debian's `pocl-opencl-icd` and `mesa-opencl-icd`, and one needs Tesseract's `frk` and `../shared/data`.
//! They are ignored unless asked for: `cargo test --test opencl -- --ignored`.
#![cfg(target_os = "linux")]

#[path = "../support/machine.rs"]
mod machine;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::sync::Once;

use machine::{EVAL, Machine, SMALL, train};
use support::{Output, finish, repository};

impl Machine {
    /// A machine whose only OpenCL driver is PoCL, behind the library in `faults.c`.
    fn pocl(libraries: &[&str]) -> Self {
        let machine = Self::with(libraries);
        machine.write("vendors/pocl.icd", fs::read("/etc/OpenCL/vendors/pocl.icd").expect("PoCL is installed"));
        machine.compile("lib/faults.so", include_str!("faults.c"), "-Wl,--no-as-needed -l:libOpenCL.so.1 -ldl");
        // PoCL caches what it compiles, so the first test compiles the kernels for all the others.
        static COMPILED: Once = Once::new();
        COMPILED.call_once(|| {
            machine.on_pocl("devices --device opencl").ok();
            fs::remove_dir_all(machine.path(".cache")).unwrap();
        });
        machine
    }

    /// Runs ocrtrain with PoCL visible.
    fn on_pocl(&self, command: &str) -> Output {
        let mut command = self.prepare("gpus=1", command);
        command.env("OCL_ICD_VENDORS", self.path("vendors")).env("OPENCL_DYLIB_PATH", self.path("lib/faults.so"));
        command.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"));
        finish(command.env("OCRTRAIN_PROBE_SECONDS", "900"))
    }
}

#[test]
fn without_a_library_or_a_platform_the_remedy_is_given() {
    let machine = Machine::with(&[]);
    let remedy = "install your GPU maker's OpenCL driver";
    machine.on("", &format!("{EVAL} --device opencl")).exits(1).says("cannot use OpenCL").says(remedy);
    // A file that cannot be loaded hides any library that is installed.
    machine.write("lib/libOpenCL.so.1", "");
    machine.on("", &train("out", 6, "--device opencl:0")).exits(1).says("no OpenCL library is installed").says(remedy);
    machine.on("", "devices").ok().prints("opencl      unavailable: no OpenCL library");
    assert!(!machine.path("out").exists());
}

#[test]
#[ignore = "needs PoCL"]
fn the_whole_check_passes_with_every_variant() {
    let machine = Machine::pocl(&[]);
    let listing = machine.on_pocl("devices --check --device opencl --json").json();
    let passed: Vec<&str> =
        listing["checks"].as_array().unwrap().iter().filter_map(|check| check["check"].as_str()).collect();
    assert_eq!(passed.len(), 10);
    for variant in ["resident", "columns", "stepwise", "wide", "fused"] {
        assert!(passed.iter().any(|check| check.contains(variant)));
    }
    // Each of the five sizes, the split kernels and the fused ones were compiled, and so did run.
    assert_eq!(machine.count("compile"), 8);
    machine
        .on_pocl("devices --check")
        .exits(1)
        .says("opencl:0 is only the CPU, and is checked if you add --device opencl:0");
}

#[test]
#[ignore = "needs Mesa's rusticl"]
fn the_whole_check_passes_on_a_second_implementation() {
    let machine = Machine::with(&[]);
    machine.write("vendors/rusticl.icd", fs::read("/etc/OpenCL/vendors/rusticl.icd").expect("rusticl is installed"));
    let variables = "OCRTRAIN_PROBE_SECONDS=900 LP_CL=1 RUSTICL_ENABLE=llvmpipe LP_NUM_THREADS=1";
    let mut command = machine.prepare("", &format!("{variables} devices --check --device opencl --json"));
    let listing = finish(command.env("OCL_ICD_VENDORS", machine.path("vendors"))).json();
    assert!(listing["devices"][1]["name"].as_str().unwrap().contains("llvmpipe"), "{listing}");
    assert_eq!(listing["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == true).count(), 10);

    // The check passes over a variant that does not fit, so this shows that the variants do.
    let pinned = format!("{variables} OCRTRAIN_LSTM=resident {}", train("out", 0, "--device opencl"));
    finish(machine.prepare("", &pinned).env("OCL_ICD_VENDORS", machine.path("vendors"))).ok().says("Lbx5 resident");
}

#[test]
#[ignore = "needs PoCL"]
fn the_fastest_kernel_wins_though_the_devices_clock_stands_still() {
    let machine = Machine::pocl(&[]);
    let run = machine.on_pocl(&format!("FAULT=still {}", train("out", 0, "--device opencl"))).ok().says("Lbx5 ");
    assert!(!run.err.contains("general"), "{}", run.err);
}

#[test]
#[ignore = "needs PoCL"]
fn one_device_two_devices_and_the_cpu_train_the_same_model() {
    let machine = Machine::pocl(&["libcuda.so.1", "libcublas.so.12"]);
    machine.on_pocl(&train("cpu", 120, "--device cpu")).ok();
    machine.on_pocl(&train("one", 120, "--device opencl")).ok().says("device      opencl:0 (").says("built-in matmul)");
    machine.assert_same_training("one", "cpu");
    let mut two = machine.prepare("", &train("two", 120, "--device opencl:0,1"));
    two.env("OCL_ICD_VENDORS", machine.path("vendors")).env("POCL_DEVICES", "pthread pthread");
    finish(two.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"))).ok();
    machine.assert_same_training("two", "one");
    let summary = machine.summary("two");
    assert!(summary["device"] == "opencl:0,1" && summary["device_seconds"].as_f64() > Some(0.0));
    machine
        .on_pocl(&train("none", 6, "--device opencl:1"))
        .exits(1)
        .says("cannot use opencl:1: the driver shows 1 GPU");

    for (run, devices) in [("stays", ["cpu"; 4]), ("moves", ["opencl", "cuda", "opencl", "cpu"])] {
        for (device, lines) in devices.into_iter().zip([24, 48, 72, 96]) {
            machine.on_pocl(&train(run, lines, &format!("--resume --device {device}"))).ok();
        }
    }
    machine.assert_same_training("moves", "stays");
}

#[test]
#[ignore = "needs PoCL"]
fn a_run_repeats_with_any_variant_and_survives_a_lost_device() {
    let machine = Machine::pocl(&[]);
    let run = |variables: &str, output| {
        machine.on_pocl(&format!("{variables} {}", train(output, 144, "--device opencl --resume --checkpoint-every 0")))
    };
    run("OCRTRAIN_LSTM=general", "general").ok();
    for variant in ["resident", "columns", "stepwise", "wide"] {
        run(&format!("OCRTRAIN_LSTM={variant}"), variant).ok().says(variant);
        machine.assert_same_bytes(variant, "general");
    }
    // The device is lost in the second of three rounds.
    run("OCRTRAIN_LSTM=general FAULT=count", "counted").ok();
    let limit = machine.count("enqueue") / 2;
    for (fault, cause) in [("lost", "failed with CL_OUT_OF_RESOURCES"), ("evicted", "opencl:0 is out of memory")] {
        run(&format!("OCRTRAIN_LSTM=general FAULT={fault} LIMIT={limit}"), fault).exits(1).says(cause).says("--resume");
        run("OCRTRAIN_LSTM=resident", fault).ok().says("resumed after 48 lines");
        machine.assert_same_bytes(fault, "general");
    }
    run("OCRTRAIN_LSTM=graph", "graph").exits(1).says("OpenCL has no graph LSTM");
    run("OCRTRAIN_MATMUL=tf32", "tf32").exits(1).says("only CUDA has it");
}

#[test]
#[ignore = "needs PoCL"]
fn a_device_that_cannot_work_is_refused_with_its_cause_and_the_checkpoint_stays() {
    let machine = Machine::pocl(&[]);
    machine.on_pocl(&train("out", 6, "--device cpu")).ok();
    let saved = machine.read("out/checkpoint.safetensors");
    for (fault, cause, remedy) in [
        ("FAULT=build", "CL_BUILD_PROGRAM_FAILURE (the compiler said: error", "update its OpenCL driver"),
        ("FAULT=wrong", "wrong arithmetic", "do not train on it"),
        ("FAULT=crash", "the OpenCL driver crashed (signal: 6", "reinstall"),
        ("FAULT=old", "it has OpenCL 1.1, and 1.2 is needed", "install a newer driver"),
        ("FAULT=threads LIMIT=128", "at most 128 items", "use another device"),
        ("FAULT=kernel_threads LIMIT=128", "needs work-groups of 256 items, and gets 128", "use another --device"),
        ("FAULT=memory LIMIT=1000", "opencl:0 is out of memory", "free some"),
        ("FAULT=full LIMIT=100", "opencl:0 is out of memory", "free some"),
    ] {
        let _ = fs::remove_dir_all(machine.path(".cache"));
        machine
            .on_pocl(&format!("{fault} {}", train("out", 12, "--device opencl --resume")))
            .exits(1)
            .says(cause)
            .says(remedy);
        assert!(machine.read("out/checkpoint.safetensors") == saved);
    }
    machine.write("vendors/pocl.icd", "libabsent.so");
    machine.on_pocl(&format!("{EVAL} --device opencl")).exits(1).says("finds no platform; install");
}

#[test]
#[ignore = "needs PoCL"]
fn a_small_device_splits_its_batches_and_does_without_what_does_not_fit() {
    let machine = Machine::pocl(&[]);
    let run = |variables: &str, output| {
        machine.on_pocl(&format!("{variables} {}", train(output, 60, "--device opencl"))).ok()
    };
    run("OCRTRAIN_LSTM=general", "roomy");
    for (fault, name) in [
        ("FAULT=memory LIMIT=130000", "counted"),
        ("FAULT=full LIMIT=20000", "refused"),
        ("FAULT=resources LIMIT=20000", "exhausted"),
    ] {
        run(&format!("OCRTRAIN_LSTM=general {fault}"), name);
        machine.assert_same_training(name, "roomy");
        assert!(machine.read(&format!("{name}/model.traineddata")) != machine.read("roomy/model.traineddata"));
    }
    run("OCRTRAIN_LSTM=resident FAULT=build_resident", "unbuilt")
        .says("passed over the resident kernel for Lbx5: compiling");
    let wide = "train gt --net-spec [1,6,0,1S6,1Lfx96O1c1] --output wide --max-lines 4 --device opencl";
    machine.on_pocl(&format!("OCRTRAIN_LSTM=resident FAULT=threads LIMIT=256 {wide}")).ok().says("Lfx96 general");
}

#[test]
#[ignore = "needs PoCL"]
fn programs_are_compiled_once_and_a_damaged_one_is_compiled_again() {
    let machine = Machine::pocl(&[]);
    machine
        .run(&format!("ocrtrain train gt --net-spec {SMALL} --output taught --max-lines 3000 --learning-rate 0.02"))
        .ok();
    let read =
        |device: &str| machine.on_pocl(&format!("recognize taught gt/0.png gt/4.png --device {device}")).ok().out;
    let expected = read("cpu");
    assert!(!expected.trim().is_empty());
    assert_eq!((read("opencl"), machine.count("compile")), (expected.clone(), 4));
    assert_eq!((read("opencl"), machine.count("compile")), (expected.clone(), 0));
    for file in fs::read_dir(machine.path(".cache")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension == "opencl") {
            let bytes = fs::read(&file).unwrap();
            fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
        }
    }
    assert!(read("opencl") == expected && machine.count("compile") > 0);

    let evaluate = |device: &str| machine.on_pocl(&format!("eval taught gt --json --device {device}")).json();
    assert_eq!(evaluate("opencl"), evaluate("cpu"));
    let bench =
        machine.on_pocl(&format!("bench --net-spec {SMALL} --batch-sizes 2 --seconds 0 --device opencl --json")).json();
    let batch = &bench["devices"][1]["batches"][0];
    assert!(batch["compute_ms"].as_f64() > Some(0.0) && batch["kernels"][1]["variants"].as_array().unwrap().len() == 4);
}

#[test]
#[ignore = "needs PoCL"]
fn auto_leaves_out_a_device_that_is_only_the_cpu_and_lists_a_card_once() {
    let machine = Machine::pocl(&["libcuda.so.1"]);
    let auto = |variables: &str, output| {
        machine.on_pocl(&format!("OCRTRAIN_LSTM=general {variables} {}", train(output, 0, "")).replace("  ", " "))
    };
    let run = auto("", "a").ok().says("passed over opencl:0: it is only the CPU").says(", cuda:0 ");
    assert!(!run.err.contains(", opencl:0 "));
    assert!(!auto("FAULT=gpu", "b").ok().says("cuda:0").err.contains("opencl"));
    machine.on_pocl("FAULT=gpu devices").ok().prints("the same card as cuda:0");

    // Where CUDA cannot drive the card, OpenCL may.
    auto("FAULT=gpu CUDA_VISIBLE_DEVICES=", "c").ok().says("opencl:0 ");
    machine.set_speed("; opencl ", 1e9);
    auto("FAULT=gpu CUDA_VISIBLE_DEVICES=", "d").ok().says("device      opencl:0 (");
}

#[test]
#[ignore = "needs PoCL, Tesseract's frk and ../shared/data"]
fn fine_tuning_a_stock_model_tracks_the_cpus_loss() {
    let machine = Machine::pocl(&[]);
    let lines = fs::read_dir(repository("../shared/data/fraktur/train")).unwrap().map(|entry| entry.unwrap().path());
    let mut texts: Vec<_> = lines.filter(|path| path.to_string_lossy().ends_with(".gt.txt")).collect();
    texts.sort();
    for (number, text) in texts.iter().step_by(250).enumerate() {
        machine.write(&format!("frk/{number}.gt.txt"), fs::read(text).unwrap());
        machine.write(&format!("frk/{number}.png"), fs::read(text.with_extension("").with_extension("png")).unwrap());
    }
    let loss = |device: &str| {
        let flags = format!(
            "--max-lines 12 --batch-size 4 --rehearsal 0 --rendered-share 0 --arithmetic float32 --device {device}"
        );
        machine.on_pocl(&format!("train frk --from frk --output {device} {flags}")).ok();
        machine.checkpoint(device).unwrap().progress.loss.unwrap()
    };
    let on_cpu = loss("cpu");
    let on_opencl = loss("opencl");
    assert!((on_opencl / on_cpu - 1.0).abs() < 1e-3, "{on_opencl} against {on_cpu}");
}
