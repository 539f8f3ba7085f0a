//! The names under which version 0.1 of this crate offered reading and scoring. The work is done in
//! [`ocrtrain_recognise`], which new code should use.
//!
//! These are types of their own, and not re-exports or aliases, for two reasons. The methods must go on returning this
//! crate's [`Error`]. And cargo-semver-checks sees only the items that a crate defines itself, so it would report the
//! others as removed.

use std::ops::Deref;
use std::sync::OnceLock;

use ocrtrain_data::{Finding, Line, Origin, Scaled};
use ocrtrain_model::Model;
use ocrtrain_nn::{AnyDevice, DeviceKind, Kernels, Network};
use ocrtrain_recognise as recognise;
use ocrtrain_text::{Confusion, ErrorCounts};

use crate::error::Error;

/// An [`ocrtrain_recognise::Recogniser`] whose methods return the types of this crate.
pub struct Recogniser<'a, K: DeviceKind = AnyDevice> {
    pub(crate) inner: recognise::Recogniser<'a, K::Engine>,
}

impl<'a, K: Kernels> Recogniser<'a, K> {
    /// Reads on `network`, which must have been made from `model`, though it may have been trained since.
    pub fn new(network: &'a mut Network<K>, model: &'a Model) -> Self {
        Self { inner: recognise::Recogniser::on(network, model) }
    }
}

impl<'a, K: DeviceKind> Recogniser<'a, K> {
    /// The recogniser that does the work.
    pub fn into_inner(self) -> recognise::Recogniser<'a, K::Engine> {
        self.inner
    }

    /// See [`ocrtrain_recognise::Recogniser::read`].
    pub fn read(&mut self, images: &[Scaled]) -> Result<Vec<String>, Error> {
        Ok(self.inner.read(images)?)
    }

    /// See [`ocrtrain_recognise::Recogniser::evaluate`].
    pub fn evaluate(&mut self, lines: &[Line]) -> Result<Evaluation, Error> {
        Ok(Evaluation::wrap(self.inner.evaluate(lines)?))
    }

    /// See [`ocrtrain_recognise::Recogniser::compare`].
    pub fn compare<'l>(&mut self, lines: &'l [Line]) -> Result<Vec<(&'l Line, Comparison)>, Error> {
        let comparisons = self.inner.compare(lines)?;
        Ok(comparisons.into_iter().map(|(line, comparison)| (line, Comparison::copy_of(comparison))).collect())
    }

    /// See [`ocrtrain_recognise::Recogniser::score`].
    pub fn score(&mut self, lines: &[Line]) -> Result<(Vec<StockScore>, Vec<Finding>), Error> {
        let (scores, skipped) = self.inner.score(lines)?;
        Ok((scores.into_iter().map(StockScore::copy_of).collect(), skipped))
    }
}

/// An [`ocrtrain_recognise::Evaluation`], to which it dereferences, with copies of that one's public fields.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// The errors of all lines that were read.
    pub errors: ErrorCounts,
    /// The number of lines that were read.
    pub lines: usize,
    /// The lines whose image could not be used.
    pub skipped: Vec<Finding>,
    inner: recognise::Evaluation,
    /// The copies that [`worst`](Self::worst) lends out. They are made when it is first called.
    worst: OnceLock<Vec<Misreading>>,
}

impl Evaluation {
    pub(crate) fn wrap(inner: recognise::Evaluation) -> Self {
        Self { errors: inner.errors, lines: inner.lines, skipped: inner.skipped.clone(), inner, worst: OnceLock::new() }
    }

    /// See [`ocrtrain_recognise::Evaluation::add`].
    pub fn add(&mut self, line: &Line, reading: String) {
        // The caller may have changed the public fields.
        self.inner.errors = self.errors;
        self.inner.lines = self.lines;
        self.inner.add(line, reading);
        self.errors = self.inner.errors;
        self.lines = self.inner.lines;
        self.worst = OnceLock::new();
    }

    /// See [`ocrtrain_recognise::Evaluation::by_character`].
    pub fn by_character(&self) -> Vec<(char, usize, usize)> {
        self.inner.by_character()
    }

    /// See [`ocrtrain_recognise::Evaluation::worst`].
    pub fn worst(&self) -> Vec<&Misreading> {
        let copies = self.worst.get_or_init(|| self.inner.worst().into_iter().map(Misreading::copy_of).collect());
        copies.iter().collect()
    }

    /// See [`ocrtrain_recognise::Evaluation::confusions`].
    pub fn confusions(&self) -> Vec<(Confusion, usize)> {
        self.inner.confusions()
    }
}

impl Deref for Evaluation {
    type Target = recognise::Evaluation;

    fn deref(&self) -> &recognise::Evaluation {
        &self.inner
    }
}

/// A copy of an [`ocrtrain_recognise::Misreading`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Misreading {
    /// Where the line came from.
    pub origin: Origin,
    /// Its transcription.
    pub truth: String,
    /// What was read, in the same order.
    pub reading: String,
    /// The edit distance between the two.
    pub edits: usize,
    /// The line itself.
    pub line: Line,
}

impl Misreading {
    fn copy_of(misreading: &recognise::Misreading) -> Self {
        let recognise::Misreading { origin, truth, reading, edits, line, .. } = misreading.clone();
        Self { origin, truth, reading, edits, line }
    }
}

/// A copy of an [`ocrtrain_recognise::Comparison`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// What the model reads, in the transcription's order.
    pub reading: String,
    /// See [`ocrtrain_recognise::Comparison::doubt`].
    pub doubt: f64,
}

impl Comparison {
    fn copy_of(comparison: recognise::Comparison) -> Self {
        Self { reading: comparison.reading, doubt: comparison.doubt }
    }
}

/// A copy of an [`ocrtrain_recognise::StockScore`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StockScore {
    /// The transcription, in visual order.
    pub truth: String,
    /// What was read, also in visual order.
    pub reading: String,
    /// See [`ocrtrain_recognise::StockScore::bcer`].
    pub bcer: f64,
    /// See [`ocrtrain_recognise::StockScore::bwer`].
    pub bwer: f64,
    /// See [`ocrtrain_recognise::StockScore::rms`].
    pub rms: f64,
    /// See [`ocrtrain_recognise::StockScore::delta`].
    pub delta: f64,
}

impl StockScore {
    fn copy_of(score: recognise::StockScore) -> Self {
        let recognise::StockScore { truth, reading, bcer, bwer, rms, delta, .. } = score;
        Self { truth, reading, bcer, bwer, rms, delta }
    }
}
