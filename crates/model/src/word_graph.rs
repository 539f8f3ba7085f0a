//! Tesseract's dictionaries (DAWGs): graphs whose paths spell words in unicharset ids.
//!
//! A node is a run of 64-bit edges. From the lowest bits, an edge holds its id, three flags, and the index of its target's
//! first edge, which is 0 if there is no target. The root starts at edge 0.

use std::collections::HashMap;

use ocrtrain_text::wire::{Reader, Writer};

use crate::Error;

const MAGIC: i16 = 42;
const LAST_OF_NODE: u64 = 1;
const ENDS_WORD: u64 = 4;
const FLAG_BITS: u32 = 3;
/// In entries.
pub(crate) const MAX_WORD: usize = 100;
/// The largest stock dictionary has about a million, but a small graph can spell astronomically many.
const MAX_LISTED: u64 = 5_000_000;
/// How many words of a larger graph are listed.
const SAMPLED: u64 = 100_000;
/// The largest word list that we read has fewer characters.
const MAX_STEPS: usize = 300_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    id: usize,
    ends_word: bool,
    /// An index into [`Nodes::all`].
    target: Option<usize>,
}

/// The nodes of a minimal graph. Each comes after all that it leads to.
#[derive(Default)]
struct Nodes {
    all: Vec<Vec<Edge>>,
    known: HashMap<Vec<Edge>, usize>,
}

impl Nodes {
    /// The node from which sorted, distinct `words` go on after their first `depth` ids, which they share.
    fn of(&mut self, words: &[Vec<usize>], depth: usize) -> Option<usize> {
        let edge = |group: &[Vec<usize>]| {
            let ends_word = group[0].len() == depth + 1;
            Edge { id: group[0][depth], ends_word, target: self.of(&group[usize::from(ends_word)..], depth + 1) }
        };
        let edges: Vec<Edge> = words.chunk_by(|a, b| a[depth] == b[depth]).map(edge).collect();
        (!edges.is_empty()).then(|| {
            *self.known.entry(edges).or_insert_with_key(|edges| {
                self.all.push(edges.clone());
                self.all.len() - 1
            })
        })
    }
}

fn id_bits(entries: u32) -> u32 {
    u32::BITS - entries.leading_zeros()
}

/// The graph of some words, each of 1 to [`MAX_WORD`] ids below `entries`. Tesseract cannot load an empty one.
pub(crate) fn write(mut words: Vec<Vec<usize>>, entries: usize) -> Option<Vec<u8>> {
    words.sort_unstable();
    words.dedup();
    let mut nodes = Nodes::default();
    nodes.of(&words, 0)?;
    let (mut starts, mut edges) = (vec![0; nodes.all.len()], 0);
    for (start, node) in starts.iter_mut().zip(&nodes.all).rev() {
        (*start, edges) = (edges, edges + node.len() as u64);
    }
    let (mut out, bits) = (Vec::new(), id_bits(entries as u32));
    out.put(MAGIC);
    out.put(entries as u32);
    out.put(edges as u32);
    for node in nodes.all.iter().rev() {
        for (index, edge) in node.iter().enumerate() {
            let flags = (u64::from(index + 1 == node.len()) * LAST_OF_NODE) | (u64::from(edge.ends_word) * ENDS_WORD);
            let target = edge.target.map_or(0, |node| starts[node]);
            out.put((edge.id as u64 | flags << bits | target << (bits + FLAG_BITS)) as i64);
        }
    }
    Some(out)
}

fn damaged() -> Error {
    Error::Format("one of its dictionaries is damaged".into())
}

/// A graph that has no cycle, and no edge that leads outside it.
pub(crate) struct Graph {
    edges: Vec<i64>,
    id_bits: u32,
    /// For each edge, how many words pass through it or through a later edge of its node.
    words_from: Vec<u64>,
}

/// An edge of a [`Graph`], with the indices of the edges that follow it.
struct Link {
    id: usize,
    ends_word: bool,
    /// The next edge of the same node.
    sibling: Option<usize>,
    /// The first edge of its target.
    child: Option<usize>,
}

