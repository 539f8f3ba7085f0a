//! Web pages, each of which is one file that needs no network and no script.
//!
//! `maud` escapes all that is spliced in. Other people's text also goes through `markup::text`, for its control
//! characters and its direction.

mod changes;
mod errors;
mod eval_page;
mod markup;
mod page;
mod pages;
mod readings;
mod run_page;

pub use eval_page::EvalPage;
pub use run_page::{RunPage, RunState};
