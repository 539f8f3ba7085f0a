//! Runs the child process in which a driver is tried, so that a crash or a hang becomes a message.

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use ocrtrain_nn::Result;

use crate::error::device_error;

pub(crate) const TIMEOUT_VARIABLE: &str = "OCRTRAIN_PROBE_SECONDS";
/// The first check includes the driver's compilation of the kernels.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// How to start a process that passes its last argument to [`answer`](crate::answer), and prints the result.
#[derive(Clone, Debug)]
pub struct Probe {
    program: PathBuf,
    arguments: Vec<OsString>,
}

/// How a child process ended.
pub(crate) enum Ending {
    Exited { status: ExitStatus, output: String },
    Hung { after: Duration },
}

impl Probe {
    /// The question follows these arguments.
    pub fn new(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self { program: program.into(), arguments: arguments.into_iter().map(Into::into).collect() }
    }

    pub(crate) fn run(&self, question: &str) -> Result<Ending> {
        let timeout = timeout()?;
        let cannot = |cause| device_error(format!("cannot run the process that tries the GPU: {cause}"));
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(question).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(cannot)?;
        // A driver may print more than a pipe holds, so the output is read while the child runs.
        let reader = child.stdout.take().map(|mut pipe| {
            thread::spawn(move || {
                let mut bytes = Vec::new();
                let _ = pipe.read_to_end(&mut bytes);
                String::from_utf8_lossy(&bytes).into_owned()
            })
        });
        let started = Instant::now();
        while started.elapsed() <= timeout {
            if let Some(status) = child.try_wait().map_err(cannot)? {
                let output = reader.and_then(|reader| reader.join().ok()).unwrap_or_default();
                return Ok(Ending::Exited { status, output });
            }
            thread::sleep(Duration::from_millis(2));
        }
        // It is not waited for: a process that is stuck in the driver may never end.
        let _ = child.kill();
        Ok(Ending::Hung { after: timeout })
    }
}

fn timeout() -> Result<Duration> {
    let Ok(text) = env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    let timeout = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.ok_or_else(|| device_error(format!("{TIMEOUT_VARIABLE} is not a number of seconds")))
}
