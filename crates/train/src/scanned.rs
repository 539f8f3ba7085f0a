//! Ground truth from files, as a source of training lines.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Problem;
use ocrtrain_model::Model;
use ocrtrain_text::Codec;

use crate::cache::empty_cache;
use crate::error::Error;
use crate::example::Example;
use crate::source::LineSource;

/// By default, scaled lines are kept up to this many bytes, which is about 6,000 ordinary lines. The others are decoded
/// each time that they are used.
const CACHE_BYTES: usize = 160 << 20;
/// A run stops at this many damaged lines in a row, because the one line that replaces them all would count too much.
const MAX_DAMAGED_IN_A_ROW: usize = 1000;

/// Ground truth from files. Each line must have passed [`check_fit`](crate::check_fit).
///
/// Images are not decoded until they are used. If one turns out to be damaged, the next sound line takes its place.
pub struct ScannedLines {
    lines: Vec<Line>,
    codec: Codec,
    height: usize,
    /// A slot for each of the first lines, for as many as fit.
    cache: Vec<OnceLock<Example>>,
    /// The indices of the damaged lines. Each has its finding until [`LineSource::newly_skipped`] has reported it.
    damaged: Mutex<BTreeMap<usize, Option<Finding>>>,
}

impl ScannedLines {
    /// Makes `lines` a source for training this model.
    pub fn new(lines: Vec<Line>, model: &Model) -> Self {
        let height = model.spec().height();
        let cache = empty_cache(&lines, height, CACHE_BYTES);
        Self { lines, codec: model.codec().clone(), height, cache, damaged: Mutex::default() }
    }

    /// Keeps scaled lines up to this many bytes, if that is more than the default. This helps a GPU, which trains on
    /// lines faster than a few cores can decode them.
    pub fn with_cache(self, bytes: usize) -> Self {
        let cache = empty_cache(&self.lines, self.height, bytes.max(CACHE_BYTES));
        Self { cache, ..self }
    }

    fn load(&self, index: usize) -> Result<Cow<'_, Example>, Problem> {
        let slot = self.cache.get(index);
        if let Some(example) = slot.and_then(OnceLock::get) {
            return Ok(Cow::Borrowed(example));
        }
        let line = &self.lines[index];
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

impl LineSource for ScannedLines {
    fn epoch_lines(&self) -> usize {
        self.lines.len()
    }

    fn example(&self, index: usize, _: u64) -> Result<Cow<'_, Example>, Error> {
        let mut first_failure = None;
        let candidates = (index..self.lines.len()).chain(0..index);
        for candidate in candidates.take(MAX_DAMAGED_IN_A_ROW) {
            let problem = match self.load(candidate) {
                Ok(example) => return Ok(example),
                Err(problem) => problem,
            };
            let finding = Finding { origin: self.lines[candidate].origin().clone(), problem };
            if first_failure.is_none() {
                first_failure = Some(finding.to_string());
            }
            let mut damaged = self.damaged.lock().unwrap_or_else(PoisonError::into_inner);
            damaged.entry(candidate).or_insert(Some(finding));
        }
        let first = first_failure.unwrap_or_default();
        Err(Error::Line(format!("too many lines in a row are damaged, starting with {first}")))
    }

    fn scanned_lines(&self) -> usize {
        self.lines.len()
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        let mut damaged = self.damaged.lock().unwrap_or_else(PoisonError::into_inner);
        damaged.values_mut().filter_map(Option::take).collect()
    }
}
