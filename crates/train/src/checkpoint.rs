//! The whole state of a run, as one safetensors file that needs no other.
//!
//! The tensors `latest`, `best` and `base` hold the bytes of the models' files. `mean.N` and `square.N` hold the
//! optimiser's moments for weight matrix N. Everything else is in a JSON header, in the file's metadata.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use candle_core::safetensors::Load;
use candle_core::{Device, Tensor};
use ocrtrain_model::{Model, NetworkFile};
use ocrtrain_nn::State;
use safetensors::tensor::TensorView;
use safetensors::{SafeTensors, View};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::Budget;
use crate::checkpoint_version::CHECKPOINT_VERSION;
use crate::course::Trainable;
use crate::error::Error;
use crate::progress::Progress;
use crate::recipe::Recipe;

/// The start of the header's last field, which holds the [`seal`] of all the text before it. The field is optional.
const SEAL_FIELD: &str = r#","seal":"#;

/// A run at some moment between two steps.
#[derive(Clone, Debug)]
pub struct Checkpoint<M = Model> {
    /// The model with the latest weights.
    pub latest: M,
    /// The model with the lowest error so far. When a run with Muon ends, it is the latest unless that is clearly worse.
    pub best: M,
    /// The model that the run was continued from, as it was given.
    pub base: Option<M>,
    /// The version of the format in which it was read.
    pub version: u32,
    /// The choices that stay fixed for the whole run.
    pub recipe: Recipe,
    /// How long to train. It may be changed before resuming.
    pub budget: Budget,
    /// How far the run has come.
    pub progress: Progress,
    /// Whatever the caller needs in order to tell whether a later command means the same run.
    pub identity: BTreeMap<String, String>,
    /// The optimiser's running mean of the gradient, for each weight matrix.
    pub(crate) means: Vec<Tensor>,
    /// Its running mean of the gradient's square.
    pub(crate) squares: Vec<Tensor>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    /// The [`checksum`] of the tensors.
    checksum: u32,
    recipe: Recipe,
    budget: Budget,
    progress: Progress,
    identity: BTreeMap<String, String>,
}

/// The tensors of a file, by name.
type Views<'a> = BTreeMap<String, TensorView<'a>>;

impl Checkpoint {
    /// Whether a file starts as a checkpoint does: with eight bytes of length, and then a JSON object.
    pub fn is_checkpoint(bytes: &[u8]) -> bool {
        bytes.get(8..).is_some_and(|header| header.starts_with(b"{\""))
    }
}

impl<M: Trainable> Checkpoint<M> {
    /// A run that has not begun, and that starts from the weights of `model`.
    pub fn new(model: &M, recipe: Recipe, budget: Budget) -> Result<Self, Error> {
        let State { weights, means, squares } = State::of(model.as_ref())?;
        let model = model.with_weights(weights, 0)?;
        Ok(Self {
            latest: model.clone(),
            best: model,
            base: None,
            version: CHECKPOINT_VERSION,
            recipe,
            budget,
            progress: Progress::default(),
            identity: BTreeMap::new(),
            means,
            squares,
        })
    }

    /// Forgets the error rates so far, for a run that goes on with other evaluation lines.
    pub fn forget_evaluations(&mut self) {
        self.progress.latest = None;
        self.progress.best = None;
        self.progress.untrained_cer = None;
        self.progress.last_improvement = None;
    }

    /// The bytes of the checkpoint's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut tensors = BTreeMap::new();
        tensors.insert("latest".to_owned(), model_tensor(&self.latest)?);
        tensors.insert("best".to_owned(), model_tensor(&self.best)?);
        if let Some(base) = &self.base {
            tensors.insert("base".to_owned(), model_tensor(base)?);
        }
        for (name, moments) in [("mean", &self.means), ("square", &self.squares)] {
            for (block, tensor) in moments.iter().enumerate() {
                tensors.insert(format!("{name}.{block}"), tensor.clone());
            }
        }

        let header = Header {
            version: CHECKPOINT_VERSION,
            checksum: checksum(&tensors),
            recipe: self.recipe,
            budget: self.budget,
            progress: self.progress,
            identity: self.identity.clone(),
        };
        // The seal goes in before the closing brace.
        let mut fields = serde_json::to_string(&header).map_err(damaged)?;
        fields.pop();
        let sealed = format!("{fields}{SEAL_FIELD}{}}}", seal(&fields, &tensors));
        let metadata = HashMap::from([(M::CHECKPOINT_KEY.to_owned(), sealed)]);
        safetensors::serialize(tensors, Some(metadata)).map_err(damaged)
    }

    /// Reads a checkpoint's file, and checks that it is whole.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = metadata.metadata().as_ref().and_then(|pairs| pairs.get(M::CHECKPOINT_KEY));
        let is_of_another_kind = metadata.metadata().iter().flatten().any(|(key, _)| key.starts_with("ocrtrain."));
        let text =
            text.ok_or_else(|| if is_of_another_kind { Error::OtherKind(M::KIND) } else { damaged("no header") })?;
        let tensors: Views = SafeTensors::deserialize(bytes).map_err(damaged)?.tensors().into_iter().collect();
        let Header { version, recipe, budget, progress, identity, .. } = read_header(text, &tensors)?;

        let latest = M::from_bytes(view(&tensors, "latest")?.data())?;
        let best = M::from_bytes(view(&tensors, "best")?.data())?;
        let means = read_moments(&tensors, "mean", latest.as_ref())?;
        let squares = read_moments(&tensors, "square", latest.as_ref())?;
        let base = match tensors.get("base") {
            Some(file) => Some(M::from_bytes(file.data())?),
            None => None,
        };
        Ok(Self { latest, best, base, version, recipe, budget, progress, identity, means, squares })
    }
}

