//! A local web page on which drafts are corrected and ground truth is checked.
//!
//! `folder` reaches the files, `ranking` orders the lines, and `session` carries out decisions. `server` answers
//! the page, whose files are in `web`, at an `address` that only its user knows.

#![warn(missing_docs)]

mod address;
mod config;
mod folder;
mod http;
mod palette;
mod places;
mod ranking;
mod server;
mod session;

pub use config::ReviewConfig;
pub use server::Review;
