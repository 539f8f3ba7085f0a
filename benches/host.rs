//! How many lines a second one core can feed to a GPU: `cargo bench --bench host -- LINES`.
//!
//! The real trainer runs on the real GPU host code, over a driver that does nothing. The result is the speed that
//! training would reach with one core and an infinitely fast GPU, if a real driver took no time to accept a launch.
#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use ocrtrain_gpu::Lane;
use ocrtrain_gpu::driver::{Argument, Driver, Kernel, LaunchMode};
use ocrtrain_model::Model;
use ocrtrain_nn::{Network, Result};
use ocrtrain_text::Codec;
use ocrtrain_train::{
    Augment, Budget, Checkpoint, Error, Hardware, Optimiser, ScannedLines, Trainer, Workload, check_fit,
};

const BALANCED: &str = "[1,36,0,1 Ct3,3,16 Mp3,3 Ct3,3,32 Mp2,1 S6,1 Lbx96 Lbx96 O1c#]";
const BATCH_SIZE: usize = 64;
const TIMED_LINES: u64 = 40_000;

/// A driver that accepts all work and does none of it.
struct Idle;

impl Driver for Idle {
    type Buffer = ();
    type Pinned = Vec<f32>;
    type Event = ();

    fn name(&self) -> &str {
        "idle"
    }

    fn multiprocessors(&self) -> usize {
        1
    }

    fn allocate(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn pin(&self, words: usize) -> Result<Vec<f32>> {
        Ok(vec![0.0; words])
    }

    fn clear(&mut self, (): &(), _: usize) -> Result<()> {
        Ok(())
    }

    fn copy(&mut self, (): &(), (): &(), _: usize) -> Result<()> {
        Ok(())
    }

    unsafe fn upload(&mut self, from: &Vec<f32>, (): &(), _: usize) -> Result<()> {
        std::hint::black_box(from);
        Ok(())
    }

    unsafe fn download(&mut self, (): &(), to: &mut Vec<f32>, words: usize) -> Result<()> {
        to[..words].fill(0.0);
        Ok(())
    }

    fn mark(&mut self) -> Result<()> {
        Ok(())
    }

    fn follow(&mut self, (): &()) -> Result<()> {
        Ok(())
    }

    fn wait(&self, (): &()) -> Result<()> {
        Ok(())
    }

    fn seconds_between(&self, (): &(), (): &()) -> Result<f64> {
        Ok(0.0)
    }

    fn fits(&mut self, _: Kernel) -> Result<bool> {
        Ok(true)
    }

    unsafe fn launch(&mut self, _: Kernel, _: usize, _: LaunchMode, _: &[Argument<Self>]) -> Result<()> {
        Ok(())
    }

    fn without_library(&self) -> Option<&str> {
        Some("it does nothing")
    }
}

fn main() -> anyhow::Result<()> {
    let Some(input) = std::env::args().skip(1).find(|argument| !argument.starts_with("--")) else {
        eprintln!("the host benchmark needs ground truth: cargo bench --bench host -- LINES");
        return Ok(());
    };
    let spec = BALANCED.parse()?;
    let mut dataset = ocrtrain_data::read(&[input.into()])?;
    dataset.retain(|line| check_fit(line.size(), &line.visual_text(), &spec, None));
    let texts: Vec<String> = dataset.lines.iter().map(|line| line.visual_text()).collect();
    let model = Model::new(spec, Codec::from_texts(texts.iter().map(String::as_str)), 0)?;
    let source = ScannedLines::new(dataset.lines.clone(), &model).with_cache(usize::MAX);
    let workload = Workload::new(model.spec().weights(1), dataset.lines.len(), Hardware::Gpu);
    let mut recipe = workload.recipe(Optimiser::Muon, Some(BATCH_SIZE));
    // A new network's opening would wait for losses, which this driver does not compute.
    recipe.from_scratch = false;
    recipe.augment = Augment::Always;
    let budget = Budget { lines: Some(u64::MAX), ..Budget::default() };
    let checkpoint = Checkpoint::new(&model, recipe, budget)?;
    let evaluation_lines = &dataset.lines[..1];
    let network = Network::new(&model, vec![Lane::new(Idle)])?;
    let mut trainer = Trainer::new(Box::new(network), checkpoint, &source, evaluation_lines)?;

    // The first epoch decodes the images, and later ones find them in memory.
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for (what, lines) in [("first epoch", dataset.lines.len() as u64), ("later epochs", TIMED_LINES)] {
        let started = Instant::now();
        let end = trainer.progress().lines + lines;
        one_core.install(|| trainer.run_until(end, Duration::MAX, |_| Ok::<_, Error>(())))?;
        println!("{what}: {:.0} lines/s", lines as f64 / started.elapsed().as_secs_f64());
    }
    Ok(())
}
