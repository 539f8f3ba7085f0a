//! [`Peers`] over MPI.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

use super::interrupt::Interrupted;
use super::terminal;
use crate::{Peers, Run};

#[derive(Default)]
struct World {
    /// The binding cannot sum in place, so the values are sent from this copy.
    sent: Mutex<Vec<f32>>,
}

/// Joins the `launched` processes, and calls `train` with the shared run and this process's rank.
///
/// If it fails in one process, all are ended.
pub fn share(mut run: Run, launched: usize, train: impl FnOnce(Run, usize) -> Result<()>) -> Result<()> {
    // The run calls MPI from one of its own threads, but never from two at once. Dropping `universe` waits for all.
    let (universe, threading) = mpi::initialize_with_threading(Threading::Serialized).context("cannot start MPI")?;
    ensure!(threading >= Threading::Serialized, "this MPI library was built without threads; use one that has them");
    let world = World::default();
    let rank = world.rank();
    ensure!(
        world.count() == launched,
        "{launched} processes were started, but MPI joined {}; start them with the mpirun of the library that \
         ocrtrain was built with, or with srun --mpi=pmix",
        world.count()
    );
    run.share_with(Arc::new(world), mpi::environment::processor_name().unwrap_or_default());
    match train(run, rank) {
        // All ranks agree on an interruption. After any other error, the rest may be waiting for this one.
        Err(error) if !error.is::<Interrupted>() => {
            let status = terminal::report_failure(&error.context(format!("rank {rank}")));
            universe.world().abort(status.into())
        }
        result => result,
    }
}

impl Peers for World {
    fn rank(&self) -> usize {
        SimpleCommunicator::world().rank() as usize
    }

    fn count(&self) -> usize {
        SimpleCommunicator::world().size() as usize
    }

    fn sum(&self, values: &mut [f32]) {
        let mut sent = self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        sent.clear();
        sent.extend_from_slice(values);
        SimpleCommunicator::world().all_reduce_into(&sent[..], values, SystemOperation::sum());
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        // An empty slice has the address 1, which Open MPI takes for MPI_IN_PLACE. So one more byte is sent.
        let padded = [bytes, &[0]].concat();
        let world = SimpleCommunicator::world();
        let mut sizes = vec![0; self.count()];
        world.all_gather_into(&(padded.len() as i32), &mut sizes[..]);

        let mut starts = Vec::new();
        let mut total = 0;
        for size in &sizes {
            starts.push(total);
            total += size;
        }
        let mut all = vec![0; total as usize];
        world.all_gather_varcount_into(&padded[..], &mut PartitionMut::new(&mut all[..], &sizes[..], &starts[..]));
        let without_padding = |(start, size): (i32, i32)| all[start as usize..][..size as usize - 1].to_vec();
        starts.into_iter().zip(sizes).map(without_padding).collect()
    }
}
