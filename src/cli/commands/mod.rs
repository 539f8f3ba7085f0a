//! One module for each subcommand, with its flags and its `run`.

pub mod bench;
pub mod check;
pub mod compat;
pub mod devices;
pub mod draft;
pub mod eval;
pub mod export;
pub mod extract;
pub mod fonts;
pub mod inspect;
pub mod manual;
pub mod plot;
pub mod probe;
pub mod recognize;
pub mod render;
pub mod review;
pub mod segment;
pub mod train;
pub mod train_segmenter;
