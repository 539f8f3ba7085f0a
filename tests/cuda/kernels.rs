//! The kernels are right, and the stand-in would notice if they were not.

use ocrtrain_cuda::PTX;
use serde_json::json;

use crate::Machine;

/// Runs one part of the whole check, as `devices --check` does, and gives its answer.
fn check(machine: &Machine, settings: &str, check: &str, gpus: &[usize]) -> String {
    let gpus: Vec<_> =
        gpus.iter().map(|gpu| json!({ "number": gpu, "route": { "BuiltIn": { "reason": null } } })).collect();
    let question = format!(r#"["Cuda",{{"Check":[{check},{}]}}]"#, json!(gpus));
    machine.on(settings, &format!("probe '{question}'")).ok().out.trim().into()
}

/// The first fault that the stand-in driver has logged, or an empty text.
fn first_fault(machine: &Machine) -> String {
    machine.text("log").lines().find(|row| row.starts_with("fault")).unwrap_or_default().into()
}

#[test]
fn the_whole_gpu_check_passes_with_both_matmul_routes_and_every_variant() {
    let machine = Machine::with_cublas();
    let listing = machine.on("gpus=1", "OCRTRAIN_PROBE_SECONDS=900 devices --check --json");
    assert_eq!(first_fault(&machine), "");
    let listing = listing.json();
    let checks = listing["checks"].as_array().unwrap();
    assert_eq!(checks.iter().filter(|check| check["passed"] == true).count(), 14);
    assert!(machine.count("launch sgemm") > 0 && machine.count("launch graph") > 0);
    let log = machine.text("log");
    for name in PTX.split(".entry ").skip(1).map(|kernel| kernel.split('(').next().unwrap()) {
        assert!(log.contains(&format!("launch {name}\n")), "{name} never ran");
    }
}

#[test]
fn blocks_take_sequences_in_turn_on_a_small_gpu() {
    let machine = Machine::new();
    for (variant, multiprocessors) in
        [("columns", 1), ("resident", 1), ("cooperative", 4), ("wide", 1), ("wide_cooperative", 2)]
    {
        let settings = format!("multiprocessors={multiprocessors}");
        let answer = check(&machine, &settings, &format!(r#"{{"Variant":"{variant}"}}"#), &[0]);
        assert_eq!(answer, r#"{"Ok":null}"#);
        assert!(machine.count(&format!("launch lstm_{variant}")) > 0);
    }
}

#[test]
fn two_gpus_match_one() {
    let machine = Machine::new();
    assert_eq!(check(&machine, "", r#""Together""#, &[1, 0]), r#"{"Ok":null}"#);
    // Without the second GPU's part the results would differ, and so they do when that part is wrong.
    assert!(check(&machine, "wrong=0", r#""Together""#, &[1, 0]).contains("wrong arithmetic"));
}

#[test]
fn the_stand_in_catches_blocks_that_meet_wrongly() {
    let machine = Machine::new();
    let start = PTX.find(".entry lstm_cooperative(").unwrap();
    for (pattern, nth, replacement, fault) in [
        ("membar.gl", 0, "// ", "arrived without a fence"),
        ("membar.gl", 1, "// ", "went on without a fence"),
        ("atom.global.add.u32", 0, "ld.volatile.global.u32", "deadlock"),
    ] {
        let (offset, _) = PTX[start..].match_indices(pattern).nth(nth).unwrap();
        let at = start + offset;
        machine.write("broken.ptx", [&PTX[..at], replacement, &PTX[at + pattern.len()..]].concat());
        check(&machine, "ptx=broken.ptx", r#"{"Variant":"cooperative"}"#, &[0]);
        assert!(first_fault(&machine).contains(fault), "{}", first_fault(&machine));
    }
}

#[test]
fn the_stand_in_catches_broken_kernels() {
    let machine = Machine::new();
    // Each case changes the first row of a kernel that has the pattern.
    type Change = fn(&str) -> String;
    let cases: [(&str, &str, Change, &str); 5] = [
        ("lstm_general", "bar.sync", |_| String::new(), "race"),
        ("matmul", "bar.sync", |_| String::new(), "race"),
        ("ctc_recurse", "bar.sync", |_| String::new(), "race"),
        ("move_into", "ld.global.f32", |row| row.replace(']', "+1000000]"), "out of bounds"),
        ("softmax", "st.shared.f32", |_| String::new(), "uninitialised read"),
    ];
    for (kernel, pattern, change, fault) in cases {
        let (before, rest) = PTX.split_at(PTX.find(&format!(".entry {kernel}(")).unwrap());
        let row = rest.lines().find(|row| row.contains(pattern)).unwrap();
        machine.write("broken.ptx", before.to_owned() + &rest.replacen(row, &change(row), 1));
        machine.on("gpus=1,ptx=broken.ptx", "eval base gt --device cuda").exits(1).says("failed its check");
        let found = first_fault(&machine);
        assert!(found.contains(fault) && found.ends_with(kernel), "{kernel} without its {pattern}: {found}");
    }
}

#[test]
fn the_stand_in_catches_the_loss_of_a_barrier_that_only_guards_reuse() {
    let machine = Machine::new();
    let start = PTX.find(".entry matmul(").unwrap();
    let (offset, _) = PTX[start..].match_indices("bar.sync").nth(1).unwrap();
    let second = start + offset;
    machine.write("broken.ptx", format!("{}// {}", &PTX[..second], &PTX[second..]));
    machine.on("gpus=1,ptx=broken.ptx", "eval base gt --device cuda").exits(1);
    assert_eq!(machine.count("fault race"), 1);
}
