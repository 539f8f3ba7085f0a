//! The ground truth of a run: which lines can be used, what is doubtful about them, and which are held out.

use ocrtrain_data::{Dataset, Finding, Line, Split as DataSplit};
use ocrtrain_files::{Kind, Problem};
use ocrtrain_job::ground_truth::{account_for, check_readable, count_by_kind};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{About, Notice, Result, fail};
use ocrtrain_model::{Model, Spec};
use ocrtrain_render::Polarity;
use ocrtrain_text::Codec;
use ocrtrain_train::{check_fit, hold_out_by_lot, hold_out_fold, hold_out_share};
use rayon::prelude::*;

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;
use crate::identity::{Fingerprint, Split};

/// Of a larger set, only this many images are looked at before training, so that it starts at once.
const IMAGES_CHECKED: usize = 3000;
/// Of a still larger one, only the texts of this many lines are.
const TEXTS_CHECKED: usize = 50_000;
const DEFAULT_HELD_OUT: f64 = 0.1;

pub struct Scans {
    /// The lines of the inputs.
    pub inputs: Dataset,
    /// The lines that are given for evaluation.
    eval: Dataset,
}

impl Scans {
    pub fn read(config: &TrainConfig, spec: &Spec, notify: Notify) -> Result<Self> {
        config.ground_truth.check_columns(&[&config.inputs, &config.eval])?;
        let read = |inputs, split| config.ground_truth.read_near(&config.output, inputs, config.vertical, split);
        let mut eval = read(&config.eval, DataSplit::Validation).about("--eval")?;
        if !config.eval.is_empty() {
            eval.retain(|line| check_readable(line, spec));
            account_for(&eval, notify).about("--eval")?;
        }
        let mut inputs = read(&config.inputs, config.ground_truth.split.unwrap_or(DataSplit::Train))?;
        let alphabet = Alphabet::of(config);
        if alphabet.is_limited() {
            inputs.retain(|line| alphabet.check(line));
        }
        Ok(Self { inputs, eval })
    }

    /// The lines that are wide enough for their text. Any other adds nothing to the alphabet.
    pub fn wide_enough(&self, spec: &Spec) -> Vec<&Line> {
        self.inputs.lines.par_iter().filter(|line| fit(line, spec, None).is_ok()).collect()
    }

    /// Leaves out the lines that the model cannot be trained on.
    pub fn keep_trainable(&mut self, model: &Model, notify: Notify) -> Result<()> {
        let spec = model.spec();
        // A line that is too narrow is reported for its size, and not for the characters that only it has.
        self.inputs.retain(|line| {
            fit(line, spec, Some(model.codec())).map_err(|problem| fit(line, spec, None).err().unwrap_or(problem))
        });
        account_for(&self.inputs, notify)
    }

    /// Tells what a check of the lines finds, and returns the kinds of warning that a tenth of them have.
    pub fn check(&self, config: &TrainConfig, notify: Notify) -> Vec<Kind> {
        let stride = self.inputs.lines.len().div_ceil(TEXTS_CHECKED);
        let sample = Dataset {
            lines: self.inputs.lines.iter().step_by(stride).cloned().collect(),
            skipped: Vec::new(),
            warnings: self.inputs.warnings.clone(),
        };
        let mut warnings = ocrtrain_check::warnings(&sample, &self.eval, IMAGES_CHECKED);
        if config.polarity.is_some_and(|polarity| polarity != Polarity::Dark) {
            warnings.retain(|finding| finding.problem.kind() != Kind::Inverted);
        }
        let mut sample_size = None;
        if stride > 1 {
            sample_size = Some(sample.lines.len());
            // A character that is rare in a sample need not be rare in the whole.
            warnings.retain(|finding| finding.problem.kind() != Kind::RareCharacter);
        }
        let counts = count_by_kind(&warnings);
        notify(Notice::Checked {
            unusable: count_by_kind(&self.skipped()).into_iter().filter(|(kind, _)| !kind.is_deliberate()).collect(),
            warnings: counts.clone(),
            sample: sample_size,
        });

        let mut widespread = Vec::new();
        for (kind, count) in counts {
            let looked_at = match kind {
                Kind::Reversed => sample.lines.len(),
                Kind::Vertical | Kind::SeveralLines | Kind::Inverted => sample.lines.len().min(IMAGES_CHECKED),
                _ => continue,
            };
            if 10 * count >= looked_at {
                widespread.push(kind);
            }
        }
        widespread
    }

    pub fn skipped(&self) -> Vec<Finding> {
        [&self.inputs.skipped[..], &self.eval.skipped].concat()
    }

    /// It is made from the lines' own hashes, and leaves the images alone, which may be many gigabytes on disk.
    pub fn image_fingerprint(&self) -> Fingerprint {
        let lines = self.inputs.lines.iter().chain(&self.eval.lines);
        let hashes: Vec<u8> = lines.flat_map(|line| line.image_hash().to_le_bytes()).collect();
        crc32fast::hash(&hashes)
    }

    /// The lines to train on, and those to evaluate on.
    pub fn split(mut self, config: &TrainConfig, split: Split) -> Result<(Vec<Line>, Vec<Line>)> {
        if split != Split::ByPage {
            self.inputs.lines.iter_mut().for_each(Line::forget_page);
        }
        if !self.eval.lines.is_empty() {
            return Ok((self.inputs.lines, self.eval.lines));
        }
        if let (Some(folds), Some(fold)) = (config.folds, config.fold) {
            let Some(parts) = hold_out_fold(self.inputs.lines, folds, fold - 1) else {
                fail!("--folds {folds} needs at least as many different line images; add lines, or lower it");
            };
            return Ok(parts);
        }
        let fraction = config.held_out.unwrap_or(DEFAULT_HELD_OUT);
        Ok(match split {
            Split::ByPage | Split::ByHash => hold_out_by_lot(self.inputs.lines, fraction),
            Split::ExactShare => hold_out_share(self.inputs.lines, fraction),
        })
    }
}

fn fit(line: &Line, spec: &Spec, codec: Option<&Codec>) -> Result<(), Problem> {
    check_fit(line.size(), &line.visual_text(), spec, codec)
}

/// A fingerprint of the texts and sizes of some lines, in order.
pub fn line_fingerprint(lines: &[Line]) -> Fingerprint {
    let hash_chunk = |chunk: &[Line]| {
        let mut hasher = crc32fast::Hasher::new();
        for line in chunk {
            let (width, height) = line.size();
            hasher.update(format!("{width} {height} {}\n", line.text()).as_bytes());
        }
        hasher
    };
    let join = |mut first: crc32fast::Hasher, second: crc32fast::Hasher| {
        first.combine(&second);
        first
    };
    lines.par_chunks(4096).map(hash_chunk).reduce(crc32fast::Hasher::new, join).finalize()
}
