//! The backend for any maker's OpenCL driver.

use std::path::Path;

use ocrtrain_gpu::Variant;
use ocrtrain_gpu::driver::fingerprint;
use ocrtrain_nn::Result;
use ocrtrain_opencl::{Description, Gpu};

use super::interface::{Backend, Card, Listing, Names, Opened};
use super::setup::Setup;
use crate::hardware::{LaneFactory, OpenGpus};

pub(super) struct OpenCl;

impl Backend for OpenCl {
    fn names(&self) -> Names {
        Names {
            device: "opencl",
            title: "OpenCL",
            driver: "the OpenCL driver",
            diagnostic_tool: "clinfo",
            matmul_library: None,
        }
    }

    fn list(&self) -> Result<Listing> {
        let cards = ocrtrain_opencl::devices()?.into_iter().map(|device| device.map(to_card)).collect();
        Ok(Listing { cards, interface_version: None, driver_version: None, kernels: fingerprint() })
    }

    fn variants(&self) -> &'static [Variant] {
        &[Variant::General, Variant::Resident, Variant::Columns, Variant::Stepwise, Variant::Wide, Variant::Fused]
    }

    fn open(&self, setups: &[Setup], cache_folder: Option<&Path>) -> Result<Opened> {
        let mut factories: Vec<LaneFactory<_>> = Vec::new();
        let mut routes = Vec::new();
        for setup in setups {
            let gpu = Gpu::open(setup.number, cache_folder)?;
            factories.push(Box::new(move || gpu.lane()));
            routes.push(setup.route.clone());
        }
        Ok(Opened { hardware: Box::new(OpenGpus(factories)), routes })
    }
}

fn to_card(device: Description) -> Card {
    Card {
        name: device.name,
        uuid: device.uuid,
        memory_bytes: device.memory,
        compute_capability: None,
        driver: Some(device.driver),
        is_cpu: device.is_cpu,
    }
}
