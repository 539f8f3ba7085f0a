//! Writes a model as a `.traineddata` file, in float or in int8, or as ONNX.

mod config;
mod exported;
mod int8;
mod job;

pub use config::{ExportConfig, ExportFormat};
pub use exported::{Exported, Int8Cost, TestLines};
pub use job::export;
