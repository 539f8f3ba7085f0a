//! Builds the smallest graph that spells a list of words.

use std::collections::HashMap;

use ocrtrain_text::wire::Writer;

use super::format::{ENDS_WORD, FLAG_BITS, LAST_OF_NODE, MAGIC, id_bits};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    id: usize,
    ends_word: bool,
    /// An index into [`Builder::nodes`].
    target: Option<usize>,
}

/// Collects the nodes of a graph, and stores equal nodes only once.
#[derive(Default)]
struct Builder {
    /// The edges of each node. A node comes after all of the nodes that it leads to, so the root is the last.
    nodes: Vec<Vec<Edge>>,
    index_by_edges: HashMap<Vec<Edge>, usize>,
}

impl Builder {
    /// Returns the node from which `words` go on after their first `depth` ids, or `None` if there are no words.
    ///
    /// The words are sorted and distinct, share those ids, and are all longer than `depth`.
    fn add_node(&mut self, words: &[Vec<usize>], depth: usize) -> Option<usize> {
        if words.is_empty() {
            return None;
        }
        let mut edges = Vec::new();
        for group in words.chunk_by(|a, b| a[depth] == b[depth]) {
            let shortest = &group[0];
            let ends_word = shortest.len() == depth + 1;
            let longer = if ends_word { &group[1..] } else { group };
            edges.push(Edge { id: shortest[depth], ends_word, target: self.add_node(longer, depth + 1) });
        }
        let index = self.index_by_edges.entry(edges).or_insert_with_key(|edges| {
            self.nodes.push(edges.clone());
            self.nodes.len() - 1
        });
        Some(*index)
    }
}

/// Writes the graph of some words. Each has from 1 to [`MAX_WORD`](super::format::MAX_WORD) ids, all below `entries`.
///
/// It returns `None` if there are no words, because Tesseract cannot load an empty graph.
pub(crate) fn write(mut words: Vec<Vec<usize>>, entries: usize) -> Option<Vec<u8>> {
    words.sort_unstable();
    words.dedup();
    let mut builder = Builder::default();
    builder.add_node(&words, 0)?;
    let nodes = builder.nodes;

    // The nodes are written from the last to the first, so that the root starts at edge 0.
    let mut first_edges = vec![0; nodes.len()];
    let mut edge_count = 0;
    for (first_edge, node) in first_edges.iter_mut().zip(&nodes).rev() {
        *first_edge = edge_count;
        edge_count += node.len() as u64;
    }

    let mut out = Vec::new();
    out.put(MAGIC);
    out.put(entries as u32);
    out.put(edge_count as u32);
    let id_bits = id_bits(entries as u32);
    for node in nodes.iter().rev() {
        for (index, edge) in node.iter().enumerate() {
            let mut flags = 0;
            if index + 1 == node.len() {
                flags |= LAST_OF_NODE;
            }
            if edge.ends_word {
                flags |= ENDS_WORD;
            }
            let target = edge.target.map_or(0, |node| first_edges[node]);
            let packed = edge.id as u64 | (flags << id_bits) | (target << (id_bits + FLAG_BITS));
            out.put(packed as i64);
        }
    }
    Some(out)
}
