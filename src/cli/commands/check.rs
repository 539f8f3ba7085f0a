//! `ocrtrain check`

use anyhow::{Result, ensure};
use ocrtrain_job::ground_truth::count_by_kind;
use ocrtrain_job::phrases::{count, tally};
use ocrtrain_text::quoted_character;

use crate::cli::program::with_probe;
use crate::cli::terminal::{self, field};
use crate::{CheckConfig, CheckReport, Finding};

const SUSPECTS_SHOWN: usize = 20;
const HISTOGRAM_COLUMNS: usize = 8;

/// Find what is wrong with ground truth. The exit status is 1 if any line is unusable
#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: CheckConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        if !self.json && self.config.model.is_some() {
            self.config.top.get_or_insert(SUSPECTS_SHOWN);
        }
        let report = crate::check(&self.config, terminal::notice)?;
        if self.json {
            terminal::json(&report.to_json());
        } else {
            print(&report);
        }
        ensure!(report.unusable.is_empty(), "{} cannot be used", count(report.unusable.len(), "line"));
        Ok(())
    }
}

fn print(report: &CheckReport) {
    for row in report.characters.chunks(HISTOGRAM_COLUMNS) {
        let cells = row.iter().map(|(character, count)| format!("{count:>8} {:<4}", quoted_character(*character)));
        terminal::result(cells.collect::<String>().trim_end());
    }
    terminal::result("");

    for (label, findings) in [("warning", &report.warnings), ("unusable", &report.unusable)] {
        for Finding { origin, problem } in findings {
            field(label, format_args!("{origin}: {}; {}", problem.cause(), problem.remedy()));
        }
    }
    for suspect in &report.suspects {
        field("suspect", format_args!("{} (score {:.0})", suspect.origin, suspect.score));
        field("  text", &suspect.text);
        field("  model", &suspect.reading);
    }
    if report.warnings.len() + report.unusable.len() + report.suspects.len() > 0 {
        terminal::result("");
    }

    let characters = count(report.total_characters(), "character");
    let kinds = count(report.characters.len(), "kind");
    field("usable", format_args!("{}, with {characters} of {kinds}", count(report.lines, "line")));
    if report.eval_lines > 0 {
        field("evaluation", count(report.eval_lines, "line"));
    }
    if !report.left_out.is_empty() {
        field("left out", tally(&count_by_kind(&report.left_out)));
    }
    field("unusable", tally(&count_by_kind(&report.unusable)));
    field("warnings", tally(&count_by_kind(&report.warnings)));
}
