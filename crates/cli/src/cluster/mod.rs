//! The processes that `mpirun` or `srun` started for one run. Rank 0 leads: it alone prints and writes.

#[cfg(feature = "mpi")]
mod mpi;

use std::fmt::Debug;

use anyhow::{Result, ensure};
use ocrtrain_device::system_fact;
use ocrtrain_train::{Checkpoint, Peers};

/// Where Open MPI, MPICH and Slurm tell a process how many were started.
const COUNT_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// Where a scheduler tells the drivers of NVIDIA, AMD and Intel which GPUs a process may see.
const GPU_VARIABLES: [&str; 4] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];

/// A process's place among those that would otherwise all use the same cores, or the same GPUs.
#[derive(Clone, Copy)]
pub struct Seat {
    pub number: usize,
    pub count: usize,
}

/// A process that was started alone is a cluster of one.
#[derive(Default)]
pub struct Cluster<'a> {
    pub peers: Option<&'a dyn Peers>,
    machine: String,
}

impl Cluster<'_> {
    /// Runs `work` as one of the processes. If it fails in one, all are ended.
    pub fn run(work: impl FnOnce(&Cluster) -> Result<()>) -> Result<()> {
        let launched = COUNT_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        match launched.filter(|&count: &usize| count > 1) {
            #[cfg(feature = "mpi")]
            Some(count) => mpi::run(count, work),
            #[cfg(not(feature = "mpi"))]
            Some(count) => {
                crate::report::message(format_args!(
                    "warning: each of these {count} processes trains alone, as this ocrtrain was built without MPI; \
                     for one run on all of them, install it with --features mpi"
                ));
                work(&Cluster::default())
            }
            None => work(&Cluster::default()),
        }
    }

    pub fn count(&self) -> usize {
        self.peers.map_or(1, Peers::count)
    }

    pub fn is_leader(&self) -> bool {
        self.rank() == 0
    }

    fn rank(&self) -> usize {
        self.peers.map_or(0, Peers::rank)
    }

    pub fn machine(&self) -> &str {
        &self.machine
    }

    /// The value of every process, by rank.
    pub fn exchange<T: serde::Serialize + serde::de::DeserializeOwned>(&self, own: T) -> Result<Vec<T>> {
        Ok(match self.peers {
            Some(peers) => peers.exchange(own)?,
            None => vec![own],
        })
    }

    /// Gives every process the leader's checkpoint, if it has one.
    pub fn share(&self, run: Option<Checkpoint>) -> Result<Option<Checkpoint>> {
        let Some(peers) = self.peers else { return Ok(run) };
        let own = run.as_ref().filter(|_| self.is_leader()).map(Checkpoint::to_bytes).transpose()?;
        let bytes = peers.gather(&own.unwrap_or_default()).swap_remove(0);
        let version = self.exchange(run.map(|run| run.version))?[0];
        let mut shared = version.map(|_| Checkpoint::from_bytes(&bytes)).transpose()?;
        shared.iter_mut().zip(version).for_each(|(run, version)| run.version = version);
        Ok(shared)
    }

    /// Fails in the leader unless every process has the same value.
    pub fn require_same(&self, value: impl Debug, what: &str, remedy: &str) -> Result<()> {
        let all = self.exchange(format!("{value:?}"))?;
        for (rank, other) in all.iter().enumerate().filter(|_| self.is_leader()) {
            ensure!(*other == all[0], "ranks 0 and {rank} have different {what} ({} and {other}); {remedy}", all[0]);
        }
        Ok(())
    }

    pub fn seat_at_cores(&self) -> Result<Seat> {
        self.seat(system_fact("/proc/self/status", "Cpus_allowed_list"))
    }

    pub fn seat_at_gpus(&self) -> Result<Seat> {
        self.seat(Some(format!("{:?}", GPU_VARIABLES.map(std::env::var_os))))
    }

    /// Among the processes of this machine that may use the same `resources`.
    fn seat(&self, resources: Option<String>) -> Result<Seat> {
        let all = self.exchange((self.machine.clone(), resources))?;
        let rivals = |among: &[_]| among.iter().filter(|&other| *other == all[self.rank()]).count();
        Ok(Seat { number: rivals(&all[..self.rank()]), count: rivals(&all) })
    }
}
