//! What a job tells as it goes, in the one form that Python's callbacks and progress bars take.

use std::sync::mpsc::SyncSender;

use ocrtrain::{Event, Notice, PageEvent};
use ocrtrain_pages::PageProgress;
use ocrtrain_run::TrainingProgress;
use ocrtrain_text::escape_controls;
use serde_json::{Value, json};

/// Turns a job's events into the fields of Python's `Event`, and hands them to the caller's thread.
pub struct EventSender {
    sender: SyncSender<Value>,
    status_line: TrainingProgress,
    page_progress: PageProgress,
    pages: usize,
}

impl EventSender {
    pub fn new(sender: SyncSender<Value>) -> Self {
        Self { sender, status_line: TrainingProgress::default(), page_progress: PageProgress::default(), pages: 0 }
    }

    pub fn say(&self, messages: Vec<String>) {
        self.send("notice", messages, json!({}));
    }

    pub fn notice(&self, notice: &Notice) {
        self.say(notice.lines());
    }

    pub fn training(&mut self, event: Event) {
        if let Event::Notice(Notice::Fold { .. }) = event {
            self.status_line = TrainingProgress::default();
        }
        let messages = self.status_line.lines(event);
        let (kind, progress, mut fields) = match event {
            Event::Prepared(_) | Event::PagesPrepared(_) => ("prepared", None, json!({})),
            Event::Advanced { progress, share_done, .. } => {
                ("advanced", Some(progress), json!({ "share_done": share_done }))
            }
            Event::Evaluated { progress, cer, wer, .. } => {
                ("evaluated", Some(progress), json!({ "cer": cer, "wer": wer }))
            }
            Event::PagesEvaluated { progress, line_error, .. } => {
                ("evaluated", Some(progress), json!({ "line_error": line_error }))
            }
            Event::Warning(_) | Event::UpdateRefused(_) => ("warning", None, json!({})),
            Event::Stopped(_) => ("stopped", None, json!({})),
            _ => ("notice", None, json!({})),
        };
        if let Some(progress) = progress {
            fields["status"] = self.status_line.status(progress).into();
            fields["lines"] = progress.lines.into();
            fields["loss"] = progress.loss.into();
        }
        self.send(kind, messages, fields);
    }

    pub fn page(&mut self, event: &PageEvent) {
        let messages = self.page_progress.lines(event);
        let kind = match event {
            PageEvent::Notice(_) => return self.say(messages),
            PageEvent::Started { pages } => {
                self.pages = *pages;
                "prepared"
            }
            PageEvent::Failed(_) => "warning",
            _ => "page",
        };
        let done = self.page_progress.pages_done();
        let status = format!("{done}/{} pages", self.pages);
        self.send(kind, messages, json!({ "status": status, "share_done": done as f64 / self.pages as f64 }));
    }

    fn send(&self, kind: &str, messages: Vec<String>, mut fields: Value) {
        fields["kind"] = kind.into();
        fields["messages"] = messages.iter().map(escape_controls).collect();
        // This fails only if the caller has left the job, and then there is nobody to tell.
        let _ = self.sender.send(fields);
    }
}
