//! Charts, TensorBoard events, and web pages, each of which is one file that needs no network and no script.
//!
//! `maud` escapes all that is spliced into a page. Other people's text also goes through [`markup::text`], for its
//! control characters and its direction.

mod changes;
pub mod chart;
pub mod errors;
mod eval_page;
pub mod found_lines;
pub mod markup;
mod page;
mod pages;
mod readings;
pub mod tensorboard;

pub use eval_page::EvalPage;
pub use page::WebPage;
