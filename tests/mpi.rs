//! Several ranks under Open MPI's `mpirun`: `cargo test --features mpi --test mpi`.

#[path = "support/mod.rs"]
mod support;

use std::os::unix::fs::symlink;
use std::process::Command;

use ocrtrain_model::Model;
use support::{Running, Scratch, TINY, finish, signal};

/// A command that trains under `mpirun`. Each of `ranks` is a number of processes, with flags that only those get.
fn mpirun(dir: &Scratch, ranks: &[(usize, &str)], arguments: &str) -> Command {
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_ocrtrain")).unwrap();
    let groups: Vec<_> =
        ranks.iter().map(|(count, own)| format!("-n {count} {program} train {arguments} {own}")).collect();
    let mut command = dir.command(&format!("mpirun --oversubscribe --bind-to none {}", groups.join(" : ")));
    command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
    // The ranks share memory, and give up their core when they wait, as other tests are running.
    command.envs([("OMPI_MCA_btl", "self,vader"), ("OMPI_MCA_mpi_yield_when_idle", "1")]);
    command
}

/// A folder with some lines, and the arguments that train the tiny network on them.
fn with_digits() -> (Scratch, String) {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..40);
    (dir, format!("lines --net-spec {TINY} --threads 1"))
}

/// The distance between the weights of two models.
fn distance(ours: &Model, theirs: &Model) -> f32 {
    let mut squares = 0f32;
    for (a, b) in ours.weights().iter().zip(theirs.weights()) {
        let difference = (a - b).unwrap();
        squares += difference.sqr().unwrap().sum_all().unwrap().to_scalar::<f32>().unwrap();
    }
    squares.sqrt()
}

/// How far apart two runs are, as a share of how far they have come from the run `start`.
fn divergence(dir: &Scratch, ours: &str, theirs: &str) -> f32 {
    let latest = |run: &str| dir.checkpoint(run).unwrap().latest;
    let theirs = latest(theirs);
    distance(&latest(ours), &theirs) / distance(&latest("start"), &theirs)
}

#[test]
fn ranks_match_one_process_with_the_same_total_batch() {
    let (dir, arguments) = with_digits();
    dir.run(&format!("ocrtrain train {arguments} --output start --max-lines 0")).ok();
    // The last batch has one line, which leaves ranks without any.
    let arguments = format!("{arguments} --batch-size 6 --max-lines 241 --augment always --arithmetic float32");
    dir.run(&format!("ocrtrain train {arguments} --output 1")).ok();
    for ranks in [2, 3] {
        let name = ranks.to_string();
        let output = finish(&mut mpirun(&dir, &[(ranks, "")], &format!("{arguments} --output {name}"))).ok();
        assert_eq!([output.out.matches("stopped").count(), output.err.matches("cpu (1 thread").count()], [1, ranks]);
        assert!(divergence(&dir, &name, "1") < 1e-4, "{}", divergence(&dir, &name, "1"));
        let ours = dir.checkpoint(&name).unwrap().progress;
        let theirs = dir.checkpoint("1").unwrap().progress;
        assert!((ours.loss.unwrap() / theirs.loss.unwrap() - 1.0).abs() < 1e-5 && ours.best == theirs.best);
        assert!(dir.summary(&name)["ranks"] == ranks && dir.summary(&name)["lines_trained"] == 241);
    }
}

#[test]
fn losing_a_rank_ends_the_job_and_a_signal_to_one_stops_all() {
    let (dir, arguments) = with_digits();
    let job =
        |output: &str| mpirun(&dir, &[(2, "")], &format!("{arguments} --max-lines 3000 --resume --output {output}"));
    finish(&mut job("alone")).ok();
    for (name, rank, lines) in [("KILL", 1, 300), ("KILL", 0, 900), ("TERM", 1, 1500)] {
        let running = Running::new(job("out").args(["--checkpoint-every", "0"]));
        dir.wait_for_lines("out", lines);
        let children = dir.run(&format!("pgrep -P {}", running.id())).ok().out;
        let mut ranks: Vec<u32> = children.lines().map(|id| id.parse().unwrap()).collect();
        ranks.sort();
        signal(ranks[rank], name);
        assert_ne!(running.finish().status, Some(0));
        assert!((lines..3000).contains(&dir.checkpoint("out").unwrap().progress.lines));
    }
    assert_eq!(dir.summary("out")["stop_reason"], "interrupted");
    finish(&mut job("out")).ok().says("resumed after");
    assert!(dir.read("out/model.traineddata") == dir.read("alone/model.traineddata"));
    dir.run(&format!("ocrtrain train {arguments} --max-lines 3008 --resume --output out")).ok();
}

#[test]
fn ranks_that_disagree_or_fail_end_the_job_with_the_cause() {
    let (dir, arguments) = with_digits();
    let arguments = format!("{arguments} --max-lines 8 --output out");
    for (flags, cause) in
        [("--seed 1", "different flags"), ("lines/0.png", "different lines"), ("absent", "rank 1: absent")]
    {
        finish(&mut mpirun(&dir, &[(1, ""), (1, flags)], &arguments)).exits(1).says(cause);
    }
    assert!(!dir.path("out").exists());
}

#[test]
#[expect(clippy::disallowed_methods, reason = "cargo builds the driver beside the test")]
fn each_rank_takes_its_own_gpu() {
    let dir = Scratch::new();
    let driver = std::env::current_exe().unwrap().with_file_name("libstand_in_driver.so");
    symlink(driver, dir.path("libcuda.so.1")).unwrap();
    for line in 0..6 {
        dir.pair(&format!("lines/{line}"), (110 + 30 * line, 24), "ab");
    }
    let arguments = "lines --net-spec [1,6,0,1Ct3,3,3Mp3,3Lfys4Lbx5O1c1] --batch-size 3";
    dir.run(&format!("ocrtrain train {arguments} --output start --max-lines 0")).ok();
    dir.run(&format!("ocrtrain train {arguments} --output cpu --max-lines 12")).ok();
    let mut job = mpirun(&dir, &[(2, "")], &format!("{arguments} --output gpus --max-lines 12 --device cuda"));
    job.env("LD_LIBRARY_PATH", dir.path("")).env("STAND_IN", "gpus=2").env_remove("CUDA_VISIBLE_DEVICES");
    finish(&mut job).ok().says(": cuda:0 (").says(": cuda:1 (");
    assert!(divergence(&dir, "gpus", "cpu") < 1e-3, "{}", divergence(&dir, "gpus", "cpu"));
}
