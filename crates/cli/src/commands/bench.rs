//! `ocrtrain bench`

use anyhow::Result;
use ocrtrain_device::{BatchTiming, Bench, LayerKernel, Measurement, VariantTiming};
use ocrtrain_model::Spec;
use serde_json::{Value, json};

use super::between;
use crate::device::DeviceArguments;
use crate::report::{self, field};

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

impl Arguments {
    pub fn run(self) -> Result<()> {
        let host = self.device.host()?;
        let spec = super::net_spec(self.net_spec.as_deref())?.unwrap_or_default();
        let bench = Bench::new(&self.device.device, &host)?;
        for cause in &bench.passed_over {
            report::message(field("passed over", cause));
        }
        let starting = |device: &str| report::message(format_args!("timing {device}"));
        let results = bench.run(&spec, &self.batch_sizes, self.seconds, starting)?;
        if self.json {
            let devices: Vec<Value> = results.iter().map(to_json).collect();
            return report::json(&json!({ "net_spec": spec.to_string(), "devices": devices }));
        }
        table(&spec, &results).into_iter().chain(results.iter().flat_map(kernel_rows)).try_for_each(report::result)
    }
}

fn lines_per_second(batch: &BatchTiming) -> f64 {
    batch.batch_size as f64 / batch.step_seconds
}

fn milliseconds(seconds: f64) -> f64 {
    1000.0 * seconds
}

fn to_json(measured: &Measurement) -> Value {
    let variant = |VariantTiming { variant, outcome, .. }: &VariantTiming| json!({ "variant": variant, "ms": outcome.clone().ok().map(milliseconds), "problem": outcome.as_ref().err() });
    let kernel = |LayerKernel { layer, chosen, timings, .. }: &LayerKernel| json!({ "layer": layer, "chosen": chosen, "variants": timings.iter().map(variant).collect::<Vec<_>>() });
    let batch = |batch: &BatchTiming| {
        json!({
            "batch_size": batch.batch_size,
            "lines_per_second": lines_per_second(batch),
            "step_ms": milliseconds(batch.step_seconds),
            "compute_ms": milliseconds(batch.compute_seconds),
            "transfer_ms": milliseconds(batch.transfer_seconds),
            "kernels": batch.kernels.iter().map(kernel).collect::<Vec<_>>(),
        })
    };
    json!({
        "device": measured.device,
        "description": measured.description,
        "startup_seconds": measured.startup_seconds,
        "matmul_gflops": measured.matmul_gflops,
        "batches": measured.batches.iter().map(batch).collect::<Vec<_>>(),
        "wins_from_batch_size": measured.wins_from_batch_size,
    })
}

fn table(spec: &Spec, results: &[Measurement]) -> Vec<String> {
    let row = |label: &str, cell: &dyn Fn(&Measurement) -> String| {
        format!("{label:<30}{}", results.iter().map(|measured| format!("{:>12}", cell(measured))).collect::<String>())
    };
    let mut rows = vec![field("network", spec)];
    rows.extend(results.iter().map(|measured| field(&measured.device, &measured.description)));
    rows.extend([
        String::new(),
        row("", &|measured| measured.device.clone()),
        row("start-up, s", &|measured| format!("{:.2}", measured.startup_seconds)),
        row("matmul, GFLOP/s", &|measured| format!("{:.1}", measured.matmul_gflops)),
    ]);
    for (index, BatchTiming { batch_size, .. }) in results[0].batches.iter().enumerate() {
        rows.extend([
            row(&format!("batches of {batch_size}, lines/s"), &|measured| {
                format!("{:.1}", lines_per_second(&measured.batches[index]))
            }),
            row("  compute, ms a step", &|measured| {
                format!("{:.2}", milliseconds(measured.batches[index].compute_seconds))
            }),
            row("  transfer, ms a step", &|measured| {
                format!("{:.2}", milliseconds(measured.batches[index].transfer_seconds))
            }),
        ]);
    }
    rows.extend(results[1..].iter().map(|measured| match measured.wins_from_batch_size {
        Some(size) => format!("{} beats the CPU from a batch size of {size}", measured.device),
        None => format!("{} does not beat the CPU at the largest of these batch sizes", measured.device),
    }));
    rows
}

/// The variant that won for each layer and batch size, and then the time of each that was tried.
fn kernel_rows(measured: &Measurement) -> Vec<String> {
    let describe = |VariantTiming { variant, outcome, .. }: &VariantTiming| match outcome {
        Ok(seconds) => format!("{variant} {:.3}", milliseconds(*seconds)),
        Err(cause) => format!("{variant} failed ({cause})"),
    };
    let mut rows = Vec::new();
    for BatchTiming { batch_size, kernels, .. } in &measured.batches {
        for LayerKernel { layer, chosen, timings, .. } in kernels {
            let tried = timings.iter().map(describe).collect::<Vec<_>>().join(", ");
            let label = format!("{layer} in batches of {batch_size}");
            rows.push(format!("{label:<30}{:<13}{tried}", chosen.to_string()).trim_end().into());
        }
    }
    if !rows.is_empty() {
        let heading =
            format!("LSTM kernels on {}: the winner, and each one's ms for a batch of short lines", measured.device);
        rows.splice(..0, [String::new(), heading]);
    }
    rows
}
