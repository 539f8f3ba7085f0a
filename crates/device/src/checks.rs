//! Proof that a GPU computes what it should.

use std::fmt;

use ocrtrain_cpu::InstructionSet;
use ocrtrain_gpu::{LstmLayer, Tuning, Variant};
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::conformance::{self, DROPOUT, Expected, NETWORKS, compare_reading, compare_training};
use ocrtrain_nn::{Dropout, Engine, Error, Line, Result};
use serde::{Deserialize, Serialize};

use crate::backend::{Opened, Route, Setup};
use crate::failure;
use crate::hardware::{Hardware, Processor};

/// Odd on purpose, with a line of a single step.
const WIDTHS: [usize; 5] = [29, 3, 16, 41, 17];
/// The outputs of the small models.
pub(crate) const CLASSES: usize = 19;
/// The one of [`NETWORKS`] that uses every kernel.
const EVERY_KERNEL: &str = NETWORKS[1];
const STEPS: u64 = 20;
/// The cells, inputs and sums of layers that a library's products are checked on: a convolution, an LSTM of the default
/// network, and the last LSTM of a stock model.
const PRODUCT_SIZES: [(usize, usize, usize); 3] = [(5760, 144, 32), (1917, 96, 384), (331, 96, 1536)];
/// Networks for the LSTM variants, with the widths of their lines. They have both axes, all directions, more sequences
/// than a block takes, more steps than a graph holds, and units on both sides of each size that a kernel is compiled for.
const VARIANT_CASES: [(&str, &[usize]); 3] = [
    ("[1,6,0,1 S2,1 Lby5 Lrx3 Lrys47 Lbx17 O1c#]", &[19, 1, 3, 5, 2, 7, 4, 18, 1, 6, 3]),
    ("[1,3,0,1 Ct3,3,16 Lfys49 Lrx64 Lbx95 O1c#]", &[5, 1, 3]),
    ("[1,1,0,3 Lfx97 Lrx511 O1c#]", &[3, 2]),
];

/// Opens some GPUs of one backend.
type Open<'a> = &'a dyn Fn(&[Setup]) -> Result<Opened>;

/// One part of the whole check.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Check {
    BuiltInMatmul,
    Library,
    Large,
    Int8,
    Training,
    Variant(Variant),
    /// The only one that needs several GPUs.
    Together,
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltInMatmul => write!(out, "every layer matches the reference, with our own matmul"),
            Self::Library => write!(out, "every layer matches the reference, with cuBLAS"),
            Self::Large => write!(out, "large layers, long sums and saturated cells match the reference"),
            Self::Int8 => write!(out, "int8 models match the CPU"),
            Self::Training => write!(out, "{STEPS} training steps track the CPU"),
            Self::Variant(variant) => {
                write!(out, "the {variant} LSTM matches the reference, and the general one to the bit")
            }
            Self::Together => write!(out, "{STEPS} training steps on all GPUs match one GPU"),
        }
    }
}

fn model(spec: &str, classes: usize) -> Result<Model> {
    conformance::model(&spec.parse()?, classes)
}

fn with_lines(spec: &str, classes: usize, widths: &[usize]) -> Result<(Model, Vec<Line>)> {
    let model = model(spec, classes)?;
    let lines = conformance::lines(&model, widths);
    Ok((model, lines))
}

fn as_int8(model: &Model) -> Result<Model> {
    Ok(Model::from_traineddata(&model.to_traineddata(Precision::Int8)?)?)
}

fn on_cpu(model: &Model) -> Result<Box<dyn Engine>> {
    Processor { instructions: InstructionSet::available()[0], threads: 1 }.load(model, &[])
}

