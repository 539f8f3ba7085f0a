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
#[non_exhaustive]
pub struct Inventory {
    /// The newest CUDA version that the driver supports, such as `12.4`.
    pub cuda_version: String,
    /// In CUDA's order, without those that `CUDA_VISIBLE_DEVICES` hides. A card that does not answer has its error
    /// here.
    pub gpus: Vec<std::result::Result<Description, String>>,
}

/// One GPU.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// Its model.
    pub name: String,
    /// Stays the same when cards are renumbered.
    pub uuid: String,
    /// In bytes.
    pub memory: usize,
    /// Its compute capability.
    pub capability: (i32, i32),
}

impl Inventory {
    /// Loads the driver. It fails, with the cause and the remedy, if there is no usable driver or no GPU.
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
        Ok(Self { api, device: api.fetch(ASKING, |device| unsafe { (api.cuDeviceGet)(device, number) })? })
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<i32> {
        // SAFETY: it writes one integer.
        self.api.fetch(ASKING, |value| unsafe { (self.api.cuDeviceGetAttribute)(value, attribute as u32, self.device) })
    }

    pub fn describe(&self) -> Result<Description> {
        let Self { api, device } = *self;
        let mut name = [0u8; 256];
        // SAFETY: each call writes one value of the type that it is given, and the name has room for 255 bytes.
        let (uuid, memory) = unsafe {
            api.check((api.cuDeviceGetName)(name.as_mut_ptr().cast::<c_char>(), 255, device), ASKING)?;
            let uuid = api.fetch(ASKING, |uuid| (api.cuDeviceGetUuid_v2)(uuid, device))?;
            (uuid, api.fetch(ASKING, |bytes| (api.cuDeviceTotalMem_v2)(bytes, device))?)
        };
        Ok(Description {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            uuid: uuid.iter().map(|byte| format!("{byte:02x}")).collect(),
            memory,
            capability: (self.attribute(Attribute::CapabilityMajor)?, self.attribute(Attribute::CapabilityMinor)?),
        })
    }
}
