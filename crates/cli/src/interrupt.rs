//! Ctrl-C and SIGTERM, which ask a run to save its work and end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fmt, io, thread};

use ocrtrain::StopHandle;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// `timeout` and some launchers send their one request twice. So only a signal this long after the first is a second.
const ECHO: Duration = Duration::from_secs(1);
/// Shells report a process that a signal ended as this plus the signal's number.
const SIGNAL_STATUS: i32 = 128;

#[derive(Default)]
pub struct Signals {
    /// The number of the signal that has arrived, or 0.
    received: Arc<AtomicUsize>,
    ends_at_once: Arc<AtomicBool>,
}

impl Signals {
    /// From now on a first signal only stops the handle. A second ends the process.
    pub fn catch(&self, handle: &StopHandle) -> io::Result<()> {
        for number in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(number, SIGNAL_STATUS + number, self.ends_at_once.clone())?;
            flag::register_usize(number, self.received.clone(), number as usize)?;
            flag::register(number, handle.flag().clone())?;
        }
        let handle = handle.clone();
        let ends_at_once = self.ends_at_once.clone();
        thread::spawn(move || {
            while !handle.is_stopped() {
                thread::sleep(ECHO / 10);
            }
            thread::sleep(ECHO);
            ends_at_once.store(true, SeqCst);
        });
        Ok(())
    }

    /// Lets any signal end the process again, as there is nothing left to save.
    pub fn release(&self) {
        self.ends_at_once.store(true, SeqCst);
    }

    /// A process that has received no signal was stopped by that of another rank, and ends as for SIGTERM.
    pub fn interrupted(&self) -> Interrupted {
        let signal = if self.received.load(SeqCst) == SIGINT as usize { SIGINT } else { SIGTERM };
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
pub fn survive_file_size_limit() -> io::Result<()> {
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}
