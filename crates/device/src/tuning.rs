//! Chooses the fastest LSTM variant for each layer, by trying each on the user's own card.
//!
//! A variant is used only if it gives the same bits as the general kernel, which has passed the check against the
//! reference. So the timings decide nothing but the speed, and a run repeats whichever variant wins.

use ocrtrain_gpu::{LstmLayer, Tuning, Variant};
use ocrtrain_nn::Result;
use serde::{Deserialize, Serialize};

use crate::question::Tried;

/// The kernel that runs one LSTM layer on one GPU, and how it was chosen.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LayerKernel {
    /// The layer, in VGSL.
    pub layer: String,
    /// The variant that runs it.
    pub chosen: Variant,
    /// Every variant that was tried and fits.
    pub timings: Vec<VariantTiming>,
    shape: LstmLayer,
}

/// What came of trying one variant.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VariantTiming {
    /// The variant.
    pub variant: Variant,
    /// Its time in seconds for both passes over a batch of short lines, or why it cannot be used.
    pub outcome: std::result::Result<f64, String>,
}

pub(crate) fn of(kernels: &[LayerKernel]) -> Tuning {
    kernels.iter().map(|kernel| (kernel.shape, kernel.chosen)).collect()
}

/// Runs a variant on some layers, in a process of its own.
type TryVariant<'a> = &'a dyn Fn(Variant, Vec<LstmLayer>) -> Result<Vec<Tried>>;

/// `variants` starts with the general one. A `pinned` variant wins wherever it works.
///
/// The choice comes as an error if the GPU was short of memory or out of reach. It will then do for now, but should not
/// be remembered.
pub(crate) fn choose(
    layers: &[(String, LstmLayer)],
    variants: &[Variant],
    pinned: Option<Variant>,
    try_variant: TryVariant,
) -> std::result::Result<Vec<LayerKernel>, Vec<LayerKernel>> {
    let untuned = |(name, shape): &(String, LstmLayer)| LayerKernel {
        layer: name.clone(),
        chosen: Variant::General,
        timings: Vec::new(),
        shape: *shape,
    };
    let mut kernels: Vec<LayerKernel> = layers.iter().map(untuned).collect();
    if pinned == Some(Variant::General) {
        return Ok(kernels);
    }
    let mut is_settled = true;
    // The layers on which the general kernel has run, each with its checksum.
    let mut expected: Vec<(LstmLayer, u32)> = Vec::new();
    for &variant in variants {
        let is_general = variant == Variant::General;
        let mut shapes = Vec::new();
        for &(_, shape) in layers {
            let is_comparable = is_general || expected.iter().any(|&(known, _)| known == shape);
            if is_comparable && variant.suits(shape) && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        if shapes.is_empty() {
            continue;
        }
        let results = try_variant(variant, shapes.clone()).map_err(|error| error.to_string());
        is_settled &= results.is_ok() || !is_general;
        for (index, &shape) in shapes.iter().enumerate() {
            let outcome = match results.as_ref().map(|results| results.get(index)) {
                Err(cause) => Err(cause.clone()),
                Ok(None | Some(Tried::DoesNotFit)) => continue,
                Ok(Some(Tried::OutOfMemory)) => {
                    is_settled = false;
                    Err("there was too little memory to try it".into())
                }
                Ok(Some(Tried::Ran(trial))) if is_general => {
                    expected.push((shape, trial.checksum));
                    Ok(trial.seconds)
                }
                Ok(Some(Tried::Ran(trial))) if expected.contains(&(shape, trial.checksum)) => Ok(trial.seconds),
                Ok(Some(Tried::Ran(_))) => Err("its results differ from the general kernel's".into()),
            };
            for kernel in kernels.iter_mut().filter(|kernel| kernel.shape == shape) {
                kernel.timings.push(VariantTiming { variant, outcome: outcome.clone() });
            }
        }
    }
    for kernel in &mut kernels {
        kernel.chosen = winner(&kernel.timings, pinned);
    }
    if is_settled { Ok(kernels) } else { Err(kernels) }
}

fn winner(timings: &[VariantTiming], pinned: Option<Variant>) -> Variant {
    let usable = timings.iter().filter_map(|timing| Some((timing.variant, *timing.outcome.as_ref().ok()?)));
    let allowed = usable.filter(|&(variant, _)| pinned.is_none_or(|pinned| pinned == variant));
    allowed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Variant::General, |(variant, _)| variant)
}
