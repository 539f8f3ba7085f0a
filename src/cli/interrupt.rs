//! Ctrl-C and SIGTERM, which ask a run to save its work and end, and end any other command at once.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io, thread};

use ocrtrain_job::scratch;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::StopHandle;

/// `timeout` and some launchers send their one request twice. So only a signal this long after the first is a second.
const ECHO: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);
/// Shells report a process that a signal ended as this plus the signal's number.
const SIGNAL_STATUS: usize = 128;

/// The number of a signal that has not been dealt with, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
/// The number of the signal that has stopped a job, or 0.
static STOPPED_BY: AtomicUsize = AtomicUsize::new(0);
/// The job that the next signal stops. Without one, a signal ends the process.
static CATCHER: Mutex<Option<StopHandle>> = Mutex::new(None);

fn catcher() -> MutexGuard<'static, Option<StopHandle>> {
    CATCHER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process removes its temporary folders first.
pub fn watch() -> io::Result<()> {
    for number in [SIGINT, SIGTERM] {
        flag::register_usize(number, PENDING.clone(), number as usize)?;
    }
    thread::Builder::new().spawn(|| {
        loop {
            thread::sleep(POLL);
            if attend() {
                thread::sleep(ECHO);
                PENDING.store(0, SeqCst);
            }
        }
    })?;
    Ok(())
}

/// Deals with a signal if one has come, and returns whether it has stopped a job.
fn attend() -> bool {
    let mut catcher = catcher();
    let signal = PENDING.swap(0, SeqCst);
    if signal == 0 {
        return false;
    }
    let Some(job) = catcher.take() else {
        scratch::remove_all_before(|| drop(low_level::emulate_default_handler(signal as i32)));
        return false;
    };
    STOPPED_BY.store(signal, SeqCst);
    job.stop();
    true
}

/// Ends the process if a signal has just come. It has ended Tesseract too, and that failure is not the one to tell of.
pub fn end_if_signalled() {
    if STOPPED_BY.load(SeqCst) == 0 {
        attend();
    }
}

/// From now on a first signal only stops the job. A second ends the process.
pub fn catch(job: &StopHandle) {
    if !job.is_stopped() {
        *catcher() = Some(job.clone());
    }
}

/// Lets any signal end the process again, as there is nothing left to save.
pub fn release() {
    *catcher() = None;
}

/// A process that has received no signal was stopped by that of another rank, and ends as for SIGTERM.
pub fn interrupted() -> Interrupted {
    let signal = if STOPPED_BY.load(SeqCst) == SIGINT as usize { SIGINT } else { SIGTERM };
    Interrupted { status: (SIGNAL_STATUS + signal as usize) as u8 }
}

/// The end of a command that saved its work, but did not finish it.
#[derive(Debug)]
pub struct Interrupted {
    pub status: u8,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Makes a write past `ulimit -f` fail as one to a full disk does, with a message, and not end the process.
pub fn survive_file_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}
