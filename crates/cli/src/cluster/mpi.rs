//! [`Peers`] over MPI.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use ocrtrain_train::Peers;

use super::Cluster;
use crate::interrupt::Interrupted;

#[derive(Default)]
struct World {
    /// What is sent for a sum, which the binding cannot make in place.
    sent: Mutex<Vec<f32>>,
}

pub fn run(launched: usize, work: impl FnOnce(&Cluster) -> Result<()>) -> Result<()> {
    // Only this thread calls MPI. Dropping `universe` waits for all ranks.
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).context("cannot start MPI")?;
    let world = World::default();
    ensure!(
        world.count() == launched,
        "{launched} processes were started, but MPI joined {}; start them with the mpirun of the library that \
         ocrtrain was built with, or with srun --mpi=pmix",
        world.count()
    );
    let machine = mpi::environment::processor_name().unwrap_or_default();
    match work(&Cluster { peers: Some(&world), machine }) {
        // All ranks agree on an interruption. After any other error, the rest may be waiting for this one.
        Err(error) if !error.is::<Interrupted>() => {
            let status = crate::fail(&error.context(format!("rank {}", world.rank())));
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
        let bytes = &[bytes, &[0]].concat()[..];
        let (world, mut sizes) = (SimpleCommunicator::world(), vec![0; self.count()]);
        world.all_gather_into(&(bytes.len() as i32), &mut sizes[..]);
        let starts: Vec<i32> = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
        let mut all = vec![0; sizes.iter().map(|&size| size as usize).sum()];
        world.all_gather_varcount_into(bytes, &mut PartitionMut::new(&mut all[..], &sizes[..], &starts[..]));
        starts.into_iter().zip(sizes).map(|(start, size)| all[start as usize..][..size as usize - 1].to_vec()).collect()
    }
}
