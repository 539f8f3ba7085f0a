//! `ocrtrain recognize`

use std::io::{self, BufRead};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ocrtrain_job::phrases::count;
use ocrtrain_job::usage::refuse_if;

use crate::cli::page_monitor::PageMonitor;
use crate::cli::program::with_probe;
use crate::cli::terminal;
use crate::{Format, RecognizeConfig};

/// Read line images or pages, as text, as JSON, ALTO, PAGE or hOCR, or into a searchable PDF
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: RecognizeConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let config = self.config;
        let print = |line: &str| match config.format {
            Format::Json => terminal::json_text(line),
            _ => terminal::indented_result(line),
        };
        let mut monitor = if config.output.is_some() { PageMonitor::default() } else { PageMonitor::without_bar() };
        let show = move |event| monitor.show(event);
        let failures = if config.inputs.iter().any(|input| input.as_os_str() == "-") {
            refuse_if(config.inputs.len() > 1, "- takes the images from standard input; name no others")?;
            let mut ended_by = Ok(());
            let rows = io::stdin().lock().split(b'\n').map_while(|row| row.map_err(|error| ended_by = Err(error)).ok());
            let failures = crate::recognize_each(&config, rows.filter_map(|row| path_in(&row)), print, show)?;
            ended_by.context("standard input")?;
            failures
        } else {
            crate::recognize(&config, print, show)?
        };
        ensure!(failures == 0, "{} could not be read", count(failures, if config.pages { "page" } else { "image" }));
        Ok(())
    }
}

/// A blank row has no path.
fn path_in(row: &[u8]) -> Option<PathBuf> {
    let row = String::from_utf8_lossy(row);
    let path = row.trim_start_matches('\u{FEFF}').trim_end_matches('\r');
    if path.trim().is_empty() { None } else { Some(path.into()) }
}
