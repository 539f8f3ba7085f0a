//! Shares a machine's cores and GPUs among the processes of a run that are on it.

use ocrtrain_device::{Device, Host, Request};
use ocrtrain_job::compute::{Compute, ComputeConfig, MAX_THREADS, cores};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{DeviceChoice, Notice, Result};
use ocrtrain_model::Spec;

use crate::cluster::Cluster;

/// Starts this process's threads. By default it takes its share of the cores.
pub fn start_threads(config: &ComputeConfig, cluster: &Cluster) -> Result<Compute> {
    let share = (cores() / cluster.rank_at_cores()?.count).clamp(1, MAX_THREADS);
    let mut config = config.clone();
    config.threads.get_or_insert(share);
    Compute::start(&config)
}

/// Opens the device of one of several processes, and tells of the devices of all.
pub fn open_for_rank(
    request: &Request,
    cluster: &Cluster,
    host: &Host,
    spec: &Spec,
    whole_batch: usize,
    notify: Notify,
) -> Result<Device> {
    let batch_size = whole_batch.div_ceil(cluster.count());

    // All need the same kind of device, so the leader's choice stands for those that were told `auto`.
    let mut kind = request.clone().without_numbers();
    if request.is_auto() && cluster.is_leader() {
        let choice = Device::choose(request, host, spec, batch_size)?;
        kind = choice.request().without_numbers();
        notify(Notice::Device(DeviceChoice::of(&choice, spec)?));
    }
    let leaders_kind = cluster.exchange(kind)?.swap_remove(0);
    let request = if request.is_auto() { &leaders_kind } else { request };

    let local = cluster.rank_at_gpus()?;
    let device = Device::choose(&request.share(local.index, local.count), host, spec, batch_size)?;
    let arithmetic =
        if device.is_gpu() { device.request().without_numbers().to_string() } else { host.instructions.to_string() };
    cluster.require_same(arithmetic, "kinds of device", "give all the same --device, and the same OCRTRAIN_SIMD")?;

    let own = (cluster.machine.clone(), DeviceChoice::of(&device, spec)?);
    for (rank, (machine, device)) in cluster.exchange(own)?.into_iter().enumerate() {
        notify(Notice::RankDevice { rank, machine, device });
    }
    Ok(device)
}
