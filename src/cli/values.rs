//! Parsers for the values of flags that no library checks.

use std::fmt::Display;
use std::str::FromStr;

/// Parses a number within bounds, which also keeps out infinity and NaN.
pub fn between<T>(least: T, most: T) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: FromStr + PartialOrd + Display + Copy,
{
    move |text| match text.parse() {
        Ok(number) if (least..=most).contains(&number) => Ok(number),
        _ => Err(format!("expected a number from {least} to {most}")),
    }
}
