//! Has Tesseract read the pages with each model, and counts the errors.

use std::path::Path;

use ocrtrain_data::{Image, Line, Origin, Scaled};
use ocrtrain_recognise::Evaluation;
use ocrtrain_run::compute::Compute;
use ocrtrain_run::evaluate::{EvalConfig, Reader, Scores};
use ocrtrain_run::{Error, Notice, Result, StopHandle, fail};
use ocrtrain_text::{ErrorCounts, Order, Rules, clean_line, is_unspaced};

use super::split::split_like;
use super::truth;
use crate::event::PageEvent;
use crate::page::Page;
use crate::tesseract::{Tesseract, segmentation_mode};
use crate::{discover, workers};

/// The images of lines are kept only for a report, so they are scaled to this height.
const IMAGE_HEIGHT: usize = 48;
/// A line stands for no more characters than this, even where Tesseract has missed a whole column.
const MAX_LINE_CHARACTERS: usize = 1000;
const HYPHENS: [char; 4] = ['-', '\u{2010}', '⸗', '¬'];

/// What Tesseract read on one page, or on several that share a text.
#[derive(Default)]
struct Readings {
    /// For each model, the text of each line.
    by_model: Vec<Vec<String>>,
    /// The origin and the image of each line that was found with the first model.
    places: Vec<(Origin, Image)>,
}

/// Measures the error rates of models on whole pages, as the installed Tesseract lays them out and reads them.
///
/// The inputs of `config` are pages. `text` is a file or a folder with their true text. Without it, the text is taken
/// from a `.txt` file of the page's name, or from its PAGE or ALTO file. Line breaks count as spaces.
pub fn evaluate_pages(
    config: &EvalConfig,
    text: Option<&Path>,
    mut on_event: impl FnMut(PageEvent) + Send,
) -> Result<Scores> {
    let psm = segmentation_mode(config.psm, config.vertical)?;
    config.check_limit()?;
    if config.ground_truth.image_column.is_some() || config.ground_truth.text_column.is_some() {
        return Err(Error::Usage("--pages reads no manifest; drop --image-column and --text-column".into()));
    }
    let rules = config.ground_truth.rules()?;
    let compute = Compute::start(&config.compute)?;
    let pages = discover::pages(&config.inputs)?;
    let mut truths = truth::of_pages(&pages, text)?.into_iter().peekable();
    let version = Tesseract::find("to read whole pages")?;
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    if config.compute.device.names_a_gpu() || config.compute.refresh_profile {
        notify(Notice::NoGpuUsed);
    }
    let readers = config.models().map(|model| Tesseract::new(version.clone(), model, psm, notify));
    let readers = readers.collect::<Result<Vec<_>>>()?;

    on_event(PageEvent::Started { pages: pages.len() });
    let mut evaluations = vec![Evaluation::default(); readers.len()];
    let mut totals = vec![ErrorCounts::default(); readers.len()];
    let mut waiting = Vec::new();
    let read = |page: Page| Ok((page.to_string(), read_page(&page, &readers, config.vertical, &rules)?));
    let threads = workers::threads(&config.compute);
    workers::for_each(pages, threads, &StopHandle::default(), read, |outcome: Result<(String, Readings)>| {
        let (page, readings) = outcome?;
        on_event(PageEvent::Read { page: page.clone(), lines: readings.places.len() });
        waiting.push(readings);
        if let Some(truth) = truths.next_if(|truth| truth.pages == waiting.len()) {
            let readings = Readings::joined(std::mem::take(&mut waiting));
            count_errors(&page, &running_truth(&truth.text, &rules), readings, &mut evaluations, &mut totals)?;
        }
        Ok(())
    })?;

    if evaluations[0].lines == 0 {
        fail!("the text of the pages is empty; give their transcription");
    }
    // The lines lack the spaces between them, so the rates are those of the whole pages.
    for (evaluation, total) in evaluations.iter_mut().zip(totals) {
        evaluation.errors = total;
    }
    let reader = Reader::Tesseract { version: readers[0].version.clone(), psm: readers[0].psm };
    compute.install(|| Scores::new(config.models().zip(evaluations), 0, reader))
}

fn read_page(page: &Page, readers: &[Tesseract], vertical: bool, rules: &Rules) -> Result<Readings> {
    let scan = page.scan()?;
    let mut readings = Readings::default();
    for reader in readers {
        let layout = reader.read(page, &scan)?;
        if readings.by_model.is_empty() {
            let cuts = layout.cut(&scan.image, vertical);
            for (number, cut) in (1..).zip(cuts.map_err(|problem| ocrtrain_data::Error::new(&page.file, problem))?) {
                let flat = cut.map(|cut| if cut.runs_down { cut.image.turned_left() } else { cut.image });
                let small = flat.and_then(|image| Scaled::new(&image, IMAGE_HEIGHT));
                let image = small.map_or_else(|_| blank(), |small| Ok(small.image().clone()))?;
                readings.places.push((Origin::file(Path::new(&page.to_string())).line(None, number), image));
            }
        }
        readings.by_model.push(layout.texts().map(|text| cleaned(text, rules)).collect());
    }
    Ok(readings)
}

