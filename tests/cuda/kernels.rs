//! The kernels are right, and the stand-in would notice if they were not.

use ocrtrain_cuda::PTX;

use crate::Machine;

#[test]
fn the_whole_gpu_check_passes_on_both_matmul_routes() {
    let machine = Machine::new();
    let listing = machine.on("gpus=1", "OCRTRAIN_PROBE_SECONDS=900 devices --check --json");
    assert_eq!(machine.count("fault"), 0, "{}", machine.text("log").lines().last().unwrap());
    let listing = listing.json();
    assert_eq!(listing["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == true).count(), 5);
    assert!(machine.count("launch sgemm") > 0);
    for name in PTX.split(".entry ").skip(1).map(|kernel| kernel.split('(').next().unwrap()) {
        assert!(machine.text("log").contains(&format!("launch {name}\n")), "{name} never ran");
    }
}

#[test]
fn two_gpus_match_one() {
    let machine = Machine::with(&["cuda"]);
    let answer = machine.on("", r#"probe '{"Thorough":{"gpus":[1,0],"check":5}}'"#).json();
    assert_eq!(answer, serde_json::json!({ "Ok": null }));
    // Without the second GPU's part the results would differ, and so they do when that part is wrong.
    machine.on("wrong=0", r#"probe '{"Thorough":{"gpus":[1,0],"check":5}}'"#).ok().prints("wrong arithmetic");
}

#[test]
fn the_stand_in_catches_broken_kernels() {
    let machine = Machine::with(&["cuda"]);
    // Each case changes the first row of a kernel that has the pattern.
    type Change = fn(&str) -> String;
    let cases: [(&str, &str, Change, &str); 5] = [
        ("lstm", "bar.sync", |_| String::new(), "uninitialised read"),
        ("matmul", "bar.sync", |_| String::new(), "uninitialised read"),
        ("ctc_recurse", "bar.sync", |_| String::new(), "race"),
        ("move_into", "ld.global.f32", |row| row.replace(']', "+1000000]"), "out of bounds"),
        ("softmax", "st.shared.f32", |_| String::new(), "uninitialised read"),
    ];
    for (kernel, pattern, change, fault) in cases {
        let (before, rest) = PTX.split_at(PTX.find(&format!(".entry {kernel}(")).unwrap());
        let row = rest.lines().find(|row| row.contains(pattern)).unwrap();
        machine.write("broken.ptx", before.to_owned() + &rest.replacen(row, &change(row), 1));
        machine.on("gpus=1,ptx=broken.ptx", "eval base gt --device cuda").exits(1).says("failed its check");
        let log = machine.text("log");
        let found = log.lines().find(|row| row.starts_with("fault")).unwrap_or_default();
        assert!(found.contains(fault) && found.ends_with(kernel), "{kernel} without its {pattern}: {found}");
    }
}

#[test]
fn the_stand_in_catches_the_loss_of_a_barrier_that_only_guards_reuse() {
    let machine = Machine::with(&["cuda"]);
    let start = PTX.find(".entry matmul(").unwrap();
    let second = start + PTX[start..].match_indices("bar.sync").nth(1).unwrap().0;
    machine.write("broken.ptx", format!("{}// {}", &PTX[..second], &PTX[second..]));
    machine.on("gpus=1,ptx=broken.ptx", "eval base gt --device cuda").exits(1);
    assert_eq!(machine.count("fault race"), 1);
}
