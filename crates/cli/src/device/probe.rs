//! Questions that only the driver can answer. Each is put to a child process, so that a crash or a hang becomes a
//! message.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use ocrtrain_cuda::{Gpu, Inventory, cublas_version};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, to_value};

use super::{Host, checks, timing};
use crate::report;

const TIMEOUT_VARIABLE: &str = "OCRTRAIN_PROBE_SECONDS";
/// The first check includes the driver's compilation of the kernels.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Answered by [`Installed`].
    List,
    /// Answered by the matmul route that passed.
    Check { gpu: usize },
    /// Answered by nothing, if one of the [`checks::NAMES`] passes.
    Thorough { gpus: Vec<usize>, check: usize },
    /// Answered by lines a second.
    Speed { gpu: usize, spec: String, batch_size: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Installed {
    pub inventory: Inventory,
    pub cublas: Option<String>,
}

impl Question {
    pub fn ask<T: DeserializeOwned>(&self) -> Result<T> {
        let timeout = match std::env::var(TIMEOUT_VARIABLE) {
            Ok(text) => (text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
                .with_context(|| format!("{TIMEOUT_VARIABLE} is not a number of seconds"))?,
            Err(_) => DEFAULT_TIMEOUT,
        };
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["probe", &serde_json::to_string(self)?])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (mut child, started) =
            (command.spawn().context("cannot start the process that tries the GPU")?, Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > timeout {
                // It is not waited for: a process that is stuck in the driver may never end.
                let _ = child.kill();
                bail!("the NVIDIA driver did not answer in {timeout:?}; try nvidia-smi, or raise {TIMEOUT_VARIABLE}");
            }
            std::thread::sleep(Duration::from_millis(2));
        };
        let mut output = String::new();
        child.stdout.take().context("no output")?.read_to_string(&mut output)?;
        // A library may have printed something of its own.
        match output.lines().rev().find_map(|row| serde_json::from_str::<Result<T, String>>(row).ok()) {
            Some(answer) => answer.map_err(|cause| anyhow!(cause)),
            None => bail!(
                "the NVIDIA driver or cuBLAS crashed ({status}); reinstall the driver, or try OCRTRAIN_MATMUL=builtin"
            ),
        }
    }

    fn answer(self) -> Result<Value> {
        let host = Host::new(None)?;
        Ok(match self {
            Self::List => {
                let inventory = Inventory::take()?;
                to_value(Installed { inventory, cublas: host.may_use_cublas().then(cublas_version).flatten() })?
            }
            Self::Check { gpu } => to_value(checks::quick(&Gpu::open(gpu)?, &host)?)?,
            Self::Thorough { gpus, check } => to_value(checks::thorough(check, &gpus, &host)?)?,
            Self::Speed { gpu, spec, batch_size } => {
                to_value(timing::profile(vec![Gpu::open(gpu)?.lane(host.matmul)?], &spec.parse()?, batch_size)?)?
            }
        })
    }
}

/// Answers a question about the GPUs for another ocrtrain process
#[derive(clap::Args)]
pub struct Arguments {
    question: String,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let answer = serde_json::from_str::<Question>(&self.question)?.answer();
        report::json(&answer.map_err(|error| format!("{error:#}")))
    }
}
