//! Small JSON files that say what they are, and in which version.

use ocrtrain_files::Problem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File<T> {
    ocrtrain: String,
    version: u32,
    #[serde(flatten)]
    contents: T,
}

pub(crate) fn to_json(contents: &impl Serialize, kind: &str) -> String {
    format!("{:#}\n", json!(File { ocrtrain: kind.into(), version: VERSION, contents }))
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str, kind: &str) -> Result<T, Problem> {
    #[derive(Deserialize)]
    struct Anything {}
    let damaged = |cause: String| {
        Problem::new(format!("it is damaged or not a {kind} ({cause}); use the one that `train` wrote, or remove it"))
    };
    let File { ocrtrain, version, contents: Anything {} } =
        serde_json::from_str(text).map_err(|cause| damaged(cause.to_string()))?;
    if ocrtrain != kind {
        return Err(damaged(format!("it is a {ocrtrain}")));
    }
    if version > VERSION {
        return Err(Problem::new(format!(
            "its format is version {version}, and this release reads {VERSION}; upgrade ocrtrain"
        )));
    }
    serde_json::from_str(text).map_err(|cause| damaged(cause.to_string()))
}
