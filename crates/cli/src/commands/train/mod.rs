//! `ocrtrain train`

mod flags;
mod folder;
mod material;
mod monitor;
mod plan;

use std::time::Duration;

use anyhow::{Context, Result};
use ocrtrain_train::{Checkpoint, Event, StopReason, Trainer};

use crate::device::Device;
use crate::report::{self, count, field};
pub use flags::Arguments;
use folder::RunFolder;
use material::Material;
use monitor::{Monitor, duration};

impl Arguments {
    pub fn run(self) -> Result<()> {
        let device = self.device.open()?;
        let (folder, saved) = RunFolder::open(&self.output, &self.name, self.resume)?;
        let mut monitor = Monitor::new();
        monitor.say(field("device", &device));
        let (run, material) = plan::prepare(&self, saved, &device, &mut |row| monitor.say(row))?;
        plan::describe(&self, &run, &material).into_iter().for_each(|row| monitor.say(row));

        monitor.start(&folder.log())?;
        let trainer = Trainer::new(run, device.lanes(), &*material.source, &material.evaluation)?;
        let (run, reason) = trainer.run(Duration::from_secs_f64(self.checkpoint_every), |event| -> Result<()> {
            match event {
                Event::Advanced { progress, share_done } => monitor.advance(progress, share_done)?,
                Event::Evaluated(progress) => monitor.report(progress),
                Event::OpeningEnded(progress) => {
                    monitor.say(format!("{}: the network has begun to read", count(progress.lines, "line")))
                }
                Event::DecayStarted(progress) => monitor.say(format!(
                    "{}: CER has stopped improving; lowering the rate to finish",
                    count(progress.lines, "line")
                )),
                Event::Checkpoint(run) => folder.save(run)?,
                _ => {}
            }
            Ok(())
        })?;
        monitor.finish();
        conclude(&run, reason, &material, &device, &folder, &mut monitor)
    }
}

fn conclude(
    run: &Checkpoint,
    reason: StopReason,
    material: &Material,
    device: &Device,
    folder: &RunFolder,
    monitor: &mut Monitor,
) -> Result<()> {
    let progress = run.progress;
    let (cer, best_at) = progress.best.context("the run ended without an evaluation")?;
    let speed = if progress.lines == 0 { 0.0 } else { progress.lines as f64 / progress.seconds };
    folder.save_summary(&serde_json::json!({
        "model": folder.model().to_string_lossy(),
        "device": device.name(),
        "threads": device.threads,
        "instruction_set": device.instructions.to_string(),
        "net_spec": run.best.spec().to_string(),
        "seed": run.recipe.seed,
        "lines_trained": progress.lines,
        "seconds": progress.seconds,
        "lines_per_second": speed,
        "eval_cer": material.is_held_out.then_some(cer),
        "eval_lines": if material.is_held_out { material.evaluation.len() } else { 0 },
        "best_at_lines": best_at,
        "skipped": material.skipped,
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
