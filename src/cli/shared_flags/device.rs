//! The flags that choose the threads and the device.

use std::path::PathBuf;

use ocrtrain_device::Request;
use ocrtrain_job::compute::ComputeConfig;

/// The flags of every command that runs a network.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Device")]
pub struct DeviceFlags {
    /// Where to compute: auto (the fastest that works), cpu, cuda or opencl (the first GPU of that kind that works), one
    /// GPU such as cuda:0, or several together such as opencl:0,1 [default: auto]
    #[arg(long, value_name = "D", env = "OCRTRAIN_DEVICE")]
    device: Option<Request>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", env = "OCRTRAIN_THREADS")]
    threads: Option<usize>,
    /// Check and time the GPUs again, whatever is known from earlier runs
    #[arg(long)]
    refresh_profile: bool,
}

impl DeviceFlags {
    /// The device, if the flag or its variable names one.
    pub fn device(&self) -> Option<Request> {
        self.device.clone()
    }

    /// The settings, with the program in which GPU drivers are tried.
    pub fn config(&self, probe_program: Option<PathBuf>) -> ComputeConfig {
        let mut config = ComputeConfig::default();
        config.device = self.device().unwrap_or_default();
        config.threads = self.threads;
        config.refresh_profile = self.refresh_profile;
        config.probe_program = probe_program;
        config
    }
}
