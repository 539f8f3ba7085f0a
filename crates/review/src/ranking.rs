//! Puts the lines that most need a person first.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_check::{CheckConfig, check};
use ocrtrain_data::Listing;
use ocrtrain_data::state::{Guess, LineFiles, PageRecord, Transcription};
use ocrtrain_files::Kind;
use ocrtrain_image::Image;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::{Notice, Predictor, Result};
use ocrtrain_pages::guess::guess;

use crate::folder::Folder;
use crate::palette;
use crate::places::Place;

/// The palette takes its characters from no more than this many lines.
const PALETTE_SAMPLE: usize = 2000;
/// This many images show whether the lines are vertical.
const SHAPE_SAMPLE: usize = 15;
/// How many images are in memory at once.
const CHUNK: usize = 256;

/// A line, with what is known about its reading.
pub(crate) struct RankedLine {
    pub files: LineFiles,
    pub place: Option<Place>,
    pub guess: Option<Guess>,
    /// Why it deserves a look.
    pub notes: Vec<String>,
    /// How strongly `check` suspects its transcription. It is 0 for no suspicion.
    pub suspicion: f64,
}

pub(crate) struct Ranking {
    pub lines: Vec<RankedLine>,
    pub palette: Vec<char>,
    /// Whether nearly all images are much higher than they are wide.
    pub looks_vertical: bool,
}

/// A model that helps to rank the lines.
pub(crate) struct Helper<'a> {
    pub model: &'a Path,
    pub vertical: bool,
    pub compute: &'a ComputeConfig,
}

pub(crate) fn rank(
    folder: &Folder,
    listing: Listing,
    helper: Option<Helper>,
    notify: &mut (impl FnMut(Notice) + Send),
) -> Result<Ranking> {
    let unranked = |files| RankedLine { files, place: None, guess: None, notes: Vec::new(), suspicion: 0.0 };
    let mut lines: Vec<RankedLine> = listing.lines.into_iter().map(unranked).collect();
    let mut alphabet = String::new();
    for file in listing.records.iter().filter(|file| folder.check(file).is_ok()) {
        let record = PageRecord::open(file)?;
        if !alphabet.contains(&record.palette) {
            alphabet += &record.palette;
        }
        let below = file.strip_prefix(&folder.root).unwrap_or(file);
        let file: Arc<Path> = file.as_path().into();
        for recorded in record.lines {
            let name = below.with_file_name(&recorded.name);
            if let Ok(index) = lines.binary_search_by(|line| line.files.name.as_str().cmp(&name.to_string_lossy())) {
                let [left, top, right, bottom] = recorded.bounds;
                let corners = recorded.corners.unwrap_or([[left, top], [right, top], [right, bottom], [left, bottom]]);
                lines[index].place = Some(Place { record: file.clone(), corners });
                lines[index].guess = Some(recorded.reading);
                lines[index].notes.extend(recorded.mismatch.map(|mismatch| mismatch.to_string()));
            }
        }
    }
    if let Some(helper) = helper {
        alphabet += &helper.read_drafts(&mut lines, notify)?;
        helper.suspect_ground_truth(&mut lines)?;
    }

    let sample = |size: usize| lines.iter().step_by(lines.len().div_ceil(size).max(1));
    // A file that cannot be read says so when its line is shown.
    let texts = sample(PALETTE_SAMPLE).filter_map(|line| Some(folder.read(&line.files).ok()?.text()?.to_owned()));
    let palette = palette::choose(texts, &alphabet);
    let is_tall =
        |line: &&RankedLine| Image::open(&line.files.image).is_ok_and(|image| image.height() > 4 * image.width());
    let looks_vertical = 2 * sample(SHAPE_SAMPLE).filter(is_tall).count() > sample(SHAPE_SAMPLE).count();

    // A line with no reading comes last, as nothing is known about it. So does an empty one, which is mostly a stain.
    let confidence = |line: &RankedLine| match &line.guess {
        Some(guess) if !guess.text.is_empty() => guess.confidence,
        _ => f32::INFINITY,
    };
    lines.sort_by(|a, b| b.suspicion.total_cmp(&a.suspicion).then(confidence(a).total_cmp(&confidence(b))));
    Ok(Ranking { lines, palette, looks_vertical })
}

impl Helper<'_> {
    /// Reads the lines that have no transcription, and returns the model's alphabet. What any other model has read is
    /// forgotten.
    fn read_drafts(&self, lines: &mut [RankedLine], notify: &mut impl FnMut(Notice)) -> Result<String> {
        let mut model = Predictor::load_on(self.model, self.compute)?;
        model.set_vertical(self.vertical);
        for notice in model.notices() {
            notify(notice.clone());
        }
        for line in lines.iter_mut() {
            line.guess = None;
        }
        let mut drafts: Vec<&mut RankedLine> =
            lines.iter_mut().filter(|line| line.files.transcription.is_none()).collect();
        for chunk in drafts.chunks_mut(CHUNK) {
            let images: Vec<PathBuf> = chunk.iter().map(|line| line.files.image.clone()).collect();
            for (line, reading) in chunk.iter_mut().zip(model.recognize_files(&images)?) {
                match reading {
                    Ok(reading) => line.guess = Some(guess(&reading)),
                    Err(error) => line.notes.push(error.to_string()),
                }
            }
        }
        Ok(model.alphabet())
    }

    fn suspect_ground_truth(&self, lines: &mut [RankedLine]) -> Result<()> {
        let mut by_file = HashMap::<PathBuf, usize>::new();
        let mut inputs = BTreeSet::new();
        for (index, RankedLine { files, .. }) in lines.iter().enumerate().filter(|(_, line)| line.files.mark.is_none())
        {
            match &files.transcription {
                Some(Transcription::File(text)) => {
                    by_file.insert(text.clone(), index);
                    inputs.insert(files.image.clone());
                }
                Some(Transcription::Row { row, .. }) => drop(inputs.insert(row.path().into())),
                _ => continue,
            }
            by_file.insert(files.image.clone(), index);
        }
        if inputs.is_empty() {
            return Ok(());
        }
        let mut config = CheckConfig::default();
        config.inputs = inputs.into_iter().collect();
        config.model = Some(self.model.into());
        config.vertical = self.vertical;
        config.compute = self.compute.clone();
        // Its only notices are those that loading the model has given already.
        let report = check(&config, drop)?;

        for suspect in report.suspects {
            if let Some(&index) = by_file.get(Path::new(suspect.origin.path())) {
                lines[index].suspicion = suspect.score.max(f64::MIN_POSITIVE);
                lines[index].guess = Some(Guess { text: suspect.reading, ..Guess::default() });
            }
        }
        let warnings = report.warnings.iter().map(|finding| (finding, f64::MIN_POSITIVE));
        for (finding, suspicion) in warnings.chain(report.unusable.iter().map(|finding| (finding, f64::INFINITY))) {
            if let Some(&index) = by_file.get(Path::new(finding.origin.path())) {
                // A rare character is worth a note, but is no sign of a wrong transcription.
                if finding.problem.kind() != Kind::RareCharacter {
                    lines[index].suspicion = lines[index].suspicion.max(suspicion);
                }
                lines[index].notes.push(finding.problem.cause().into());
            }
        }
        Ok(())
    }
}
