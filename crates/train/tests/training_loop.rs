//! The training loop on its own, with a tiny network.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_data::{Image, Line, Origin};
use ocrtrain_model::{Model, Precision};

use ocrtrain_text::{Codec, Order};
use ocrtrain_train::{Budget, Checkpoint, Error, Event, Finished, Recipe, ScannedLines, StopReason, Trainer};

/// `a` is a bar in the upper half, and `b` one in the lower.
fn lines() -> Vec<Line> {
    let line = |text: &str| {
        let row = |letter: char| text.chars().flat_map(move |c| [255, if c == letter { 0 } else { 255 }, 255]);
        let image = Image::grey(3 * text.len(), row('a').chain(row('a')).chain(row('b')).chain(row('b')).collect());
        Line::new(&image.unwrap(), text, Order::Logical, Origin::file(Path::new(text))).unwrap()
    };
    ["ab", "ba", "aab", "bba", "aba", "bab"].map(line).into()
}

fn new_run(budget_lines: u64) -> Checkpoint {
    let model = Model::new("[1,4,0,1 S4,1 Ct1,1,8 O1c#]".parse().unwrap(), Codec::from_texts(["ab"]), 0);
    let mut recipe = Recipe::new(true, 1);
    recipe.learning_rates = [0.05; 2];
    let mut budget = Budget::default();
    budget.lines = Some(budget_lines);
    Checkpoint::new(&model.unwrap(), recipe, budget).unwrap()
}

/// Trains until the run ends, or until `stop_after` lines. Returns the names of the events too.
fn train(run: Checkpoint, stop_after: u64) -> (Finished, Vec<&'static str>) {
    let lines = lines();
    let source = ScannedLines::new(lines.clone(), &run.latest);
    let flag = AtomicBool::new(false);
    let mut trainer = Trainer::new(run, Cpu::lanes(InstructionSet::available()[0], 1), &source, &lines).unwrap();
    trainer.interrupt_on(&flag);
    let mut events = Vec::new();
    let observe = |event: Event| {
        events.push(match event {
            Event::Advanced { progress, .. } => {
                flag.store(progress.lines >= stop_after, Ordering::Relaxed);
                "advanced"
            }
            Event::Evaluated(_) => "evaluated",
            Event::Checkpoint(_) => "checkpoint",
            _ => "other",
        });
        Ok::<_, Error>(())
    };
    (trainer.run(Duration::MAX, observe).unwrap(), events)
}

#[test]
fn a_run_learns_and_ends_at_its_budget_with_an_evaluation_and_a_checkpoint() {
    let (Finished { run, reason, .. }, events) = train(new_run(203), u64::MAX);
    assert_eq!((reason, run.progress.lines), (StopReason::MaxLines, 203));
    assert!(events.ends_with(&["evaluated", "checkpoint"]), "{events:?}");
    let untrained = train(new_run(0), u64::MAX).0.run.progress;
    assert!(run.progress.best.unwrap().0 < untrained.best.unwrap().0 / 2.0, "{:?}", run.progress);
}

#[test]
fn an_interrupted_run_goes_on_from_its_file_to_the_same_weights() {
    let weights = |finished: Finished| finished.run.latest.to_traineddata(Precision::Float).unwrap();
    let (stopped, events) = train(new_run(160), 40);
    assert!(stopped.reason == StopReason::Interrupted && stopped.run.progress.lines < 160);
    assert_eq!(events.last(), Some(&"checkpoint"));
    let saved = Checkpoint::from_bytes(&stopped.run.to_bytes().unwrap()).unwrap();
    assert!(weights(train(saved, u64::MAX).0) == weights(train(new_run(160), u64::MAX).0));
}

#[test]
fn a_run_without_lines_is_refused() {
    let run = new_run(8);
    let source = ScannedLines::new(Vec::new(), &run.latest);
    assert!(Trainer::new(run, Cpu::lanes(InstructionSet::available()[0], 1), &source, &lines()).is_err());
}
