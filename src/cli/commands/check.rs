//! `ocrtrain check`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_check::Suspect;
use ocrtrain_job::ground_truth::count_by_kind;
use ocrtrain_job::phrases::{count, tally};
use ocrtrain_text::quoted_character;
use serde_json::{Map, Value, json};

use crate::cli::flags::{GroundTruthFlags, INPUT_HELP, VERTICAL_HELP, compute_config};
use crate::cli::shared_flags::DeviceFlags;
use crate::cli::terminal::{self, field};
use crate::{CheckConfig, CheckReport, Finding, Notice};

const SUSPECTS_SHOWN: usize = 20;
const HISTOGRAM_COLUMNS: usize = 8;

/// Find what is wrong with ground truth. The exit status is 1 if any line is unusable
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, value_name = "INPUT", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Evaluation lines to check too, also for images that they share with the input; may be repeated
    #[arg(long, value_name = "INPUT")]
    eval: Vec<PathBuf>,
    /// Read the lines with this model, and list those whose transcription is most likely to be wrong
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// How many of those lines to list [default: 20, or all with --json]
    #[arg(long, value_name = "N", requires = "model")]
    top: Option<usize>,
    /// The network that lines must be wide enough for [default: that of train]
    #[arg(long, value_name = "VGSL")]
    net_spec: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,
    #[command(flatten)]
    ground_truth: GroundTruthFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn check(&self, notify: impl FnMut(Notice) + Send) -> crate::Result<CheckReport> {
        let mut config = CheckConfig::default();
        config.inputs = self.inputs.clone();
        config.eval = self.eval.clone();
        config.model = self.model.clone();
        config.net_spec = self.net_spec.clone();
        config.vertical = self.vertical;
        config.ground_truth = self.ground_truth.config();
        config.compute = compute_config(&self.device);

        let mut report = crate::check(&config, notify)?;
        report.suspects.truncate(self.top.unwrap_or(if self.json { usize::MAX } else { SUSPECTS_SHOWN }));
        Ok(report)
    }

    pub fn run(self) -> Result<()> {
        let report = self.check(terminal::notice)?;
        if self.json {
            terminal::json(&to_json(&report));
        } else {
            print(&report);
        }
        ensure!(report.unusable.is_empty(), "{} cannot be used", count(report.unusable.len(), "line"));
        Ok(())
    }
}

fn total_characters(report: &CheckReport) -> usize {
    report.characters.iter().map(|&(_, count)| count).sum()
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

    let characters = count(total_characters(report), "character");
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

pub fn to_json(report: &CheckReport) -> Value {
    let histogram: Map<_, _> =
        report.characters.iter().map(|&(character, count)| (character.into(), count.into())).collect();
    let unusable = report.unusable.iter().map(|finding| problem_json(finding, true));
    let warnings = report.warnings.iter().map(|finding| problem_json(finding, false));
    json!({
        "lines": report.lines,
        "eval_lines": report.eval_lines,
        "unusable": report.unusable.len(),
        "left_out": report.left_out.len(),
        "warnings": report.warnings.len(),
        "characters": total_characters(report),
        "histogram": histogram,
        "problems": unusable.chain(warnings).collect::<Value>(),
        "suspects": report.suspects.iter().map(suspect_json).collect::<Value>(),
    })
}

fn problem_json(Finding { origin, problem }: &Finding, is_unusable: bool) -> Value {
    json!({
        "file": origin.path(),
        "line": origin.number(),
        "kind": problem.kind().name(),
        "unusable": is_unusable,
        "cause": problem.cause(),
        "remedy": problem.remedy(),
    })
}

fn suspect_json(suspect: &Suspect) -> Value {
    json!({
        "file": suspect.origin.path(),
        "line": suspect.origin.number(),
        "score": suspect.score,
        "text": suspect.text,
        "reading": suspect.reading,
    })
}