fn cleaned(line: &str, rules: &Rules) -> String {
    rules.apply(&clean_line(line, Order::Logical), Order::Logical)
}

/// The true text as one line, without the characters that are not printed.
fn running_truth(text: &str, rules: &Rules) -> String {
    let visible = |row: &str| row.replace(|c: char| c == '\u{AD}' || (c.is_control() && !c.is_whitespace()), "");
    let rows: Vec<String> = text.lines().map(|row| cleaned(&visible(row), rules)).collect();
    as_running_text(&rows, "").concat()
}

impl Readings {
    fn joined(pages: Vec<Self>) -> Self {
        let mut all = Self::default();
        for page in pages {
            all.by_model.resize(page.by_model.len(), Vec::new());
            for (lines, more) in all.by_model.iter_mut().zip(page.by_model) {
                lines.extend(more);
            }
            all.places.extend(page.places);
        }
        all
    }
}

/// The image for text in which no line was found.
fn blank() -> Result<Image> {
    Image::grey(1, vec![u8::MAX]).map_err(|problem| Error::Failed(problem.to_string()))
}

/// Adds the errors of whole pages to `totals`, and those of their lines to `evaluations`.
///
/// The lines are those of the first model, each with the stretch of the truth that it stands for. Every model's reading
/// is cut to fit these same stretches, so that the models can be compared line by line.
fn count_errors(
    page: &str,
    truth: &str,
    mut readings: Readings,
    evaluations: &mut [Evaluation],
    totals: &mut [ErrorCounts],
) -> Result<()> {
    if readings.places.is_empty() {
        readings.places.push((Origin::file(Path::new(page)), blank()?));
        readings.by_model[0].push(String::new());
    }

    let mut parts = Vec::new();
    let mut lines = Vec::new();
    let stretches = split_like(truth, &as_running_text(&readings.by_model[0], truth));
    for (stretch, (origin, image)) in stretches.iter().zip(&readings.places) {
        let characters: Vec<char> = stretch.chars().collect();
        for part in characters.chunks(MAX_LINE_CHARACTERS).map(String::from_iter) {
            // A stretch with no text is a stain that was read, and its errors fall to a line beside it.
            if let Ok(line) = Line::new(image, &part, Order::Logical, origin.clone()) {
                lines.push(line);
                parts.push(part);
            }
        }
    }
    for ((model_lines, evaluation), total) in readings.by_model.iter().zip(evaluations).zip(totals) {
        let reading = as_running_text(model_lines, truth).concat();
        total.add(truth, &reading);
        for (line, stretch) in lines.iter().zip(split_like(&reading, &parts)) {
            evaluation.add(line, clean_line(&stretch, Order::Logical));
        }
    }
    Ok(())
}

/// Gives each line the space that joins it to the next. A word that is broken between lines is mended if `truth` has it
/// whole, and a script without spaces gets none.
fn as_running_text(lines: &[String], truth: &str) -> Vec<String> {
    let mut joined = lines.to_vec();
    let filled: Vec<usize> = (0..lines.len()).filter(|&index| !lines[index].is_empty()).collect();
    for pair in filled.windows(2) {
        let line = &lines[pair[0]];
        let next = &lines[pair[1]];
        if let Some(unbroken) = line.strip_suffix(HYPHENS) {
            let head = unbroken.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let tail = next.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let hyphen = &line[unbroken.len()..];
            let truth_has = |joint: &str| truth.contains(&format!("{head}{joint}{tail}"));
            if !head.is_empty() && !tail.is_empty() && !truth_has(&format!("{hyphen} ")) {
                if truth_has(hyphen) {
                    continue;
                }
                if truth_has("") {
                    joined[pair[0]] = unbroken.into();
                    continue;
                }
            }
        }
        if !line.ends_with(is_unspaced) && !next.starts_with(is_unspaced) {
            joined[pair[0]].push(' ');
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_word_is_joined_as_the_truth_has_it() {
        let lines = ["a compa-", "nion", "", "by"].map(String::from);
        for truth in ["a companion by", "a compa-nion by", "a compa- nion by"] {
            assert_eq!(as_running_text(&lines, truth).concat(), truth);
        }
        assert_eq!(as_running_text(&["春天".into(), "来了".into()], "").concat(), "春天来了");
    }
}
