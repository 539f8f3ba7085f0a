//! Shows a job on pages as it goes: with a progress bar on a terminal, and with a line for each page elsewhere.

use std::io::{IsTerminal, stderr};

use indicatif::{ProgressBar, ProgressFinish};
use ocrtrain_pages::PageProgress;

use super::terminal;
use crate::PageEvent;

#[derive(Default)]
pub struct PageMonitor {
    progress: PageProgress,
    bar: Option<ProgressBar>,
    is_plain: bool,
}

impl PageMonitor {
    /// For a job that prints its results as it goes, which would break a bar.
    pub fn without_bar() -> Self {
        Self { is_plain: true, ..Self::default() }
    }

    pub fn show(&mut self, event: PageEvent) {
        if let PageEvent::Started { pages } = event
            && !self.is_plain
            && stderr().is_terminal()
        {
            let bar = ProgressBar::new(pages as u64)
                .with_style(terminal::bar_style("{bar:30} {pos}/{len} pages, {eta} left"));
            self.bar = Some(bar.with_finish(ProgressFinish::AndClear));
        }
        let lines = self.progress.lines(&event);
        let print = || match event {
            PageEvent::Notice(notice) => terminal::notice(notice),
            _ => lines.into_iter().for_each(terminal::message),
        };
        match &self.bar {
            Some(bar) => {
                bar.suspend(print);
                bar.set_position(self.progress.pages_done() as u64);
            }
            None => print(),
        }
    }
}
