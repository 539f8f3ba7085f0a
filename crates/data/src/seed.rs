//! Seeds for random generators that depend only on what each one is for.

/// Packs four numbers into the seed of a random generator, such as `ChaCha8Rng`.
///
/// A key typically holds the seed of a run, a purpose, and the position of a line or a page. Different keys give
/// different seeds, so each line has its own stream of numbers in whatever order the lines are made.
pub fn seed_from_key(key: [u64; 4]) -> [u8; 32] {
    let mut seed = [0; 32];
    seed.copy_from_slice(key.map(u64::to_le_bytes).as_flattened());
    seed
}
