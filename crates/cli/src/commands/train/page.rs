//! A run's `report.html`.

use std::path::PathBuf;

use anyhow::Result;
use maud::{Markup, html};
use ocrtrain_data::Writer;
use ocrtrain_train::{Evaluation, Progress};

use super::{chronicle::Setting, folder::RunFolder, history::History, monitor::duration};
use crate::html::chart::{Scale, chart};
use crate::html::{self, Page, errors};
use crate::report::count;

pub struct RunPage {
    writer: Writer,
    path: PathBuf,
    title: String,
    is_held_out: bool,
    settings: Markup,
    /// Of the best weights so far.
    errors: Markup,
    pub warnings: Vec<String>,
}

impl RunPage {
    pub fn new(folder: &RunFolder, setting: &Setting) -> Self {
        Self {
            writer: folder.writer().clone(),
            path: folder.report(),
            title: folder.model().display().to_string(),
            is_held_out: setting.material.is_held_out,
            settings: html::fields("Settings and device", &setting.rows),
            errors: Markup::default(),
            warnings: Vec::new(),
        }
    }

    pub fn show_errors(&mut self, evaluation: &Evaluation) {
        self.errors = errors::sections(evaluation, None);
    }

    /// `end` says how the run ended, with the rows of its result.
    pub fn write(&self, progress: &Progress, history: &History, end: Option<(&str, &[String])>) -> Result<()> {
        let Progress { lines, seconds, best, .. } = *progress;
        let figures = [
            best.map(|(cer, _)| (format!("{cer:.2}%"), if self.is_held_out { "held-out CER" } else { "training CER" })),
            Some((lines.to_string(), "lines trained on")),
            (lines > 0).then(|| (format!("{:.0}", lines as f64 / seconds), "lines a second")),
            Some((duration(seconds), "of training")),
        ];
        let figures: Vec<_> = figures.into_iter().flatten().collect();
        let (state, result) = end.unwrap_or(("Training, when this page was last written", &[]));
        let best = best.map(|(_, at)| format!(" Errors are those of the best weights, at {}.", count(at, "line")));
        let curve = |title: &str, key: &str, scale| chart(title, &history.curve(key), lines as f64, scale);
        let sections = html! {
            .columns {
                (curve("CER, %", "cer", Scale::Logarithmic))
                (curve("Loss for each character", "loss", Scale::Logarithmic))
                (curve("Lines a second, between evaluations", "lines_per_second", Scale::Linear))
            }
            (self.errors)
            @if !result.is_empty() { (html::fields("Result", result)) }
            (self.settings)
        };
        let state = format!("{state}.{}", best.unwrap_or_default());
        Page { title: &self.title, state: &state, is_live: end.is_none(), figures: &figures, warnings: &self.warnings }
            .write(&self.writer, &self.path, sections)
    }
}
