//! Any maker's OpenCL driver.

use std::path::Path;

use ocrtrain_gpu::Variant;
use ocrtrain_gpu::driver::fingerprint;
use ocrtrain_nn::Result;
use ocrtrain_opencl::{Description, Gpu};

use super::{Backend, Card, Listing, Opened, Setup, Words};
use crate::hardware::{Gpus, LaneMaker};

pub(super) struct OpenCl;

impl Backend for OpenCl {
    fn words(&self) -> Words {
        Words { name: "opencl", title: "OpenCL", driver: "the OpenCL driver", tool: "clinfo", library: None }
    }

    fn list(&self) -> Result<Listing> {
        let card = |Description { name, driver, uuid, memory, is_cpu, .. }| Card {
            name,
            uuid,
            memory_bytes: memory,
            compute_capability: None,
            driver: Some(driver),
            is_cpu,
        };
        let cards = ocrtrain_opencl::devices()?.into_iter().map(|device| device.map(card)).collect();
        Ok(Listing { cards, interface_version: None, driver_version: None, kernels: fingerprint() })
    }

    fn variants(&self) -> &'static [Variant] {
        &[Variant::General, Variant::Resident, Variant::Columns, Variant::Stepwise]
    }

    fn open(&self, gpus: &[Setup], cache: Option<&Path>) -> Result<Opened> {
        let mut makers: Vec<LaneMaker<_>> = Vec::new();
        for setup in gpus {
            let gpu = Gpu::open(setup.number, cache)?;
            makers.push(Box::new(move || gpu.lane()));
        }
        Ok(Opened { hardware: Box::new(Gpus(makers)), routes: gpus.iter().map(|setup| setup.route.clone()).collect() })
    }
}
