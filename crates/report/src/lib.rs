//! Turns the values that `ocrtrain`'s jobs produce into what people and other programs read: sentences, a log, web
//! pages, charts and TensorBoard events. It decides nothing about a job, and prints nothing.

#![warn(missing_docs)]

mod chart;
mod history;
mod html;
mod log;
mod plot;
mod run_report;
mod tensorboard;
pub mod text;

pub use html::EvalPage;
pub use plot::{Curve, plot, plot_runs};
pub use run_report::RunReport;
