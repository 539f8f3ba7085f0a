//! The account that is given of a device once it has been chosen.

use ocrtrain_device::{Device, LayerKernel};
use ocrtrain_model::Spec;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::phrases::Field;

/// Which device a job uses and why, with everything that was passed over.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceChoice {
    /// The device, as `--device` spells it.
    pub name: String,
    /// Its model, and how it computes.
    pub description: String,
    /// Why it was chosen. It is `None` if the device was asked for by name.
    pub reason: Option<String>,
    /// For each GPU, the kernel that runs each LSTM and convolution.
    pub kernels: Vec<Vec<LayerKernel>>,
    /// Each GPU that could not be used, with the cause.
    pub passed_over: Vec<String>,
}

impl DeviceChoice {
    pub fn of(device: &Device, spec: &Spec) -> Result<Self> {
        Ok(Self {
            name: device.name.clone(),
            description: device.description.clone(),
            reason: device.reason.clone(),
            kernels: device.kernels(spec)?,
            passed_over: device.passed_over.clone(),
        })
    }

    /// A listing of which device it is and why, of its kernels, and of everything that was passed over.
    pub fn fields(&self) -> Vec<Field> {
        let reason = self.reason.as_deref().unwrap_or("as requested");
        self.details_under(Field::new("device", format_args!("{} ({}), {reason}", self.name, self.description)))
    }

    /// The same for one of several processes.
    pub fn fields_of_rank(&self, rank: usize, machine: &str) -> Vec<Field> {
        let place = format!("{machine}: {} ({})", self.name, self.description);
        self.details_under(Field::new(format_args!("rank {rank}"), place))
    }

    fn details_under(&self, heading: Field) -> Vec<Field> {
        let mut fields = vec![heading];
        for kernels in self.kernels.iter().filter(|kernels| !kernels.is_empty()) {
            let chosen: Vec<String> =
                kernels.iter().map(|kernel| format!("{} {}", kernel.layer, kernel.chosen)).collect();
            fields.push(Field::new("kernels", chosen.join(", ")));
            for kernel in kernels {
                for timing in &kernel.timings {
                    if let Err(cause) = &timing.outcome {
                        let value = format!("the {} kernel for {}: {cause}", timing.variant, kernel.layer);
                        fields.push(Field::new("passed over", value));
                    }
                }
            }
        }
        fields.extend(self.passed_over.iter().map(|cause| Field::new("passed over", cause)));
        fields
    }
}
