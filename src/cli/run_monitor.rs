//! Shows a run as it goes: with a progress bar on a terminal, and as plain lines elsewhere.

use std::io::{IsTerminal, stderr};

use indicatif::ProgressBar;
use ocrtrain_run::TrainingProgress;

use crate::Event;
use crate::cli::terminal;

const BAR_STEPS: u64 = 1000;

#[derive(Default)]
pub struct Monitor {
    status_line: TrainingProgress,
    bar: Option<ProgressBar>,
}

impl Monitor {
    pub fn show(&mut self, event: Event) {
        let lines = self.status_line.lines(event);
        if matches!(event, Event::Stopped(_) | Event::Failed) {
            self.remove_bar();
        }
        match (&self.bar, event) {
            (None, _) => print(&lines),
            // The bar takes the place of the lines that only give the progress.
            (Some(_), Event::Evaluated { .. } | Event::PagesEvaluated { .. }) => {}
            (Some(bar), Event::Advanced { progress, share_done, .. }) => {
                if let Some(share) = share_done {
                    bar.set_style(terminal::bar_style("{bar:16} {wide_msg}"));
                    bar.set_position((share * BAR_STEPS as f64) as u64);
                }
                bar.set_message(self.status_line.status(progress));
            }
            (Some(bar), _) => bar.suspend(|| print(&lines)),
        }
        if matches!(event, Event::Prepared(_) | Event::PagesPrepared(_)) && stderr().is_terminal() {
            self.bar = Some(ProgressBar::new(BAR_STEPS).with_style(terminal::bar_style("{spinner} {wide_msg}")));
        }
    }

    fn remove_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.remove_bar();
    }
}

fn print(lines: &[String]) {
    for line in lines {
        terminal::message(line);
    }
}
