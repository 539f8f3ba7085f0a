//! Fills the settings of any job from values under the names of its flags, as a file or Python's keywords give them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// Other names that a setting is known by. Python cannot have a keyword called `from`.
const ALIASES: [(&str, &str); 4] =
    [("from-model", "from"), ("optimizer", "optimiser"), ("wordlist", "words"), ("input", "inputs")];
/// A known name is suggested in place of an unknown one if their Jaro-Winkler similarity is above this.
const MIN_SIMILARITY: f64 = 0.8;

/// Some settings, each under its name.
pub type Named = Map<String, Value>;

/// A struct of settings, whose fields serde spells as their flags.
pub trait Settings: Default + Serialize + DeserializeOwned {}

impl<T: Default + Serialize + DeserializeOwned> Settings for T {}

/// What is wrong with one setting, which is named as it was spelled.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no setting called {name:?}; {}", remedy(nearest))]
    Unknown { name: String, nearest: Option<String> },
    #[error("{name}: {cause}")]
    WrongType { name: String, cause: String },
    #[error("{name}: {cause}")]
    WrongValue { name: String, cause: String },
    #[error("{name} is given twice, in two spellings; remove one")]
    Twice { name: String },
}

fn remedy(nearest: &Option<String>) -> String {
    match nearest {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "settings are named after the flags that --help lists".into(),
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Usage(refusal.to_string())
    }
}

/// Checks each setting, and gives it the name and the form that `T` takes.
///
/// A name may be written as `max-lines` or as `max_lines`. A setting that may be repeated takes one value or a list, and
/// a null is the same as no setting. For the names that `is_numbered` picks, a whole number may stand for a word.
pub fn normalize<T: Settings>(given: Named, is_numbered: fn(&str) -> bool) -> Result<Named, Refusal> {
    let defaults = all_of(&T::default()).unwrap_or_default();
    let mut settings = Named::new();
    for (spelling, value) in given {
        let name = flag_name(&spelling);
        let Some(default) = defaults.get(&name) else {
            return Err(Refusal::Unknown { nearest: nearest(&name, &defaults), name: spelling });
        };
        if value.is_null() {
            continue;
        }
        let mut forms = vec![value.clone()];
        if !value.is_array() {
            // The first form is the one that a refusal describes.
            forms.insert(usize::from(!default.is_array()), Value::Array(vec![value.clone()]));
        }
        if value.is_u64() && is_numbered(&name) {
            forms.push(value.to_string().into());
        }
        let Some(form) = forms.iter().find(|form| fault::<T>(&name, form).is_none()) else {
            let cause = fault::<T>(&name, &forms[0]).unwrap_or_default();
            if cause.starts_with("invalid type") {
                return Err(Refusal::WrongType { name: spelling, cause });
            }
            return Err(Refusal::WrongValue { name: spelling, cause });
        };
        if settings.insert(name.clone(), form.clone()).is_some() {
            return Err(Refusal::Twice { name });
        }
    }
    Ok(settings)
}

/// Settings that have been through [`normalize`], with the default of every other.
pub fn fill<T: Settings>(settings: Named) -> Result<T> {
    serde_json::from_value(Value::Object(settings)).map_err(|cause| Error::Usage(cause.to_string()))
}

/// Every setting of `config`. The way through text keeps an `f32` as short as it was typed.
pub fn all_of(config: &impl Serialize) -> Result<Named> {
    let settings = serde_json::to_string(config).and_then(|text| serde_json::from_str(&text));
    settings.map_err(|cause| Error::Usage(format!("the settings cannot be written as text: {cause}")))
}

/// Whether a setting takes a path, or a list of them. Serde says what it expected when it refuses a value.
pub fn takes_paths<T: Settings>(name: &str) -> bool {
    let expects_a_path = |value: Value| fault::<T>(name, &value).is_some_and(|cause| cause.contains("expected path"));
    expects_a_path(true.into()) || expects_a_path(vec![true].into())
}

/// Why a setting cannot have this value.
fn fault<T: Settings>(name: &str, value: &Value) -> Option<String> {
    let alone = Named::from_iter([(name.to_owned(), value.clone())]);
    fill::<T>(alone).err().map(|cause| cause.to_string())
}

fn flag_name(spelling: &str) -> String {
    let name = spelling.to_ascii_lowercase().replace('_', "-");
    match ALIASES.iter().find(|&&(alias, _)| alias == name) {
        Some(&(_, flag)) => flag.into(),
        None => name,
    }
}

fn nearest(name: &str, known: &Named) -> Option<String> {
    let similarity = |other: &str| strsim::jaro_winkler(name, other);
    let nearest = known.keys().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    nearest.filter(|nearest| similarity(nearest) > MIN_SIMILARITY).cloned()
}
