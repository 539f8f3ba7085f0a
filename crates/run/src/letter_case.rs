//! Tells transcriptions that are all in one letter case, whatever their images show. Receipts are often labelled so.
//!
//! Rehearsal would teach the starting model's cases against them.

use ocrtrain_data::Line;
use ocrtrain_device::Device;
use ocrtrain_job::Result;
use ocrtrain_job::compute::evaluate_on;
use ocrtrain_model::Model;
use ocrtrain_text::align;

/// The starting model reads this many of the lines.
const SAMPLE_LINES: usize = 100;
/// Transcriptions have one case if the other has no more than this share of their letters.
const MAX_STRAY_SHARE: f64 = 0.01;
/// The images have the other case too if the model reads this share of their letters as small ones, or this share as
/// capitals.
const MIN_READ_SMALL: f64 = 0.1;
const MIN_READ_CAPITALS: f64 = 0.02;

/// The numbers of capitals and of small letters.
fn count<'a>(texts: impl Iterator<Item = &'a str>) -> [f64; 2] {
    let mut counts = [0.0; 2];
    for character in texts.flat_map(str::chars) {
        counts[0] += f64::from(character.is_uppercase());
        counts[1] += f64::from(character.is_lowercase());
    }
    counts
}

/// The lines are read on the CPU, so that every device gets the same answer.
pub fn is_ignored_by(lines: &[Line], starting_model: &Model, cpu: &Device) -> Result<bool> {
    let sample: Vec<Line> = lines.iter().step_by(lines.len().div_ceil(SAMPLE_LINES).max(1)).cloned().collect();
    let [capitals, small] = count(sample.iter().map(Line::text));
    let letters = capitals + small;
    let has_only_capitals = small <= MAX_STRAY_SHARE * letters;
    if letters == 0.0 || !(has_only_capitals || capitals == 0.0) {
        return Ok(false);
    }
    // Only a letter that is read as itself in the other case counts, as a model that guesses prints both cases too.
    let mut recased = 0;
    for line in evaluate_on(cpu, starting_model, &sample)?.worst() {
        let mut reading = line.reading.chars();
        for stretch in align(&line.truth.to_lowercase(), &line.reading.to_lowercase()) {
            let read: Vec<char> = reading.by_ref().take(stretch.reading.chars().count()).collect();
            if stretch.truth == stretch.reading && read.len() >= 2 {
                recased += read
                    .iter()
                    .filter(|letter| if has_only_capitals { letter.is_lowercase() } else { letter.is_uppercase() })
                    .count();
            }
        }
    }
    Ok(recased as f64 >= letters * if has_only_capitals { MIN_READ_SMALL } else { MIN_READ_CAPITALS })
}
