//! The checks that a job makes of its settings before it starts. Each failure is an [`Error::Usage`].

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::error::{Error, Result};

/// Fails with `message` if the settings have the fault.
pub fn refuse_if(has_fault: bool, message: &str) -> Result<()> {
    if has_fault {
        return Err(Error::Usage(message.into()));
    }
    Ok(())
}

/// Refuses a number outside the range, and so also infinity and NaN.
pub fn check_range<T: PartialOrd + Display>(flag: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<()> {
    match value {
        Some(value) if !range.contains(&value) => Err(Error::Usage(format!(
            "{flag} cannot be {value}: expected a number from {} to {}",
            range.start(),
            range.end()
        ))),
        _ => Ok(()),
    }
}

/// Refuses a name that Tesseract cannot take as a language.
pub fn check_model_name(name: &str) -> Result<()> {
    // Tesseract reads `+` and `~` in a language as operators.
    let is_forbidden = |character: char| "/\\+~".contains(character) || character.is_control();
    refuse_if(name.is_empty() || name.contains(is_forbidden), "--name: a name cannot be empty or contain /, \\, + or ~")
}

/// Refuses a name for a picture that does not end in `.png`.
pub fn check_png_name(flag: &str, path: Option<&Path>) -> Result<()> {
    match path {
        Some(path) if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) => {
            Err(Error::Usage(format!("{flag} cannot be {}: expected a name that ends in .png", path.display())))
        }
        _ => Ok(()),
    }
}
