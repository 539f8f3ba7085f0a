//! A search for the likeliest text under a guide, such as a language model or a pattern.
//!
//! It is CTC's prefix search (Graves, 2012, 7.5.3): each prefix sums over all of its alignments so far.

use foldhash::HashMap;
use ocrtrain_text::Codec;

/// This many of the best prefixes go on to the next step.
const BEAMS: usize = 12;
/// A code is tried at a step if it has this probability, and is among the [`MAX_CODES`] likeliest.
const MIN_PROBABILITY: f32 = 1e-3;
const MAX_CODES: usize = 8;
/// A prefix is dropped if its score is this far below the best of its group, in nats.
const MAX_DEFICIT: f64 = 12.0;
/// Of the groups that a guide tells apart, this many keep their [`BEAMS_PER_GROUP`] best prefixes whatever their scores.
const MAX_GROUPS: usize = 64;
const BEAMS_PER_GROUP: usize = 2;
/// No code is quite impossible at any step.
const FLOOR: f64 = 1e-9;

/// Scores and restricts a text as it is spelled from left to right. Scores are logarithms, and add up.
pub trait Guide {
    /// What it remembers of a prefix.
    type State: Copy;

    /// The state of the empty text.
    fn start(&self) -> Self::State;
    /// Takes one more entry of the alphabet. Returns `None` if no text may go on like that.
    fn advance(&self, state: Self::State, text: &str) -> Option<(Self::State, f32)>;
    /// The score for ending here, if the text may.
    fn finish(&self, state: Self::State) -> Option<f32>;
    /// A guide that restricts texts puts prefixes with the same allowed endings into a group. The search then follows
    /// every group, however unlikely it seems, as only that one may lead to an end.
    fn group(&self, state: Self::State) -> Option<u32>;
}

/// The codes of a text, and the entries that they spell, each with its number of codes.
pub(super) struct Spelling<'a> {
    pub codes: Vec<u32>,
    pub units: Vec<(&'a str, usize)>,
}

/// A prefix, in the tree of all that have been tried.
struct Node<'a, S> {
    parent: usize,
    code: Option<u32>,
    /// The entry that its last code completes. Otherwise, `pending` counts the codes of an unfinished one.
    unit: Option<&'a str>,
    pending: usize,
    state: S,
    /// The sum of the guide's scores.
    score: f64,
}

/// A prefix with the probabilities of its alignments, of which some end in a blank and some in its last code.
#[derive(Clone, Copy)]
struct Beam {
    node: usize,
    on_blank: f64,
    on_code: f64,
}

struct Search<'a, 'g, G: Guide> {
    codec: &'a Codec,
    guide: &'g G,
    nodes: Vec<Node<'a, G::State>>,
    /// For a prefix and a code, the prefix in which the code completes an entry, and the one in which it does not.
    children: HashMap<(usize, u32), [Option<usize>; 2]>,
    /// For a group, the groups that can follow it, each with the codes that lead there.
    exits: HashMap<u32, Vec<Vec<u32>>>,
    beams: Vec<Beam>,
}

/// Returns `None` if the guide allows no text that fits into the steps.
pub(super) fn best_spelling<'a, 's>(
    steps: impl Iterator<Item = &'s [f32]>,
    codec: &'a Codec,
    guide: &impl Guide,
) -> Option<Spelling<'a>> {
    let root = Node { parent: 0, code: None, unit: None, pending: 0, state: guide.start(), score: 0.0 };
    let beams = vec![Beam { node: 0, on_blank: 1.0, on_code: 0.0 }];
    let mut search =
        Search { codec, guide, nodes: vec![root], children: HashMap::default(), exits: HashMap::default(), beams };
    for step in steps {
        search.advance(step);
    }
    search.best()
}

