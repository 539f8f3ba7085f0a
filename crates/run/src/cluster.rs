//! The processes that share one run. Rank 0 leads: it alone writes files.

use std::fmt::Debug;
use std::sync::Arc;

use ocrtrain_device::system_fact;
use ocrtrain_job::{Result, fail};
use ocrtrain_train::{Alone, Checkpoint, Peers};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The variables by which a scheduler tells the drivers of NVIDIA, AMD and Intel which GPUs a process may see.
const GPU_VARIABLES: [&str; 4] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];

/// A process's place among those that would otherwise all use the same cores, or the same GPUs.
#[derive(Clone, Copy)]
pub struct LocalRank {
    pub index: usize,
    pub count: usize,
}

/// A process that was started alone is a cluster of one.
pub struct Cluster {
    pub peers: Arc<dyn Peers + Send>,
    /// The name of this process's machine.
    pub machine: String,
}

impl Cluster {
    pub fn of_one() -> Self {
        Self { peers: Arc::new(Alone), machine: String::new() }
    }

    pub fn count(&self) -> usize {
        self.peers.count()
    }

    pub fn is_leader(&self) -> bool {
        self.peers.rank() == 0
    }

    /// The value of every process, by rank.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, own: T) -> Result<Vec<T>> {
        let peers: &dyn Peers = &*self.peers;
        Ok(peers.exchange(own)?)
    }

    /// Gives every process the leader's checkpoint.
    pub fn broadcast(&self, own: Checkpoint) -> Result<Checkpoint> {
        match self.broadcast_if_any(Some(own))? {
            Some(checkpoint) => Ok(checkpoint),
            None => fail!("rank 0 has no run"),
        }
    }

    /// Gives every process the leader's checkpoint, if the leader has one.
    pub fn broadcast_if_any(&self, own: Option<Checkpoint>) -> Result<Option<Checkpoint>> {
        if self.count() == 1 {
            return Ok(own);
        }
        let own_bytes = match &own {
            Some(checkpoint) if self.is_leader() => checkpoint.to_bytes()?,
            _ => Vec::new(),
        };
        let bytes = self.peers.gather(&own_bytes).swap_remove(0);
        // The bytes are in today's format, so the version in which the leader read the file travels apart.
        let Some(version) = self.exchange(own.map(|checkpoint| checkpoint.version))?[0] else { return Ok(None) };
        let mut checkpoint = Checkpoint::from_bytes(&bytes)?;
        checkpoint.version = version;
        Ok(Some(checkpoint))
    }

    /// Fails in the leader unless every process has the same value.
    pub fn require_same(&self, value: impl Debug, what: &str, remedy: &str) -> Result<()> {
        let all = self.exchange(format!("{value:?}"))?;
        if self.is_leader()
            && let Some(rank) = all.iter().position(|other| *other != all[0])
        {
            fail!("ranks 0 and {rank} have different {what} ({} and {}); {remedy}", all[0], all[rank]);
        }
        Ok(())
    }

    pub fn rank_at_cores(&self) -> Result<LocalRank> {
        self.local_rank(system_fact("/proc/self/status", "Cpus_allowed_list"))
    }

    pub fn rank_at_gpus(&self) -> Result<LocalRank> {
        self.local_rank(Some(format!("{:?}", GPU_VARIABLES.map(std::env::var_os))))
    }

    /// This process's place among those of its machine that may use the same `resources`.
    fn local_rank(&self, resources: Option<String>) -> Result<LocalRank> {
        let rank = self.peers.rank();
        let all = self.exchange((self.machine.clone(), resources))?;
        let count_rivals = |among: &[_]| among.iter().filter(|&other| *other == all[rank]).count();
        Ok(LocalRank { index: count_rivals(&all[..rank]), count: count_rivals(&all) })
    }
}
