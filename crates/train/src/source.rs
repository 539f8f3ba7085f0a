//! Where training lines come from.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use ocrtrain_data::{Finding, Image, Kind, Line, Problem, Scaled};
use ocrtrain_model::{Model, Spec};
use ocrtrain_text::{Codec, describe, steps_needed};

use crate::Error;

/// By default, scaled lines are kept up to this many bytes, about 6,000 ordinary ones. The rest are decoded each time.
const CACHE_BYTES: usize = 160 << 20;
/// So many damaged lines in a row end a run, as the line that stands in for them would count too much.
const MAX_DAMAGED_RUN: usize = 1000;

/// A line that is ready to be augmented and learnt from.
#[derive(Clone, Debug)]
pub struct Example {
    /// At the network's height.
    pub image: Scaled,
    /// The codes of its text.
    pub labels: Vec<u32>,
}

impl Example {
    /// Scales an image to `height`, and encodes its text, which is in visual order.
    pub fn new(image: &Image, text: &str, height: usize, codec: &Codec) -> Result<Self, Problem> {
        Ok(Self { image: Scaled::new(image, height)?, labels: encode(codec, text)? })
    }
}

/// Lines by number.
pub trait LineSource: Sync {
    /// The number of lines in one epoch.
    fn epoch_lines(&self) -> usize;

    /// One line of the epoch. A source that makes its lines up makes them from `seed`, which differs for every request.
    fn example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error>;

    /// The same for a network that cannot read yet. A source that degrades its lines leaves these clean.
    fn easy_example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.example(index, seed)
    }

    /// The lines that have turned out to be unusable since this was last asked.
    fn newly_skipped(&self) -> Vec<Finding> {
        Vec::new()
    }
}

/// Two sources as one. An epoch is that of the first, with enough of the second's lines to make up its share.
pub struct Mixture {
    main: Box<dyn LineSource>,
    extra: Box<dyn LineSource>,
    extra_lines: usize,
}

impl Mixture {
    /// `share` is from 0 to 0.99, and `extra` should make its lines up, as its first few serve every epoch.
    pub fn new(main: Box<dyn LineSource>, extra: Box<dyn LineSource>, share: f64) -> Self {
        let share = if extra.epoch_lines() == 0 { 0.0 } else { share.clamp(0.0, 0.99) };
        Self { extra_lines: (main.epoch_lines() as f64 * share / (1.0 - share)).ceil() as usize, main, extra }
    }

    fn locate(&self, index: usize) -> (&dyn LineSource, usize) {
        match index.checked_sub(self.main.epoch_lines()) {
            Some(beyond) => (&*self.extra, beyond % self.extra.epoch_lines()),
            None => (&*self.main, index),
        }
    }
}

impl LineSource for Mixture {
    fn epoch_lines(&self) -> usize {
        self.main.epoch_lines() + self.extra_lines
    }

    fn example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        let (source, index) = self.locate(index);
        source.example(index, seed)
    }

    fn easy_example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        let (source, index) = self.locate(index);
        source.easy_example(index, seed)
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        [self.main.newly_skipped(), self.extra.newly_skipped()].concat()
    }
}

/// Checks that a network can learn from an image of this size with this text, in visual order.
///
/// Without `codec`, the alphabet is taken to be still open, with one code for each character.
pub fn check_fit(size: (usize, usize), text: &str, spec: &Spec, codec: Option<&Codec>) -> Result<(), Problem> {
    let labels = match codec {
        Some(codec) => encode(codec, text)?,
        None => text.chars().map(u32::from).collect(),
    };
    let (needed, steps) = (steps_needed(&labels), spec.steps(Scaled::width_of(size, spec.height())?));
    let (width, height) = size;
    let (kind, remedy) = match needed {
        0 => return Err(Kind::Empty.problem("the model's alphabet drops all of its text", "remove the line")),
        _ if needed <= steps => return Ok(()),
        _ if height > width * 3 / 2 => {
            (Kind::Vertical, "it looks vertical, so add --vertical, or rotate it to lie flat")
        }
        _ => (Kind::TooNarrow, "check that the text belongs to this image"),
    };
    Err(kind.problem(
        format!("the {width} x {height} image is too narrow for its text: it needs {needed} steps, has {steps}"),
        remedy,
    ))
}

