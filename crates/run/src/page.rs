//! A run's `report.html`.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use chrono::DateTime;
use maud::{Markup, PreEscaped, html};
use ocrtrain_files::Writer;
use ocrtrain_job::phrases::{Field, count, duration, interval};
use ocrtrain_job::{Result, run_files};
use ocrtrain_recognize::Evaluation;
use ocrtrain_report::chart::{Chart, Scale};
use ocrtrain_report::{WebPage, errors, found_lines, markup};
use ocrtrain_segment::PageEvaluation;
use ocrtrain_train::Progress;

use crate::history::{History, points};
use crate::subject::Subject;

#[derive(Clone, Copy, PartialEq)]
pub enum RunState {
    Training,
    Finished,
    Interrupted,
    Failed,
}

pub struct RunPage {
    subject: Subject,
    path: PathBuf,
    title: String,
    /// The sections on the errors of the best weights so far.
    errors: Markup,
    /// The error rate of those weights on the same lines, and how sure it is.
    cer: Option<(f64, String)>,
    pub is_held_out: bool,
    pub settings: Vec<Field>,
    pub warnings: Vec<String>,
    /// It is empty until the run has ended.
    pub result: Vec<Field>,
}

impl RunPage {
    pub fn new(subject: Subject, folder: &Path, model: &Path) -> Self {
        Self {
            subject,
            path: folder.join(run_files::REPORT),
            title: model.display().to_string(),
            errors: Markup::default(),
            cer: None,
            is_held_out: false,
            settings: Vec::new(),
            warnings: Vec::new(),
            result: Vec::new(),
        }
    }

    pub fn show_errors(&mut self, evaluation: &Evaluation) {
        self.errors = errors::sections(evaluation, None);
        let sureness = format!("on {}, {}", count(evaluation.lines, "line"), interval(evaluation.interval()));
        self.cer = Some((evaluation.errors.cer(), sureness));
    }

    pub fn show_lines(&mut self, evaluation: &PageEvaluation) {
        self.errors = found_lines::sections(evaluation);
        self.cer = Some((evaluation.line_error(), format!("on {}", count(evaluation.pages.len(), "page"))));
    }

    pub fn write(&self, writer: &Writer, progress: &Progress, history: &History, state: RunState) -> Result<()> {
        let cer = points(&history.evaluations, |record| record.cer.or(record.line_error));
        let subject = self.subject;
        let chart = |title: String, points, scale| chart(&title, points, subject, progress, scale);
        let loss = points(&history.stretches, |record| record.loss);
        let speed = points(&history.stretches, |record| record.lines_per_second);
        let body = html! {
            .columns {
                (chart(format!("{}, %", capitalised(subject.error())), &cer, Scale::Logarithmic)?)
                (chart(format!("Loss for each {}", subject.output()), &loss, Scale::Logarithmic)?)
                (chart(format!("{}s a second, between evaluations", capitalised(subject.unit())), &speed, Scale::Linear)?)
            }
            (self.errors)
            @if !self.result.is_empty() { (markup::fields("Result", &self.result)) }
            (markup::fields("Settings and device", &self.settings))
        };
        let page = WebPage {
            title: &self.title,
            subtitle: &subtitle(state, subject, progress),
            is_live: state == RunState::Training,
            figures: &self.figures(progress),
            warnings: &self.warnings,
            body,
        };
        page.write(writer, &self.path)
    }

    fn figures(&self, progress: &Progress) -> Vec<Field> {
        let mut figures = Vec::new();
        if let Some((cer, sureness)) = &self.cer {
            let name = format!("{} {}", if self.is_held_out { "held-out" } else { "training" }, self.subject.error());
            figures.push(Field::new(format_args!("{name} {sureness}"), format_args!("{cer:.2}%")));
        }
        figures.push(Field::new(format_args!("{}s trained on", self.subject.unit()), progress.lines));
        if progress.lines > 0 {
            figures.push(Field::new(
                format_args!("{}s a second", self.subject.unit()),
                format_args!("{:.0}", progress.lines as f64 / progress.seconds),
            ));
        }
        figures.push(Field::new("of training", duration(progress.seconds)));
        figures
    }
}

fn subtitle(state: RunState, subject: Subject, progress: &Progress) -> String {
    let seconds = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs());
    let now = DateTime::from_timestamp(seconds as i64, 0).unwrap_or_default();
    let mut subtitle = match state {
        RunState::Training => format!(
            "Last heard from at {now}, while training. A run that goes on renews this page every few minutes at the \
             latest; one that was killed is continued by --resume."
        ),
        RunState::Finished => format!("Finished at {now}."),
        RunState::Interrupted => format!("Interrupted at {now}."),
        RunState::Failed => format!("Failed at {now}."),
    };
    if let Some((_, lines)) = progress.best {
        subtitle += &format!(" Errors are those of the best weights, at {}.", count(lines, subject.unit()));
    }
    subtitle
}

fn capitalised(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

fn chart(title: &str, points: &[(f64, f64)], subject: Subject, progress: &Progress, scale: Scale) -> Result<Markup> {
    let chart = Chart { curves: &[points.into()], last_line: progress.lines as f64, scale };
    Ok(html! {
        section {
            h2 { (title) }
            @if points.is_empty() {
                p.note { "Not measured yet." }
            } @else {
                // The drawing holds only numbers and our own words, so it needs no escaping.
                .chart role="img" aria-label=(title) { (PreEscaped(chart.to_svg(&format!("{}s trained on", capitalised(subject.unit())))?)) }
            }
        }
    })
}
