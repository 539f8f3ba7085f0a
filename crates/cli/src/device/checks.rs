//! Proof that a GPU computes what it should.

use anyhow::{Context, Result};
use ocrtrain_cuda::{Cuda, Gpu, Matmul};
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::Dropout;
use ocrtrain_nn::conformance::{self, DROPOUT, Expected, NETWORKS, check_reading, check_training};

use super::Host;

/// Odd on purpose, with a line of a single step.
const WIDTHS: [usize; 5] = [29, 3, 16, 41, 17];
/// The outputs of the small models.
pub const CLASSES: usize = 19;
const STEPS: u64 = 20;

/// The checks of [`thorough`]. The last needs several GPUs.
pub const NAMES: [&str; 6] = [
    "every layer matches the reference, with our own matmul",
    "every layer matches the reference, with cuBLAS",
    "large layers, long sums and saturated cells match the reference",
    "int8 models match the CPU",
    "20 training steps track the CPU",
    "20 training steps on all GPUs match one GPU",
];
pub const WITH_CUBLAS: usize = 1;
/// The route of a lane that uses cuBLAS.
pub const CUBLAS: &str = "cuBLAS";

fn model(spec: &str, classes: usize) -> Result<Model> {
    Ok(conformance::model(&spec.parse()?, classes)?)
}

/// Which matrix product a lane uses, and why.
pub fn route(lane: &Cuda) -> String {
    lane.without_cublas().map_or(CUBLAS.into(), |reason| format!("built-in matmul: {reason}"))
}

/// A small step through every kernel against the reference, and an update against the CPU. Returns the route.
pub fn quick(gpu: &Gpu, host: &Host) -> Result<String> {
    let model = model(NETWORKS[1], CLASSES)?;
    let (lines, lane) = (conformance::lines(&model, &WIDTHS[1..3]), gpu.lane(host.matmul)?);
    let route = route(&lane);
    let check = || {
        Expected::new(&model, &lines, DROPOUT)?.check(vec![lane])?;
        check_training(&model, &lines, 1, vec![gpu.lane(host.matmul)?], host.lanes())
    };
    check()
        .map_err(|error| anyhow::anyhow!("it failed its check against the reference ({error}); do not train on it"))?;
    Ok(route)
}

/// One of [`NAMES`], on the first of `numbers` or, for the last, on all of them.
pub fn thorough(check: usize, numbers: &[usize], host: &Host) -> Result<()> {
    let gpus = numbers.iter().map(|&number| Gpu::open(number)).collect::<Result<Vec<_>, _>>()?;
    let first = gpus.first().context("no GPU was named")?;
    let lane = |matmul| first.lane(matmul).map(|lane| vec![lane]);
    let small = model(NETWORKS[1], CLASSES)?;
    match check {
        0 | WITH_CUBLAS => {
            for spec in NETWORKS {
                let model = model(spec, CLASSES)?;
                let matmul = if check == WITH_CUBLAS { Matmul::Auto } else { Matmul::BuiltIn };
                Expected::new(&model, &conformance::lines(&model, &WIDTHS), DROPOUT)?.check(lane(matmul)?)?;
            }
        }
        2 => {
            let with_lines = |spec, classes, widths: &[usize]| {
                model(spec, classes).map(|model| (model.clone(), conformance::lines(&model, widths)))
            };
            for (model, lines) in [
                with_lines("[1,1,0,3 Lfx515 O1c#]", CLASSES, &[3, 2])?,
                with_lines("[1,1,0,3 Lrx9 O1c#]", 4100, &[5])?,
                with_lines("[1,2,0,1 Ct3,3,2 Mp1,1 Lfys3 O1c#]", 7, &[300, 290])?,
                conformance::saturated()?,
            ] {
                Expected::new(&model, &lines, Dropout::default())?.check(lane(Matmul::BuiltIn)?)?;
            }
        }
        3 => {
            for spec in &NETWORKS[1..] {
                let model = Model::from_traineddata(&model(spec, CLASSES)?.to_traineddata(Precision::Int8)?)?;
                check_reading(&model, &conformance::lines(&model, &[23, 1, 12]), lane(host.matmul)?, host.lanes())?;
            }
        }
        4 => {
            check_training(&small, &conformance::lines(&small, &WIDTHS[..3]), STEPS, lane(host.matmul)?, host.lanes())?
        }
        _ => {
            let all = gpus.iter().map(|gpu| gpu.lane(host.matmul)).collect::<Result<Vec<_>, _>>()?;
            check_training(&small, &conformance::lines(&small, &WIDTHS[..3]), STEPS, all, lane(host.matmul)?)?;
        }
    }
    Ok(())
}
