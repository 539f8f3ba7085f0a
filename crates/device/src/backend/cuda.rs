//! The backend for NVIDIA's own driver.

use std::path::{Path, PathBuf};

use ocrtrain_cuda::{Cublas, Description, Gpu, Inventory, PTX, installed_cublas};
use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use super::interface::{Backend, Card, Listing, Names, Opened};
use super::setup::{MatmulRoute, Setup};
use crate::error::is_passing;
use crate::hardware::{LaneFactory, OpenGpus};
use crate::system::system_fact;

pub(super) struct Cuda;

impl Backend for Cuda {
    fn names(&self) -> Names {
        Names {
            device: "cuda",
            title: "CUDA",
            driver: "the NVIDIA driver",
            diagnostic_tool: "nvidia-smi",
            matmul_library: Some("cuBLAS"),
        }
    }

    fn list(&self) -> Result<Listing> {
        let inventory = Inventory::take()?;
        Ok(Listing {
            cards: inventory.gpus.into_iter().map(|gpu| gpu.map(to_card)).collect(),
            interface_version: Some(inventory.cuda_version),
            driver_version: system_fact("/sys/module/nvidia/version", ""),
            kernels: crc32fast::hash(PTX.as_bytes()),
        })
    }

    fn variants(&self) -> &'static [Variant] {
        Variant::ALL
    }

    fn matmul_libraries(&self) -> Vec<PathBuf> {
        installed_cublas()
    }

    fn open(&self, setups: &[Setup], _cache_folder: Option<&Path>) -> Result<Opened> {
        let mut factories: Vec<LaneFactory<_>> = Vec::new();
        let mut routes = Vec::new();
        for setup in setups {
            let gpu = Gpu::open(setup.number)?;
            let mut route = setup.route.clone();
            let cublas = start_cublas(&gpu, &mut route)?;
            factories.push(Box::new(move || match &cublas {
                Some(cublas) => gpu.lane_with(cublas),
                None => gpu.lane_without_cublas("as requested"),
            }));
            routes.push(route);
        }
        Ok(Opened { hardware: Box::new(OpenGpus(factories)), routes })
    }
}

fn to_card(gpu: Description) -> Card {
    let (major, minor) = gpu.capability;
    Card {
        name: gpu.name,
        uuid: Some(gpu.uuid),
        memory_bytes: gpu.memory,
        compute_capability: Some(format!("{major}.{minor}")),
        driver: None,
        is_cpu: false,
    }
}

/// Starts the library that `route` names, if it names one, and records the result in `route`.
///
/// If the library does not work, the route becomes the built-in kernel. With TF32 that is an error instead, because the
/// built-in kernel cannot do what the user asked for. So is a lack of memory, which is not the library's fault.
fn start_cublas(gpu: &Gpu, route: &mut MatmulRoute) -> Result<Option<Cublas>> {
    let MatmulRoute::Library { path, version, uses_tf32, .. } = route else { return Ok(None) };
    let load_and_try = || -> Result<Cublas> {
        let mut cublas = Cublas::load(path)?;
        if *uses_tf32 {
            cublas = cublas.with_tf32_gradients();
        }
        // Making a lane runs a few small products.
        gpu.lane_with(&cublas)?;
        Ok(cublas)
    };
    match load_and_try() {
        Ok(cublas) => {
            *version = Some(cublas.version());
            Ok(Some(cublas))
        }
        Err(error) if *uses_tf32 || is_passing(&error) => Err(error),
        Err(error) => {
            *route = MatmulRoute::BuiltIn { reason: Some(error.to_string()) };
            Ok(None)
        }
    }
}
