//! Several processes that train one model. Each takes its part of every batch, and all make the same updates.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Error;

/// The processes of a run. All of them make the same calls in the same order, from the thread that runs the trainer.
///
/// They must have the same run, the same lines, and devices of the same kind and instruction set.
pub trait Peers: Sync {
    /// The number of this process, from 0.
    fn rank(&self) -> usize;

    /// How many processes there are.
    fn count(&self) -> usize;

    /// Replaces each value with its sum over all processes.
    fn sum(&self, values: &mut [f32]);

    /// Sends these bytes to every process, and returns the bytes of every process in order of rank.
    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;
}

/// The [`Peers`] of a run that has only one process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Alone;

impl Peers for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [f32]) {}

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
    }
}

impl dyn Peers + '_ {
    /// Sends a value to every process, and returns the value of every process in order of rank.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<Vec<T>, Error> {
        if self.count() == 1 {
            return Ok(vec![own]);
        }
        let sent = serde_json::to_vec(&own).map_err(|_| Error::Peers)?;
        let received = self.gather(&sent);
        received.iter().map(|bytes| serde_json::from_slice(bytes).map_err(|_| Error::Peers)).collect()
    }
}
