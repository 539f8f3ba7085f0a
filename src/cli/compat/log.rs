//! The lines of `lstmtraining`'s log, which scripts parse.

use std::collections::VecDeque;

use ocrtrain_recognize::StockScore;
use ocrtrain_text::ErrorCounts;

/// The log gets a line after this many training lines.
pub const REPORT_EVERY: u64 = 100;
/// How many of those are read for it. Reading all would cost a third as much as training.
pub const SAMPLE: usize = 25;
/// Tesseract averages over its last 1,000 lines.
const WINDOW: usize = 1000 / REPORT_EVERY as usize * SAMPLE;

/// The mean of a measure in percent, with every line weighing the same.
fn mean<'a>(scores: impl ExactSizeIterator<Item = &'a StockScore>, measure: fn(&StockScore) -> f64) -> f64 {
    let lines = scores.len().max(1) as f64;
    100.0 * scores.map(measure).sum::<f64>() / lines
}

fn true_cer<'a>(scores: impl Iterator<Item = &'a StockScore>) -> f64 {
    let mut counts = ErrorCounts::default();
    for score in scores {
        counts.add(&score.truth, &score.reading);
    }
    counts.cer()
}

pub fn evaluation(scores: &[StockScore]) -> String {
    let bcer = mean(scores.iter(), |score| score.bcer);
    let bwer = mean(scores.iter(), |score| score.bwer);
    format!("BCER eval={bcer:.3}, BWER eval={bwer:.3}, CER eval={:.3}", true_cer(scores.iter()))
}

/// How the latest training lines were read.
pub struct Recent {
    scores: VecDeque<StockScore>,
    /// Tesseract's learning iteration: how many of the lines so far were not read perfectly. It is an estimate.
    pub imperfect: u64,
}

impl Recent {
    pub fn new(imperfect: u64) -> Self {
        Self { scores: VecDeque::new(), imperfect }
    }

    /// Takes a sample that stands for `lines` more lines.
    pub fn add(&mut self, sample: Vec<StockScore>, lines: u64) {
        let imperfect = sample.iter().filter(|score| score.delta > 0.0 || score.bcer > 0.0).count() as u64;
        self.imperfect += (lines * imperfect).div_ceil(sample.len().max(1) as u64);
        self.scores.extend(sample);
        self.scores.drain(..self.scores.len().saturating_sub(WINDOW));
    }

    /// Whether the means span as many lines as Tesseract's do.
    pub fn is_full(&self) -> bool {
        self.scores.len() == WINDOW
    }

    pub fn bcer(&self) -> f64 {
        mean(self.scores.iter(), |score| score.bcer)
    }

    /// `skip_ratio` is the number of unusable lines for each usable one.
    pub fn log_line(&self, lines: u64, skip_ratio: f64) -> String {
        let rms = mean(self.scores.iter(), |score| score.rms);
        let delta = mean(self.scores.iter(), |score| score.delta);
        let bwer = mean(self.scores.iter(), |score| score.bwer);
        let cer = true_cer(self.scores.iter());
        let tried = lines + (lines as f64 * skip_ratio) as u64;
        format!(
            "At iteration {}/{lines}/{tried}, mean rms={rms:.3}%, delta={delta:.3}%, BCER train={:.3}%, BWER train={bwer:.3}%, \
             skip ratio={:.3}%, CER train={cer:.3}%,",
            self.imperfect,
            self.bcer(),
            100.0 * skip_ratio
        )
    }
}
