//! Every file format: against samples that Tesseract's tools wrote, written and read back, and with damage.

mod damage;
mod manifests;
mod pages;
mod round_trips;
mod small_languages;
mod stock;
#[path = "../support/mod.rs"]
mod support;

use proptest::test_runner::{Config, RngSeed};

/// Makes a property test try this many cases, and the same ones in every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
