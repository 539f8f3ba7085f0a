//! Makes new lines out of the words of scanned ones.
//!
//! A network that sees the same lines again and again learns their texts by heart, and meets a rare letter in only a
//! few places. Replacing some of a line's words with those of other lines works against both.
//!
//! No positions are known, so a line is cut at its widest gaps, and only if those clearly are the spaces of its text.

use std::collections::HashMap;
use std::ops::Range;

use ocrtrain_nn::Line;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use crate::contrast;
use crate::error::Error;
use crate::example::Example;
use crate::source::LineSource;
use crate::warp::PAPER;

/// Words are taken from at most this many lines, which are spread over the source.
const MAX_DONOR_LINES: usize = 6000;
/// The share of words that is replaced in a spliced line.
const REPLACED_SHARE: f64 = 0.5;
/// The narrowest space of a line must be this many times as wide as its widest other gap.
const SPACE_TO_GAP: f32 = 1.3;
/// The width of each character in a word must be within this factor of the mean of its line.
const MAX_WIDTH_FACTOR: f32 = 2.0;

/// Where a word lies in its line. Its columns reach to the middle of the spaces beside it.
#[derive(Clone, Debug, PartialEq)]
struct Word {
    columns: Range<usize>,
    labels: Range<usize>,
}

/// The words that a run splices into its lines.
pub(crate) struct Splicer {
    height: usize,
    /// The code of the space.
    space: u32,
    /// Whether the lines that are spliced have been [evened out](contrast::even_out), so that words must be too.
    evens_contrast: bool,
    /// Each word comes with the index of its line.
    donors: Vec<(usize, Word)>,
    /// How likely each of them is to be drawn. The rarer its rarest character is, the more likely.
    odds: WeightedIndex<f64>,
}

impl Splicer {
    /// Finds the words of the source's scanned lines. It returns `None` if no line can be cut.
    pub fn new(
        source: &dyn LineSource,
        height: usize,
        space: u32,
        evens_contrast: bool,
    ) -> Result<Option<Self>, Error> {
        let count = source.scanned_lines().min(MAX_DONOR_LINES);
        let cut_line = |number: usize| {
            let index = number * source.scanned_lines() / count;
            let example = source.example(index, 0)?;
            let words = words(&columns(&example, evens_contrast), height, &example.labels, space).unwrap_or_default();
            Ok((index, example.labels.clone(), words))
        };
        let lines: Vec<_> = (0..count).into_par_iter().map(cut_line).collect::<Result<_, Error>>()?;

        let mut counts = HashMap::<u32, f64>::new();
        for &label in lines.iter().flat_map(|(_, labels, _)| labels) {
            *counts.entry(label).or_default() += 1.0;
        }
        let mut donors = Vec::new();
        let mut odds = Vec::new();
        for (index, labels, mut words) in lines {
            // The last word may end in a hyphen, which occurs nowhere else.
            words.pop();
            for word in words {
                let rarest = labels[word.labels.clone()].iter().map(|label| counts[label]).fold(f64::MAX, f64::min);
                odds.push(1.0 / rarest.sqrt());
                donors.push((index, word));
            }
        }
        Ok(WeightedIndex::new(odds).ok().map(|odds| Self { height, space, evens_contrast, donors, odds }))
    }

    /// Replaces about half of a line's words. It returns `None` if the line cannot be cut.
    pub fn splice(&self, line: &Line, source: &dyn LineSource, random: &mut impl Rng) -> Result<Option<Line>, Error> {
        let Some(words) = words(&line.pixels, self.height, &line.labels, self.space) else { return Ok(None) };
        let mut spliced = Line { seed: line.seed, ..Line::default() };
        for (place, own) in words.iter().enumerate() {
            let is_last = place + 1 == words.len();
            if is_last || !random.random_bool(REPLACED_SHARE) {
                self.append(&mut spliced, own, &line.pixels, &line.labels);
            } else {
                let (index, word) = &self.donors[random.sample(&self.odds)];
                let donor = source.example(*index, 0)?;
                self.append(&mut spliced, word, &columns(&donor, self.evens_contrast), &donor.labels);
            }
        }
        Ok(Some(spliced))
    }

    fn append(&self, line: &mut Line, word: &Word, pixels: &[f32], labels: &[u32]) {
        if !line.labels.is_empty() {
            line.labels.push(self.space);
            // A word from the start of its line lacks its half of a space.
            if word.columns.start == 0 {
                line.pixels.extend(std::iter::repeat_n(PAPER, self.height / 6 * self.height));
            }
        }
        line.pixels.extend(&pixels[word.columns.start * self.height..word.columns.end * self.height]);
        line.labels.extend(&labels[word.labels.clone()]);
    }
}

fn columns(example: &Example, evens_contrast: bool) -> Vec<f32> {
    let mut columns = example.image.columns();
    if evens_contrast {
        contrast::even_out(&mut columns);
    }
    columns
}

