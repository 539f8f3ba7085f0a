//! `ocrtrain train`

mod flags;
mod folder;
mod material;
mod monitor;
mod plan;

use std::time::Duration;

use anyhow::{Context, Result};
use ocrtrain_train::{Event, Finished, StopReason, Trainer};

use crate::device::{Device, Host, with_lanes};
use crate::report::{self, count, field};
pub use flags::Arguments;
use folder::RunFolder;
use material::Material;
use monitor::{Monitor, duration};
use plan::Plan;

impl Arguments {
    pub fn run(self) -> Result<()> {
        let host = self.device.host()?;
        let (folder, saved) = RunFolder::open(&self.output, &self.name, self.resume)?;
        let plan = Plan::new(&self, saved, host.threads)?;
        let Device { name, lanes, rows } = self.device.choose(&host, plan.spec(), plan.recipe.batch_sizes[1])?;
        let mut monitor = Monitor::new();
        rows.into_iter().for_each(|row| monitor.say(row));
        let (run, material) = plan.prepare(&self, &mut |row| monitor.say(row))?;
        plan::describe(&self, &run, &material).into_iter().for_each(|row| monitor.say(row));

        monitor.start(&folder.log())?;
        folder.save_skipped(&material.skipped)?;
        let every = Duration::from_secs_f64(self.checkpoint_every);
        let finished = with_lanes!(lanes, |lanes| {
            let trainer = Trainer::new(run, lanes, &*material.source, &material.evaluation)?;
            trainer.run(every, |event| observe(event, &folder, &mut monitor))
        });
        monitor.finish();
        if finished.is_err() && folder.has_checkpoint() {
            monitor.say("the last checkpoint is whole; --resume continues from it, on any --device".into());
        }
        conclude(&finished?, &material, (&name, &host), &folder, &mut monitor)
    }
}

fn observe(event: Event, folder: &RunFolder, monitor: &mut Monitor) -> Result<()> {
    let mut note = |lines: u64, what: &str| monitor.say(format!("{}: {what}", count(lines, "line")));
    match event {
        Event::OpeningEnded(progress) => note(progress.lines, "the network has begun to read"),
        Event::DecayStarted(progress) => note(progress.lines, "CER has stopped improving; lowering the rate to finish"),
        Event::Advanced { progress, share_done } => monitor.advance(progress, share_done)?,
        Event::Evaluated(progress) => monitor.report(progress),
        Event::Checkpoint(run) => folder.save(run)?,
        _ => {}
    }
    Ok(())
}

fn conclude(
    finished: &Finished,
    material: &Material,
    (device, host): (&str, &Host),
    folder: &RunFolder,
    monitor: &mut Monitor,
) -> Result<()> {
    let Finished { run, reason, device_seconds, .. } = finished;
    let progress = run.progress;
    let (cer, best_at) = progress.best.context("the run ended without an evaluation")?;
    let speed = if progress.lines == 0 { 0.0 } else { progress.lines as f64 / progress.seconds };
    folder.save_summary(&serde_json::json!({
        "model": folder.model().to_string_lossy(),
        "device": device,
        "device_seconds": device_seconds,
        "threads": host.threads,
        "instruction_set": host.instructions.to_string(),
        "net_spec": run.best.spec().to_string(),
        "seed": run.recipe.seed,
        "lines_trained": progress.lines,
        "seconds": progress.seconds,
        "lines_per_second": speed,
        "eval_cer": material.is_held_out.then_some(cer),
        "eval_lines": if material.is_held_out { material.evaluation.len() } else { 0 },
        "best_at_lines": best_at,
        "skipped": material.skipped.len(),
        "stop_reason": reason,
    }))?;

    if best_at == 0 && progress.lines > 0 {
        monitor.say("warning: training never improved on the starting model, so that is the one exported".into());
    } else if cer > 50.0 {
        monitor
            .say("warning: the model cannot read yet; from scratch, that takes some 10,000 lines of training".into());
    }
    let why = match reason {
        StopReason::MaxLines => "--max-lines was reached",
        StopReason::Epochs => "--epochs was reached",
        StopReason::MaxTime => "--max-time was reached",
        _ => "CER had stopped improving",
    };
    let measured_on =
        count(material.evaluation.len(), if material.is_held_out { "held-out line" } else { "training line" });
    let (lines, time) = (count(progress.lines, "line"), duration(progress.seconds));
    for row in [
        field("stopped", format_args!("after {lines} in {time} ({speed:.0} lines/s): {why}")),
        field("model", folder.model().display()),
        field("CER", format_args!("{cer:.2}% on {measured_on}, from the best weights, at {}", count(best_at, "line"))),
        field("use it", folder.tesseract_command()),
    ] {
        report::result(&row)?;
        monitor.record(row);
    }
    Ok(())
}
