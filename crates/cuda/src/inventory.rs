//! What the NVIDIA driver says is installed.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};
use ocrtrain_nn::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::driver::{check, fetch};

/// The CUDA version of the compiler that made our PTX, which is that of driver 520.
const OLDEST_DRIVER: i32 = 11_080;
pub(crate) const OLDEST_CAPABILITY: (i32, i32) = (6, 1);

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
        let cuda_version = start()?;
        // SAFETY: the driver is loaded, and writes one integer.
        let count = fetch("counting GPUs", |count| unsafe { sys::cuDeviceGetCount(count) })?;
        if count == 0 {
            return Err(no_gpu());
        }
        Ok(Self {
            cuda_version,
            gpus: (0..count).map(|number| describe(number).map_err(|error| error.to_string())).collect(),
        })
    }
}

fn no_gpu() -> Error {
    Error::Device(match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(visible) => {
            format!("the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES={visible:?}; change or unset it")
        }
        Err(_) => {
            "the NVIDIA driver finds no GPU; check nvidia-smi, and that a container was started with --gpus".into()
        }
    })
}

/// Loads and initialises the driver, and returns its CUDA version. It must come before any other call.
pub(crate) fn start() -> Result<String> {
    // SAFETY: this runs the library's initialisers, which we must trust. Every other call would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::Device("no NVIDIA driver is installed (a GPU needs version 520 or later)".into()));
    }
    // SAFETY: the driver is loaded, and writes one integer. Every driver has this function.
    let version = fetch("asking the driver's version", |version| unsafe { sys::cuDriverGetVersion(version) })?;
    let spelled = format!("{}.{}", version / 1000, version % 1000 / 10);
    if version < OLDEST_DRIVER {
        let cause =
            format!("the NVIDIA driver supports only CUDA {spelled}, and 11.8 is needed; install version 520 or later");
        return Err(Error::Device(cause));
    }
    // SAFETY: it takes no pointers.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE => Err(no_gpu()),
        status => check(status, "starting the NVIDIA driver").map(|()| spelled).map_err(|error| {
            Error::Device(format!("{error}; check that nvidia-smi works, and reboot if the driver was just updated"))
        }),
    }
}

pub(crate) fn describe(number: i32) -> Result<Description> {
    let what = "asking about the GPU";
    // SAFETY: the driver has been started, and each call writes one value of the type that it is given.
    unsafe {
        let device = fetch(what, |device| sys::cuDeviceGet(device, number))?;
        let attribute = |attribute| fetch(what, |value| sys::cuDeviceGetAttribute(value, attribute, device));
        let (mut name, mut uuid) = ([0u8; 256], sys::CUuuid { bytes: [0; 16] });
        check(sys::cuDeviceGetName(name.as_mut_ptr().cast::<c_char>(), 255, device), what)?;
        check(sys::cuDeviceGetUuid_v2(&raw mut uuid, device), what)?;
        Ok(Description {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            uuid: uuid.bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            memory: fetch(what, |bytes| sys::cuDeviceTotalMem_v2(bytes, device))?,
            capability: (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
        })
    }
}
