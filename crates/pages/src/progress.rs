//! Counts the pages of a job as they are done.

use ocrtrain_job::phrases::count;

use crate::event::PageEvent;

/// Tells of a job on pages as it goes.
#[derive(Default)]
pub struct PageProgress {
    pages: usize,
    pages_done: usize,
}

impl PageProgress {
    /// The lines for an event.
    pub fn lines(&mut self, event: &PageEvent) -> Vec<String> {
        let (page, outcome) = match event {
            PageEvent::Notice(told) => return told.lines(),
            PageEvent::Started { pages } => {
                self.pages = *pages;
                return Vec::new();
            }
            PageEvent::Failed(error) => {
                self.pages_done += 1;
                return vec![error.to_string()];
            }
            PageEvent::Read { page, lines } => (page, (*lines > 0).then(|| count(*lines, "line"))),
            // `align` has told of the page when it read it.
            PageEvent::Drafted { .. } if self.pages_done == self.pages => return Vec::new(),
            PageEvent::Drafted { page, lines } => (page, (lines.total() > 0).then(|| lines.to_string())),
        };
        self.pages_done += 1;
        let outcome = outcome.unwrap_or_else(|| "no line of text was found; it may be blank".into());
        vec![format!("{}/{}  {page}: {outcome}", self.pages_done, self.pages)]
    }

    /// How many pages have been told of.
    pub fn pages_done(&self) -> usize {
        self.pages_done
    }
}
