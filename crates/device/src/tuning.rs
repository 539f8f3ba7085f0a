//! Chooses the fastest variant for each LSTM and convolution, by trying each on the user's own card.
//!
//! A variant is used only if it gives the same bits as the general kernel, which has passed the check against the
//! reference. So the timings decide nothing but the speed, and a run repeats whichever variant wins.

use ocrtrain_gpu::{TunedLayer, Tuning, Variant};
use ocrtrain_nn::Result;
use serde::{Deserialize, Serialize};

use crate::error::is_passing;
use crate::question::TrialOutcome;

/// The kernel that runs one layer on one GPU, and how it was chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LayerKernel {
    /// The layer, in VGSL.
    pub layer: String,
    /// The variant that runs it.
    pub chosen: Variant,
    /// Every variant that was tried and fits.
    pub timings: Vec<VariantTiming>,
    shape: TunedLayer,
}

/// The result of trying one variant on one layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VariantTiming {
    /// The variant that was tried.
    pub variant: Variant,
    /// Its time in seconds for both passes over a batch of short lines, or why it cannot be used.
    pub outcome: std::result::Result<f64, String>,
}

/// What was chosen while the GPU was short of memory or out of reach. It will do for this run, but must not be
/// remembered.
pub(crate) struct Provisional<T>(pub T);

pub(crate) fn to_tuning(kernels: &[LayerKernel]) -> Tuning {
    kernels.iter().map(|kernel| (kernel.shape, kernel.chosen)).collect()
}

/// A function that runs a variant on some layers, through the probe.
type TryVariant<'a> = &'a dyn Fn(Variant, Vec<TunedLayer>) -> Result<Vec<TrialOutcome>>;

/// Chooses a kernel for each layer. `variants` must start with the general one, which the others are compared with.
///
/// A `pinned` variant is chosen wherever it works, however slow it is.
pub(crate) fn choose_kernels(
    layers: &[(String, TunedLayer)],
    variants: &[Variant],
    pinned: Option<Variant>,
    try_variant: TryVariant,
) -> std::result::Result<Vec<LayerKernel>, Provisional<Vec<LayerKernel>>> {
    let mut kernels = Vec::new();
    for (name, shape) in layers {
        kernels.push(LayerKernel { layer: name.clone(), chosen: Variant::General, timings: Vec::new(), shape: *shape });
    }
    if pinned == Some(Variant::General) {
        return Ok(kernels);
    }

    let mut tuner = Tuner { kernels, general_checksums: Vec::new(), is_provisional: false };
    for &variant in variants {
        tuner.time_variant(variant, try_variant);
    }
    let mut kernels = tuner.kernels;
    for kernel in &mut kernels {
        kernel.chosen = fastest_allowed(&kernel.timings, pinned);
    }
    if tuner.is_provisional { Err(Provisional(kernels)) } else { Ok(kernels) }
}

/// Gathers the timings of each layer, one variant after another.
struct Tuner {
    kernels: Vec<LayerKernel>,
    /// The layers on which the general kernel has run, each with the checksum of its results.
    general_checksums: Vec<(TunedLayer, u32)>,
    is_provisional: bool,
}

impl Tuner {
    fn time_variant(&mut self, variant: Variant, try_variant: TryVariant) {
        let shapes = self.shapes_to_try(variant);
        if shapes.is_empty() {
            return;
        }
        match try_variant(variant, shapes.clone()) {
            Ok(outcomes) => {
                for (shape, outcome) in shapes.into_iter().zip(outcomes) {
                    self.add_outcome(shape, variant, outcome);
                }
            }
            Err(cause) => {
                // The general kernel has passed its check, so if it fails now, the GPU is out of reach.
                if variant == Variant::General || is_passing(&cause) {
                    self.is_provisional = true;
                }
                for shape in shapes {
                    self.add_timing(shape, variant, Err(cause.to_string()));
                }
            }
        }
    }

    /// The distinct layers that a variant suits, and on which its results can be compared with the general kernel's.
    fn shapes_to_try(&self, variant: Variant) -> Vec<TunedLayer> {
        let mut shapes = Vec::new();
        for &LayerKernel { shape, .. } in &self.kernels {
            let is_comparable = variant == Variant::General || self.general_checksum(shape).is_some();
            if is_comparable && variant.suits(shape) && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        shapes
    }

    fn general_checksum(&self, shape: TunedLayer) -> Option<u32> {
        self.general_checksums.iter().find(|(known, _)| *known == shape).map(|&(_, checksum)| checksum)
    }

    fn add_outcome(&mut self, shape: TunedLayer, variant: Variant, outcome: TrialOutcome) {
        let seconds = match outcome {
            TrialOutcome::DoesNotFit => return,
            TrialOutcome::OutOfMemory => {
                self.is_provisional = true;
                Err("there was too little memory to try it".into())
            }
            TrialOutcome::Ran(trial) if variant == Variant::General => {
                self.general_checksums.push((shape, trial.checksum));
                Ok(trial.seconds)
            }
            TrialOutcome::Ran(trial) if self.general_checksum(shape) == Some(trial.checksum) => Ok(trial.seconds),
            TrialOutcome::Ran(_) => Err("its results differ from the general kernel's".into()),
        };
        self.add_timing(shape, variant, seconds);
    }

    /// Adds a timing to every layer of this shape.
    fn add_timing(&mut self, shape: TunedLayer, variant: Variant, outcome: std::result::Result<f64, String>) {
        for kernel in &mut self.kernels {
            if kernel.shape == shape {
                kernel.timings.push(VariantTiming { variant, outcome: outcome.clone() });
            }
        }
    }
}

/// The fastest variant that worked and that `pinned` allows, or else the general one.
fn fastest_allowed(timings: &[VariantTiming], pinned: Option<Variant>) -> Variant {
    let mut fastest = Variant::General;
    let mut shortest_time = f64::INFINITY;
    for timing in timings {
        let is_allowed = pinned.is_none_or(|pinned| pinned == timing.variant);
        if is_allowed
            && let Ok(seconds) = timing.outcome
            && seconds < shortest_time
        {
            fastest = timing.variant;
            shortest_time = seconds;
        }
    }
    fastest
}
