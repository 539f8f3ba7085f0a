//! A scratch folder in which the program sees only the GPU drivers that a test installs.
#![allow(dead_code)]

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Output, Scratch, finish};

/// A network that is small enough for the stand-in driver to interpret quickly.
pub const SMALL: &str = "[1,6,0,1Ct3,3,3Mp3,3Lfys4Lbx5O1c1]";
/// A command that evaluates the untrained model.
pub const EVAL: &str = "eval base gt";

/// A scratch folder with a few lines in `gt`, an untrained model in `base`, and its libraries in `lib`.
pub struct Machine(Scratch);

impl Deref for Machine {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Machine {
    /// `libraries` are the file names under which the stand-in driver is installed.
    pub fn with(libraries: &[&str]) -> Self {
        let machine = Self(Scratch::new());
        fs::create_dir(machine.path("lib")).unwrap();
        for name in libraries {
            machine.install(&format!("lib/{name}"));
        }
        for (index, text) in ["ab", "ba b", "abba", "b", "a a", "bab"].into_iter().enumerate() {
            machine.pair(&format!("gt/{index}"), (110 + 30 * index as u32, 24), text);
        }
        machine.run(&format!("ocrtrain train gt --net-spec {SMALL} --output base --max-lines 0")).ok();
        machine
    }

    /// Links the stand-in driver, which is also a cuBLAS, to this path.
    #[expect(clippy::disallowed_methods, reason = "cargo builds the driver beside the test")]
    pub fn install(&self, path: &str) {
        let beside_the_test = std::env::current_exe().unwrap().with_file_name("libstand_in_driver.so");
        assert!(beside_the_test.exists());
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(beside_the_test, self.path(path)).unwrap();
    }

    /// Builds a library from C, with the compiler that Rust links with.
    pub fn compile(&self, path: &str, source: &str, flags: &str) {
        self.write("library.c", source);
        self.run(&format!("cc -shared -fPIC -o {path} library.c {flags}")).ok();
    }

    /// Prepares to run ocrtrain with a fresh log. `settings` are the stand-in's, and `NAME=value` pairs in the command
    /// go into its environment.
    pub fn prepare(&self, settings: &str, command: &str) -> Command {
        self.write("log", "");
        let (variables, words): (Vec<&str>, Vec<&str>) = command.split(' ').partition(|word| word.contains('='));
        let mut command = self.command(&format!("ocrtrain {}", words.join(" ")));
        command.env_remove("OCRTRAIN_DEVICE").env_remove("CUDA_VISIBLE_DEVICES");
        command.env("LD_LIBRARY_PATH", self.path("lib")).env("STAND_IN", format!("{settings},log=log"));
        // The stand-in allocates every launch's registers anew, and glibc would hand them back to the system each time.
        command.envs([("MALLOC_MMAP_THRESHOLD_", "33554432"), ("MALLOC_TRIM_THRESHOLD_", "1073741824")]);
        command.envs(variables.iter().filter_map(|pair| pair.split_once('=')));
        command
    }

    /// Runs ocrtrain as [`prepare`](Self::prepare) sets it up, with every OpenCL driver hidden.
    pub fn on(&self, settings: &str, command: &str) -> Output {
        let mut command = self.prepare(settings, command);
        // That folder has no drivers in it.
        command.env("OCL_ICD_VENDORS", self.path("gt")).env_remove("OCL_ICD_FILENAMES");
        finish(&mut command)
    }

    /// How many rows of the log start with `event`.
    pub fn count(&self, event: &str) -> usize {
        self.text("log").lines().filter(|row| row.starts_with(event)).count()
    }

    /// Changes the remembered speed of the device whose key has `device` in it.
    pub fn set_speed(&self, device: &str, speed: f64) {
        let mut changed = 0;
        for file in fs::read_dir(self.path(".cache")).unwrap().map(|entry| entry.unwrap().path()) {
            let Ok(mut entry) = serde_json::from_slice::<serde_json::Value>(&fs::read(&file).unwrap()) else {
                continue;
            };
            if entry["key"].as_str().is_some_and(|key| key.contains("speed of") && key.contains(device)) {
                entry["value"] = speed.into();
                fs::write(file, entry.to_string()).unwrap();
                changed += 1;
            }
        }
        assert_eq!(changed, 1);
    }

    /// The latest weights of a run.
    fn weights(&self, run: &str) -> Vec<f32> {
        let model = self.checkpoint(run).unwrap().latest;
        model.weights().iter().flat_map(|tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap()).collect()
    }

    /// Checks that two runs end close together: within a hundredth of the distance that the weights have moved from
    /// `base`.
    #[track_caller]
    pub fn assert_same_training(&self, run: &str, other: &str) {
        let distance = |to| {
            let squares: f32 = self.weights(run).iter().zip(self.weights(to)).map(|(a, b)| (a - b).powi(2)).sum();
            squares.sqrt()
        };
        assert!(distance(other) < 0.01 * distance("base"), "{} against {}", distance(other), distance("base"));
    }

    /// Checks that two runs have the same latest weights and the same exported model, to the bit.
    #[track_caller]
    pub fn assert_same_bytes(&self, run: &str, other: &str) {
        let bits = |run| self.weights(run).into_iter().map(f32::to_bits).collect::<Vec<_>>();
        let model = |run| self.read(&format!("{run}/model.traineddata"));
        assert!(bits(run) == bits(other) && model(run) == model(other), "{run} differs from {other}");
    }
}

/// A command that trains the small network, in the arithmetic that every device has.
pub fn train(output: &str, lines: usize, flags: &str) -> String {
    let recipe = "--batch-size 6 --augment always --arithmetic float32";
    format!("train gt --net-spec {SMALL} --output {output} --max-lines {lines} {recipe} {flags}")
}
