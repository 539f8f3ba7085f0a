//! Puts the lines that most need a person first, and chooses the characters of the palette.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ocrtrain_run::check::{CheckConfig, check};
use ocrtrain_run::compute::ComputeConfig;
use ocrtrain_run::{Notice, Predictor, Result};

use super::folder::{Folder, LineFiles, Listing};
use crate::record::{Guess, PageRecord, is_hard_to_type};

const PALETTE_SIZE: usize = 120;
/// The palette takes its characters from no more than this many text files.
const PALETTE_SAMPLE: usize = 2000;
/// How many images are in memory at once.
const CHUNK: usize = 256;

/// A line, with what is known about its reading.
pub(super) struct RankedLine {
    pub files: LineFiles,
    pub guess: Option<Guess>,
    /// Why it deserves a look.
    pub note: String,
    /// How strongly `check` suspects its transcription.
    suspicion: f64,
}

pub(super) struct Ranking {
    pub lines: Vec<RankedLine>,
    pub palette: Vec<char>,
}

/// A model that helps to rank the lines.
pub(super) struct Helper<'a> {
    pub model: &'a Path,
    pub vertical: bool,
    pub compute: &'a ComputeConfig,
}

pub(super) fn rank(
    folder: &Folder,
    listing: Listing,
    helper: Option<Helper>,
    notify: &mut (impl FnMut(Notice) + Send),
) -> Result<Ranking> {
    let unranked = |files| RankedLine { files, guess: None, note: String::new(), suspicion: 0.0 };
    let mut lines: Vec<RankedLine> = listing.lines.into_iter().map(unranked).collect();
    let mut alphabet = String::new();
    for file in &listing.records {
        let record = PageRecord::open(&folder.path_of(file)?)?;
        if !alphabet.contains(&record.palette) {
            alphabet += &record.palette;
        }
        let subfolder = file.trim_end_matches(|character| !std::path::is_separator(character));
        for recorded in record.lines {
            let name = format!("{subfolder}{}", recorded.name);
            if let Ok(index) = lines.binary_search_by(|line| line.files.name.cmp(&name)) {
                lines[index].guess = Some(recorded.reading);
                lines[index].note = recorded.mismatch.map_or("", |mismatch| mismatch.describe()).into();
            }
        }
    }
    if let Some(helper) = helper {
        alphabet += &helper.read_drafts(folder, &mut lines, notify)?;
        helper.suspect_ground_truth(folder, &mut lines)?;
    }

    // A line with no reading comes last, as nothing is known about it. So does an empty one, which is mostly a stain.
    let confidence = |line: &RankedLine| match &line.guess {
        Some(guess) if !guess.text.is_empty() => guess.confidence,
        _ => f32::INFINITY,
    };
    lines.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion).then(confidence(a).total_cmp(&confidence(b))));
    Ok(Ranking { palette: palette(folder, &lines, &alphabet), lines })
}

impl Helper<'_> {
    /// Reads the lines that have no transcription, and returns the model's alphabet.
    fn read_drafts(
        &self,
        folder: &Folder,
        lines: &mut [RankedLine],
        notify: &mut impl FnMut(Notice),
    ) -> Result<String> {
        let mut model = Predictor::load_on(self.model, self.compute)?;
        model.set_vertical(self.vertical);
        for notice in model.notices() {
            notify(notice.clone());
        }
        let has_no_reading = |line: &&mut RankedLine| line.files.truth.is_none() && line.guess.is_none();
        let mut unread: Vec<&mut RankedLine> = lines.iter_mut().filter(has_no_reading).collect();
        for chunk in unread.chunks_mut(CHUNK) {
            let images = chunk.iter().map(|line| folder.path_of(&line.files.image)).collect::<Result<Vec<_>>>()?;
            for (line, reading) in chunk.iter_mut().zip(model.recognize_files(&images)?) {
                match reading {
                    Ok(reading) => line.guess = Some(Guess::new(&reading)),
                    Err(error) => line.note = error.to_string(),
                }
            }
        }
        Ok(model.alphabet())
    }

    fn suspect_ground_truth(&self, folder: &Folder, lines: &mut [RankedLine]) -> Result<()> {
        let mut by_file = HashMap::<PathBuf, usize>::new();
        let mut config = CheckConfig::default();
        for (index, RankedLine { files, .. }) in lines.iter().enumerate() {
            if let Some(truth) = &files.truth
                && files.marker.is_none()
            {
                let image = folder.path_of(&files.image)?;
                by_file.extend([(image.clone(), index), (folder.path_of(truth)?, index)]);
                config.inputs.push(image);
            }
        }
        if config.inputs.is_empty() {
            return Ok(());
        }
        config.model = Some(self.model.into());
        config.vertical = self.vertical;
        config.compute = self.compute.clone();
        // Its only notices are those that loading the model has given already.
        let report = check(&config, drop)?;

        for suspect in report.suspects {
            if let Some(&index) = by_file.get(Path::new(suspect.origin.path())) {
                lines[index].suspicion = suspect.score.max(f64::MIN_POSITIVE);
                lines[index].note = "the model reads it otherwise".into();
                lines[index].guess = Some(Guess { text: suspect.reading, ..Guess::default() });
            }
        }
        let warnings = report.warnings.iter().map(|finding| (finding, f64::MIN_POSITIVE));
        for (finding, suspicion) in warnings.chain(report.unusable.iter().map(|finding| (finding, f64::INFINITY))) {
            if let Some(&index) = by_file.get(Path::new(finding.origin.path())) {
                lines[index].suspicion = lines[index].suspicion.max(suspicion);
                lines[index].note = finding.problem.cause().into();
            }
        }
        Ok(())
    }
}

/// The hard-to-type characters of the texts, and then those of the alphabet. Each part is in Unicode's order.
fn palette(folder: &Folder, lines: &[RankedLine], alphabet: &str) -> Vec<char> {
    let mut uses = HashMap::<char, usize>::new();
    for line in lines.iter().step_by(lines.len().div_ceil(PALETTE_SAMPLE).max(1)) {
        let file = line.files.truth.as_ref().or(line.files.draft.as_ref());
        // A file that cannot be read says so when its line is shown.
        let text = file.and_then(|file| folder.text(file).ok()?).unwrap_or_default();
        for character in text.chars() {
            *uses.entry(character).or_default() += 1;
        }
    }
    for character in alphabet.chars() {
        uses.entry(character).or_default();
    }
    let mut palette: Vec<char> = uses.keys().copied().filter(|&character| is_hard_to_type(character)).collect();
    palette.sort_by_key(|character| (Reverse(uses[character]), *character));
    palette.truncate(PALETTE_SIZE);
    palette.sort_by_key(|character| (uses[character] == 0, *character));
    palette
}
