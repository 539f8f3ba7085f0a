//! The result of drafting and of aligning.

use ocrtrain_job::phrases::{Field, count, shell_quoted};
use ocrtrain_text::quoted;
use serde::Serialize;

use crate::align::Substitution;
use crate::config::DraftConfig;
use crate::event::LineCounts;

/// What `draft` or `align` did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Drafted {
    /// How many pages were read.
    pub pages: usize,
    /// How many pages could not be used. Each was told of as a [`PageEvent::Failed`](crate::PageEvent::Failed).
    pub failed_pages: usize,
    /// What became of their lines.
    #[serde(flatten)]
    pub lines: LineCounts,
    /// The forms that the text seems to have in place of the printed ones, the commonest first.
    pub substitutions: Vec<Substitution>,
}

impl Drafted {
    /// A listing of what was done, and of the commands that come next.
    pub fn fields(&self, config: &DraftConfig) -> Vec<Field> {
        let lines = &self.lines;
        let mut fields = vec![Field::new(
            "found",
            format_args!("{} on {}", count(lines.total(), "line"), count(self.pages, "page")),
        )];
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
        for (index, found) in self.substitutions.iter().enumerate() {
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
        if self.substitutions.iter().any(|found| found.kept.is_none()) {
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
        fields
    }
}
