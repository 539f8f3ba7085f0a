//! `ocrtrain check`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_data::{Dataset, Finding, Kind, Line, Origin, Scaled};
use ocrtrain_model::Model;
use ocrtrain_text::describe;
use ocrtrain_train::{Comparison, Recogniser, check_fit};
use serde_json::{Map, Value, json};

use crate::device::DeviceArguments;
use crate::models;
use crate::report::{self, count, field};

const SUSPECTS_SHOWN: usize = 20;
const HISTOGRAM_COLUMNS: usize = 8;

/// Find what is wrong with ground truth. The exit status is 1 if any line is unusable
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Evaluation lines to check too, also for images that they share with the input; may be repeated
    #[arg(long, value_name = "INPUT")]
    eval: Vec<PathBuf>,
    /// Also rank the lines by how likely their text is wrong, according to this model
    #[arg(long, value_name = "MODEL", conflicts_with = "net_spec")]
    model: Option<PathBuf>,
    /// How many of those lines to show [default: 20, or all with --json]
    #[arg(long, value_name = "N", requires = "model")]
    top: Option<usize>,
    /// The network that lines must be wide enough for [default: that of train]
    #[arg(long, value_name = "VGSL")]
    net_spec: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    orientation: super::Orientation,
    #[command(flatten)]
    device: DeviceArguments,
}

struct Report<'a> {
    lines: &'a [Line],
    eval_lines: usize,
    unusable: Vec<Finding>,
    warnings: Vec<Finding>,
    /// The most doubtful first.
    suspects: Vec<(&'a Line, Comparison)>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let model = self.model.as_deref().map(models::load).transpose()?;
        let spec = super::net_spec(self.net_spec.as_deref())?.unwrap_or_default();
        let spec = model.as_ref().map_or(&spec, Model::spec);
        let device = match model {
            Some(_) => Some(self.device.choose_for_reading(spec)?),
            None => self.device.without_network().map(|()| None)?,
        };

        let (mut training, mut evaluation) = (self.orientation.read(&self.inputs)?, self.orientation.read(&self.eval)?);
        training.retain(|line| check_fit(line.size(), &line.visual_text(), spec, None));
        evaluation.retain(|line| Scaled::width_of(line.size(), spec.height()).map(drop));
        if training.skipped.is_empty() {
            report::require_lines(&training)?;
        }
        let warnings = warnings(&training, &evaluation, usize::MAX);
        // Records are not decoded as they are read, so a damaged image among them shows only now.
        let (damaged, warnings): (Vec<_>, _) =
            warnings.into_iter().partition(|found| found.problem.kind() == Kind::Undecodable);
        let unusable = [training.skipped, evaluation.skipped, damaged].concat();
        let mut report = Report {
            lines: &training.lines,
            eval_lines: evaluation.lines.len(),
            unusable,
            warnings,
            suspects: Vec::new(),
        };

        if let Some((model, device)) = model.as_ref().zip(device) {
            let mut engine = device.load(model)?;
            let mut recogniser = Recogniser::on(&mut *engine, model);
            let mut compared = recogniser.compare(&training.lines)?;
            compared.extend(recogniser.compare(&evaluation.lines)?);
            report.rank(compared, model, self.top.unwrap_or(if self.json { usize::MAX } else { SUSPECTS_SHOWN }));
        }
        report.warnings.sort_by_key(|found| found.problem.kind());
        if self.json {
            report::json(&report.to_json())?;
        } else {
            report.rows().into_iter().try_for_each(report::result)?;
        }
        ensure!(report.unusable.is_empty(), "{} cannot be used", count(report.unusable.len(), "line"));
        Ok(())
    }
}

/// Each character with its count, the commonest first.
pub fn histogram(lines: &[Line]) -> Vec<(char, usize)> {
    let mut counts: Vec<_> =
        ocrtrain_check::histogram(lines).into_iter().map(|(character, (count, _))| (character, count)).collect();
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts
}

/// What the reader noticed, and what a look at the lines shows.
pub fn warnings(training: &Dataset, evaluation: &Dataset, max_images: usize) -> Vec<Finding> {
    let looked_at = ocrtrain_check::warnings(&training.lines, &evaluation.lines, max_images);
    [&training.warnings[..], &evaluation.warnings, &looked_at].concat()
}

