//! What is known about one backend's GPUs. Each fact comes from the cache, or else from the probe.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, panic, thread};

use ocrtrain_gpu::{TunedLayer, Variant};
use ocrtrain_model::Spec;
use ocrtrain_nn::Result;
use serde::de::DeserializeOwned;

use crate::ask::ask;
use crate::backend::{Card, Kind, Listing, MatmulRoute, Opened, Setup};
use crate::cache::Cache;
use crate::error::{device_error, is_passing};
use crate::host::{Host, LSTM_VARIABLE, MATMUL_VARIABLE, MatmulSetting};
use crate::question::Question;
use crate::timing::Activity;
use crate::tuning::{LayerKernel, Provisional, choose_kernels, to_tuning};

/// Each kind of driver with its GPUs, or with the reason why it has none.
pub(crate) type Backends = Vec<(Kind, Result<Arc<Profile>>)>;

/// When a GPU passed a check.
pub(crate) enum Checked {
    Earlier,
    Now,
}

pub(crate) struct Profile {
    pub kind: Kind,
    pub listing: Listing,
    host: Host,
    cache: Cache,
}

impl Profile {
    /// Lists a backend's GPUs. If it has none, the error gives the cause and the remedy.
    pub fn new(kind: Kind, host: &Host) -> Result<Arc<Self>> {
        let listing = ask(host, kind, &Question::List)?;
        Ok(Arc::new(Self { kind, listing, host: host.clone(), cache: host.cache() }))
    }

    /// Does the same as [`new`](Self::new) for a backend that the user asked for, and so names it in the error.
    pub fn require(kind: Kind, host: &Host) -> Result<Arc<Self>> {
        Self::new(kind, host).map_err(|cause| device_error(format!("cannot use {}: {cause}", kind.names().title)))
    }

    /// Lists the GPUs of every backend. Drivers are slow to start, so all of them are asked at once.
    pub fn of_every_backend(host: &Host) -> Backends {
        // These threads belong to no rayon pool, so they must do nothing but wait for the probe.
        thread::scope(|scope| {
            let threads = Kind::ALL.map(|kind| (kind, scope.spawn(move || Self::new(kind, host))));
            let mut profiles = Vec::new();
            for (kind, thread) in threads {
                let profile = thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
                profiles.push((kind, profile));
            }
            profiles
        })
    }

