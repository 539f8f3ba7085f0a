//! NVIDIA's own driver.

use std::path::{Path, PathBuf};

use ocrtrain_cuda::{Cublas, Description, Gpu, Inventory, Matmul, PTX, installed_cublas};
use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use super::{Backend, Card, Listing, Opened, Route, Setup, Words};
use crate::hardware::{Gpus, LaneMaker};
use crate::host::system_fact;

pub(super) struct Cuda;

impl Backend for Cuda {
    fn words(&self) -> Words {
        Words { name: "cuda", title: "CUDA", driver: "the NVIDIA driver", tool: "nvidia-smi", library: Some("cuBLAS") }
    }

    fn list(&self) -> Result<Listing> {
        let Inventory { cuda_version, gpus, .. } = Inventory::take()?;
        let card = |Description { name, uuid, memory, capability: (major, minor), .. }| Card {
            name,
            uuid: Some(uuid),
            memory_bytes: memory,
            compute_capability: Some(format!("{major}.{minor}")),
            driver: None,
            is_cpu: false,
        };
        Ok(Listing {
            cards: gpus.into_iter().map(|gpu| gpu.map(card)).collect(),
            interface_version: Some(cuda_version),
            driver_version: system_fact("/sys/module/nvidia/version", ""),
            kernels: crc32fast::hash(PTX.as_bytes()),
        })
    }

    fn variants(&self) -> &'static [Variant] {
        Variant::ALL
    }

    fn libraries(&self) -> Vec<PathBuf> {
        installed_cublas()
    }

    fn open(&self, gpus: &[Setup], _: Option<&Path>) -> Result<Opened> {
        let mut makers: Vec<LaneMaker<_>> = Vec::new();
        let mut routes = Vec::new();
        for Setup { number, route } in gpus {
            let gpu = Gpu::open(*number)?;
            let mut route = route.clone();
            let cublas = start_cublas(&gpu, &mut route)?;
            makers.push(Box::new(move || match &cublas {
                Some(cublas) => gpu.lane_with(cublas),
                None => gpu.lane(Matmul::BuiltIn),
            }));
            routes.push(route);
        }
        Ok(Opened { hardware: Box::new(Gpus(makers)), routes })
    }
}

/// Loads and tries the library of a route, and makes the route say what came of that.
fn start_cublas(gpu: &Gpu, route: &mut Route) -> Result<Option<Cublas>> {
    let Route::Library { path, version, uses_tf32, .. } = route else { return Ok(None) };
    let loaded = Cublas::load(path).map(|cublas| if *uses_tf32 { cublas.with_tf32_gradients() } else { cublas });
    match loaded.and_then(|cublas| gpu.lane_with(&cublas).map(|_| cublas)) {
        Ok(cublas) => {
            *version = Some(cublas.version());
            Ok(Some(cublas))
        }
        Err(error) if *uses_tf32 => Err(error),
        Err(error) => {
            *route = Route::BuiltIn { reason: Some(error.to_string()) };
            Ok(None)
        }
    }
}
