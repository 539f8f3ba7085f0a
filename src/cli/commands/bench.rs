//! `ocrtrain bench`

use anyhow::Result;
use ocrtrain_device::{BatchTiming, Bench, LayerKernel, Measurement, VariantTiming};
use ocrtrain_job::compute::Compute;
use ocrtrain_job::models::net_spec_or_default;
use ocrtrain_job::phrases::Field;
use ocrtrain_model::Spec;
use serde_json::{Value, json};

use crate::ComputeConfig;
use crate::cli::program::with_probe;
use crate::cli::terminal::{self, field, result};
use crate::cli::values::between;

/// Time the CPU and the GPUs side by side. With --device, only that device is compared with the CPU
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
    compute: ComputeConfig,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let config = with_probe(&self.compute);
        let compute = Compute::start(&config)?;
        let spec = net_spec_or_default(self.net_spec.as_deref())?;
        let results = compute.install(|| {
            let bench = Bench::new(&config.device, compute.host())?;
            for cause in &bench.passed_over {
                terminal::message(Field::new("passed over", cause));
            }
            bench.run(&spec, &self.batch_sizes, self.seconds, |device| {
                terminal::message(format_args!("timing {device}"))
            })
        })?;

        if self.json {
            let devices: Value = results.iter().map(measurement_json).collect();
            terminal::json(&json!({ "net_spec": spec.to_string(), "devices": devices }));
            return Ok(());
        }
        print_table(&spec, &results);
        for measured in &results {
            print_kernels(measured);
        }
        Ok(())
    }
}

fn lines_per_second(batch: &BatchTiming) -> f64 {
    batch.batch_size as f64 / batch.step_seconds
}

fn milliseconds(seconds: f64) -> f64 {
    1000.0 * seconds
}

fn measurement_json(measured: &Measurement) -> Value {
    json!({
        "device": measured.device,
        "description": measured.description,
        "startup_seconds": measured.startup_seconds,
        "matmul_gflops": measured.matmul_gflops,
        "batches": measured.batches.iter().map(batch_json).collect::<Value>(),
        "wins_from_batch_size": measured.wins_from_batch_size,
    })
}

fn batch_json(batch: &BatchTiming) -> Value {
    json!({
        "batch_size": batch.batch_size,
        "lines_per_second": lines_per_second(batch),
        "step_ms": milliseconds(batch.step_seconds),
        "compute_ms": milliseconds(batch.compute_seconds),
        "transfer_ms": milliseconds(batch.transfer_seconds),
        "kernels": batch.kernels.iter().map(kernel_json).collect::<Value>(),
    })
}

fn kernel_json(kernel: &LayerKernel) -> Value {
    let variant = |timing: &VariantTiming| {
        json!({
            "variant": timing.variant,
            "ms": timing.outcome.clone().ok().map(milliseconds),
            "problem": timing.outcome.as_ref().err(),
        })
    };
    let variants: Value = kernel.timings.iter().map(variant).collect();
    json!({ "layer": kernel.layer, "chosen": kernel.chosen, "variants": variants })
}

/// Each device has a column. The first is the CPU's.
fn print_table(spec: &Spec, results: &[Measurement]) {
    let row = |label: &str, cell: &dyn Fn(&Measurement) -> String| {
        let cells: String = results.iter().map(|measured| format!("{:>12}", cell(measured))).collect();
        result(format_args!("{label:<30}{cells}"));
    };
    field("network", spec);
    for measured in results {
        field(&measured.device, &measured.description);
    }
    result("");
    row("", &|measured| measured.device.clone());
    row("start-up, s", &|measured| format!("{:.2}", measured.startup_seconds));
    row("matmul, GFLOP/s", &|measured| format!("{:.1}", measured.matmul_gflops));
    for (index, batch) in results[0].batches.iter().enumerate() {
        let label = format!("batches of {}, lines/s", batch.batch_size);
        row(&label, &|measured| format!("{:.1}", lines_per_second(&measured.batches[index])));
        row("  compute, ms a step", &|measured| {
            format!("{:.2}", milliseconds(measured.batches[index].compute_seconds))
        });
        row("  transfer, ms a step", &|measured| {
            format!("{:.2}", milliseconds(measured.batches[index].transfer_seconds))
        });
    }
    for Measurement { device, wins_from_batch_size, .. } in &results[1..] {
        match wins_from_batch_size {
            Some(size) => result(format_args!("{device} beats the CPU from a batch size of {size}")),
            None => result(format_args!("{device} does not beat the CPU at the largest of these batch sizes")),
        }
    }
}

/// Prints the variant that won for each layer and batch size, and then the time of each that was tried.
fn print_kernels(measured: &Measurement) {
    if measured.batches.iter().all(|batch| batch.kernels.is_empty()) {
        return;
    }
    let describe = |timing: &VariantTiming| match &timing.outcome {
        Ok(seconds) => format!("{} {:.3}", timing.variant, milliseconds(*seconds)),
        Err(cause) => format!("{} failed ({cause})", timing.variant),
    };
    result("");
    result(format_args!(
        "LSTM kernels on {}: the winner, and each one's ms for a batch of short lines",
        measured.device
    ));
    for batch in &measured.batches {
        for kernel in &batch.kernels {
            let label = format!("{} in batches of {}", kernel.layer, batch.batch_size);
            let tried: Vec<_> = kernel.timings.iter().map(describe).collect();
            result(format!("{label:<30}{:<13}{}", kernel.chosen.to_string(), tried.join(", ")).trim_end());
        }
    }
}
