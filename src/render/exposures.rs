//! How light or heavy the print is.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Exposures go from minus this, the lightest print, to this, the heaviest.
pub const MAX_EXPOSURE: i8 = 5;

/// One or more exposures. As text they have commas or spaces between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exposures(pub Vec<i8>);

impl FromStr for Exposures {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split([',', ' ']).filter(|number| !number.is_empty());
        match numbers.map(str::parse).collect::<Result<Vec<i8>, _>>() {
            Ok(list) if !list.is_empty() => Ok(Self(list)),
            _ => Err(format!("expected numbers from -{MAX_EXPOSURE} to {MAX_EXPOSURE}, such as -1,0,1")),
        }
    }
}
