//! What the installed OpenCL drivers say that they have.

use std::sync::{Mutex, PoisonError};

use cl3::device::{self as device, get_device_data, get_device_ids};
use cl3::error_codes::error_text;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};
use cl3::types::{cl_device_id, cl_platform_id};
use ocrtrain_nn::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::handle::Returned;

const INSTALL: &str = "install your GPU maker's OpenCL driver, and see that clinfo lists the GPU";
/// The property for a device's identifier, from the `cl_khr_device_uuid` extension.
const DEVICE_UUID: u32 = 0x106A;
/// What the loader answers when no driver is installed.
const PLATFORM_NOT_FOUND: i32 = -1001;

/// One device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The device's model.
    pub name: String,
    /// The name of its platform, and the version of its driver.
    pub driver: String,
    /// An identifier that is the same in every driver that offers the card, CUDA included. Some drivers do not give
    /// one.
    pub uuid: Option<String>,
    /// The size of its memory, in bytes.
    pub memory: usize,
    /// Whether the device is really the CPU, as with PoCL.
    pub is_cpu: bool,
}

/// Every device of every platform, in the order in which they are numbered. A device that does not answer has its
/// error.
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
        // A driver starts up when it is first asked for its devices, and not every driver can be asked by a second
        // thread in the meantime. Two runs in one process would do just that.
        static LISTING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = LISTING.lock().unwrap_or_else(PoisonError::into_inner);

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

    /// Reads a property that is a whole number of either 32 or 64 bits.
    pub fn number(&self, property: u32) -> Result<u64> {
        let bytes = check_query(get_device_data(self.device, property))?;
        if let Ok(bytes) = bytes[..].try_into() {
            Ok(u64::from_ne_bytes(bytes))
        } else if let Ok(bytes) = bytes[..].try_into() {
            Ok(u32::from_ne_bytes(bytes).into())
        } else {
            Ok(0)
        }
    }

    /// Reads a property that is text.
    pub fn text(&self, property: u32) -> Result<String> {
        let bytes = check_query(get_device_data(self.device, property))?;
        Ok(to_text(&bytes))
    }

    /// A driver without identifiers either fails or gives only zeros.
    fn uuid(&self) -> Option<String> {
        let bytes = get_device_data(self.device, DEVICE_UUID).ok()?;
        if bytes.iter().all(|&byte| byte == 0) {
            return None;
        }
        Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn describe(&self) -> Result<Description> {
        let platform = to_text(&check_query(get_platform_data(self.platform, CL_PLATFORM_NAME))?);
        Ok(Description {
            name: self.text(device::CL_DEVICE_NAME)?,
            driver: format!("{platform} {}", self.text(device::CL_DRIVER_VERSION)?),
            uuid: self.uuid(),
            memory: self.number(device::CL_DEVICE_GLOBAL_MEM_SIZE)?.try_into().unwrap_or(usize::MAX),
            is_cpu: self.number(device::CL_DEVICE_TYPE)? & device::CL_DEVICE_TYPE_CPU != 0,
        })
    }
}

fn check_query<T>(returned: Returned<T>) -> Result<T> {
    returned.map_err(|code| Error::Device(format!("asking about the device failed with {}", error_text(code))))
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().into()
}
