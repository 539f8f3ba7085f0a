//! `ocrtrain bench`

use std::time::Instant;

use anyhow::{Context, Result};
use ocrtrain_model::Spec;
use ocrtrain_nn::Kernels;
use ocrtrain_nn::conformance::{self, DROPOUT, Expected};
use serde::Serialize;

use super::between;
use crate::device::request::{Request, spell};
use crate::device::timing::{self, Workload};
use crate::device::{DeviceArguments, checks, survey::Survey};
use crate::report;

/// Time the CPU and the GPUs side by side. With --device, only that one is set beside the CPU
#[derive(clap::Args)]
pub struct Arguments {
    /// The network [default: that of train]
    #[arg(long, value_name = "VGSL")]
    net_spec: Option<String>,
    /// The batch sizes to time
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1,4,8,16,64,256")]
    #[arg(value_parser = between(1usize, 4096))]
    batch_sizes: Vec<usize>,
    /// How long to spend on each figure
    #[arg(long, value_name = "SECONDS", default_value_t = 1.0, value_parser = between(0.0, 3600.0))]
    seconds: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArguments,
}

#[derive(Serialize)]
struct Measured {
    device: String,
    description: String,
    /// From nothing to the end of a first step on one line.
    startup_seconds: f64,
    matmul_gflops: f64,
    batches: Vec<Batch>,
    /// The smallest batch size from which this device always beats the CPU.
    wins_from_batch_size: Option<usize>,
}

#[derive(Serialize)]
struct Batch {
    batch_size: usize,
    lines_per_second: f64,
    step_ms: f64,
    compute_ms: f64,
    /// Measured alone. In training it overlaps the step before.
    transfer_ms: f64,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        let host = self.device.host()?;
        let spec = super::net_spec(self.net_spec.as_deref())?.unwrap_or_default();
        self.batch_sizes.sort_unstable();
        self.batch_sizes.dedup();
        let gpus = self.gpus()?;

        let mut results = vec![self.measure("cpu".into(), host.to_string(), &spec, || Ok(host.lanes()))?];
        for (gpus, description) in gpus {
            let mut measured = self.measure(spell(&gpus), description, &spec, || host.gpu_lanes(&gpus))?;
            let pairs = measured.batches.iter().zip(&results[0].batches).rev();
            let wins = pairs.take_while(|(gpu, cpu)| gpu.lines_per_second > cpu.lines_per_second);
            measured.wins_from_batch_size = wins.last().map(|(batch, _)| batch.batch_size);
            results.push(measured);
        }
        if self.json {
            return report::json(&serde_json::json!({ "net_spec": spec.to_string(), "devices": results }));
        }
        table(&spec, &results).into_iter().try_for_each(report::result)
    }

    /// The GPUs to time, alone or together, with their descriptions. All have passed their check.
    fn gpus(&self) -> Result<Vec<(Vec<usize>, String)>> {
        let request = &self.device.device;
        if request == &Request::Cpu {
            return Ok(Vec::new());
        }
        let survey = match Survey::take(self.device.refresh_profile) {
            Ok(survey) => survey,
            Err(cause) if request == &Request::Auto => {
                report::message(format_args!("timing only the CPU: {cause:#}"));
                return Ok(Vec::new());
            }
            Err(cause) => return Err(cause.context("cannot use CUDA")),
        };
        let describe = |gpu: usize| -> Result<String> {
            let checked = || Ok::<_, anyhow::Error>(format!("{}, {}", survey.describe(gpu)?.name, survey.health(gpu)?));
            checked().with_context(|| format!("cannot use cuda:{gpu}"))
        };
        if let Request::Gpus(gpus) = request {
            return Ok(vec![(
                gpus.clone(),
                gpus.iter().map(|&gpu| describe(gpu)).collect::<Result<Vec<_>>>()?.join("; "),
            )]);
        }
        let healthy = |gpu| {
            describe(gpu)
                .inspect_err(|cause| report::message(format_args!("{cause:#}")))
                .ok()
                .map(|text| (vec![gpu], text))
        };
        let found: Vec<_> =
            survey.gpus().filter_map(healthy).take(if request == &Request::AnyGpu { 1 } else { usize::MAX }).collect();
        anyhow::ensure!(request == &Request::Auto || !found.is_empty(), "cannot use any GPU");
        Ok(found)
    }

    fn measure<K: Kernels>(
        &self,
        device: String,
        description: String,
        spec: &Spec,
        open: impl Fn() -> Result<Vec<K>>,
    ) -> Result<Measured> {
        report::message(format_args!("timing {device}"));
        let started = Instant::now();
        // While this lives, the device stays open.
        let _first = Workload::start(open()?, spec, 1)?;
        let startup_seconds = started.elapsed().as_secs_f64();

        let model = conformance::model(spec, checks::CLASSES)?;
        let width = (1..).find(|&width| spec.steps(width) >= 5).unwrap_or(0);
        let lines = conformance::lines(&model, &[width, 2 * width]);
        Expected::new(&model, &lines, DROPOUT)?.check(open()?).with_context(|| format!("{device} was not timed"))?;

        let time = |&batch_size: &usize| -> Result<Batch> {
            let mut workload = Workload::start(open()?, spec, batch_size)?;
            let (step, transfer) =
                (workload.time(self.seconds)?, workload.time_transfer(open()?.swap_remove(0), self.seconds / 10.0)?);
            let [step_ms, compute_ms, transfer_ms] =
                [step.wall, step.compute, transfer].map(|seconds| 1000.0 * seconds);
            Ok(Batch { batch_size, lines_per_second: batch_size as f64 / step.wall, step_ms, compute_ms, transfer_ms })
        };
        let batches = self.batch_sizes.iter().map(time).collect::<Result<_>>()?;
        let matmul_gflops = timing::matmul(open()?, self.seconds)?;
        Ok(Measured { device, description, startup_seconds, matmul_gflops, batches, wins_from_batch_size: None })
    }
}

fn table(spec: &Spec, results: &[Measured]) -> Vec<String> {
    let row = |label: &str, cell: &dyn Fn(&Measured) -> String| {
        format!("{label:<30}{}", results.iter().map(|measured| format!("{:>12}", cell(measured))).collect::<String>())
    };
    let mut rows = vec![report::field("network", spec)];
    rows.extend(results.iter().map(|measured| report::field(&measured.device, &measured.description)));
    rows.extend([
        String::new(),
        row("", &|measured| measured.device.clone()),
        row("start-up, s", &|measured| format!("{:.2}", measured.startup_seconds)),
        row("matmul, GFLOP/s", &|measured| format!("{:.1}", measured.matmul_gflops)),
    ]);
    for (index, Batch { batch_size, .. }) in results[0].batches.iter().enumerate() {
        rows.extend([
            row(&format!("batches of {batch_size}, lines/s"), &|measured| {
                format!("{:.1}", measured.batches[index].lines_per_second)
            }),
            row("  compute, ms a step", &|measured| format!("{:.2}", measured.batches[index].compute_ms)),
            row("  transfer, ms a step", &|measured| format!("{:.2}", measured.batches[index].transfer_ms)),
        ]);
    }
    rows.extend(results[1..].iter().map(|measured| match measured.wins_from_batch_size {
        Some(size) => format!("{} beats the CPU from a batch size of {size}", measured.device),
        None => format!("{} does not beat the CPU at the largest of these batch sizes", measured.device),
    }));
    rows
}
