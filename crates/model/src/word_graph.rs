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
/// In entries. It also bounds a walk through a damaged graph that has a cycle.
pub(crate) const MAX_WORD: usize = 100;
/// The largest stock dictionary has about a million. A small graph can spell astronomically many.
const MAX_STEPS: usize = 50_000_000;
const MAX_WORDS: usize = 5_000_000;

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

/// Calls `visit` with the ids of every word.
pub(crate) fn read(bytes: &[u8], mut visit: impl FnMut(&[usize]) -> Option<()>) -> Result<(), Error> {
    let damaged = || Error::Format("one of its dictionaries is damaged, or too large to list".into());
    let mut reader = Reader::new(bytes);
    let (magic, bits, edges) = (reader.get::<i16>()?, id_bits(reader.get()?), reader.vector::<i64>()?);
    // The edge to take next at each depth, and the ids that lead to the deepest.
    let (mut waiting, mut word, mut words) = (vec![(0, 0)], Vec::new(), 0);
    for _ in 0..if magic == MAGIC { MAX_STEPS } else { 0 } {
        let Some((index, depth)) = waiting.pop() else { return Ok(()) };
        let edge = *edges.get(index).filter(|_| depth < MAX_WORD && words < MAX_WORDS).ok_or_else(damaged)? as u64;
        word.truncate(depth);
        word.push((edge & ((1 << bits) - 1)) as usize);
        if edge >> bits & ENDS_WORD != 0 {
            visit(&word).ok_or_else(damaged)?;
            words += 1;
        }
        if edge >> bits & LAST_OF_NODE == 0 {
            waiting.push((index + 1, depth));
        }
        if let target @ 1.. = edge >> (bits + FLAG_BITS) {
            waiting.push((target as usize, depth + 1));
        }
    }
    Err(damaged())
}
