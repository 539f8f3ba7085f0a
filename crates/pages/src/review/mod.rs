//! A local web page on which drafts are corrected and ground truth is checked.
//!
//! [`folder`] lists the lines and [`ranking`] orders them. [`session`] carries out decisions and notes each in the
//! [`journal`]. [`server`] answers the page, whose files are in `web`.

mod folder;
mod http;
mod journal;
mod ranking;
mod server;
mod session;

pub use server::{Review, ReviewConfig};
