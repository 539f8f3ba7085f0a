//! The report: one page that needs no other file, no network and no script.
//!
//! `maud` escapes all that is spliced in. Other people's text also goes through [`text`], for its control characters.

pub mod chart;
pub mod comparison;
pub mod errors;

use std::fmt::Display;
use std::path::Path;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ocrtrain_data::Writer;

use crate::report::{escaped, split_field};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const RELOAD_SECONDS: u32 = 30;

pub struct Page<'a> {
    pub title: &'a str,
    /// What stands under the title.
    pub state: &'a str,
    /// Whether the file is still being renewed, so that the browser should load it again.
    pub is_live: bool,
    /// The headline figures, each with what it is.
    pub figures: &'a [(String, &'a str)],
    pub warnings: &'a [String],
}

impl Page<'_> {
    pub fn write(&self, writer: &Writer, path: &Path, sections: Markup) -> Result<()> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    @if self.is_live { meta http-equiv="refresh" content=(RELOAD_SECONDS); }
                    title { (escaped(self.title)) " · ocrtrain" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (text(self.title)) }
                    p.note { (text(self.state)) }
                    ul.figures { @for (value, name) in self.figures { li { b { (value) } " " (name) } } }
                    @if !self.warnings.is_empty() {
                        ul.warnings { @for warning in self.warnings { li { (text(warning)) } } }
                    }
                    (sections)
                }
            }
        };
        Ok(writer.write_bytes(path, page.into_string().as_bytes())?)
    }
}

/// Text that can neither hide anything nor turn its neighbours round.
pub fn text(text: impl Display) -> Markup {
    html! { bdi { (escaped(text)) } }
}

/// Rows of [`field`](crate::report::field) as a table.
pub fn fields(heading: &str, rows: &[String]) -> Markup {
    html! {
        h2 { (heading) }
        table.fields { @for (name, value) in rows.iter().map(|row| split_field(row)) { tr { th { (name) } td { (escaped(value)) } } } }
    }
}

/// A bar for a share from 0 to 1.
fn bar(share: f64) -> Markup {
    html! { span.bar { span style={ "width:" (format!("{:.1}", 100.0 * share)) "%" } {} } }
}
