//! The real program on tiny inputs. Nothing here needs Tesseract, system fonts or other data.

mod check;
mod compat;
mod decoding;
mod dictionaries;
mod drafts;
#[path = "../support/embedded.rs"]
mod embedded;
mod experiments;
mod figures;
mod fine_tune;
mod folders;
mod inputs;
mod language;
mod library;
mod line_finder;
mod makefile;
mod manifests;
mod models;
mod narrow;
#[cfg(unix)]
mod overwriting;
mod pages;
#[cfg(unix)]
mod recovery;
mod render;
mod report;
mod resume;
mod review;
mod scripts;
#[path = "../support/mod.rs"]
mod support;
mod train;
mod turned;
mod users_work;
