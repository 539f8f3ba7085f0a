//! A GPU inside another program, which has no `ocrtrain` program to try the driver in.

use std::process::Command;

use ocrtrain::{Run, TrainConfig};

use crate::embedded::run_silently;
use crate::{Machine, SMALL};

fn set_up() -> (Machine, Command) {
    let machine = Machine::with_cublas();
    let command = machine.prepare("", "train");
    (machine, command)
}

#[test]
fn the_library_trains_twice_on_a_gpu_without_a_child_process() {
    run_silently(set_up, || {
        let train = |output: &str| {
            let mut config = TrainConfig::new("gt", output);
            config.net_spec = Some(SMALL.into());
            config.max_lines = Some(24);
            config.compute.device = "cuda:0".parse().unwrap();
            config.compute.threads = Some(2);
            let summary = Run::new(config).unwrap().train(|_| {}).unwrap();
            assert!(summary.device == "cuda:0" && summary.device_seconds > 0.0);
            std::fs::read(summary.model).unwrap()
        };
        assert!(train("first") == train("second"));
    });
}
