//! What a finished run achieved: its model beside the one that it started from, by our reading and by Tesseract's.

use anyhow::Result;
use ocrtrain_data::Line;
use ocrtrain_model::Model;
use ocrtrain_train::{Checkpoint, Finished, StopReason};
use serde_json::{Value, json};

use super::{chronicle::Setting, diagnosis, discrepancy, folder::RunFolder, monitor::duration};
use crate::report::{count, field};
use crate::{device, tesseract};

/// A rise in CER on the old domain of more than this many points is forgetting, and not chance.
const FORGETTING: f64 = 1.0;

/// Error rates on the same lines.
#[derive(Clone, Copy)]
struct Change {
    /// Of the model of `--from`.
    before: Option<f64>,
    after: f64,
    lines: usize,
}

impl Change {
    fn rise(self) -> f64 {
        self.before.map_or(0.0, |before| self.after - before)
    }

    fn row(self, name: &str, noun: &str, detail: &str) -> String {
        let before = self.before.map(|before| format!("; {before:.2}% before")).unwrap_or_default();
        field(name, format_args!("{:.2}% on {}, {detail}{before}", self.after, count(self.lines, noun)))
    }
}

pub struct Verdict<'a> {
    finished: &'a Finished,
    setting: &'a Setting<'a>,
    /// Absent if the run was interrupted before its first evaluation.
    own: Option<Change>,
    old_domain: Option<Change>,
    /// With the program's name and version.
    in_tesseract: Option<(String, Result<Change>)>,
    /// A warning, if Tesseract reads the model worse than we do.
    discrepancy: Option<String>,
}

