//! What is known of one backend's GPUs, from the cache or else by asking.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_gpu::{LstmLayer, Variant};
use ocrtrain_model::Spec;
use ocrtrain_nn::Result;
use serde::de::DeserializeOwned;

use crate::backend::{Card, Kind, Listing, Opened, Route, Setup};
use crate::cache::Cache;
use crate::failure;
use crate::host::{Host, MATMUL_VARIABLE, Matmul};
use crate::question::Question;
use crate::tuning::{self, LayerKernel};

pub(crate) struct Profile {
    pub kind: Kind,
    pub listing: Listing,
    host: Host,
    cache: Cache,
}

impl Profile {
    /// It fails, with the cause and the remedy, if there is no GPU to ask about.
    pub fn take(kind: Kind, host: &Host) -> Result<Arc<Self>> {
        let listing = Question::List.ask(kind, &host.probe)?;
        let cache = Cache::new(host.cache.clone(), host.refreshes_profile);
        Ok(Arc::new(Self { kind, listing, host: host.clone(), cache }))
    }

    /// As [`take`](Self::take), for a backend that was asked for by name.
    pub fn require(kind: Kind, host: &Host) -> Result<Arc<Self>> {
        Self::take(kind, host).map_err(|cause| failure(format!("cannot use {}: {cause}", kind.words().title)))
    }

    /// Every backend's. Drivers are slow to start, so all are asked at once.
    pub fn take_all(host: &Host) -> Vec<(Kind, Result<Arc<Self>>)> {
        std::thread::scope(|scope| {
            let threads = Kind::ALL.map(|kind| (kind, scope.spawn(move || Self::take(kind, host))));
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(|(kind, thread)| (kind, join(thread))).collect()
        })
    }

    pub fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        question.ask(self.kind, &self.host.probe)
    }

    pub fn numbers(&self) -> std::ops::Range<usize> {
        0..self.listing.cards.len()
    }

    /// The numbers in the order in which to try them: devices that are only the processor come last.
    pub fn real_gpus_first(&self) -> Vec<usize> {
        let mut numbers: Vec<usize> = self.numbers().collect();
        numbers.sort_by_key(|&gpu| self.is_cpu(gpu));
        numbers
    }

    pub fn is_cpu(&self, gpu: usize) -> bool {
        self.card(gpu).is_ok_and(|card| card.is_cpu)
    }

    pub fn card(&self, gpu: usize) -> Result<&Card> {
        let Some(found) = self.listing.cards.get(gpu) else {
            let count = self.listing.cards.len();
            let plural = if count == 1 { "" } else { "s" };
            return Err(failure(format!(
                "the driver shows {count} GPU{plural}, numbered from 0; see `ocrtrain devices`"
            )));
        };
        found.as_ref().map_err(failure)
    }

    /// All that a GPU's results and speed depend on, apart from its library.
    fn key(&self, gpu: usize) -> Result<String> {
        let Card { name, uuid, driver, .. } = self.card(gpu)?;
        let Listing { interface_version, driver_version, kernels, .. } = &self.listing;
        // Without an identifier, only its number tells a card from another of the same model.
        let identity = uuid.clone().unwrap_or_else(|| gpu.to_string());
        let backend = self.kind.words().name;
        Ok(format!(
            "{name} {identity}; {backend} {driver:?} {interface_version:?} {driver_version:?}; kernels {kernels:08x}"
        ))
    }

    /// Checks a GPU against the reference, and finds the route by which it is to multiply matrices.
    pub fn health(&self, gpu: usize) -> Result<Setup> {
        let key = self.key(gpu)?;
        self.cache
            .remember(&format!("check of {key}"), || self.ask::<Route>(Question::Health(Setup::built_in(gpu))))?;
        let wants_tf32 = self.host.matmul == Matmul::Tf32;
        let route = match self.kind.words().library {
            None => Route::BuiltIn { reason: None },
            Some(_) if self.host.matmul == Matmul::BuiltIn => Route::BuiltIn { reason: Some("as requested".into()) },
            Some(name) => {
                // A path goes to the child process as JSON.
                let mut files = self.kind.backend().libraries();
                files.retain(|file| file.to_str().is_some());
                let stamps: Vec<String> = files.iter().map(|file| stamp(file)).collect();
                let key = format!("matmul of {key}; TF32 {wants_tf32}; {stamps:?}");
                // A library that fails is remembered too, since it may have taken minutes to hang.
                self.cache.remember(&key, || Result::Ok(self.first_library_that_works(gpu, name, files)))?
            }
        };
        match route {
            Route::BuiltIn { reason } if wants_tf32 => {
                let reason = reason.unwrap_or_else(|| "only CUDA has it".into());
                Err(failure(format!("{MATMUL_VARIABLE} is tf32, which needs cuBLAS, but {reason}; unset the variable")))
            }
            route => Ok(Setup { number: gpu, route }),
        }
    }

    fn first_library_that_works(&self, gpu: usize, name: &str, files: Vec<PathBuf>) -> Route {
        let mut faults = Vec::new();
        for path in files {
            let uses_tf32 = self.host.matmul == Matmul::Tf32;
            let route = Route::Library { name: name.into(), path, version: None, uses_tf32 };
            match self.ask(Question::Health(Setup { number: gpu, route })) {
                Ok(Route::BuiltIn { reason }) => faults.extend(reason),
                Ok(route) => return route,
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        let reason = if faults.is_empty() { format!("{name} is not installed") } else { faults.join(", and ") };
        Route::BuiltIn { reason: Some(reason) }
    }

    /// The variant for each LSTM layer of a network.
    pub fn kernels(&self, gpu: usize, spec: &Spec, batch_size: usize) -> Result<Vec<LayerKernel>> {
        let layers = LstmLayer::all_in(spec);
        let pinned = self.host.variant;
        let mut variants = self.kind.backend().variants().to_vec();
        if let Some(pinned) = pinned {
            if !variants.contains(&pinned) {
                let title = self.kind.words().title;
                return Err(failure(format!("{title} has no {pinned} LSTM; change or unset OCRTRAIN_LSTM")));
            }
            variants.retain(|&variant| variant == pinned || variant == Variant::General);
        }
        let key = format!("kernels of {}; {layers:?} in batches of {batch_size}; {pinned:?}", self.key(gpu)?);
        let try_variant = |variant, layers| self.ask(Question::Variant { gpu, variant, layers, batch_size });
        let chosen = self.cache.remember(&key, || tuning::choose(&layers, &variants, pinned, &try_variant));
        Ok(chosen.unwrap_or_else(|for_now| for_now))
    }

    /// Training lines a second, with the fastest kernels.
    pub fn speed(&self, gpu: &Setup, spec: &Spec, batch_size: usize) -> Result<f64> {
        let tuning = tuning::of(&self.kernels(gpu.number, spec, batch_size)?);
        let key =
            format!("speed of {}; {spec} in batches of {batch_size}; {}; {tuning:?}", self.key(gpu.number)?, gpu.route);
        self.cache.remember(&key, || {
            self.ask(Question::Speed { gpu: gpu.clone(), tuning, spec: spec.to_string(), batch_size })
        })
    }

    /// Opens GPUs in this process.
    pub fn open(&self, gpus: &[Setup]) -> Result<Opened> {
        self.kind.backend().open(gpus, self.host.cache.as_deref())
    }
}

/// Changes when a file is replaced.
fn stamp(file: &Path) -> String {
    let metadata = fs::metadata(file).ok();
    format!("{} {:?}", file.display(), metadata.map(|metadata| (metadata.len(), metadata.modified().ok())))
}
