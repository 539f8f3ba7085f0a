//! Scores as the JSON that `eval` prints.

use ocrtrain_recognize::Misreading;
use ocrtrain_text::Confusion;
use serde_json::{Value, json};

use super::{PageScore, Score, Scores};

impl Scores {
    /// The object of `eval --json`, with this many confusions and lines.
    pub fn to_json(&self, top: usize) -> Value {
        let evaluation = &self.first.evaluation;
        let confusion =
            |(Confusion { truth, reading }, count)| json!({ "truth": truth, "reading": reading, "count": count });
        json!({
            "cer": evaluation.errors.cer(),
            "wer": evaluation.errors.wer(),
        "cer_with_language_model": self.with_language_model.map(|errors| errors.cer()),
        "wer_with_language_model": self.with_language_model.map(|errors| errors.wer()),
            "lines": evaluation.lines,
            "skipped": self.skipped,
            "exact": self.first.exact(),
            "exact_lines": self.first.exact_lines(),
            "cer_interval": self.first.interval,
            "too_few_lines": self.has_too_few_lines(),
            "pages": self.pages.iter().map(page_json).collect::<Value>(),
            "compared": self.compared.iter().map(compared_json).collect::<Value>(),
            "confusions": evaluation.confusions().into_iter().take(top).map(confusion).collect::<Value>(),
            "worst": evaluation.worst().into_iter().take(top).map(misreading_json).collect::<Value>(),
        })
    }
}

fn page_json(page: &PageScore) -> Value {
    json!({
        "page": page.page,
        "cer": page.cer(),
        "wer": page.errors[0].wer(),
        "characters": page.errors[0].characters(),
        "lines": page.lines.len(),
        "missed": page.missed,
        "invented": page.invented().collect::<Vec<_>>(),
        "compared_cer": page.errors[1..].iter().map(|errors| errors.cer()).collect::<Vec<_>>(),
    })
}

fn compared_json(score: &Score) -> Value {
    json!({
        "model": score.model.to_string_lossy(),
        "cer": score.evaluation.errors.cer(),
        "wer": score.evaluation.errors.wer(),
        "exact": score.exact(),
        "cer_interval": score.interval,
        "difference": score.difference.map(|difference| difference.points),
        "difference_interval": score.difference.map(|difference| difference.interval),
    })
}

fn misreading_json(line: &Misreading) -> Value {
    json!({
        "file": line.origin.path(),
        "line": line.origin.number(),
        "truth": line.truth,
        "reading": line.reading,
        "edits": line.edits,
    })
}
