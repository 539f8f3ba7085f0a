//! A line finder's weights, and their file.
//!
//! The file is safetensors. Tensor `N` is weight matrix N, and the metadata has a JSON header.

use std::collections::HashMap;
use std::fmt::Display;

use candle_core::safetensors::Load;
use candle_core::{Device, Tensor};
use ocrtrain_model::{Error, NetworkFile};
use ocrtrain_train::Trainable;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use crate::maps::CHANNELS;

/// A version stands for this network, and for the meaning of its input and its outputs.
const VERSION: u32 = 1;
const NETWORK: &str = "[1,256,0,1 Ct3,3,16 Mp2,2 Cr3,3,16 Mp2,2 Cr3,3,32 Lby16 Cr3,3,32 Lbx16 Cr3,3,32 O2l#]";
const METADATA_KEY: &str = "ocrtrain.segmenter";
const BUILT_IN: &[u8] = include_bytes!("../builtin.safetensors");

/// A network that finds lines.
#[derive(Clone, Debug)]
pub struct Segmenter(NetworkFile);

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    #[serde(default)]
    network: String,
    /// The CRC-32 of the weights.
    #[serde(default)]
    checksum: u32,
}

impl Segmenter {
    /// Creates an untrained one, whose weights depend only on `seed`.
    pub fn new(seed: u64) -> Result<Self, Error> {
        Ok(Self(NetworkFile::new(NETWORK.parse()?, CHANNELS, 0, seed)?))
    }

    /// The one that comes with the program.
    pub fn built_in() -> Result<Self, Error> {
        Self::from_bytes(BUILT_IN)
    }

    /// Whether a file says that it holds a line finder.
    pub fn is_segmenter(bytes: &[u8]) -> bool {
        header_text(bytes).is_some()
    }

    fn checksum(&self) -> Result<u32, Error> {
        let mut hasher = crc32fast::Hasher::new();
        for tensor in self.0.weights() {
            tensor.flatten_all()?.to_vec1::<f32>()?.iter().for_each(|weight| hasher.update(&weight.to_le_bytes()));
        }
        Ok(hasher.finalize())
    }
}

impl AsRef<NetworkFile> for Segmenter {
    fn as_ref(&self) -> &NetworkFile {
        &self.0
    }
}

impl Trainable for Segmenter {
    const KIND: &str = "line finder";
    const CHECKPOINT_KEY: &str = "ocrtrain.segmenter-checkpoint";

    fn with_weights(&self, weights: Vec<Tensor>, crops: u64) -> Result<Self, Error> {
        Ok(Self(self.0.trained(weights, crops)?))
    }

    fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let header = Header { version: VERSION, network: NETWORK.into(), checksum: self.checksum()? };
        let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(&header).map_err(damaged)?)]);
        let tensors = self.0.weights().iter().enumerate().map(|(block, tensor)| (block.to_string(), tensor));
        safetensors::serialize(tensors, Some(metadata)).map_err(damaged)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let header = header_text(bytes).ok_or_else(|| damaged("no header"))?;
        let Header { version, network, checksum } = serde_json::from_str(&header).map_err(damaged)?;
        if version > VERSION {
            let cause = format!("its format is version {version}, and this release reads {VERSION}; upgrade ocrtrain");
            return Err(Error::Format(cause));
        }
        let untrained = Self::new(0)?;
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let load = |block: usize| file.tensor(&block.to_string()).map_err(damaged)?.load(&Device::Cpu).map_err(damaged);
        let weights = (0..untrained.0.weights().len()).map(load).collect::<Result<_, _>>()?;
        let segmenter = untrained.with_weights(weights, 0)?;
        if network != NETWORK || segmenter.checksum()? != checksum {
            return Err(damaged("wrong checksum"));
        }
        Ok(segmenter)
    }
}

fn header_text(bytes: &[u8]) -> Option<String> {
    SafeTensors::read_metadata(bytes).ok()?.1.metadata().as_ref()?.get(METADATA_KEY).cloned()
}

fn damaged(cause: impl Display) -> Error {
    Error::Format(format!("it is damaged or not a line finder ({cause}); give a file that train-segmenter wrote"))
}
