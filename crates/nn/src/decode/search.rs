//! The search for the best path through a line's output probabilities.
//!
//! Tesseract neither takes the best code of each step nor sums over alignments. It looks for the best single path
//! through the two likeliest codes of each step and the blank, but lets the step on either side of a code's peak count
//! the blank's probability as well. Doubtful characters come out differently under any other rule, so this is a Viterbi
//! search with the same scores.

use ocrtrain_text::Codec;

use super::ctc::LOG_FLOOR;

/// A path in the middle of a unit can wait on blanks for ever, so only this many such paths are kept.
const MAX_UNFINISHED: usize = 16;

/// Where a step lies in the run of one code. A run is an optional rise, one or more peak steps and an optional fall.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Blank,
    Rise(u32),
    Peak(u32),
    Fall(u32),
}

impl Phase {
    /// The code of the run, or `None` between runs.
    pub fn code(self) -> Option<u32> {
        match self {
            Self::Blank => None,
            Self::Rise(code) | Self::Peak(code) | Self::Fall(code) => Some(code),
        }
    }
}

/// What the best path does at one step.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    /// The number of the step, from 0.
    pub step: usize,
    pub phase: Phase,
    /// Whether the codes so far spell only whole units.
    pub is_complete: bool,
}

/// The best path to one state of the search. A state is a phase together with the pending codes.
#[derive(Clone)]
struct Path {
    phase: Phase,
    /// The codes of a unit that is not complete yet.
    pending: Vec<u32>,
    score: f32,
    /// Its last whole unit, as an index into [`Search::units`].
    last_unit: Option<usize>,
    /// The rank of the path that it continues, among those of the step before. Only [`best_path`] fills this in.
    parent: u32,
}

/// An entry of the alphabet that some path has spelled.
struct Unit<'a> {
    text: &'a str,
    /// The unit before it on that path.
    previous: Option<usize>,
}

struct Search<'a> {
    codec: &'a Codec,
    /// The paths after the steps so far, with the best first.
    paths: Vec<Path>,
    units: Vec<Unit<'a>>,
}

/// The texts of the units on the best path, from left to right.
pub(super) fn best_units<'a, 's>(steps: impl Iterator<Item = &'s [f32]>, codec: &'a Codec) -> Vec<&'a str> {
    let mut search = Search::new(codec);
    for step in steps {
        search.advance(step);
    }
    search.best_units()
}

/// The same as [`best_units`], and also what the best path does at each step.
pub(super) fn best_path<'a, 's>(
    steps: impl Iterator<Item = &'s [f32]>,
    codec: &'a Codec,
) -> (Vec<&'a str>, Vec<Visit>) {
    let mut search = Search::new(codec);
    // For each step, the visit and the parent of each path that survived it.
    let mut history: Vec<Vec<(Visit, u32)>> = Vec::new();
    for (number, step) in steps.enumerate() {
        search.advance(step);
        let mut survivors = Vec::with_capacity(search.paths.len());
        for (rank, path) in (0..).zip(&mut search.paths) {
            let visit = Visit { step: number, phase: path.phase, is_complete: path.pending.is_empty() };
            survivors.push((visit, path.parent));
            // The paths that continue this one copy the field.
            path.parent = rank;
        }
        history.push(survivors);
    }

    let mut visits = Vec::with_capacity(history.len());
    if let Some(mut rank) = search.best_rank() {
        for survivors in history.iter().rev() {
            let (visit, parent) = survivors[rank];
            visits.push(visit);
            rank = parent as usize;
        }
    }
    visits.reverse();
    (search.best_units(), visits)
}

impl<'a> Search<'a> {
    fn new(codec: &'a Codec) -> Self {
        let start = Path { phase: Phase::Blank, pending: Vec::new(), score: 0.0, last_unit: None, parent: 0 };
        Self { codec, paths: vec![start], units: Vec::new() }
    }

