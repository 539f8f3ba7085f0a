//! The flags that Tesseract's tools share with `ocrtrain`'s own commands.
//!
//! `text2image` takes every flag of `render` and `render` takes those of `text2image`, and `lstmtraining` chooses its
//! device as `train` does. So each is defined once, here, where both front ends can reach it.

mod device;
mod fonts;
mod render;
mod text2image_spellings;
mod values;

pub use device::DeviceFlags;
pub use fonts::{FontFlags, LangdataFlags};
pub use render::RenderFlags;
pub use values::{Choice, Exposures, between, capture, norm_mode, one_of, polarity, writing_mode};
