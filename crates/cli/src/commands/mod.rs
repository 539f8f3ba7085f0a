//! One module for each subcommand, with its flags and its `run`.

pub mod bench;
pub mod check;
pub mod devices;
pub mod eval;
pub mod export;
pub mod extract;
pub mod inspect;
pub mod recognize;
pub mod render;
pub mod train;

use anyhow::{Context, Result};
use ocrtrain_model::Spec;

const INPUT_HELP: &str = "Folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, \
                          .lstmf files, folders written by extract, or lists of these";

/// Parses the value of `--net-spec`, if it was given.
fn net_spec(text: Option<&str>) -> Result<Option<Spec>> {
    text.map(str::parse).transpose().context("--net-spec")
}

/// Parses a number within bounds, which also keeps out infinity and NaN.
fn between<T>(least: T, most: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display + Copy,
{
    move |text| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from {least} to {most}"))
    }
}