    /// The rank of the best path that can end here: it has no pending codes, and its last code has had its peak.
    fn best_rank(&self) -> Option<usize> {
        self.paths.iter().position(|path| path.pending.is_empty() && !matches!(path.phase, Phase::Rise(_)))
    }

    fn best_units(&self) -> Vec<&'a str> {
        let mut texts = Vec::new();
        let mut next = self.best_rank().and_then(|rank| self.paths[rank].last_unit);
        while let Some(index) = next {
            texts.push(self.units[index].text);
            next = self.units[index].previous;
        }
        texts.reverse();
        texts
    }

    /// Takes every path through one more step.
    fn advance(&mut self, step: &[f32]) {
        let likely = two_likeliest(step);
        for path in std::mem::take(&mut self.paths) {
            self.extend(&path, step, likely);
        }
        self.paths.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut unfinished = 0;
        self.paths.retain(|path| {
            if path.pending.is_empty() {
                return true;
            }
            unfinished += 1;
            unfinished <= MAX_UNFINISHED
        });
    }

    /// Offers every way in which `path` can go on through a step whose two likeliest codes are `likely`.
    fn extend(&mut self, path: &Path, step: &[f32], likely: [u32; 2]) {
        let probability = |code: u32| step[code as usize];
        let blank = self.codec.blank();

        // The current run goes on. If it is at a peak, the rise of the next code also counts its probability.
        let mut lingering = 0.0;
        match path.phase {
            Phase::Rise(code) => {
                if likely.contains(&code) {
                    self.offer(path, Phase::Peak(code), probability(code));
                }
                // Nothing but its peak can follow a rise.
                return;
            }
            Phase::Peak(code) if likely.contains(&code) => {
                self.offer(path, Phase::Peak(code), probability(code));
                self.offer(path, Phase::Fall(code), probability(code) + probability(blank));
                lingering = probability(code);
            }
            _ => {}
        }

        // The current run has ended, and a blank or the run of another code follows.
        self.offer(path, Phase::Blank, probability(blank));
        for code in likely {
            if code == blank || Some(code) == path.phase.code() {
                continue;
            }
            for spelled in self.spell(path, code).into_iter().flatten() {
                self.offer(&spelled, Phase::Peak(code), probability(code));
                self.offer(&spelled, Phase::Rise(code), probability(code) + probability(blank) + lingering);
            }
        }
    }

    /// What `path` can spell with one more code: a whole unit, the start of a longer one, both or neither.
    fn spell(&mut self, path: &Path, code: u32) -> [Option<Path>; 2] {
        let pending = [&path.pending[..], &[code]].concat();
        let mut whole = None;
        if let Some(text) = self.codec.text_of(&pending) {
            whole = Some(Path { pending: Vec::new(), last_unit: Some(self.units.len()), ..*path });
            self.units.push(Unit { text, previous: path.last_unit });
        }
        let unfinished = if self.codec.continues(&pending) { Some(Path { pending, ..*path }) } else { None };
        [whole, unfinished]
    }

    /// Extends `path` to `phase`, unless a better path has reached the same state.
    fn offer(&mut self, path: &Path, phase: Phase, probability: f32) {
        let score = path.score + probability.ln().max(LOG_FLOOR);
        let extended = || Path { phase, score, ..path.clone() };
        match self.paths.iter_mut().find(|other| other.phase == phase && other.pending == path.pending) {
            Some(rival) if rival.score < score => *rival = extended(),
            Some(_) => {}
            None => self.paths.push(extended()),
        }
    }
}

fn two_likeliest(step: &[f32]) -> [u32; 2] {
    let mut best = [(0, f32::MIN); 2];
    for (code, &probability) in (0..).zip(step) {
        if probability > best[0].1 {
            best = [(code, probability), best[0]];
        } else if probability > best[1].1 {
            best[1] = (code, probability);
        }
    }
    best.map(|(code, _)| code)
}
