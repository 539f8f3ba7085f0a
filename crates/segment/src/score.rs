//! Measures how well the lines that were found match the true ones.
//!
//! Each true baseline is paired with at most one that was found, the best pairs first. Whatever length of either is not
//! beside its partner is an error. So missed, split, joined and invented lines all count, as they do in the text.

use ocrtrain_layout::Point;

use crate::regions::FoundLines;
use crate::text_line::TextLine;
use crate::truth::TruePage;

/// Two baselines are beside each other within this share of the true line's height.
const ACROSS_TOLERANCE: f64 = 0.35;
/// People mark the ends of a line loosely, so a difference of this share of its height is no error.
const END_TOLERANCE: f64 = 0.75;
const SAMPLES: u8 = 40;

/// The lines of one page, each with its baseline and with whether it has a partner that matches it.
#[derive(Clone)]
pub struct ScoredPage {
    /// What messages call it.
    pub name: String,
    /// Its width and its height.
    pub size: (usize, usize),
    /// A small picture of it, as a JPEG file.
    pub preview: Vec<u8>,
    /// The outline of each line that was found, and whether it is right.
    pub found: Vec<(Vec<Point>, bool)>,
    /// The baseline of each true line that was not found rightly.
    pub missed: Vec<Vec<Point>>,
    wrong_length: f64,
    true_length: f64,
}

impl ScoredPage {
    pub(crate) fn new(page: &TruePage, found: &FoundLines) -> Self {
        let truths: Vec<&TextLine> = page.lines.iter().map(|line| &line.shape).collect();
        let lines: Vec<&TextLine> = found.passages.iter().flat_map(|passage| &passage.lines).collect();
        let mut pairs = Vec::new();
        for (true_index, truth) in truths.iter().enumerate() {
            let near = lines.iter().enumerate().filter(|(_, line)| line.reach().overlaps(&truth.reach()));
            pairs.extend(near.map(|(index, line)| (shared_length(truth, line), true_index, index)));
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));

        // These are the errors of the lines, which are `None` until a line has a partner.
        let (mut of_truths, mut of_lines) = (vec![None; truths.len()], vec![None; lines.len()]);
        for (shared, true_index, index) in pairs {
            if shared > 0.0 && of_truths[true_index].is_none() && of_lines[index].is_none() {
                let truth = truths[true_index];
                let apart = truth.length() + lines[index].length() - 2.0 * shared;
                let error = Some((apart - 2.0 * END_TOLERANCE * truth.height()).max(0.0));
                (of_truths[true_index], of_lines[index]) = (error, error);
            }
        }
        let true_errors = truths.iter().zip(&of_truths).map(|(truth, error)| error.unwrap_or(truth.length()));
        let invented = lines.iter().zip(&of_lines).filter(|(_, error)| error.is_none()).map(|(line, _)| line.length());
        let missed = truths.iter().zip(&of_truths).filter(|&(_, &error)| error != Some(0.0));
        Self {
            name: page.name.clone(),
            size: found.size,
            preview: page.pyramid.preview(),
            found: found
                .lines()
                .zip(&of_lines)
                .map(|(line, &error)| (line.outline.clone(), error == Some(0.0)))
                .collect(),
            missed: missed.map(|(truth, _)| truth.baseline.clone()).collect(),
            wrong_length: true_errors.chain(invented).sum(),
            true_length: truths.iter().map(|truth| truth.length()).sum(),
        }
    }

    /// The wrong length, as a percentage of the length of the true lines.
    pub fn line_error(&self) -> f64 {
        100.0 * self.wrong_length / self.true_length
    }
}

fn shared_length(truth: &TextLine, line: &TextLine) -> f64 {
    let (true_axes, axes) = (truth.axes(), line.axes());
    let is_beside = |&sample: &u8| {
        let x = true_axes.start + truth.length() * (f64::from(sample) + 0.5) / f64::from(SAMPLES);
        let offset = axes.offset(true_axes.to_page(x, 0.0));
        offset.beyond <= 0.0 && offset.below.abs() <= ACROSS_TOLERANCE * truth.height()
    };
    truth.length() * (0..SAMPLES).filter(is_beside).count() as f64 / f64::from(SAMPLES)
}

/// The scores of some pages.
#[derive(Clone, Default)]
pub struct PageEvaluation {
    /// The pages, in the order in which they were given.
    pub pages: Vec<ScoredPage>,
}

impl PageEvaluation {
    /// The mean of the pages' [line errors](ScoredPage::line_error).
    pub fn line_error(&self) -> f64 {
        self.pages.iter().map(ScoredPage::line_error).sum::<f64>() / self.pages.len().max(1) as f64
    }
}