/// `2 duplicated, 5 rare character`
pub fn tally(findings: &[Finding]) -> String {
    let mut kinds: Vec<Kind> = findings.iter().map(|found| found.problem.kind()).collect();
    kinds.sort();
    let counts: Vec<String> = kinds
        .chunk_by(|a, b| a == b)
        .map(|same| format!("{} {}", same.len(), same[0].name().replace('_', " ")))
        .collect();
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}

impl<'a> Report<'a> {
    fn rank(&mut self, mut compared: Vec<(&'a Line, Comparison)>, model: &Model, top: usize) {
        let reversed = self.warnings.iter().filter(|found| found.problem.kind() == Kind::Reversed);
        let (flagged, mut unknown): (HashSet<Origin>, _) =
            (reversed.map(|found| found.origin.clone()).collect(), HashSet::new());
        for (line, comparison) in &compared {
            let reversed = ocrtrain_check::reversed_against(line, &comparison.reading)
                .filter(|_| !flagged.contains(line.origin()));
            let outside =
                model.codec().encode(&line.visual_text()).err().filter(|&character| unknown.insert(character)).map(
                    |character| {
                        Kind::NotInAlphabet.problem(
                            format!("the model cannot print {}", describe(character)),
                            "correct it, or train from scratch",
                        )
                    },
                );
            self.warnings.extend(
                reversed.into_iter().chain(outside).map(|problem| Finding { origin: line.origin().clone(), problem }),
            );
        }
        compared.retain(|(line, comparison)| comparison.reading != line.text());
        compared.sort_by(|a, b| b.1.doubt.total_cmp(&a.1.doubt));
        compared.truncate(top);
        self.suspects = compared;
    }

    fn to_json(&self) -> Value {
        let histogram = histogram(self.lines);
        let counts: Map<_, _> = histogram.iter().map(|&(character, count)| (character.into(), count.into())).collect();
        let unusable = self.unusable.iter().map(|found| problem_json(found, true));
        let warnings = self.warnings.iter().map(|found| problem_json(found, false));
        json!({
            "lines": self.lines.len(),
            "eval_lines": self.eval_lines,
            "unusable": self.unusable.len(),
            "warnings": self.warnings.len(),
            "characters": histogram.iter().map(|(_, count)| count).sum::<usize>(),
            "histogram": counts,
            "problems": unusable.chain(warnings).collect::<Vec<_>>(),
            "suspects": self.suspects.iter().map(suspect_json).collect::<Vec<_>>(),
        })
    }

    fn rows(&self) -> Vec<String> {
        let (mut rows, histogram) = (Vec::new(), histogram(self.lines));
        let cell = |(character, count): &(char, usize)| format!("{count:>8} {:<4}", format!("{character:?}"));
        rows.extend(
            histogram
                .chunks(HISTOGRAM_COLUMNS)
                .map(|row| row.iter().map(cell).collect::<String>().trim_end().to_owned()),
        );
        rows.push(String::new());
        for (label, findings) in [("warning", &self.warnings), ("unusable", &self.unusable)] {
            let row = |Finding { origin, problem }: &Finding| {
                field(label, format_args!("{origin}: {}; {}", problem.cause(), problem.remedy()))
            };
            rows.extend(findings.iter().map(row));
        }
        for (line, Comparison { reading, doubt, .. }) in &self.suspects {
            rows.extend([
                field("suspect", format_args!("{} (score {doubt:.0})", line.origin())),
                field("  text", line.text()),
                field("  model", reading),
            ]);
        }
        if rows.last().is_some_and(|row| !row.is_empty()) {
            rows.push(String::new());
        }
        let characters = count(histogram.iter().map(|(_, count)| count).sum::<usize>(), "character");
        rows.push(field(
            "usable",
            format_args!(
                "{}, with {characters} of {}",
                count(self.lines.len(), "line"),
                count(histogram.len(), "kind")
            ),
        ));
        rows.extend((self.eval_lines > 0).then(|| field("evaluation", count(self.eval_lines, "line"))));
        rows.extend([field("unusable", tally(&self.unusable)), field("warnings", tally(&self.warnings))]);
        rows
    }
}

fn problem_json(Finding { origin, problem }: &Finding, unusable: bool) -> Value {
    json!({
        "file": origin.path(),
        "line": origin.number(),
        "kind": problem.kind().name(),
        "unusable": unusable,
        "cause": problem.cause(),
        "remedy": problem.remedy(),
    })
}

fn suspect_json((line, comparison): &(&Line, Comparison)) -> Value {
    json!({
        "file": line.origin().path(),
        "line": line.origin().number(),
        "score": comparison.doubt,
        "text": line.text(),
        "reading": comparison.reading,
    })
}
