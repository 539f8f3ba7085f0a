//! The account that is given of a device once it has been chosen.

use ocrtrain_device::{Device, LayerKernel};
use ocrtrain_model::Spec;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// Which device a job uses and why, with everything that was passed over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceChoice {
    /// The device, as `--device` spells it.
    pub name: String,
    /// Its model, and how it computes.
    pub description: String,
    /// Why it was chosen. It is `None` if the device was asked for by name.
    pub reason: Option<String>,
    /// For each GPU, the kernel that runs each LSTM layer.
    pub kernels: Vec<Vec<LayerKernel>>,
    /// Each GPU that could not be used, with the cause.
    pub passed_over: Vec<String>,
}

impl DeviceChoice {
    pub(crate) fn of(device: &Device, spec: &Spec) -> Result<Self> {
        Ok(Self {
            name: device.name.clone(),
            description: device.description.clone(),
            reason: device.reason.clone(),
            kernels: device.kernels(spec)?,
            passed_over: device.passed_over.clone(),
        })
    }
}
