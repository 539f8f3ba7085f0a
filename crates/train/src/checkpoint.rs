//! The whole state of a run, as one safetensors file that needs no other.

use std::collections::{BTreeMap, HashMap};

use candle_core::{Device, Tensor, safetensors::Load};
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::State;
use safetensors::{SafeTensors, View};
use serde::{Deserialize, Serialize};

use crate::{Budget, Error, Progress, Recipe};

/// The format that this release writes.
pub const CHECKPOINT_VERSION: u32 = 2;
const METADATA_KEY: &str = "ocrtrain.checkpoint";
/// The start of the header's last field, which is the [`seal`] of all that stands before it. It is optional.
const SEAL_FIELD: &str = r#","seal":"#;

/// A run at some moment between two steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The model with the latest weights.
    pub latest: Model,
    /// The model with the lowest error so far.
    pub best: Model,
    /// The model that the run was continued from, as it was given.
    pub base: Option<Model>,
    /// The format in which it was read.
    pub version: u32,
    /// The choices that are fixed.
    pub recipe: Recipe,
    /// How long to train. It may be changed before resuming.
    pub budget: Budget,
    /// How far the run has come.
    pub progress: Progress,
    /// Whatever the caller needs in order to tell whether a later command means the same run.
    pub identity: BTreeMap<String, String>,
    pub(crate) means: Vec<Tensor>,
    pub(crate) squares: Vec<Tensor>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    /// CRC-32 of the tensors' bytes, in order of name.
    checksum: u32,
    recipe: Recipe,
    budget: Budget,
    progress: Progress,
    identity: BTreeMap<String, String>,
}

fn checksum<V: View>(tensors: &BTreeMap<String, V>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    tensors.values().for_each(|tensor| hasher.update(&tensor.data()));
    hasher.finalize()
}

/// A checksum of what [`checksum`] leaves out: the header's text and the tensors' names.
fn seal<V>(fields: &str, tensors: &BTreeMap<String, V>) -> u32 {
    crc32fast::hash(tensors.keys().fold(fields.to_owned(), |text, name| text + name).as_bytes())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Checkpoint(format!("it is damaged or not a checkpoint ({cause})"))
}

impl Checkpoint {
    /// A run that has not begun.
    pub fn new(model: &Model, recipe: Recipe, budget: Budget) -> Result<Self, Error> {
        let State { weights, means, squares } = State::of(model)?;
        let (latest, progress, identity) = (model.trained(weights, 0)?, Progress::default(), BTreeMap::new());
        let (best, version) = (latest.clone(), CHECKPOINT_VERSION);
        Ok(Self { latest, best, base: None, version, recipe, budget, progress, identity, means, squares })
    }

    /// Forgets the error rates so far, for a run that goes on with other evaluation lines.
    pub fn forget_evaluations(&mut self) {
        (self.progress.latest, self.progress.best, self.progress.marked) = (None, None, None);
    }

    /// Whether a file starts as a checkpoint does.
    pub fn is_checkpoint(bytes: &[u8]) -> bool {
        bytes.get(8..).is_some_and(|header| header.starts_with(b"{\""))
    }

    /// The file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let mut tensors = BTreeMap::new();
        let base = self.base.as_ref().map(|model| ("base", model, model.precision()));
        for (name, model, precision) in
            [("latest", &self.latest, Precision::Float), ("best", &self.best, Precision::Float)].into_iter().chain(base)
        {
            let file = Tensor::new(model.to_traineddata(precision)?, &Device::Cpu).map_err(damaged)?;
            tensors.insert(name.to_owned(), file);
        }
        for (name, moments) in [("mean", &self.means), ("square", &self.squares)] {
            tensors
                .extend(moments.iter().enumerate().map(|(block, tensor)| (format!("{name}.{block}"), tensor.clone())));
        }
        let Self { recipe, budget, progress, .. } = *self;
        let (checksum, identity) = (checksum(&tensors), self.identity.clone());
        let header = Header { version: CHECKPOINT_VERSION, checksum, recipe, budget, progress, identity };
        let mut fields = serde_json::to_string(&header).map_err(damaged)?;
        fields.pop();
        let header = format!("{fields}{SEAL_FIELD}{}}}", seal(&fields, &tensors));
        let metadata = HashMap::from([(METADATA_KEY.to_owned(), header)]);
        safetensors::serialize(tensors, Some(metadata)).map_err(damaged)
    }

    /// Reads a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = metadata.metadata().as_ref().and_then(|pairs| pairs.get(METADATA_KEY));
        let text = text.ok_or_else(|| damaged("no header"))?;
        let mut header: serde_json::Value = serde_json::from_str(text).map_err(damaged)?;
        let tensors: BTreeMap<_, _> = SafeTensors::deserialize(bytes).map_err(damaged)?.tensors().into_iter().collect();
        if text.rsplit_once(SEAL_FIELD).is_some_and(|(fields, _)| header["seal"] != seal(fields, &tensors)) {
            return Err(damaged("wrong checksum"));
        }
        if let Some(version) = header["version"].as_u64().filter(|&version| version > CHECKPOINT_VERSION.into()) {
            return Err(Error::Newer(version));
        }
        if header["version"] == 1
            && let Some(recipe) = header.get_mut("recipe").and_then(serde_json::Value::as_object_mut)
        {
            // These were not choices yet.
            recipe.extend([
                ("dropout".into(), 0.2.into()),
                ("distortion".into(), 1.0.into()),
                ("frozen_layers".into(), 0.into()),
            ]);
        }
        let Header { version, checksum: expected, recipe, budget, progress, identity } =
            serde_json::from_value(header).map_err(damaged)?;
        if checksum(&tensors) != expected {
            return Err(damaged("wrong checksum"));
        }
        let view = |name: &str| tensors.get(name).ok_or_else(|| damaged(format!("no tensor {name}")));
        let (latest, best) =
            (Model::from_traineddata(view("latest")?.data())?, Model::from_traineddata(view("best")?.data())?);
        let moments = |name: &str| -> Result<Vec<Tensor>, Error> {
            (0..latest.weights().len())
                .map(|block| view(&format!("{name}.{block}"))?.load(&Device::Cpu).map_err(damaged))
                .collect()
        };
        let (means, squares) = (moments("mean")?, moments("square")?);
        let base = tensors.get("base").map(|file| Model::from_traineddata(file.data())).transpose()?;
        Ok(Self { latest, best, base, version, recipe, budget, progress, identity, means, squares })
    }
}
