//! Ctrl-C and SIGTERM, which ask a run to save its work and end.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{fmt, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// `timeout` and some launchers send their one request twice. Only a signal this long after the first is a second.
const ECHO: Duration = Duration::from_secs(1);
/// Shells report a process that a signal ended as this plus the signal's number.
const SIGNAL_STATUS: i32 = 128;

pub struct Interruption {
    pub is_requested: Arc<AtomicBool>,
    signal: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Interruption {
    /// From now on a first signal only sets the flag. A second ends the process.
    pub fn watch() -> Result<Self> {
        let [is_requested, ends_at_once]: [Arc<AtomicBool>; 2] = Default::default();
        let signal = Arc::<AtomicUsize>::default();
        for number in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(number, SIGNAL_STATUS + number, ends_at_once.clone())
                .and_then(|_| flag::register_usize(number, signal.clone(), number as usize))
                .and_then(|_| flag::register(number, is_requested.clone()))
                .context("cannot catch signals")?;
        }
        let (first, second) = (is_requested.clone(), ends_at_once.clone());
        thread::spawn(move || {
            while !first.load(SeqCst) {
                thread::sleep(ECHO / 10);
            }
            thread::sleep(ECHO);
            second.store(true, SeqCst);
        });
        Ok(Self { is_requested, signal, ends_at_once })
    }

    /// For when there is nothing left to save: any signal now ends the process.
    pub fn release(&self) {
        self.ends_at_once.store(true, SeqCst);
    }

    /// With no signal of its own, a process was stopped by that of another rank.
    pub fn error(&self) -> Interrupted {
        let signal = if self.signal.load(SeqCst) == SIGINT as usize { SIGINT } else { SIGTERM };
        Interrupted { status: (SIGNAL_STATUS + signal) as u8 }
    }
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
pub fn survive_file_size_limit() -> Result<()> {
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default()).context("cannot catch signals")?;
    Ok(())
}
