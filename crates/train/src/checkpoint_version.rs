//! The version of the checkpoint format. Both the reader and its error message need it.

/// The version of the checkpoint format that this release writes. It reads every earlier one too.
pub const CHECKPOINT_VERSION: u32 = 4;
