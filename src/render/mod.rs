//! Sets a text in fonts, as multi-page TIFFs with box files or as line images.

mod config;
mod exposures;
mod job;
mod layouts;
mod line_images;
mod pages;

pub use config::{MILD_DEGRADATION, RenderConfig, font_label};
pub use exposures::Exposures;
pub use job::render;
pub(crate) use job::render_on_this_pool;
