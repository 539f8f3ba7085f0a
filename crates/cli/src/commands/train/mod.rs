//! `ocrtrain train`

mod flags;
mod folder;
mod material;
mod monitor;
mod plan;
mod rendered;
mod start;
mod verdict;

use std::time::Duration;

use anyhow::Result;
use ocrtrain_train::{Event, Trainer};

use crate::device::{Device, with_lanes};
use crate::report::{self, count};
pub use flags::Arguments;
use folder::RunFolder;
use monitor::Monitor;
use plan::Plan;
use verdict::Verdict;

/// How many of the evaluation lines are kept in the run's folder and read by Tesseract, at most.
const SAMPLE_LINES: usize = 1000;

impl Arguments {
    pub fn run(self) -> Result<()> {
        let host = self.device.host()?;
        let (folder, saved) = RunFolder::open(&self.output, &self.name, self.resume)?;
        self.check_usage(saved.as_ref().is_some_and(|run| run.base.is_some()))?;
        let plan = Plan::new(&self, saved, host.threads)?;
        let Device { name, lanes, rows } = self.device.choose(&host, plan.spec(), plan.recipe.batch_sizes[1])?;
        let mut monitor = Monitor::new();
        rows.into_iter().for_each(|row| monitor.say(row));
        let (run, material) = plan.prepare(&self, &host, &mut |row| monitor.say(row))?;
        plan::describe(&self, &run, &material).into_iter().for_each(|row| monitor.say(row));

        monitor.start(&folder.log())?;
        folder.save_skipped(&material.skipped)?;
        let sample: Vec<_> =
            material.evaluation.iter().step_by(material.evaluation.len().div_ceil(SAMPLE_LINES)).cloned().collect();
        folder.save_evaluation(&sample)?;
        if let Some(path) = &self.contact_sheet {
            monitor.say(super::write_contact_sheet(path, &material.samples()?)?);
        }
        let every = Duration::from_secs_f64(self.checkpoint_every);
        let finished = with_lanes!(lanes, |lanes| {
            let mut trainer = Trainer::new(run, lanes, &*material.source, &material.evaluation)?;
            trainer.stop_at(self.target_cer);
            trainer.run(every, |event| observe(event, &folder, &mut monitor))
        });
        monitor.finish();
        if finished.is_err() && folder.has_checkpoint() {
            monitor.say("the last checkpoint is whole; --resume continues from it, on any --device".into());
        }

        let finished = finished?;
        let verdict = Verdict::measure(&finished, &material, &sample, (&name, &host))?;
        folder.save_summary(&verdict.summary(&folder, (&name, &host)))?;
        verdict.warnings().into_iter().for_each(|row| monitor.say(row));
        verdict.rows(&folder).into_iter().try_for_each(|row| report::result(&row).map(|()| monitor.record(row)))
    }
}

fn observe(event: Event, folder: &RunFolder, monitor: &mut Monitor) -> Result<()> {
    let mut note = |lines: u64, what: &str| monitor.say(format!("{}: {what}", count(lines, "line")));
    match event {
        Event::OpeningEnded(progress) => note(progress.lines, "the network has begun to read"),
        Event::DecayStarted(progress) => note(progress.lines, "CER has stopped improving; lowering the rate to finish"),
        Event::Advanced { progress, share_done } => monitor.advance(progress, share_done)?,
        Event::Evaluated(progress) => {
            monitor.report(progress);
            folder.record(progress)?;
        }
        Event::Checkpoint(run) => folder.save(run)?,
        _ => {}
    }
    Ok(())
}