/// Cuts a line into its words. It returns `None` if there is only one, or if there is doubt about where they lie.
fn words(pixels: &[f32], height: usize, labels: &[u32], space: u32) -> Option<Vec<Word>> {
    let spaces: Vec<usize> = (0..labels.len()).filter(|&index| labels[index] == space).collect();
    let mut gaps = gaps(pixels, height);
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.len()));
    let narrowest_space = gaps.get(spaces.len().checked_sub(1)?)?.len();
    let widest_other = gaps.get(spaces.len()).map_or(0, Range::len);
    if (narrowest_space as f32) < SPACE_TO_GAP * (widest_other + 1) as f32 {
        return None;
    }
    gaps.truncate(spaces.len());
    gaps.sort_by_key(|gap| gap.start);

    let width = pixels.len() / height;
    let cuts = gaps.iter().map(|gap| gap.start.midpoint(gap.end)).chain([width]);
    let mean_width = width as f32 / (labels.len() + 1) as f32;
    let mut words = Vec::new();
    let mut first_column = 0;
    let mut first_label = 0;
    for (cut, label_end) in cuts.zip(spaces.into_iter().chain([labels.len()])) {
        let word = Word { columns: first_column..cut, labels: first_label..label_end };
        // The word's share of the spaces counts as one more character.
        let factor = word.columns.len() as f32 / (word.labels.len() + 1) as f32 / mean_width;
        if word.labels.is_empty() || factor.max(1.0 / factor) > MAX_WIDTH_FACTOR {
            return None;
        }
        words.push(word);
        first_column = cut;
        first_label = label_end + 1;
    }
    Some(words)
}

/// The runs of columns without ink, other than the margins.
fn gaps(pixels: &[f32], height: usize) -> Vec<Range<usize>> {
    // The top and the bottom are left out, because the neighbouring lines reach into them.
    let rows = height / 6..height - height / 6;
    let mut gaps = Vec::new();
    let mut last_ink = None;
    for (x, column) in pixels.chunks_exact(height).enumerate() {
        if column[rows.clone()].iter().any(|&pixel| pixel < 0.0) {
            if let Some(last) = last_ink
                && x > last + 1
            {
                gaps.push(last + 1..x);
            }
            last_ink = Some(x);
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use ocrtrain_image::{Image, Scaled};
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const HEIGHT: usize = 12;
    const SPACE: u32 = 0;

    /// Draws each digit as a bar of that many columns, followed by a blank one. A space is five more blank columns. `_`
    /// looks like a space and is not in the text, while `~` is a space that takes no room.
    fn example(text: &str) -> Example {
        let mut row = vec![255];
        let mut labels = Vec::new();
        for character in text.chars() {
            if let Some(digit) = character.to_digit(10) {
                row.extend(vec![0; digit as usize]);
                row.push(255);
                labels.push(digit);
            }
            if " _".contains(character) {
                row.extend([255; 5]);
            }
            if " ~".contains(character) {
                labels.push(SPACE);
            }
        }
        let image = Image::grey(row.len(), row.repeat(HEIGHT)).unwrap();
        Example { image: Scaled::new(&image, HEIGHT).unwrap(), labels }
    }

    /// Reads back what [`example`] draws.
    fn read(pixels: &[f32]) -> Vec<u32> {
        let is_ink: Vec<bool> = pixels.chunks(HEIGHT).map(|column| column[HEIGHT / 2] < 0.0).collect();
        let runs = is_ink.chunk_by(|a, b| a == b).filter(|run| run[0] || run.len() > 3);
        runs.map(|run| if run[0] { run.len() as u32 } else { SPACE }).collect()
    }

    struct Scans(Vec<Example>);

    impl LineSource for Scans {
        fn epoch_lines(&self) -> usize {
            self.0.len()
        }

        fn scanned_lines(&self) -> usize {
            self.0.len()
        }

        fn example(&self, index: usize, _: u64) -> Result<Cow<'_, Example>, Error> {
            Ok(Cow::Borrowed(&self.0[index]))
        }
    }

    #[test]
    fn a_line_is_cut_only_if_its_gaps_are_its_spaces() {
        let cut = |text| {
            let Example { image, labels } = example(text);
            words(&image.columns(), HEIGHT, &labels, SPACE)
        };
        let expected = [Word { columns: 0..10, labels: 0..2 }, Word { columns: 10..18, labels: 3..4 }];
        assert_eq!(cut("23 4").unwrap(), expected);
        for doubtful in ["234", "23_4 32", "23~4 32", "2~3333333_3", "23 "] {
            assert_eq!(cut(doubtful), None, "{doubtful}");
        }
    }

    #[test]
    fn a_spliced_line_shows_its_text_and_rare_characters_are_favoured() {
        let source = Scans(["22 23 32 33", "33 22 42 23 2", "32 23 22 35"].map(example).into());
        let splicer = Splicer::new(&source, HEIGHT, SPACE, false).unwrap().unwrap();
        let line = Line { pixels: source.0[0].image.columns(), labels: source.0[0].labels.clone(), ..Line::default() };
        let mut all_labels = Vec::new();
        for seed in 0..300 {
            let spliced = splicer.splice(&line, &source, &mut ChaCha8Rng::seed_from_u64(seed)).unwrap().unwrap();
            assert_eq!(read(&spliced.pixels), spliced.labels, "seed {seed}");
            assert!(spliced.labels.ends_with(&[SPACE, 3, 3]));
            all_labels.extend(spliced.labels);
        }
        // About 450 words are replaced. Only one of the ten donors has a 4, and the 5 is in a last word.
        let count = |label| all_labels.iter().filter(|&&found| found == label).count();
        assert!(count(4) > 90 && count(5) == 0, "{}", count(4));
    }

    #[test]
    fn there_is_no_splicer_without_words() {
        assert!(Splicer::new(&Scans(vec![example("234")]), HEIGHT, SPACE, false).unwrap().is_none());
    }
}
