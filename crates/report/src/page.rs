//! The frame that every page has.

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use ocrtrain_files::Writer;
use ocrtrain_job::Result;
use ocrtrain_job::phrases::Field;
use ocrtrain_text::escape_controls;

use crate::markup::text;

const CONTENT_POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
const RELOAD_SECONDS: u32 = 30;

pub struct WebPage<'a> {
    pub title: &'a str,
    pub subtitle: &'a str,
    /// Whether the file is still being renewed, so that the browser should load it again.
    pub is_live: bool,
    /// The figures that head the page.
    pub figures: &'a [Field],
    pub warnings: &'a [String],
    pub body: Markup,
}

impl WebPage<'_> {
    pub fn write(&self, writer: &Writer, path: &Path) -> Result<()> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    @if self.is_live { meta http-equiv="refresh" content=(RELOAD_SECONDS); }
                    title { (escape_controls(self.title)) " · ocrtrain" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (text(self.title)) }
                    p.note { (text(self.subtitle)) }
                    ul.figures { @for figure in self.figures { li { b { (figure.value) } " " (figure.name) } } }
                    @if !self.warnings.is_empty() {
                        ul.warnings { @for warning in self.warnings { li { (text(warning)) } } }
                    }
                    (self.body)
                }
            }
        };
        Ok(writer.write_bytes(path, page.into_string().as_bytes())?)
    }
}
