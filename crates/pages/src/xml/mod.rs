//! Writes readings as ALTO 4 and as PAGE XML of 2019, with a box and a confidence for every word and character.

mod alto;
mod element;
mod page;

pub(crate) use alto::alto;
pub(crate) use page::page;