    pub fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        ask(&self.host, self.kind, &question)
    }

    /// The numbers of all of this backend's devices.
    pub fn numbers(&self) -> Range<usize> {
        0..self.listing.cards.len()
    }

    /// The numbers in the order in which to try them. Devices that are really the CPU come last.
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
            return Err(device_error(format!(
                "the driver shows {count} GPU{plural}, numbered from 0; see `ocrtrain devices`"
            )));
        };
        found.as_ref().map_err(device_error)
    }

    /// A cache key with all that a GPU's results and speed depend on, apart from its matmul library.
    fn key(&self, gpu: usize) -> Result<String> {
        let Card { name, uuid, driver, .. } = self.card(gpu)?;
        let Listing { interface_version, driver_version, kernels, .. } = &self.listing;
        // Without an identifier, only its number tells a card from another of the same model.
        let identity = uuid.clone().unwrap_or_else(|| gpu.to_string());
        let backend = self.kind.names().device;
        Ok(format!(
            "{name} {identity}; {backend} {driver:?} {interface_version:?} {driver_version:?}; kernels {kernels:08x}"
        ))
    }

    /// Checks a GPU against the reference, and decides what is to multiply its matrices.
    pub fn check(&self, gpu: usize) -> Result<Setup> {
        let key = format!("check of {}", self.key(gpu)?);
        self.cache.remember(&key, || self.ask::<MatmulRoute>(Question::Health(Setup::built_in(gpu))))?;

        let route = match self.kind.names().matmul_library {
            None => MatmulRoute::BuiltIn { reason: None },
            Some(_) if self.host.matmul == MatmulSetting::BuiltIn => {
                MatmulRoute::BuiltIn { reason: Some("as requested".into()) }
            }
            Some(library) => self.library_route(gpu, library)?,
        };
        if self.wants_tf32()
            && let MatmulRoute::BuiltIn { reason } = &route
        {
            let reason = reason.as_deref().unwrap_or("only CUDA has it");
            return Err(device_error(format!(
                "{MATMUL_VARIABLE} is tf32, which needs cuBLAS, but {reason}; unset the variable"
            )));
        }
        Ok(Setup { number: gpu, route })
    }

    /// Runs a check of some GPUs, unless they have passed it before.
    pub fn check_once(&self, gpus: &[usize], what: &str, check: impl FnOnce() -> Result<()>) -> Result<Checked> {
        let keys = gpus.iter().map(|&gpu| self.key(gpu)).collect::<Result<Vec<_>>>()?;
        let mut checked = Checked::Earlier;
        self.cache.remember(&format!("{what} on {keys:?}"), || check().map(|()| checked = Checked::Now))?;
        Ok(checked)
    }

    fn wants_tf32(&self) -> bool {
        self.host.matmul == MatmulSetting::Tf32
    }

    /// The route through the vendor's library, or the built-in route if no installed copy of the library works.
    fn library_route(&self, gpu: usize, library: &str) -> Result<MatmulRoute> {
        let mut files = self.kind.backend().matmul_libraries();
        // A path goes to the probe as JSON, so it must be valid Unicode.
        files.retain(|file| file.to_str().is_some());
        let stamps: Vec<String> = files.iter().map(|file| file_stamp(file)).collect();
        let key = format!("matmul of {}; TF32 {}; {stamps:?}", self.key(gpu)?, self.wants_tf32());
        // A library that fails is remembered too, since it may have hung for minutes.
        match self.cache.remember(&key, || self.first_library_that_works(gpu, library, files)) {
            Ok(route) | Err(Provisional(route)) => Ok(route),
        }
    }

    fn first_library_that_works(
        &self,
        gpu: usize,
        library: &str,
        files: Vec<PathBuf>,
    ) -> std::result::Result<MatmulRoute, Provisional<MatmulRoute>> {
        let mut is_provisional = false;
        let mut faults = Vec::new();
        for path in files {
            let route =
                MatmulRoute::Library { name: library.into(), path, version: None, uses_tf32: self.wants_tf32() };
            match self.ask(Question::Health(Setup { number: gpu, route })) {
                Ok(MatmulRoute::BuiltIn { reason: Some(fault) }) => faults.push(fault),
                Ok(MatmulRoute::BuiltIn { reason: None }) => {}
                Ok(route) => return Ok(route),
                Err(fault) => {
                    is_provisional |= is_passing(&fault);
                    faults.push(fault.to_string());
                }
            }
        }
        let reason = if faults.is_empty() { format!("{library} is not installed") } else { faults.join(", and ") };
        let route = MatmulRoute::BuiltIn { reason: Some(reason) };
        if is_provisional { Err(Provisional(route)) } else { Ok(route) }
    }

    /// Chooses the variant for each LSTM and convolution of a network.
    pub fn kernels(&self, gpu: usize, spec: &Spec, batch_size: usize) -> Result<Vec<LayerKernel>> {
        let layers = TunedLayer::all_in(spec);
        let pinned = self.host.pinned_variant;
        let mut variants = self.kind.backend().variants().to_vec();
        if let Some(pinned) = pinned {
            if !variants.contains(&pinned) {
                let title = self.kind.names().title;
                return Err(device_error(format!("{title} has no {pinned} LSTM; change or unset {LSTM_VARIABLE}")));
            }
            variants.retain(|&variant| variant == pinned || variant == Variant::General);
        }
        let key = format!("kernels of {}; {layers:?} in batches of {batch_size}; {pinned:?}", self.key(gpu)?);
        let try_variant = |variant, layers| self.ask(Question::Variant { gpu, variant, layers, batch_size });
        match self.cache.remember(&key, || choose_kernels(&layers, &variants, pinned, &try_variant)) {
            Ok(kernels) | Err(Provisional(kernels)) => Ok(kernels),
        }
    }

    /// How many lines a second a GPU gets through, with its fastest kernels.
    pub fn lines_per_second(&self, setup: &Setup, spec: &Spec, activity: Activity, batch_size: usize) -> Result<f64> {
        let tuning = to_tuning(&self.kernels(setup.number, spec, batch_size)?);
        let gpu_key = self.key(setup.number)?;
        let route = &setup.route;
        let key = format!("speed of {gpu_key}; {spec} in batches of {batch_size}; {activity:?}; {route}; {tuning:?}");
        let question = Question::Speed { gpu: setup.clone(), tuning, spec: spec.to_string(), activity, batch_size };
        self.cache.remember(&key, || self.ask(question))
    }

    /// Opens GPUs in this process.
    pub fn open(&self, setups: &[Setup]) -> Result<Opened> {
        self.kind.backend().open(setups, self.host.cache_folder.as_deref())
    }
}

/// A file's path, size and time, which together change when the file is replaced.
fn file_stamp(file: &Path) -> String {
    let size_and_time = fs::metadata(file).ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
    format!("{} {size_and_time:?}", file.display())
}