/// A small step through every kernel against the reference, an update against the CPU, and any library's products at
/// real sizes. Returns the route that passed.
pub(crate) fn quick(gpu: &Setup, open: Open) -> Result<Route> {
    let Opened { hardware, mut routes } = open(std::slice::from_ref(gpu))?;
    let route = routes.swap_remove(0);
    let check = || {
        if matches!(route, Route::Library { .. }) {
            for (cells, inputs, sums) in PRODUCT_SIZES {
                hardware.check_products(cells, inputs, sums)?;
            }
        }
        let hardware = if matches!(route, Route::Library { uses_tf32: true, .. }) {
            open(&[gpu.exact()])?.hardware
        } else {
            hardware
        };
        let (model, lines) = with_lines(EVERY_KERNEL, CLASSES, &WIDTHS[1..3])?;
        Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *hardware.load(&model, &[])?)?;
        compare_training(&lines, 1, &mut *hardware.load(&model, &[])?, &mut *on_cpu(&model)?)
    };
    match (check(), &route) {
        (Ok(()), _) => Ok(route),
        (Err(error @ Error::OutOfMemory(_)), _) => Err(error),
        (Err(error), Route::Library { path, .. }) => {
            Err(failure(format!("{} failed its check ({error})", path.display())))
        }
        (Err(error), Route::BuiltIn { .. }) => Err(failure(format!(
            "it failed its check against the reference ({error}); do not train on it, and update its driver"
        ))),
    }
}

impl Check {
    /// Runs on the first of `gpus` or, for [`Together`](Self::Together), on all of them.
    pub fn run(self, gpus: &[Setup], open: Open) -> Result<()> {
        let exact: Vec<Setup> = gpus.iter().map(Setup::exact).collect();
        let first = exact.first().ok_or_else(|| failure("no GPU was named"))?;
        let is_built_in = matches!(self, Self::BuiltInMatmul | Self::Large);
        let gpu = open(&[if is_built_in { Setup::built_in(first.number) } else { first.clone() }])?.hardware;
        match self {
            Self::BuiltInMatmul | Self::Library => {
                for spec in NETWORKS {
                    let (model, lines) = with_lines(spec, CLASSES, &WIDTHS)?;
                    Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *gpu.load(&model, &[])?)?;
                }
            }
            Self::Large => {
                for (model, lines) in [
                    with_lines("[1,1,0,3 Lfx515 O1c#]", CLASSES, &[3, 2])?,
                    with_lines("[1,1,0,3 Lrx9 O1c#]", 4100, &[5])?,
                    with_lines("[1,2,0,1 Ct3,3,2 Mp1,1 Lfys3 O1c#]", 7, &[300, 290])?,
                    conformance::saturated()?,
                ] {
                    Expected::new(&model, &lines, Dropout::default())?.check_engine(&mut *gpu.load(&model, &[])?)?;
                }
            }
            Self::Int8 => {
                for spec in &NETWORKS[1..] {
                    let model = as_int8(&model(spec, CLASSES)?)?;
                    let lines = conformance::lines(&model, &[23, 1, 12]);
                    compare_reading(&model, &lines, &mut *gpu.load(&model, &[])?, &mut *on_cpu(&model)?)?;
                }
            }
            Self::Training => {
                let (model, lines) = with_lines(EVERY_KERNEL, CLASSES, &WIDTHS[..3])?;
                compare_training(&lines, STEPS, &mut *gpu.load(&model, &[])?, &mut *on_cpu(&model)?)?;
            }
            Self::Together => {
                let (model, lines) = with_lines(EVERY_KERNEL, CLASSES, &WIDTHS[..3])?;
                let mut all = open(&exact)?.hardware.load(&model, &[])?;
                compare_training(&lines, STEPS, &mut *all, &mut *gpu.load(&model, &[])?)?;
            }
            Self::Variant(variant) => check_variant(variant, &*gpu)?,
        }
        Ok(())
    }
}

fn check_variant(variant: Variant, gpu: &dyn Hardware) -> Result<()> {
    let cases = VARIANT_CASES.into_iter().map(|(spec, widths)| with_lines(spec, CLASSES, widths));
    for case in cases.chain([conformance::saturated()]) {
        let (model, lines) = case?;
        let layers = LstmLayer::all_in(model.spec());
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

        let int8 = as_int8(&model)?;
        compare_reading(&int8, &lines, &mut *gpu.load(&int8, &tuning)?, &mut *on_cpu(&int8)?)?;
    }
    Ok(())
}

fn gradient_bits(engine: &mut dyn Engine) -> Result<Vec<u32>> {
    let mut bits = Vec::new();
    for block in engine.gradient()?.1 {
        bits.extend(block.flatten_all()?.to_vec1::<f32>()?.into_iter().map(f32::to_bits));
    }
    Ok(bits)
}
