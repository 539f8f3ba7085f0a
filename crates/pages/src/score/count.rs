//! Counts the errors of whole pages, and puts each down to a line, to a passage that was missed, or to a stain.

use std::path::Path;

use ocrtrain_data::Line;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_image::Image;
use ocrtrain_job::scores::{FoundLine, PageScore};
use ocrtrain_layout::Point;
use ocrtrain_recognize::Evaluation;
use ocrtrain_text::{ErrorCounts, Order, clean_line};

use super::running_text::joined;
use super::split::{around, split_like};

/// A missed passage is listed in parts of this many characters, as aligning a longer one takes long.
const MAX_MISSED_CHARACTERS: usize = 1000;
/// A line is invented if the text has fewer characters for it than this fraction of those that were read.
const MIN_TRUE_SHARE: f64 = 0.25;

/// What was read on one page.
pub(super) struct PageReadings {
    /// It has no errors and no lines yet.
    pub score: PageScore,
    /// For each model, the text of each line.
    pub by_model: Vec<Vec<String>>,
    /// For each line of the first model, its image and its corners if it could be cut out.
    pub places: Vec<Option<(Image, [Point; 4])>>,
}

/// A stretch of the true text, and the page that it is on.
struct Part {
    page: usize,
    truth: String,
    line: Line,
    /// The line among those of the page, unless the stretch was missed.
    found: Option<usize>,
}

/// Adds pages that share a text to the evaluations, and returns the score of each.
///
/// The lines are those of the first model, each with the stretch of the truth that it stands for. Every model's reading
/// is cut to fit these same stretches, so that the models can be compared line by line.
pub(super) fn count(
    truth: &str,
    pages: Vec<PageReadings>,
    evaluations: &mut [Evaluation],
) -> Result<Vec<PageScore>, Problem> {
    let rows_of =
        |model: usize| joined(&pages.iter().flat_map(|page| page.by_model[model].clone()).collect::<Vec<_>>(), truth);
    let rows = rows_of(0);
    let mut scores: Vec<PageScore> = pages.iter().map(|page| page.score.clone()).collect();
    let mut parts = Vec::new();
    let mut first_readings = Vec::new();
    let mut lines = rows.iter().zip(split_like(truth, &rows));
    for (page, (readings, score)) in pages.iter().zip(&mut scores).enumerate() {
        for (index, (place, (row, stretch))) in readings.places.iter().zip(&mut lines).enumerate() {
            let is_invented =
                (stretch.trim().chars().count() as f64) < MIN_TRUE_SHARE * row.trim().chars().count() as f64;
            let [before, own, after] = around(row, &stretch);
            let origin = Origin::file(Path::new(&score.page)).line(Some(0), index as u32 + 1);
            let line = picture(place.as_ref().map(|(image, _)| image), origin)?.scored_against(&own);
            score.lines.push(FoundLine {
                corners: place.as_ref().map(|&(_, corners)| corners),
                invented: is_invented.then(|| row.trim().into()),
                is_exact: line.text() == row.trim(),
            });
            parts.extend(missed(page, &before, score)?);
            parts.push(Part { page, truth: own, line, found: Some(index) });
            parts.extend(missed(page, &after, score)?);
            first_readings.push(row.clone());
        }
    }
    if rows.is_empty() {
        parts = missed(0, truth, &mut scores[0])?;
    }

    let truths: Vec<String> = parts.iter().map(|part| part.truth.clone()).collect();
    let mut first_readings = first_readings.into_iter();
    for (model, evaluation) in evaluations.iter_mut().enumerate() {
        let reading = rows_of(model).concat();
        let stretches = match model {
            0 => parts.iter().map(|part| part.found.and_then(|_| first_readings.next()).unwrap_or_default()).collect(),
            _ => split_like(&reading, &truths),
        };
        // The lines lack the spaces between them, so the rates are those of the whole pages.
        let mut total = evaluation.errors;
        total.add(truth, &reading);
        for (part, stretch) in parts.iter().zip(&stretches) {
            evaluation.add(&part.line, clean_line(stretch, Order::Logical));
        }
        evaluation.errors = total;
        for (page, score) in scores.iter_mut().enumerate() {
            let of_page = || parts.iter().zip(&stretches).filter(|(part, _)| part.page == page);
            let mut errors = ErrorCounts::default();
            errors.add(
                &of_page().map(|(part, _)| &*part.truth).collect::<String>(),
                &of_page().map(|(_, read)| &**read).collect::<String>(),
            );
            score.errors.push(errors);
        }
    }
    Ok(scores)
}

fn missed(page: usize, text: &str, score: &mut PageScore) -> Result<Vec<Part>, Problem> {
    let characters: Vec<char> = text.chars().collect();
    let mut parts = Vec::new();
    for truth in characters.chunks(MAX_MISSED_CHARACTERS).map(String::from_iter) {
        let line = picture(None, Origin::file(Path::new(&score.page)).whole_page(0))?.scored_against(&truth);
        score.missed.push(line.text().into());
        parts.push(Part { page, truth, line, found: None });
    }
    Ok(parts)
}

/// A line that is still to be given its text. One that has no image gets a single pixel, which no report shows.
fn picture(image: Option<&Image>, origin: Origin) -> Result<Line, Problem> {
    Line::new(image.unwrap_or(&Image::dot()), "?", Order::Logical, origin)
}
