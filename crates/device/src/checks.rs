//! Checks that a GPU computes what it should, by comparing it with the reference and with the CPU.

use std::fmt;

use ocrtrain_cpu::InstructionSet;
use ocrtrain_gpu::{TunedLayer, Tuning, Variant};
use ocrtrain_model::NetworkFile;
use ocrtrain_nn::conformance::{self, DROPOUT, Expected, NETWORKS, check_updates, compare_reading, compare_training};
use ocrtrain_nn::{Dropout, Engine, Error, Line, Optimiser, Result};
use serde::{Deserialize, Serialize};

use crate::backend::{MatmulRoute, Opened, Setup};
use crate::error::device_error;
use crate::hardware::{GpuHardware, Hardware, Processor};

/// The widths of the test lines. They are irregular on purpose, and one gives a line of a single step.
const WIDTHS: [usize; 5] = [29, 3, 16, 41, 17];
/// The number of outputs of the small models.
pub(crate) const CLASSES: usize = 19;
/// The network among [`NETWORKS`] that uses every kernel.
const EVERY_KERNEL: &str = NETWORKS[1];
const TRAINING_STEPS: u64 = 20;

/// The sizes of a layer's matrix products.
struct ProductSize {
    cells: usize,
    inputs: usize,
    sums: usize,
}

/// Our own product does the same at every size, once it has several tiles and cuts its sums into parts.
const BUILT_IN_PRODUCT: ProductSize = ProductSize { cells: 513, inputs: 3, sums: 5 };
/// A vendor's library is checked at the sizes of real layers.
const PRODUCT_SIZES: [ProductSize; 3] = [
    // A convolution.
    ProductSize { cells: 5760, inputs: 144, sums: 32 },
    // An LSTM of tesstrain's network.
    ProductSize { cells: 1917, inputs: 96, sums: 384 },
    // The last LSTM of a stock model.
    ProductSize { cells: 331, inputs: 96, sums: 1536 },
];

/// Networks for the variants, with the widths of their lines. The LSTMs have both axes, all directions, more sequences
/// than a block takes, more steps than a graph holds, and units on both sides of each size that a kernel is compiled
/// for. The convolutions have more cells, filters and inputs than a block takes, and cells that no tile covers.
const VARIANT_CASES: [(&str, &[usize]); 4] = [
    ("[1,6,0,1 S2,1 Lby5 Lrx3 Lrys47 Lbx17 O1c#]", &[19, 1, 3, 5, 2, 7, 4, 18, 1, 6, 3]),
    ("[1,3,0,1 Ct3,3,16 Lfys49 Lrx64 Lbx95 O1c#]", &[5, 1, 3]),
    ("[1,1,0,3 Lfx97 Lrx511 O1c#]", &[3, 2]),
    ("[1,7,0,1 Cr3,5,34 Mp1,2 Ct5,1,3 Mp2,1 O1c#]", &[45, 2, 31]),
];

/// Networks for Muon. Their matrices are wide and tall, of one tile and of several, and the last has none.
const MUON_CASES: [&str; 3] = [NETWORKS[2], "[1,1,0,3 Lfx67 Lrx2 O1c#]", NETWORKS[7]];

/// A function that opens some GPUs of one backend.
type Open<'a> = &'a dyn Fn(&[Setup]) -> Result<Opened>;

/// One part of the whole check.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Check {
    BuiltInMatmul,
    Library,
    Large,
    Int8,
    Training,
    Muon,
    /// A variant other than the general one.
    Variant(Variant),
    /// This is the only check that needs several GPUs.
    Together,
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltInMatmul => write!(out, "every layer matches the reference, with our own matmul"),
            Self::Library => write!(out, "every layer matches the reference, with cuBLAS"),
            Self::Large => write!(out, "large layers, long sums and saturated cells match the reference"),
            Self::Int8 => write!(out, "int8 models match the CPU"),
            Self::Training => write!(out, "{TRAINING_STEPS} training steps track the CPU"),
            Self::Muon => write!(out, "Muon's updates match the reference"),
            Self::Variant(variant) => {
                let layer = if *variant == Variant::Fused { "convolution" } else { "LSTM" };
                write!(out, "the {variant} {layer} matches the reference, and the general one to the bit")
            }
            Self::Together => write!(out, "{TRAINING_STEPS} training steps on all GPUs match one GPU"),
        }
    }
}

impl Check {
    /// Runs the check on the first of `setups`. [`Together`](Self::Together) runs on all of them.
    pub fn run(self, setups: &[Setup], open: Open) -> Result<()> {
        let setups: Vec<Setup> = setups.iter().map(Setup::without_tf32).collect();
        let first = setups.first().ok_or_else(|| device_error("no GPU was named"))?;
        let setup = match self {
            Self::BuiltInMatmul | Self::Large => Setup::built_in(first.number),
            _ => first.clone(),
        };
        let gpu = open(&[setup])?.hardware;
        match self {
            Self::BuiltInMatmul | Self::Library => check_every_layer(&*gpu),
            Self::Large => check_large_layers(&*gpu),
            Self::Int8 => check_int8(&*gpu),
            Self::Training => check_training(&*gpu, &cpu()),
            Self::Muon => check_muon(&*gpu),
            Self::Together => check_training(&*open(&setups)?.hardware, &*gpu),
            Self::Variant(variant) => check_variant(variant, &*gpu),
        }
    }
}

