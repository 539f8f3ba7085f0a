//! Pages with random layouts, to teach a line finder: columns, headings, notes, drop capitals, tables and pictures.

mod compose;
mod compositor;
mod picture;

pub(crate) use compose::page;
pub(crate) use compositor::Supply;