impl<'a> Verdict<'a> {
    /// `sample` is the part of the evaluation lines that Tesseract reads. An interrupted run reads nothing more.
    pub fn measure(finished: &'a Finished, setting: &'a Setting, sample: &[Line]) -> Result<Self> {
        let (Setting { material, device, .. }, base, best) = (setting, finished.run.base.as_ref(), &finished.run.best);
        let own = |before| {
            finished.run.progress.best.map(|(after, _)| Change { before, after, lines: material.evaluation.len() })
        };
        if finished.reason == StopReason::Interrupted {
            return Ok(Self {
                finished,
                setting,
                own: own(None),
                old_domain: None,
                in_tesseract: None,
                discrepancy: None,
            });
        }
        let ours = |model: &Model, lines: &[Line]| device::evaluate(device, model, lines).map(|it| it.errors.cer());
        let old_domain = |lines: &[Line]| -> Result<Change> {
            let before = base.map(|base| ours(base, lines)).transpose()?;
            Ok(Change { before, after: ours(best, lines)?, lines: lines.len() })
        };
        let mut discrepancy = None;
        let mut in_tesseract = || -> Result<Change> {
            let before = base.map(|base| tesseract::evaluate_model(base, sample)).transpose()?;
            let after = tesseract::evaluate_model(best, sample)?;
            discrepancy = discrepancy::explain(best, sample, &after, device, material.is_held_out)?;
            Ok(Change { before: before.map(|it| it.errors.cer()), after: after.errors.cer(), lines: after.lines })
        };
        let in_tesseract = tesseract::version().map(|version| (version, in_tesseract()));
        let before = base.map(|base| ours(base, &material.evaluation)).transpose()?;
        Ok(Self {
            finished,
            setting,
            own: own(before),
            old_domain: (!material.old_domain.is_empty()).then(|| old_domain(&material.old_domain)).transpose()?,
            in_tesseract,
            discrepancy,
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.finished.reason == StopReason::Interrupted
    }

    fn best_at(&self) -> Option<u64> {
        self.finished.run.progress.best.map(|(_, lines)| lines)
    }

    fn speed(&self) -> f64 {
        let progress = self.finished.run.progress;
        if progress.lines == 0 { 0.0 } else { progress.lines as f64 / progress.seconds }
    }

    fn tesseract_change(&self) -> Option<Change> {
        self.in_tesseract.as_ref()?.1.as_ref().ok().copied()
    }

    pub fn summary(&self, folder: &RunFolder, skipped: usize) -> Value {
        let Setting { host, device, ranks, .. } = self.setting;
        let Finished { run, reason, device_seconds, .. } = self.finished;
        let [own, in_tesseract] =
            [self.own, self.tesseract_change()].map(|change| change.filter(|_| self.setting.material.is_held_out));
        json!({
            "model": folder.model().to_string_lossy(),
            "device": device.name,
            "device_seconds": device_seconds,
            "threads": host.threads,
            "ranks": ranks,
            "instruction_set": host.instructions.to_string(),
            "net_spec": run.best.spec().to_string(),
            "seed": run.recipe.seed,
            "lines_trained": run.progress.lines,
            "seconds": run.progress.seconds,
            "lines_per_second": self.speed(),
            "eval_cer": own.map(|change| change.after),
            "eval_cer_before": own.and_then(|change| change.before),
            "eval_lines": own.map_or(0, |change| change.lines),
            "best_at_lines": self.best_at(),
            "tesseract_cer": in_tesseract.map(|change| change.after),
            "tesseract_cer_before": in_tesseract.and_then(|change| change.before),
            "old_domain_cer": self.old_domain.map(|change| change.after),
            "old_domain_cer_before": self.old_domain.and_then(|change| change.before),
            "new_characters": self.setting.material.new_characters,
            "skipped": skipped,
            "refused_updates": run.progress.refused,
            "stop_reason": reason,
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let Checkpoint { recipe, progress, .. } = &self.finished.run;
        let has_failed = if self.is_interrupted() { diagnosis::is_stuck } else { diagnosis::has_failed };
        let (has_failed, mut warnings) = (has_failed(recipe, progress), Vec::new());
        if self.best_at() == Some(0) && !recipe.from_scratch && progress.lines > 0 {
            let so_far = if self.is_interrupted() { "has not yet been seen to improve" } else { "never improved" };
            warnings.push(format!("training {so_far} on the starting model, so that is the one exported"));
        }
        for (reader, change) in [("", self.own), (" in Tesseract", self.tesseract_change())] {
            if let Some(rise) = change.map(Change::rise).filter(|&rise| rise >= 0.005) {
                warnings.push(format!(
                    "the exported model is worse than the starting model{reader}, by {rise:.2} points of CER"
                ));
            }
        }
        if let Some(rise) = self.old_domain.map(Change::rise).filter(|&rise| rise > FORGETTING) {
            warnings.push(format!(
                "it reads the starting model's own words worse, by {rise:.2} points; a higher --rehearsal keeps more"
            ));
        }
        warnings.extend(self.discrepancy.clone().filter(|_| !has_failed));
        if let Some((_, Err(cause))) = &self.in_tesseract {
            warnings.push(format!("the model could not be scored in Tesseract: {cause:#}"));
        }
        let causes = has_failed.then(|| diagnosis::explain(recipe, progress, self.setting.material));
        warnings.into_iter().map(|warning| format!("warning: {warning}")).chain(causes.into_iter().flatten()).collect()
    }

    pub fn rows(&self, folder: &RunFolder) -> Vec<String> {
        let why = match self.finished.reason {
            StopReason::MaxLines => "--max-lines was reached",
            StopReason::Epochs => "--epochs was reached",
            StopReason::MaxTime => "--max-time was reached",
            StopReason::TargetReached => "--target-cer was reached",
            StopReason::Interrupted => "it was interrupted; add --resume to go on",
            _ => "CER had stopped improving",
        };
        let progress = self.finished.run.progress;
        let (lines, time) = (count(progress.lines, "line"), duration(progress.seconds));
        let noun = if self.setting.material.is_held_out { "held-out line" } else { "training line" };
        let in_tesseract = self.in_tesseract.as_ref().zip(self.tesseract_change());
        let rows = [
            Some(field("stopped", format_args!("after {lines} in {time} ({:.0} lines/s): {why}", self.speed()))),
            Some(field("model", folder.model().display())),
            Some(field("report", folder.report().display())),
            (self.own.zip(self.best_at()))
                .map(|(own, at)| own.row("CER", noun, &format!("from the best weights, at {}", count(at, "line")))),
            self.old_domain
                .map(|change| change.row("old domain", "rendered line", "of the starting model's own words")),
            in_tesseract
                .map(|((version, _), change)| change.row("Tesseract", noun, &format!("by {version} with --psm 13"))),
            Some(field("use it", folder.tesseract_command())),
        ];
        rows.into_iter().flatten().collect()
    }
}