/// Parses a header of any version up to ours, and checks its two checksums.
fn read_header(text: &str, tensors: &Views) -> Result<Header, Error> {
    let mut json: Value = serde_json::from_str(text).map_err(damaged)?;
    // The version comes first, because a later format may compute its checksums in another way.
    if let Some(version) = json["version"].as_u64()
        && version > u64::from(CHECKPOINT_VERSION)
    {
        if is_sealed_for_an_earlier_version(text, &json, tensors) {
            return Err(damaged("wrong checksum"));
        }
        return Err(Error::Newer(version));
    }
    if let Some((fields, _)) = text.rsplit_once(SEAL_FIELD)
        && json["seal"] != seal(fields, tensors)
    {
        return Err(damaged("wrong checksum"));
    }
    migrate(&mut json);
    let header: Header = serde_json::from_value(json).map_err(damaged)?;
    if header.checksum != checksum(tensors) {
        return Err(damaged("wrong checksum"));
    }
    Ok(header)
}

/// Adds the parts of the recipe that an earlier version does not store, because they always had the same values.
fn migrate(header: &mut Value) {
    let Some(version) = header["version"].as_u64() else { return };
    let Some(recipe) = header.get_mut("recipe").and_then(Value::as_object_mut) else { return };
    if version < 2 {
        recipe.insert("dropout".into(), 0.2.into());
        recipe.insert("distortion".into(), 1.0.into());
        recipe.insert("frozen_layers".into(), 0.into());
    }
    if version < 3 {
        recipe.insert("optimiser".into(), "adamw".into());
        recipe.insert("weight_decay".into(), 0.02.into());
        recipe.insert("uneven_ink".into(), false.into());
        recipe.insert("splicing".into(), 0.0.into());
    }
}

/// Whether the header's seal fits once its version is one that we know. Then damage has changed only the version.
fn is_sealed_for_an_earlier_version(text: &str, json: &Value, tensors: &Views) -> bool {
    let Some((fields, _)) = text.rsplit_once(SEAL_FIELD) else { return false };
    let stated = format!(r#""version":{}"#, json["version"]);
    (1..=CHECKPOINT_VERSION).any(|version| {
        let restored = fields.replacen(&stated, &format!(r#""version":{version}"#), 1);
        json["seal"] == seal(&restored, tensors)
    })
}

/// The tensors `name.0`, `name.1` and so on: one for each weight matrix of `model`.
fn read_moments(tensors: &Views, name: &str, model: &NetworkFile) -> Result<Vec<Tensor>, Error> {
    let mut moments = Vec::new();
    for block in 0..model.weights().len() {
        let stored = view(tensors, &format!("{name}.{block}"))?;
        moments.push(stored.load(&Device::Cpu).map_err(damaged)?);
    }
    Ok(moments)
}

fn view<'v, 'a>(tensors: &'v Views<'a>, name: &str) -> Result<&'v TensorView<'a>, Error> {
    tensors.get(name).ok_or_else(|| damaged(format!("no tensor {name}")))
}

/// A model's file, as a tensor of bytes.
fn model_tensor(model: &impl Trainable) -> Result<Tensor, Error> {
    Tensor::new(model.to_bytes()?, &Device::Cpu).map_err(damaged)
}

/// The CRC-32 of the tensors' bytes, in order of name.
fn checksum<V: View>(tensors: &BTreeMap<String, V>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for tensor in tensors.values() {
        hasher.update(&tensor.data());
    }
    hasher.finalize()
}

/// The CRC-32 of what [`checksum`] leaves out: the header's text and the tensors' names.
fn seal<V>(fields: &str, tensors: &BTreeMap<String, V>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(fields.as_bytes());
    for name in tensors.keys() {
        hasher.update(name.as_bytes());
    }
    hasher.finalize()
}

fn damaged(cause: impl Display) -> Error {
    Error::Checkpoint(format!("it is damaged or not a checkpoint ({cause})"))
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::Codec;

    use super::*;

    /// A checkpoint's file in which the first digit of some fields of the header is 9. Its seal no longer matches.
    fn with_nine_in(fields: &[&str]) -> Vec<u8> {
        let model = Model::new("[1,4,0,1 O1c#]".parse().unwrap(), Codec::from_texts(["a"]), 0).unwrap();
        let mut bytes = Checkpoint::new(&model, Recipe::new(true, 1), Budget::default()).unwrap().to_bytes().unwrap();
        for field in fields {
            // The header is a string within the file's own JSON, so its quotation marks are escaped.
            let key = format!(r#"\"{field}\":"#).into_bytes();
            let start = bytes.windows(key.len()).position(|window| window == key).unwrap();
            bytes[start + key.len()] = b'9';
        }
        bytes
    }

    #[test]
    fn a_later_version_is_not_called_damaged_whatever_its_seal_is() {
        assert!(matches!(<Checkpoint>::from_bytes(&with_nine_in(&["version", "seed"])), Err(Error::Newer(9))));
    }

    #[test]
    fn one_changed_digit_is_damage_even_in_the_version() {
        for field in ["seed", "version"] {
            let error = <Checkpoint>::from_bytes(&with_nine_in(&[field])).unwrap_err();
            assert!(error.to_string().contains("wrong checksum"), "{error}");
        }
    }
}
