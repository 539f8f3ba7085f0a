//! GPUs from inside another program, on the stand-in driver in `tools/stand-in-driver`.
#![cfg(target_os = "linux")]
#![expect(clippy::disallowed_methods, reason = "the test plays the part of a program that embeds the library")]

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, thread};

use ocrtrain_device::{Device, Host, Probe, Task, Work};
use ocrtrain_model::Spec;
use ocrtrain_nn::{Result, conformance};

const SPEC: &str = "[1,6,0,1 Ct3,3,3 Mp3,3 Lfys4 Lbx5 O1c#]";

/// Runs `body` in a process that has the stand-in driver with these settings.
///
/// The library path is fixed when a process starts, so this program is started again to run only the current test.
fn with_stand_in(settings: &str, probe_seconds: &str, body: fn()) {
    if env::var_os("STAND_IN").is_some() {
        return body();
    }
    let program = env::current_exe().unwrap();
    let folder = tempfile::tempdir().unwrap();
    symlink(program.with_file_name("libstand_in_driver.so"), folder.path().join("libcuda.so.1")).unwrap();
    let output = Command::new(program)
        .args(["--exact", thread::current().name().unwrap()])
        .env("STAND_IN", settings)
        .env("LD_LIBRARY_PATH", folder.path())
        .env("OCRTRAIN_CACHE", folder.path())
        .env("OCRTRAIN_MATMUL", "builtin")
        .env("OCRTRAIN_PROBE_SECONDS", probe_seconds)
        .env_remove("CUDA_VISIBLE_DEVICES")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{}: {printed}", output.status);
}

/// Chooses a device inside a rayon pool of its own, and returns the loss of one batch there.
fn loss_on(request: &str) -> Result<f64> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let spec: Spec = SPEC.parse()?;
        let host = Host::from_environment(1, Probe::in_process())?;
        let model = conformance::model(&spec, 7)?;
        let task = Task { model: &model, work: Work::Reading { lines: None } };
        let device = Device::choose(&request.parse().unwrap(), &host, task)?;
        assert_eq!(device.request().to_string(), request);

        let mut engine = device.load(&model)?;
        engine.learn(&conformance::lines(&model, &[20, 11]), conformance::DROPOUT)?;
        let (loss, _gradient) = engine.gradient()?;
        Ok(loss)
    })
}

#[test]
fn two_runs_share_a_gpu_and_leave_the_global_pool_alone() {
    with_stand_in("gpus=1", "900", || {
        let other_run = thread::spawn(|| loss_on("cuda:0"));
        let loss = loss_on("cuda:0").unwrap();
        assert_eq!(other_run.join().unwrap().unwrap(), loss);
        assert_eq!(loss_on("cuda:0").unwrap(), loss);
        assert!((loss / loss_on("cpu").unwrap() - 1.0).abs() < 1e-4);
        // This fails if anything has used the global pool.
        rayon::ThreadPoolBuilder::new().build_global().unwrap();
    });
}

#[test]
fn a_gpu_that_computes_wrongly_is_refused_and_another_still_works() {
    with_stand_in("wrong=0", "900", || {
        assert!(loss_on("cuda:0").unwrap_err().to_string().contains("wrong arithmetic"));
        assert!(loss_on("cuda:1").unwrap().is_finite());
    });
}

#[test]
fn a_driver_that_hangs_is_given_up_on() {
    with_stand_in("hang=0", "1", || {
        assert!(loss_on("cuda:0").unwrap_err().to_string().contains("did not answer in 1s"));
        assert!(loss_on("cpu").unwrap().is_finite());
    });
}
