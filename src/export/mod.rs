//! Writes a model as a `.traineddata` file, in float or in int8.

mod config;
mod exported;
mod job;

pub use config::ExportConfig;
pub use exported::{Exported, Int8Cost, TestLines};
pub use job::export;
