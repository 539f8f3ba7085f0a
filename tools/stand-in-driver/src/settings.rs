//! The settings in the variable `STAND_IN`, and the log that one of them names.

use std::fs::File;
use std::io::Write;
use std::str::FromStr;

/// The value of a setting, if it is given.
pub fn setting<T: FromStr>(name: &str) -> Option<T> {
    let settings = std::env::var("STAND_IN").ok()?;
    settings.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}

/// Adds a row to the log, if there is one.
pub fn log(event: &str) {
    if let Some(path) = setting::<String>("log") {
        let mut file = File::options().create(true).append(true).open(path).expect("the log can be opened");
        file.write_all(format!("{event}\n").as_bytes()).expect("the log can be written");
    }
}
