//! The real program and its shipped PTX, on the stand-in driver in `tools/stand-in-driver`.
#![cfg(target_os = "linux")]

mod choice;
mod faults;
mod kernels;
#[path = "../support/mod.rs"]
mod support;
mod training;

use std::{fs, ops::Deref, os::unix::fs::symlink};

use support::{Output, Scratch, finish};

/// Small enough to interpret quickly.
const SMALL: &str = "[1,6,0,1Ct3,3,3Mp3,3Lfys4Lbx5O1c1]";

/// A scratch folder with the stand-in installed, a few lines in `gt`, and an untrained model in `base`.
struct Machine(Scratch);

impl Deref for Machine {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Machine {
    /// `libraries` are the names under which the stand-in is installed.
    fn with(libraries: &[&str]) -> Self {
        let dir = Scratch::new();
        let beside_the_test = std::env::current_exe().unwrap().with_file_name("libstand_in_driver.so");
        assert!(beside_the_test.exists());
        fs::create_dir(dir.path("lib")).unwrap();
        libraries.iter().for_each(|name| symlink(&beside_the_test, dir.path(&format!("lib/lib{name}.so"))).unwrap());
        for (index, text) in ["ab", "ba b", "abba", "b", "a a", "bab"].into_iter().enumerate() {
            dir.pair(&format!("gt/{index}"), (110 + 30 * index as u32, 24), text);
        }
        dir.run(&format!("ocrtrain train gt --net-spec {SMALL} --output base --max-lines 0")).ok();
        Self(dir)
    }

    fn new() -> Self {
        Self::with(&["cuda", "cublas"])
    }

    /// Runs ocrtrain with a fresh log. The command may start with `NAME=value` pairs for its environment.
    fn on(&self, settings: &str, command: &str) -> Output {
        self.write("log", "");
        let (variables, words): (Vec<&str>, Vec<&str>) = command.split(' ').partition(|word| word.contains('='));
        let mut command = self.command(&format!("ocrtrain {}", words.join(" ")));
        command
            .env_remove("OCRTRAIN_DEVICE")
            .env_remove("CUDA_VISIBLE_DEVICES")
            .env("LD_LIBRARY_PATH", self.path("lib"));
        command
            .env("STAND_IN", format!("{settings},log=log"))
            .envs(variables.iter().filter_map(|pair| pair.split_once('=')));
        finish(&mut command)
    }

    /// How many rows of the log start with `event`.
    fn count(&self, event: &str) -> usize {
        self.text("log").lines().filter(|row| row.starts_with(event)).count()
    }
}