/// Runs the check that every GPU must pass before its first use, and returns the route that passed.
pub(crate) fn quick(setup: &Setup, open: Open) -> Result<MatmulRoute> {
    let Opened { hardware, mut routes } = open(std::slice::from_ref(setup))?;
    let route = routes.swap_remove(0);
    let Err(error) = run_quick(hardware, &route, setup, open) else { return Ok(route) };
    if matches!(error, Error::OutOfMemory(_)) {
        return Err(error);
    }
    Err(device_error(match route {
        MatmulRoute::Library { path, .. } => format!("{} failed its check ({error})", path.display()),
        MatmulRoute::BuiltIn { .. } => {
            format!("it failed its check against the reference ({error}); do not train on it, and update its driver")
        }
    }))
}

/// Checks products, a small step through every kernel and an update by Muon against the reference, and an update by
/// AdamW against the CPU.
fn run_quick(mut gpu: Box<dyn GpuHardware>, route: &MatmulRoute, setup: &Setup, open: Open) -> Result<()> {
    let sizes = if route.is_library() { &PRODUCT_SIZES[..] } else { &[BUILT_IN_PRODUCT] };
    for &ProductSize { cells, inputs, sums } in sizes {
        gpu.check_products(cells, inputs, sums)?;
    }
    if route.uses_tf32() {
        gpu = open(&[setup.without_tf32()])?.hardware;
    }
    let (model, lines) = model_and_lines(EVERY_KERNEL, CLASSES, &WIDTHS[1..3])?;
    Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *gpu.load(&model, &[])?)?;
    check_updates(&model, &lines, Optimiser::Muon, 1, &mut *gpu.load(&model, &[])?)?;
    compare_training(&lines, 1, &mut *gpu.load(&model, &[])?, &mut *cpu().load(&model, &[])?)
}

fn check_every_layer(gpu: &dyn Hardware) -> Result<()> {
    for spec in NETWORKS.into_iter().chain([conformance::MAP]) {
        let (model, lines) = model_and_lines(spec, CLASSES, &WIDTHS)?;
        Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *gpu.load(&model, &[])?)?;
    }
    Ok(())
}

fn check_large_layers(gpu: &dyn Hardware) -> Result<()> {
    let many_units = model_and_lines("[1,1,0,3 Lfx515 O1c#]", CLASSES, &[3, 2])?;
    let many_classes = model_and_lines("[1,1,0,3 Lrx9 O1c#]", 4100, &[5])?;
    let long_lines = model_and_lines("[1,2,0,1 Ct3,3,2 Mp1,1 Lfys3 O1c#]", 7, &[300, 290])?;
    for (model, lines) in [many_units, many_classes, long_lines, conformance::saturated()?] {
        Expected::new(&model, &lines, Dropout::default())?.check_engine(&mut *gpu.load(&model, &[])?)?;
    }
    Ok(())
}

fn check_int8(gpu: &dyn Hardware) -> Result<()> {
    for spec in &NETWORKS[1..] {
        let (model, lines) = model_and_lines(spec, CLASSES, &[23, 1, 12])?;
        let model = conformance::to_int8(&model)?;
        compare_reading(&model, &lines, &mut *gpu.load(&model, &[])?, &mut *cpu().load(&model, &[])?)?;
    }
    Ok(())
}

fn check_training(tested: &dyn Hardware, trusted: &dyn Hardware) -> Result<()> {
    let (model, lines) = model_and_lines(EVERY_KERNEL, CLASSES, &WIDTHS[..3])?;
    compare_training(&lines, TRAINING_STEPS, &mut *tested.load(&model, &[])?, &mut *trusted.load(&model, &[])?)
}

fn check_muon(gpu: &dyn Hardware) -> Result<()> {
    for spec in MUON_CASES {
        let (model, lines) = model_and_lines(spec, CLASSES, &WIDTHS[1..3])?;
        check_updates(&model, &lines, Optimiser::Muon, 2, &mut *gpu.load(&model, &[])?)?;
    }
    Ok(())
}

fn check_variant(variant: Variant, gpu: &dyn Hardware) -> Result<()> {
    let mut cases = Vec::new();
    for (spec, widths) in VARIANT_CASES {
        cases.push(model_and_lines(spec, CLASSES, widths)?);
    }
    cases.push(conformance::saturated()?);

    for (model, lines) in cases {
        let layers = TunedLayer::all_in(model.spec());
        if !layers.iter().any(|&(_, layer)| variant.suits(layer)) {
            continue;
        }
        let tuning = [layers.iter().map(|&(_, layer)| (layer, variant)).collect::<Tuning>()];
        let mut tuned = gpu.load(&model, &tuning)?;
        Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *tuned)?;

        let mut general = gpu.load(&model, &[])?;
        general.learn(&lines, DROPOUT)?;
        if gradient_bits(&mut *tuned)? != gradient_bits(&mut *general)? {
            return Err(Error::Mismatch(format!("the gradient of {} differs from the general kernel's", model.spec())));
        }

        let int8 = conformance::to_int8(&model)?;
        compare_reading(&int8, &lines, &mut *gpu.load(&int8, &tuning)?, &mut *cpu().load(&int8, &[])?)?;
    }
    Ok(())
}

fn model_and_lines(spec: &str, classes: usize, widths: &[usize]) -> Result<(NetworkFile, Vec<Line>)> {
    let model = conformance::model(&spec.parse()?, classes)?;
    let lines = conformance::lines(&model, widths);
    Ok((model, lines))
}

/// One thread of the CPU, with the fastest instructions that it has.
fn cpu() -> Processor {
    Processor { instructions: InstructionSet::available()[0], threads: 1 }
}

fn gradient_bits(engine: &mut dyn Engine) -> Result<Vec<u32>> {
    let (_loss, blocks) = engine.gradient()?;
    let mut bits = Vec::new();
    for block in blocks {
        bits.extend(block.flatten_all()?.to_vec1::<f32>()?.into_iter().map(f32::to_bits));
    }
    Ok(bits)
}