impl<'a, G: Guide> Search<'a, '_, G> {
    fn score(&self, beam: &Beam) -> f64 {
        (beam.on_blank + beam.on_code).ln() + self.nodes[beam.node].score
    }

    /// The prefix and those before it, back to the first that has a code.
    fn lineage(&self, node: usize) -> impl Iterator<Item = &Node<'a, G::State>> {
        std::iter::successors(Some(&self.nodes[node]), |node| Some(&self.nodes[node.parent]))
            .take_while(|node| node.code.is_some())
    }

    fn children(&mut self, parent: usize, code: u32) -> [Option<usize>; 2] {
        if let Some(&known) = self.children.get(&(parent, code)) {
            return known;
        }
        let Node { pending, state, score, .. } = self.nodes[parent];
        let mut codes: Vec<u32> =
            [code].into_iter().chain(self.lineage(parent).take(pending).filter_map(|node| node.code)).collect();
        codes.reverse();
        let whole = self.codec.text_of(&codes).and_then(|text| {
            let (state, gain) = self.guide.advance(state, text)?;
            Some(Node { parent, code: Some(code), unit: Some(text), pending: 0, state, score: score + f64::from(gain) })
        });
        let unfinished = Node { parent, code: Some(code), unit: None, pending: pending + 1, state, score };
        let children = [whole, self.codec.continues(&codes).then_some(unfinished)].map(|node| {
            self.nodes.push(node?);
            Some(self.nodes.len() - 1)
        });
        self.children.insert((parent, code), children);
        children
    }

    /// Adds the likeliest code that leads from a prefix's group into each other group.
    fn add_exits(&mut self, node: usize, step: &[f32], codes: &mut Vec<u32>) {
        let Node { state, pending, .. } = self.nodes[node];
        let Some(group) = self.guide.group(state).filter(|_| pending == 0) else { return };
        let exits = self.exits.entry(group).or_insert_with(|| {
            let target =
                |code: u32| Some((self.guide.group(self.guide.advance(state, self.codec.text_of(&[code])?)?.0), code));
            let mut targets: Vec<_> = (0..step.len() as u32).filter_map(target).collect();
            targets.sort_unstable();
            targets.chunk_by(|a, b| a.0 == b.0).map(|same| same.iter().map(|&(_, code)| code).collect()).collect()
        });
        for exit in exits {
            let likeliest = exit.iter().copied().max_by(|&a, &b| step[a as usize].total_cmp(&step[b as usize]));
            codes.extend(likeliest.filter(|code| !codes.contains(code)));
        }
    }

    fn advance(&mut self, step: &[f32]) {
        let blank = self.codec.blank();
        let probability = |code: u32| f64::from(step[code as usize]).max(FLOOR);
        let mut likely: Vec<u32> =
            (0..).zip(step).filter(|&(code, &p)| p >= MIN_PROBABILITY && code != blank).map(|(code, _)| code).collect();
        likely.sort_by(|&a, &b| probability(b).total_cmp(&probability(a)));
        likely.truncate(MAX_CODES);

        let mut next = Vec::new();
        let mut codes = Vec::new();
        for Beam { node, on_blank, on_code } in std::mem::take(&mut self.beams) {
            let last = self.nodes[node].code;
            let held = last.map_or(0.0, |code| on_code * probability(code));
            next.push(Beam { node, on_blank: (on_blank + on_code) * probability(blank), on_code: held });
            codes.clone_from(&likely);
            self.add_exits(node, step, &mut codes);
            for &code in &codes {
                // The same code twice needs a blank in between.
                let on_code = probability(code) * if Some(code) == last { on_blank } else { on_blank + on_code };
                next.extend(self.children(node, code).into_iter().flatten().map(|node| Beam {
                    node,
                    on_blank: 0.0,
                    on_code,
                }));
            }
        }
        next.sort_by_key(|beam| beam.node);
        let sum = |a: Beam, b: Beam| Beam { on_blank: a.on_blank + b.on_blank, on_code: a.on_code + b.on_code, ..a };
        let merged = next.chunk_by(|a, b| a.node == b.node).filter_map(|same| same.iter().copied().reduce(sum));
        self.keep_best(merged.map(|beam| (self.score(&beam), beam)).collect());
    }

    fn keep_best(&mut self, mut scored: Vec<(f64, Beam)>) {
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(&(best_score, best)) = scored.first() else { return };
        let mut in_group = HashMap::<u32, usize>::default();
        // The probabilities are rescaled at each step, so that they do not underflow.
        let scale = (best.on_blank + best.on_code).recip();
        for (rank, (score, beam)) in scored.into_iter().enumerate().filter(|(_, (score, _))| score.is_finite()) {
            let node = &self.nodes[beam.node];
            let group = self
                .guide
                .group(node.state)
                .filter(|group| node.pending == 0 && (in_group.len() < MAX_GROUPS || in_group.contains_key(group)));
            let leads_its_group = group.is_some_and(|group| {
                *in_group.entry(group).and_modify(|count| *count += 1).or_insert(1) <= BEAMS_PER_GROUP
            });
            if leads_its_group || (rank < BEAMS && score > best_score - MAX_DEFICIT) {
                self.beams.push(Beam { on_blank: beam.on_blank * scale, on_code: beam.on_code * scale, ..beam });
            }
        }
    }

    fn best(&self) -> Option<Spelling<'a>> {
        let ended = |beam: &Beam| {
            let node = Some(&self.nodes[beam.node]).filter(|node| node.pending == 0)?;
            Some((self.score(beam) + f64::from(self.guide.finish(node.state)?), beam.node))
        };
        let (_, node) = self.beams.iter().filter_map(ended).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let mut codes: Vec<u32> = self.lineage(node).filter_map(|node| node.code).collect();
        let mut units: Vec<_> =
            self.lineage(node).filter_map(|node| Some((node.unit?, self.nodes[node.parent].pending + 1))).collect();
        codes.reverse();
        units.reverse();
        Some(Spelling { codes, units })
    }
}
