//! Notices that `mpirun` or `srun` has started several processes for one run.

use anyhow::Result;

use crate::Run;

/// The variables by which Open MPI, MPICH and Slurm tell a process how many were started.
const COUNT_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

pub fn processes() -> usize {
    COUNT_VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok()).unwrap_or(1)
}

/// Calls `train` with the run and with this process's rank, which is 0 if it trains alone.
pub fn launch(run: Run, train: impl FnOnce(Run, usize) -> Result<()>) -> Result<()> {
    let processes = processes();
    if processes > 1 {
        #[cfg(feature = "mpi")]
        return super::mpi::share(run, processes, train);
        #[cfg(not(feature = "mpi"))]
        super::terminal::message(format_args!(
            "warning: each of these {processes} processes trains alone, as this ocrtrain was built without MPI; \
             for one run on all of them, install it with --features mpi"
        ));
    }
    train(run, 0)
}
