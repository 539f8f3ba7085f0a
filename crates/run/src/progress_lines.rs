//! The words for a run's events.

use std::time::{Duration, Instant};

use ocrtrain_job::phrases::{count, duration, lines_of};
use ocrtrain_train::Progress;

use crate::event::Event;
use crate::subject::Subject;

/// When nothing else has been said for this long, the progress is.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// Follows one run, and puts its events into words.
pub struct TrainingProgress {
    subject: Subject,
    last_spoke: Instant,
    /// The first progress that this process saw. The time left is estimated from the speed since then.
    first_seen: Option<Milestone>,
    seconds_left: Option<f64>,
}

#[derive(Clone, Copy)]
struct Milestone {
    seconds: f64,
    share_done: f64,
}

impl Default for TrainingProgress {
    fn default() -> Self {
        Self { subject: Subject::default(), last_spoke: Instant::now(), first_seen: None, seconds_left: None }
    }
}

impl TrainingProgress {
    /// The lines that tell of an event. Most steps of training have none.
    pub fn lines(&mut self, event: Event) -> Vec<String> {
        let unit = self.subject.unit();
        let at = |progress: &Progress, what: &str| vec![format!("{}: {what}", count(progress.lines, unit))];
        let lines = match event {
            Event::Notice(notice) => notice.lines(),
            Event::Prepared(setup) => lines_of(&setup.fields()),
            Event::PagesPrepared(setup) => {
                self.subject = Subject::LineFinder;
                lines_of(&setup.fields())
            }
            Event::Advanced { progress, share_done, .. } => {
                if let Some(share_done) = share_done {
                    self.estimate_time_left(Milestone { seconds: progress.seconds, share_done });
                }
                if self.last_spoke.elapsed() < LONGEST_SILENCE {
                    return Vec::new();
                }
                vec![self.status_with_loss(progress)]
            }
            Event::Evaluated { progress, .. } | Event::PagesEvaluated { progress, .. } => {
                vec![self.status_with_loss(progress)]
            }
            Event::BeganToRead(progress) => at(progress, "the network has begun to read"),
            Event::DecayStarted(progress) => at(progress, "CER has stopped improving; lowering the rate to finish"),
            Event::UpdateRefused(progress) => {
                at(progress, "left out an update, as its loss or gradient was not a number")
            }
            Event::Warning(warning) => warning.lines(),
            Event::Failed => vec!["the last checkpoint is whole; --resume continues from it, on any --device".into()],
            Event::Stopped(_) => return Vec::new(),
        };
        self.last_spoke = Instant::now();
        lines
    }

    /// Where the run stands, short enough for a progress bar.
    pub fn status(&self, progress: &Progress) -> String {
        let unit = self.subject.unit();
        let mut parts = vec![count(progress.lines, unit)];
        if progress.lines > 0 {
            parts.push(format!("{:.0} {unit}s/s", progress.lines as f64 / progress.seconds));
        }
        if let Some((cer, _)) = progress.latest {
            parts.push(format!("{} {cer:.2}%", self.subject.error()));
        }
        if let Some(seconds) = self.seconds_left
            && seconds > 0.0
        {
            parts.push(format!("{} left", duration(seconds)));
        }
        parts.join(", ")
    }

    fn status_with_loss(&self, progress: &Progress) -> String {
        let mut line = self.status(progress);
        if let Some(loss) = progress.loss {
            line += &format!(", loss {loss:.3}");
        }
        line
    }

    fn estimate_time_left(&mut self, now: Milestone) {
        let first = *self.first_seen.get_or_insert(now);
        self.seconds_left = None;
        if now.share_done > first.share_done {
            let seconds_for_whole = (now.seconds - first.seconds) / (now.share_done - first.share_done);
            self.seconds_left = Some((1.0 - now.share_done) * seconds_for_whole);
        }
    }
}
