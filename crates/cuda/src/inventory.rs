//! What the NVIDIA driver says is installed.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use ocrtrain_nn::Result;
use serde::{Deserialize, Serialize};

use crate::api::{Api, no_gpu, start};

const ASKING: &str = "asking about the GPU";

/// The facts about a GPU that we ask for, by the driver's numbers.
#[derive(Clone, Copy)]
pub(crate) enum Attribute {
    Multiprocessors = 16,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    CooperativeLaunch = 95,
}

/// The driver and its GPUs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inventory {
    /// The newest CUDA version that the driver supports, such as `12.4`.
    pub cuda_version: String,
    /// The GPUs in CUDA's order, without those that `CUDA_VISIBLE_DEVICES` hides. A card that does not answer has its
    /// error here.
    pub gpus: Vec<std::result::Result<Description, String>>,
}

/// One GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The GPU's model.
    pub name: String,
    /// An identifier that stays the same when the cards are renumbered.
    pub uuid: String,
    /// The size of its memory, in bytes.
    pub memory: usize,
    /// Its compute capability, as the major and the minor version.
    pub capability: (i32, i32),
}

impl Inventory {
    /// Loads the driver and lists its GPUs. If there is no usable driver or no GPU, the error gives the cause and the
    /// remedy.
    pub fn take() -> Result<Self> {
        let driver = start()?;
        let api = &driver.api;
        // SAFETY: it writes one integer.
        let count = api.fetch("counting GPUs", |count| unsafe { (api.cuDeviceGetCount)(count) })?;
        if count == 0 {
            return Err(no_gpu());
        }
        let describe = |number| Card::find(api, number)?.describe();
        Ok(Self {
            cuda_version: driver.version.clone(),
            gpus: (0..count).map(|number| describe(number).map_err(|error| error.to_string())).collect(),
        })
    }
}

/// A GPU that can be asked about.
pub(crate) struct Card {
    api: &'static Api,
    pub device: i32,
}

impl Card {
    pub fn find(api: &'static Api, number: i32) -> Result<Self> {
        // SAFETY: it writes one integer.
        let device = api.fetch(ASKING, |device| unsafe { (api.cuDeviceGet)(device, number) })?;
        Ok(Self { api, device })
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<i32> {
        // SAFETY: it writes one integer.
        self.api.fetch(ASKING, |value| unsafe { (self.api.cuDeviceGetAttribute)(value, attribute as u32, self.device) })
    }

    pub fn describe(&self) -> Result<Description> {
        let Self { api, device } = *self;
        let mut name = [0u8; 256];
        // SAFETY: the buffer has room for 255 bytes and a NUL.
        api.check(unsafe { (api.cuDeviceGetName)(name.as_mut_ptr().cast::<c_char>(), 255, device) }, ASKING)?;
        // SAFETY: it writes the 16 bytes of one identifier.
        let uuid = api.fetch(ASKING, |uuid| unsafe { (api.cuDeviceGetUuid_v2)(uuid, device) })?;
        // SAFETY: it writes one size.
        let memory = api.fetch(ASKING, |bytes| unsafe { (api.cuDeviceTotalMem_v2)(bytes, device) })?;
        Ok(Description {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            uuid: uuid.iter().map(|byte| format!("{byte:02x}")).collect(),
            memory,
            capability: (self.attribute(Attribute::CapabilityMajor)?, self.attribute(Attribute::CapabilityMinor)?),
        })
    }
}
