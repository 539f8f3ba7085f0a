//! Shares a machine's cores and GPUs among the processes of a run that are on it.

use ocrtrain_device::{Candidates, Device, Host, Request, Task, Work};
use ocrtrain_job::compute::{Compute, ComputeConfig, MAX_THREADS, announce, cores};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{DeviceChoice, Notice, Result};

use crate::cluster::Cluster;

/// Starts this process's threads. By default it takes its share of the cores.
pub fn start_threads(config: &ComputeConfig, cluster: &Cluster) -> Result<Compute> {
    let share = (cores() / cluster.rank_at_cores()?.count).clamp(1, MAX_THREADS);
    let mut config = config.clone();
    config.threads.get_or_insert(share);
    Compute::start(&config)
}

/// Checks the GPUs that this process may use.
pub fn find_candidates(request: &Request, cluster: &Cluster, host: &Host) -> Result<Candidates> {
    let local = cluster.rank_at_gpus()?;
    Ok(Candidates::find(&request.share(local.index, local.count), host)?)
}

/// Opens this process's device, and tells of the devices of all. `task` is that of all processes together.
pub fn open(
    candidates: Candidates,
    request: &Request,
    cluster: &Cluster,
    host: &Host,
    mut task: Task,
    notify: Notify,
) -> Result<Device> {
    if cluster.count() == 1 {
        return announce(candidates.choose(task)?, task.model, notify);
    }
    if let Work::Training(training) = &mut task.work {
        training.cpu_batch_size = training.cpu_batch_size.div_ceil(cluster.count());
        training.gpu_batch_size = training.gpu_batch_size.div_ceil(cluster.count());
    }

    // All need the same kind of device, so the leader's choice stands for those that were told `auto`.
    let mut named = None;
    let mut kind = request.clone().without_numbers();
    if !request.is_auto() {
        named = Some(candidates.choose(task)?);
    } else if cluster.is_leader() {
        kind = announce(candidates.choose(task)?, task.model, notify)?.request().without_numbers();
    }
    let leaders_kind = cluster.exchange(kind)?.swap_remove(0);
    let local = cluster.rank_at_gpus()?;
    let device = match named {
        Some(device) => device,
        None => Device::choose(&leaders_kind.share(local.index, local.count), host, task)?,
    };
    let kernels =
        if device.is_gpu() { device.request().without_numbers().to_string() } else { host.instructions.to_string() };
    cluster.require_same(kernels, "kinds of device", "give all the same --device, and the same OCRTRAIN_SIMD")?;

    let own = (cluster.machine.clone(), DeviceChoice::of(&device, task.model.spec())?);
    for (rank, (machine, device)) in cluster.exchange(own)?.into_iter().enumerate() {
        notify(Notice::RankDevice { rank, machine, device });
    }
    Ok(device)
}
