//! What a check finds.

use ocrtrain_data::Finding;
use ocrtrain_files::Origin;
use serde_json::{Map, Value, json};

/// What a check found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// How many lines of the inputs can be trained on.
    pub lines: usize,
    /// How many evaluation lines can be read.
    pub eval_lines: usize,
    /// Each character of the usable input lines with its count, the commonest first.
    pub characters: Vec<(char, usize)>,
    /// The lines and files that a run would skip.
    pub unusable: Vec<Finding>,
    /// The lines that it would skip on purpose: those that are marked as unusable, and those of another split.
    pub left_out: Vec<Finding>,
    /// What is doubtful about the usable lines, sorted by kind.
    pub warnings: Vec<Finding>,
    /// The lines that the model reads otherwise than they are transcribed, the most doubtful first.
    pub suspects: Vec<Suspect>,
}

/// A line whose transcription may be wrong.
#[derive(Clone, Debug)]
pub struct Suspect {
    /// Where the line came from.
    pub origin: Origin,
    /// Its transcription.
    pub text: String,
    /// What the model reads.
    pub reading: String,
    /// How much likelier the model finds its own reading, in nats.
    pub score: f64,
}

impl CheckReport {
    /// How many characters the usable input lines have in all.
    pub fn total_characters(&self) -> usize {
        self.characters.iter().map(|&(_, count)| count).sum()
    }

    /// The object of `check --json`.
    pub fn to_json(&self) -> Value {
        let histogram: Map<_, _> =
            self.characters.iter().map(|&(character, count)| (character.into(), count.into())).collect();
        let unusable = self.unusable.iter().map(|finding| problem_json(finding, true));
        let warnings = self.warnings.iter().map(|finding| problem_json(finding, false));
        json!({
            "lines": self.lines,
            "eval_lines": self.eval_lines,
            "unusable": self.unusable.len(),
            "left_out": self.left_out.len(),
            "warnings": self.warnings.len(),
            "characters": self.total_characters(),
            "histogram": histogram,
            "problems": unusable.chain(warnings).collect::<Value>(),
            "suspects": self.suspects.iter().map(suspect_json).collect::<Value>(),
        })
    }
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
