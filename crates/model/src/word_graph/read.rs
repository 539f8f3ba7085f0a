//! Checks a dictionary's graph and lists its words.

use ocrtrain_text::wire::Reader;

use super::format::{ENDS_WORD, FLAG_BITS, LAST_OF_NODE, MAGIC, MAX_WORD, id_bits};
use crate::error::Error;

/// A graph with more words than this is sampled. The largest stock dictionary has about a million, but even a small
/// graph can spell astronomically many.
const MAX_LISTED: u64 = 5_000_000;
/// The number of words in such a sample.
const SAMPLED: u64 = 100_000;
/// Listing gives up after following this many edges. The largest word list that we read has fewer characters.
const MAX_STEPS: usize = 300_000_000;

pub(crate) fn damaged() -> Error {
    Error::Format("one of its dictionaries is damaged".into())
}

/// A graph that has no cycle, and no edge that leads outside it.
pub(crate) struct Graph {
    packed_edges: Vec<i64>,
    id_bits: u32,
    /// For each edge, how many words pass through it or through a later edge of its node.
    words_from: Vec<u64>,
}

/// An edge of a [`Graph`], unpacked.
struct Edge {
    id: usize,
    ends_word: bool,
    /// The index of the next edge of the same node.
    sibling: Option<usize>,
    /// The index of the first edge of its target.
    child: Option<usize>,
}

impl Edge {
    fn successors(&self) -> impl Iterator<Item = usize> {
        [self.sibling, self.child].into_iter().flatten()
    }
}