impl Graph {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes);
        if reader.get::<i16>()? != MAGIC {
            return Err(damaged());
        }
        let id_bits = id_bits(reader.get()?);
        let edges = reader.vector::<i64>()?;
        let mut graph = Self { words_from: vec![0; edges.len()], edges, id_bits };
        graph.count_words()?;
        Ok(graph)
    }

    fn link(&self, index: usize) -> Link {
        let edge = self.edges[index] as u64;
        let flags = edge >> self.id_bits;
        Link {
            id: (edge & ((1 << self.id_bits) - 1)) as usize,
            ends_word: flags & ENDS_WORD != 0,
            sibling: (flags & LAST_OF_NODE == 0).then_some(index + 1),
            child: Some((flags >> FLAG_BITS) as usize).filter(|&child| child > 0),
        }
    }

    /// Visits each edge once, after those that follow it.
    fn count_words(&mut self) -> Result<(), Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Counted,
        }
        let mut states = vec![State::New; self.edges.len()];
        let mut path = vec![0];
        while let Some(&index) = path.last() {
            *states.get_mut(index).ok_or_else(damaged)? = State::Open;
            let Link { ends_word, sibling, child, .. } = self.link(index);
            let following = || sibling.into_iter().chain(child);
            match following().find(|&next| states.get(next) != Some(&State::Counted)) {
                Some(next) if states.get(next) == Some(&State::Open) => return Err(damaged()),
                Some(next) => path.push(next),
                None => {
                    let counts = following().map(|next| self.words_from[next]);
                    self.words_from[index] = counts.fold(ends_word.into(), u64::saturating_add);
                    states[index] = State::Counted;
                    path.pop();
                }
            }
        }
        Ok(())
    }

    fn words(&self) -> u64 {
        self.words_from[0]
    }

    /// Calls `visit` with the ids of every word, or of an even sample of the words of a very large graph.
    pub fn list(&self, mut visit: impl FnMut(&[usize]) -> Option<()>) -> Result<(), Error> {
        if self.words() == u64::MAX {
            return Err(damaged());
        }
        let stride = if self.words() > MAX_LISTED { self.words().div_ceil(SAMPLED) } else { 1 };
        // The edge to take next at each depth, and the ids that lead to the deepest.
        let mut waiting = vec![(0, 0)];
        let mut word = Vec::new();
        let mut to_pass_over = 0;
        for _ in 0..MAX_STEPS {
            let Some((index, depth)) = waiting.pop() else { return Ok(()) };
            if self.words_from[index] <= to_pass_over {
                to_pass_over -= self.words_from[index];
                continue;
            }
            if depth == MAX_WORD {
                return Err(damaged());
            }
            let Link { id, ends_word, sibling, child } = self.link(index);
            word.truncate(depth);
            word.push(id);
            if ends_word && to_pass_over > 0 {
                to_pass_over -= 1;
            } else if ends_word {
                visit(&word).ok_or_else(damaged)?;
                to_pass_over = stride - 1;
            }
            waiting.extend(sibling.map(|next| (next, depth)));
            waiting.extend(child.map(|next| (next, depth + 1)));
        }
        Err(damaged())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the id, the flags and the target of each edge, for an alphabet of 15.
    fn graph(edges: impl IntoIterator<Item = (u64, u64, u64)>) -> Result<Graph, Error> {
        let edges: Vec<i64> = edges.into_iter().map(|(id, flags, to)| (id | flags << 4 | to << 7) as i64).collect();
        let mut bytes = Vec::new();
        bytes.put(MAGIC);
        bytes.put(15u32);
        bytes.put_vector(&edges);
        Graph::read(&bytes)
    }

    /// Every word of this length in two letters. `last` are the flags of the last letter.
    fn all_words(length: u64, last: u64) -> Graph {
        let node = |depth: u64| {
            let (flags, target) = if depth + 1 == length { (last, 0) } else { (0, 2 * depth + 2) };
            [(0, flags, target), (1, flags | LAST_OF_NODE, target)]
        };
        graph((0..length).flat_map(node)).unwrap()
    }

    fn listed(graph: &Graph) -> Result<Vec<Vec<usize>>, Error> {
        let mut words = Vec::new();
        let add = |word: &[usize]| {
            words.push(word.to_vec());
            Some(())
        };
        graph.list(add).map(|()| words)
    }

    #[test]
    fn a_graph_of_too_many_words_is_counted_and_sampled_evenly() {
        let graph = all_words(40, ENDS_WORD);
        let words = listed(&graph).unwrap();
        assert_eq!((graph.words(), words.len() as u64), (1 << 40, SAMPLED));
        assert!(words.is_sorted() && words.iter().filter(|word| word[0] == 1).count() as u64 == SAMPLED / 2);
    }

    #[test]
    fn paths_that_end_in_no_word_cost_nothing() {
        assert!(listed(&all_words(90, 0)).unwrap().is_empty());
    }

    #[test]
    fn a_graph_that_cannot_be_a_word_list_is_damaged() {
        assert!(graph([]).is_err(), "no edge");
        assert!(graph([(1, ENDS_WORD, 0)]).is_err(), "a node without an end");
        assert!(graph([(1, LAST_OF_NODE, 7)]).is_err(), "a target outside");
        assert!(graph([(1, LAST_OF_NODE, 1), (1, LAST_OF_NODE | ENDS_WORD, 1)]).is_err(), "a cycle");
        assert!(listed(&all_words(70, ENDS_WORD)).is_err(), "more words than can be counted");
    }
}
