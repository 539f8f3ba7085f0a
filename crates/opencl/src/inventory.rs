//! What the installed OpenCL drivers say that they have.

use cl3::device::{self as device, get_device_data, get_device_ids};
use cl3::error_codes::error_text;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};
use cl3::types::{cl_device_id, cl_platform_id};
use ocrtrain_nn::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::handle::Returned;

const INSTALL: &str = "install your GPU maker's OpenCL driver, and see that clinfo lists the GPU";
/// From the `cl_khr_device_uuid` extension.
const DEVICE_UUID: u32 = 0x106A;
/// What the loader answers when no driver is installed.
const PLATFORM_NOT_FOUND: i32 = -1001;

/// One device.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// Its model.
    pub name: String,
    /// Its platform and the version of its driver.
    pub driver: String,
    /// The same in every driver that offers the card, CUDA included. Not every driver tells it.
    pub uuid: Option<String>,
    /// In bytes.
    pub memory: usize,
    /// Whether it is only the processor, under another name.
    pub is_cpu: bool,
}

/// Every device of every platform, in the order in which they are numbered. A device that does not answer has its error.
///
/// This loads the drivers. It fails, with the cause and the remedy, if there is no device at all.
pub fn devices() -> Result<Vec<std::result::Result<Description, String>>> {
    Ok(Card::all()?.iter().map(|card| card.describe().map_err(|error| error.to_string())).collect())
}

/// A device that can be asked about.
#[derive(Clone, Copy)]
pub(crate) struct Card {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
}

impl Card {
    pub fn all() -> Result<Vec<Self>> {
        if !cl3::is_opencl_runtime_available() {
            return Err(Error::Device(format!("no OpenCL library is installed; {INSTALL}")));
        }
        let platforms = match get_platform_ids() {
            Ok(platforms) if !platforms.is_empty() => platforms,
            Ok(_) | Err(PLATFORM_NOT_FOUND) => {
                return Err(Error::Device(format!("the OpenCL library finds no platform; {INSTALL}")));
            }
            Err(code) => {
                return Err(Error::Device(format!(
                    "listing OpenCL's platforms failed with {}; {INSTALL}",
                    error_text(code)
                )));
            }
        };
        let mut cards = Vec::new();
        for platform in platforms {
            // A driver for hardware that is absent often fails here, and must not hide the others.
            let devices = get_device_ids(platform, device::CL_DEVICE_TYPE_ALL).unwrap_or_default();
            cards.extend(devices.into_iter().map(|device| Self { platform, device }));
        }
        if cards.is_empty() {
            return Err(Error::Device(format!("no OpenCL platform has a device; {INSTALL}")));
        }
        Ok(cards)
    }

    /// A fact that is a whole number, of any size.
    pub fn number(&self, fact: u32) -> Result<u64> {
        let bytes = answered(get_device_data(self.device, fact))?;
        Ok(match bytes[..].try_into() {
            Ok(long) => u64::from_ne_bytes(long),
            Err(_) => bytes[..].try_into().map_or(0, u32::from_ne_bytes).into(),
        })
    }

    pub fn text(&self, fact: u32) -> Result<String> {
        answered(get_device_data(self.device, fact)).map(|bytes| to_text(&bytes))
    }

    pub fn describe(&self) -> Result<Description> {
        let platform = to_text(&answered(get_platform_data(self.platform, CL_PLATFORM_NAME))?);
        let uuid = get_device_data(self.device, DEVICE_UUID).ok().filter(|uuid| uuid.iter().any(|&byte| byte != 0));
        Ok(Description {
            name: self.text(device::CL_DEVICE_NAME)?,
            driver: format!("{platform} {}", self.text(device::CL_DRIVER_VERSION)?),
            uuid: uuid.map(|uuid| uuid.iter().map(|byte| format!("{byte:02x}")).collect()),
            memory: self.number(device::CL_DEVICE_GLOBAL_MEM_SIZE)?.try_into().unwrap_or(usize::MAX),
            is_cpu: self.number(device::CL_DEVICE_TYPE)? & device::CL_DEVICE_TYPE_CPU != 0,
        })
    }
}

fn answered<T>(returned: Returned<T>) -> Result<T> {
    returned.map_err(|code| Error::Device(format!("asking about the device failed with {}", error_text(code))))
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().into()
}