impl Graph {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes);
        if reader.get::<i16>()? != MAGIC {
            return Err(damaged());
        }
        let id_bits = id_bits(reader.get()?);
        let packed_edges = reader.vector::<i64>()?;
        let mut graph = Self { words_from: vec![0; packed_edges.len()], packed_edges, id_bits };
        graph.count_words()?;
        Ok(graph)
    }

    fn edge(&self, index: usize) -> Edge {
        let packed = self.packed_edges[index] as u64;
        let flags = packed >> self.id_bits;
        let target = (flags >> FLAG_BITS) as usize;
        Edge {
            id: (packed & ((1 << self.id_bits) - 1)) as usize,
            ends_word: flags & ENDS_WORD != 0,
            sibling: if flags & LAST_OF_NODE == 0 { Some(index + 1) } else { None },
            child: if target > 0 { Some(target) } else { None },
        }
    }

    /// Fills `words_from` by a depth-first search, which also finds cycles and edges that lead outside the graph.
    fn count_words(&mut self) -> Result<(), Error> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            Unvisited,
            OnPath,
            Counted,
        }
        let mut states = vec![State::Unvisited; self.packed_edges.len()];
        let mut path = vec![0];
        while let Some(&index) = path.last() {
            *states.get_mut(index).ok_or_else(damaged)? = State::OnPath;
            let edge = self.edge(index);
            let uncounted = edge.successors().find(|&next| states.get(next) != Some(&State::Counted));
            match uncounted {
                Some(next) if states.get(next) == Some(&State::OnPath) => return Err(damaged()),
                Some(next) => path.push(next),
                None => {
                    let counts = edge.successors().map(|next| self.words_from[next]);
                    self.words_from[index] = counts.fold(u64::from(edge.ends_word), u64::saturating_add);
                    states[index] = State::Counted;
                    path.pop();
                }
            }
        }
        Ok(())
    }

    /// Follows the edge with this id from the node that starts at edge `node`. Returns whether a word ends with it, and
    /// the node that it leads to, if longer words go on.
    pub fn follow(&self, node: usize, id: usize) -> Option<(bool, Option<usize>)> {
        let mut edges = std::iter::successors(Some(self.edge(node)), |edge| Some(self.edge(edge.sibling?)));
        edges.find(|edge| edge.id == id).map(|edge| (edge.ends_word, edge.child))
    }

    fn word_count(&self) -> u64 {
        self.words_from[0]
    }

    /// Whether the graph is so large that [`list`](Self::list) gives only a sample of it.
    pub fn is_sampled(&self) -> bool {
        self.word_count() > MAX_LISTED
    }

    /// Calls `visit` with the ids of every word, or of an even sample of the words of a very large graph.
    pub fn list(&self, mut visit: impl FnMut(&[usize]) -> Result<(), Error>) -> Result<(), Error> {
        if self.word_count() == u64::MAX {
            return Err(damaged());
        }
        let stride = if self.is_sampled() { self.word_count().div_ceil(SAMPLED) } else { 1 };
        // The stack has the index and the depth of each edge that is still to be followed.
        let mut stack = vec![(0, 0)];
        let mut word = Vec::new();
        let mut words_to_skip = 0;
        for _ in 0..MAX_STEPS {
            let Some((index, depth)) = stack.pop() else { return Ok(()) };
            if self.words_from[index] <= words_to_skip {
                words_to_skip -= self.words_from[index];
                continue;
            }
            if depth == MAX_WORD {
                return Err(damaged());
            }

            let edge = self.edge(index);
            word.truncate(depth);
            word.push(edge.id);
            if edge.ends_word {
                if words_to_skip > 0 {
                    words_to_skip -= 1;
                } else {
                    visit(&word)?;
                    words_to_skip = stride - 1;
                }
            }
            if let Some(sibling) = edge.sibling {
                stack.push((sibling, depth));
            }
            if let Some(child) = edge.child {
                stack.push((child, depth + 1));
            }
        }
        Err(damaged())
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::wire::Writer;

    use super::*;

    /// Packs an edge for an alphabet of 15 entries.
    fn edge(id: u64, flags: u64, target: u64) -> i64 {
        (id | (flags << 4) | (target << 7)) as i64
    }

    fn graph(edges: &[i64]) -> Result<Graph, Error> {
        let mut bytes = Vec::new();
        bytes.put(MAGIC);
        bytes.put(15u32);
        bytes.put_vector(edges);
        Graph::read(&bytes)
    }

    /// Builds the graph of every word of this length in two letters. The last letter has `last_flags`.
    fn all_words(length: u64, last_flags: u64) -> Graph {
        let mut edges = Vec::new();
        for depth in 0..length {
            let is_last = depth + 1 == length;
            let flags = if is_last { last_flags } else { 0 };
            let target = if is_last { 0 } else { 2 * depth + 2 };
            edges.push(edge(0, flags, target));
            edges.push(edge(1, flags | LAST_OF_NODE, target));
        }
        graph(&edges).unwrap()
    }

    fn listed(graph: &Graph) -> Result<Vec<Vec<usize>>, Error> {
        let mut words = Vec::new();
        graph.list(|word| {
            words.push(word.to_vec());
            Ok(())
        })?;
        Ok(words)
    }

    #[test]
    fn a_graph_of_too_many_words_is_counted_and_sampled_evenly() {
        let graph = all_words(40, ENDS_WORD);
        let words = listed(&graph).unwrap();
        assert_eq!(graph.word_count(), 1 << 40);
        assert_eq!(words.len() as u64, SAMPLED);
        assert!(words.is_sorted());
        assert_eq!(words.iter().filter(|word| word[0] == 1).count() as u64, SAMPLED / 2);
    }

    #[test]
    fn paths_that_end_in_no_word_cost_nothing() {
        assert!(listed(&all_words(90, 0)).unwrap().is_empty());
    }

    #[test]
    fn a_graph_that_cannot_be_a_word_list_is_damaged() {
        assert!(graph(&[]).is_err(), "no edge");
        assert!(graph(&[edge(1, ENDS_WORD, 0)]).is_err(), "a node without an end");
        assert!(graph(&[edge(1, LAST_OF_NODE, 7)]).is_err(), "a target outside");
        assert!(graph(&[edge(1, LAST_OF_NODE, 1), edge(1, LAST_OF_NODE | ENDS_WORD, 1)]).is_err(), "a cycle");
        assert!(listed(&all_words(70, ENDS_WORD)).is_err(), "more words than can be counted");
    }
}
