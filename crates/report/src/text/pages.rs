//! The words for the jobs on pages.

use ocrtrain_pages::{DraftConfig, Drafted, LineCounts, PageEvent, Review, Substitution};
use ocrtrain_text::quoted;

use super::notices::notice;
use super::phrases::{Field, count, lines_of, shell_quoted, unworded};

/// Tells of a job on pages as it goes.
#[derive(Default)]
pub struct PageNarrator {
    pages: usize,
    pages_done: usize,
}

impl PageNarrator {
    /// The lines for an event.
    pub fn lines(&mut self, event: &PageEvent) -> Vec<String> {
        let (page, outcome) = match event {
            PageEvent::Notice(told) => return notice(told),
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
            PageEvent::Drafted { page, lines } => (page, (lines.total() > 0).then(|| line_counts(lines))),
            other => return vec![unworded(other)],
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

fn line_counts(lines: &LineCounts) -> String {
    let mut parts = Vec::new();
    if lines.aligned > 0 || !lines.mismatches.is_empty() {
        parts.push(format!("{} aligned", lines.aligned));
    }
    parts.push(count(lines.drafts, "draft"));
    if lines.untouched > 0 {
        parts.push(format!("{} left alone", lines.untouched));
    }
    parts.join(", ")
}

/// What `draft` or `align` did, and the commands that come next.
pub fn drafted(drafted: &Drafted, config: &DraftConfig) -> Vec<String> {
    let lines = &drafted.lines;
    let mut fields =
        vec![Field::new("found", format_args!("{} on {}", count(lines.total(), "line"), count(drafted.pages, "page")))];
    if lines.untouched > 0 {
        fields.push(Field::new("left alone", format_args!("{}, settled before", count(lines.untouched, "line"))));
    }
    if lines.aligned > 0 {
        fields.push(Field::new("aligned", format_args!("{}, as ground truth", count(lines.aligned, "line"))));
    }
    fields.push(Field::new("drafts", count(lines.drafts, "line")));
    for (mismatch, lines) in &lines.mismatches {
        fields.push(Field::new("", format_args!("{lines} {mismatch}")));
    }
    for (index, found) in drafted.substitutions.iter().enumerate() {
        let Substitution { page, text, example: [read, written], .. } = found;
        let kept = found.kept.as_ref().map(|form| format!("; kept {}", quoted(form))).unwrap_or_default();
        let value = format!(
            "{} is read where the text has {}, {} ({read}, {written}){kept}",
            quoted(page),
            quoted(text),
            count(found.count, "time")
        );
        fields.push(Field::new(if index == 0 { "respelled" } else { "" }, value));
    }
    if drafted.substitutions.iter().any(|found| found.kept.is_none()) {
        let advice = "add --keep page if the pages show what is read, --keep text if the model misreads them, or --keep FORM for each";
        fields.push(Field::new("to choose", advice));
    }

    let folder = shell_quoted(&config.output);
    let vertical = if config.vertical { " --vertical" } else { "" };
    if lines.drafts > 0 {
        fields.push(Field::new("to correct", format_args!("ocrtrain review {folder}{vertical}")));
    }
    if lines.aligned > 0 {
        let model = shell_quoted(&config.model);
        fields.push(Field::new(
            "to train",
            format_args!("ocrtrain train {folder} --from {model} --output run{vertical}"),
        ));
    }
    lines_of(&fields)
}

/// How far a review has come.
pub fn review(review: &Review) -> String {
    let [drafts, truth, done] = review.counts();
    format!("{} and {} of ground truth to review, {done} done", count(drafts, "draft"), count(truth, "line"))
}
