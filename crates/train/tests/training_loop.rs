//! The training loop on its own, with a tiny network.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_data::Line;
use ocrtrain_files::Origin;
use ocrtrain_image::Image;
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::{Engine, Network};
use ocrtrain_text::{Codec, Order};
use ocrtrain_train::{Budget, Checkpoint, Error, Event, Finished, Recipe, ScannedLines, StopReason, Trainer};

/// Lines that are four pixels high. Each letter is three pixels wide: `a` is a bar in the upper half, and `b` is one in
/// the lower half.
fn lines() -> Vec<Line> {
    let line = |text: &str| {
        let mut pixels = Vec::new();
        for letter_of_row in ['a', 'a', 'b', 'b'] {
            for letter in text.chars() {
                let middle = if letter == letter_of_row { 0 } else { 255 };
                pixels.extend([255, middle, 255]);
            }
        }
        let image = Image::grey(3 * text.len(), pixels).unwrap();
        Line::new(&image, text, Order::Logical, Origin::file(Path::new(text))).unwrap()
    };
    ["ab", "ba", "aab", "bba", "aba", "bab"].map(line).into()
}

fn on_one_lane(run: &Checkpoint) -> Box<dyn Engine> {
    Box::new(Network::new(&run.latest, Cpu::lanes(InstructionSet::available()[0], 1)).unwrap())
}

fn new_run(budget_lines: u64) -> Checkpoint {
    let model = Model::new("[1,4,0,1 S4,1 Ct1,1,8 O1c#]".parse().unwrap(), Codec::from_texts(["ab"]), 0);
    let mut recipe = Recipe::new(true, 1);
    recipe.learning_rates = [0.05; 2];
    let budget = Budget { lines: Some(budget_lines), ..Budget::default() };
    Checkpoint::new(&model.unwrap(), recipe, budget).unwrap()
}

/// Trains until the run ends, or interrupts it after `stop_after` lines. It also returns the names of the events.
fn train(run: Checkpoint, stop_after: u64) -> (Finished, Vec<&'static str>) {
    let lines = lines();
    let source = ScannedLines::new(lines.clone(), &run.latest);
    let flag = AtomicBool::new(false);
    let mut trainer = Trainer::new(on_one_lane(&run), run, &source, &lines).unwrap();
    trainer.interrupt_on(&flag);
    let mut events = Vec::new();
    let observe = |event: Event| {
        let name = match event {
            Event::Advanced { progress, .. } => {
                flag.store(progress.lines >= stop_after, Ordering::Relaxed);
                "advanced"
            }
            Event::Evaluated { .. } => "evaluated",
            Event::Checkpoint(_) => "checkpoint",
            _ => "other",
        };
        events.push(name);
        Ok::<_, Error>(())
    };
    let finished = trainer.run(Duration::MAX, observe).unwrap();
    (finished, events)
}

#[test]
fn a_run_learns_and_ends_at_its_budget_with_an_evaluation_and_a_checkpoint() {
    let (Finished { run, reason, .. }, events) = train(new_run(203), u64::MAX);
    assert_eq!(reason, StopReason::MaxLines);
    assert_eq!(run.progress.lines, 203);
    assert!(events.ends_with(&["evaluated", "checkpoint"]), "{events:?}");
    let (untrained, _) = train(new_run(0), u64::MAX);
    let (cer_before, _) = untrained.run.progress.best.unwrap();
    let (cer_after, _) = run.progress.best.unwrap();
    assert!(cer_after < cer_before / 2.0, "{:?}", run.progress);
}

#[test]
fn an_interrupted_run_goes_on_from_its_file_to_the_same_weights() {
    let weights = |finished: Finished| finished.run.latest.to_traineddata(Precision::Float).unwrap();
    let (stopped, events) = train(new_run(160), 40);
    assert_eq!(stopped.reason, StopReason::Interrupted);
    assert!(stopped.run.progress.lines < 160);
    assert_eq!(events.last(), Some(&"checkpoint"));
    let saved = Checkpoint::from_bytes(&stopped.run.to_bytes().unwrap()).unwrap();
    let (resumed, _) = train(saved, u64::MAX);
    let (uninterrupted, _) = train(new_run(160), u64::MAX);
    assert!(weights(resumed) == weights(uninterrupted));
}

#[test]
fn a_run_without_lines_is_refused() {
    let run = new_run(8);
    let source = ScannedLines::new(Vec::new(), &run.latest);
    assert!(Trainer::new(on_one_lane(&run), run, &source, &lines()).is_err());
}
