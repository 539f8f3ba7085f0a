//! Runs the questions that load a GPU's driver apart from the caller, so that a failing driver becomes a message.

use std::any::Any;
use std::ffi::OsString;
use std::io::{self, Read};
use std::panic::{self, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use ocrtrain_nn::Result;

use crate::answer::answer;
use crate::error::device_error;

pub(crate) const TIMEOUT_VARIABLE: &str = "OCRTRAIN_PROBE_SECONDS";
/// The limit is long because the first check includes the driver's compilation of the kernels.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The reference network recurses along its whole graph, and drivers run their compilers on the calling thread. So a
/// probe's threads get twice the stack that a process's main thread usually has, rather than a quarter of it.
const STACK_BYTES: usize = 16 << 20;

/// Where GPUs are listed, checked and timed before they are used.
///
/// That work loads the GPU's driver, which may be broken. [`Probe::new`] does it in a child process, and so survives a
/// driver that crashes. [`Probe::in_process`] needs no other program, but does not survive one. Both give up on a
/// question after two minutes, or after the number of seconds in `OCRTRAIN_PROBE_SECONDS`.
#[derive(Clone, Debug)]
pub struct Probe(Isolation);

#[derive(Clone, Debug)]
enum Isolation {
    Process { program: PathBuf, arguments: Vec<OsString> },
    Thread,
}

/// How the work on a question ended.
#[derive(Debug)]
pub(crate) enum Ending {
    /// The child process ended. Its output has no answer if it crashed.
    Exited { status: ExitStatus, output: String },
    /// The thread returned this answer.
    Returned { output: String },
    /// The thread panicked.
    Panicked { message: String },
    /// The time ran out.
    Hung { after: Duration },
}

impl Probe {
    /// Answers each question in a child process. A driver that crashes or hangs there only gives an error here.
    ///
    /// `program` is started with `arguments` and then the question. It must pass that last argument to [`answer()`],
    /// and print the result on a line of its own.
    pub fn new(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self(Isolation::Process { program: program.into(), arguments })
    }

    /// Answers each question on a thread of this process, for a program that cannot be started again as a probe.
    ///
    /// **If a driver crashes, it takes this whole process with it.** Use [`Probe::new`] to isolate the driver.
    ///
    /// A driver that returns an error or computes wrongly is passed over, as it is with a child process. A panic
    /// becomes an error too, after the program's panic hook has run. A thread that hangs is abandoned when the time
    /// runs out, but it keeps whatever it holds of the driver, so later work on that driver may hang as well.
    ///
    /// Every driver that is asked stays loaded, and anything that it prints goes to this process's own output. Drivers
    /// read variables such as `CUDA_VISIBLE_DEVICES` only when they are first loaded.
    ///
    /// Each question gets a rayon pool of its own, so neither the caller's pool nor the global one is used.
    pub fn in_process() -> Self {
        Self(Isolation::Thread)
    }

    /// Has a question answered. `threads` is the size of the pool for a question that is answered in this process.
    pub(crate) fn run(&self, question: String, threads: usize) -> Result<Ending> {
        let timeout = timeout()?;
        match &self.0 {
            Isolation::Process { program, arguments } => run_in_child(program, arguments, &question, timeout)
                .map_err(|cause| device_error(format!("cannot run the process that tries the GPU: {cause}"))),
            Isolation::Thread => run_on_thread(move || answer(&question), threads, timeout),
        }
    }
}

fn timeout() -> Result<Duration> {
    let Ok(text) = env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    match text.trim().parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(timeout)) => Ok(timeout),
        _ => Err(device_error(format!("{TIMEOUT_VARIABLE} is not a number of seconds"))),
    }
}

fn run_in_child(program: &Path, arguments: &[OsString], question: &str, timeout: Duration) -> io::Result<Ending> {
    let mut command = Command::new(program);
    command.args(arguments).arg(question).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let ending = wait_for_child(&mut child, timeout);
    if !matches!(ending, Ok(Ending::Exited { .. })) {
        let _ = child.kill();
        // A process that is stuck in the driver may never end, so another thread waits for it.
        let _ = thread::Builder::new().spawn(move || child.wait());
    }
    ending
}

fn wait_for_child(child: &mut Child, timeout: Duration) -> io::Result<Ending> {
    // A driver may print more than a pipe holds, so the output is read while the child runs.
    let pipe = child.stdout.take();
    let reader = thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            let _ = pipe.read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })?;
    let started = Instant::now();
    while started.elapsed() <= timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending::Exited { status, output: reader.join().unwrap_or_default() });
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(Ending::Hung { after: timeout })
}

/// Runs `work` in a new rayon pool. On a plain thread, its parallel loops would start the global pool. In the caller's
/// pool, it would keep one of the caller's threads for ever if it hung.
fn run_on_thread(
    work: impl FnOnce() -> String + Send + UnwindSafe + 'static,
    threads: usize,
    timeout: Duration,
) -> Result<Ending> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads.max(1))
        .stack_size(STACK_BYTES)
        .thread_name(|index| format!("gpu-probe-{index}"))
        .build()
        .map_err(|cause| device_error(format!("cannot start the threads that try the GPU: {cause}")))?;
    let (sender, receiver) = mpsc::channel();
    pool.spawn(move || {
        let ending = match panic::catch_unwind(work) {
            Ok(output) => Ending::Returned { output },
            Err(payload) => Ending::Panicked { message: panic_message(&*payload) },
        };
        // Nobody is listening if the time has already run out.
        let _ = sender.send(ending);
    });
    // Dropping the pool does not wait for its threads. They end once the work has.
    Ok(receiver.recv_timeout(timeout).unwrap_or(Ending::Hung { after: timeout }))
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    if let Some(message) = payload.downcast_ref::<&str>() {
        (*message).to_owned()
    } else if let Some(message) = payload.downcast_ref::<String>() {
        message.clone()
    } else {
        "no message".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_on_a_thread_has_a_pool_of_its_own() {
        let describe = || format!("{} {}", rayon::current_thread_index().is_some(), rayon::current_num_threads());
        let ending = run_on_thread(describe, 3, DEFAULT_TIMEOUT).unwrap();
        assert!(matches!(&ending, Ending::Returned { output } if output == "true 3"), "{ending:?}");
    }

    #[test]
    fn a_panic_on_the_thread_becomes_a_message() {
        let ending = run_on_thread(|| panic!("the driver is broken"), 1, DEFAULT_TIMEOUT).unwrap();
        assert!(matches!(&ending, Ending::Panicked { message } if message == "the driver is broken"), "{ending:?}");
    }

    #[test]
    fn a_thread_that_hangs_is_abandoned() {
        // The work blocks until this test ends and drops the sender.
        let (_sender, receiver) = mpsc::channel::<String>();
        let ending = run_on_thread(move || receiver.recv().unwrap_or_default(), 1, Duration::from_millis(20)).unwrap();
        assert!(matches!(ending, Ending::Hung { .. }), "{ending:?}");
    }
}
