//! Which library multiplies matrices, and what happens when it is at fault.

use crate::support::Output;
use crate::{EVAL, Machine, train};

/// A cuBLAS that loads, but no longer supports the card.
const TOO_NEW: &str = "int cublasGetProperty(int property, int* value) { *value = 13; return 0; }
    int cublasCreate_v2() { return 8; } int cublasDestroy_v2() { return 0; } int cublasSetStream_v2() { return 0; }
    int cublasSetMathMode() { return 0; } int cublasSgemm_v2() { return 8; }";

fn eval(machine: &Machine, settings: &str, variables: &str) -> Output {
    machine.on(&format!("gpus=1,{settings}"), &format!("OCRTRAIN_LSTM=general {variables} {EVAL} --device cuda"))
}

#[test]
fn the_run_says_which_matmul_it_uses() {
    let machine = Machine::with_cublas();
    eval(&machine, "", "").ok().says("cuBLAS)");
    assert!(machine.count("launch sgemm") > 0);
    eval(&machine, "", "OCRTRAIN_MATMUL=builtin").ok().says("built-in matmul: as requested");
    assert_eq!(machine.count("launch sgemm"), 0);
    // The cache says that cuBLAS passed its check, so the fault shows only at the run's own first product.
    eval(&machine, "cublas=refused", "").ok().says("built-in matmul: cuBLAS failed with CUBLAS_STATUS_ARCH_MISMATCH");
}

#[test]
fn a_cublas_that_fails_gives_way_to_our_own_product() {
    for (fault, cause) in [
        ("crash", "libcublas.so.12 crashed (signal: 6"),
        ("when_large", "libcublas.so.12 failed its check (wrong arithmetic in the matrix product"),
        ("when_transposed", "wrong arithmetic in the matrix product of a layer's weight gradient"),
    ] {
        let machine = Machine::with_cublas();
        eval(&machine, &format!("cublas={fault}"), "").ok().says("(Stand-in 0, built-in matmul: ").says(cause);
        // It is not tried again until that is asked for.
        eval(&machine, "", "").ok().says(cause);
        machine.on("gpus=1", &format!("{EVAL} --device cuda --refresh-profile")).ok().says("cuBLAS)");
    }
}

#[test]
fn a_cublas_that_hangs_gives_way_too() {
    let machine = Machine::with_cublas();
    // The GPU's own check is done first, without a short time limit. The limit below then covers only listing it.
    eval(&machine, "", "OCRTRAIN_MATMUL=builtin").ok();
    eval(&machine, "cublas=hang", "OCRTRAIN_PROBE_SECONDS=5").ok().says("libcublas.so.12 did not answer in 5s");
}

#[test]
fn each_cublas_is_tried_and_pips_is_found() {
    let machine = Machine::new();
    machine.compile("lib/libcublas.so.13", TOO_NEW, "");
    eval(&machine, "", "").ok().says("built-in matmul: cuBLAS failed with CUBLAS_STATUS_ARCH_MISMATCH");
    machine.install("venv/lib/python3.12/site-packages/nvidia/cublas/lib/libcublas.so.12");
    let venv = machine.path("venv");
    eval(&machine, "", &format!("VIRTUAL_ENV={}", venv.display())).ok().says("cuBLAS)");
    let listing = machine.on("gpus=1", &format!("PATH={}/bin devices --json", venv.display())).json();
    assert_eq!(listing["cublas_version"], "12.4.5");
}

#[test]
fn tf32_is_for_gradients_only_and_is_never_ignored() {
    let machine = Machine::with_cublas();
    let tf32 = |settings, command: &str| machine.on(settings, &format!("OCRTRAIN_MATMUL=tf32 {command}"));
    machine.on("gpus=1", &train("plain", 60, "--device cuda")).ok();
    tf32("gpus=1", &train("tf32", 60, "--device cuda")).ok().says("cuBLAS with TF32 gradients");
    machine.assert_same_training("tf32", "plain");
    assert!(machine.read("tf32/model.traineddata") != machine.read("plain/model.traineddata"));
    let log = machine.text("log");
    let step = log.rsplit("launch adamw").nth(1).unwrap();
    let (forward, backward) = step.split_once("launch ctc_gradient").unwrap();
    assert!(forward.contains("launch sgemm\n") && !forward.contains("tf32"));
    assert!(backward.contains("launch sgemm tf32\n") && !backward.contains("launch sgemm\n"));

    let again = format!("{EVAL} --device cuda --refresh-profile");
    tf32("gpus=1,capability=75", &again).exits(1).says("TF32 needs a GPU of compute capability 8.0");
    tf32("gpus=1,cublas=refused", &again).exits(1).says("OCRTRAIN_MATMUL is tf32, which needs cuBLAS");
}
