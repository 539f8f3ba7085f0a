//! The layout of a dictionary's file.
//!
//! The file has a magic number, the size of the unicharset, and a vector of 64-bit edges. A node is a run of edges, and
//! the root starts at edge 0. From its lowest bits, an edge holds an id, three flags, and the index of its target's
//! first edge, which is 0 if it has no target.

pub(super) const MAGIC: i16 = 42;
pub(super) const LAST_OF_NODE: u64 = 1;
pub(super) const ENDS_WORD: u64 = 4;
pub(super) const FLAG_BITS: u32 = 3;
/// A word has at most this many ids.
pub(crate) const MAX_WORD: usize = 100;

/// Returns how many bits an edge gives to its id, for a unicharset with this many entries.
pub(super) fn id_bits(entries: u32) -> u32 {
    u32::BITS - entries.leading_zeros()
}