fn encode(codec: &Codec, text: &str) -> Result<Vec<u32>, Problem> {
    codec.encode(text).map_err(|character| {
        Kind::NotInAlphabet.problem(
            format!("{} is not in the model's alphabet", describe(character)),
            "change the text, or start a new run from this one with --from",
        )
    })
}

/// Ground truth from files. Each line must have passed [`check_fit`].
///
/// Line records are not decoded until they are used. In place of one that is damaged, the next sound line is given.
pub struct ScannedLines {
    lines: Vec<Line>,
    codec: Codec,
    height: usize,
    /// For as many of the first lines as fit.
    cache: Vec<OnceLock<Example>>,
    /// By their indices, each with its finding until that has been told.
    damaged: Mutex<BTreeMap<usize, Option<Finding>>>,
}

impl ScannedLines {
    /// Lines for training this model.
    pub fn new(lines: Vec<Line>, model: &Model) -> Self {
        let height = model.spec().height();
        let cache = empty_cache(&lines, height, CACHE_BYTES);
        Self { lines, codec: model.codec().clone(), height, cache, damaged: Mutex::default() }
    }

    /// Keeps scaled lines up to this many bytes, if that is more than the default. A GPU trains on lines faster than a
    /// few cores decode them.
    pub fn with_cache(self, bytes: usize) -> Self {
        Self { cache: empty_cache(&self.lines, self.height, bytes.max(CACHE_BYTES)), ..self }
    }

    fn decode(&self, index: usize) -> Result<Cow<'_, Example>, Problem> {
        let line = &self.lines[index];
        let slot = self.cache.get(index);
        if let Some(example) = slot.and_then(OnceLock::get) {
            return Ok(Cow::Borrowed(example));
        }
        let image = line.image()?;
        if (image.width(), image.height()) != line.size() {
            return Err(Problem::new("its record gives a wrong size; run `ocrtrain extract` again"));
        }
        let example = Example::new(&image, &line.visual_text(), self.height, &self.codec)?;
        Ok(match slot {
            Some(slot) => Cow::Borrowed(slot.get_or_init(|| example)),
            None => Cow::Owned(example),
        })
    }
}

/// A place for each of as many of the first lines as fit in `bytes` once they are scaled to `height`.
pub(crate) fn empty_cache<T>(lines: &[Line], height: usize, bytes: usize) -> Vec<OnceLock<T>> {
    let mut used = 0;
    let fits = |line: &&Line| {
        used += Scaled::width_of(line.size(), height).unwrap_or(0) * height;
        used <= bytes
    };
    lines.iter().take_while(fits).map(|_| OnceLock::new()).collect()
}

impl LineSource for ScannedLines {
    fn epoch_lines(&self) -> usize {
        self.lines.len()
    }

    fn example(&self, index: usize, _: u64) -> Result<Cow<'_, Example>, Error> {
        let mut first_failure = None;
        for index in (index..self.lines.len()).chain(0..index).take(MAX_DAMAGED_RUN) {
            let problem = match self.decode(index) {
                Ok(example) => return Ok(example),
                Err(problem) => problem,
            };
            let found = Finding { origin: self.lines[index].origin().clone(), problem };
            first_failure.get_or_insert_with(|| found.to_string());
            self.damaged.lock().unwrap_or_else(PoisonError::into_inner).entry(index).or_insert(Some(found));
        }
        Err(Error::Line(format!("too many lines are damaged, from {}", first_failure.unwrap_or_default())))
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        self.damaged.lock().unwrap_or_else(PoisonError::into_inner).values_mut().filter_map(Option::take).collect()
    }
}
