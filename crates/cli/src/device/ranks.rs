//! Shares a machine's cores and GPUs among the ranks that run on it.

use anyhow::Result;
use ocrtrain_device::{Device, Host, Request};
use ocrtrain_model::Spec;

use super::{DeviceArguments, cores, detail_rows, rows, title};
use crate::cluster::Cluster;
use crate::report::field;

impl DeviceArguments {
    pub fn host_in(&self, cluster: &Cluster) -> Result<Host> {
        let share = (cores() / cluster.seat_at_cores()?.count).clamp(1, u16::MAX.into());
        self.host_with(self.threads.or(Some(share as u16)))
    }

    /// Opens this rank's device. The rows describe those of all ranks.
    pub fn choose_in(
        &self,
        cluster: &Cluster,
        host: &Host,
        spec: &Spec,
        batch_size: usize,
    ) -> Result<(Device, Vec<String>)> {
        if cluster.count() == 1 {
            let device = self.choose(host, spec, batch_size)?;
            return rows(&device, spec).map(|rows| (device, rows));
        }
        let batch_size = batch_size.div_ceil(cluster.count());
        let mut all_rows = Vec::new();
        // All need the same kind of device, so the leader's choice stands for those that were told `auto`.
        let mut wish = self.device.clone().without_numbers().to_string();
        if self.device.is_auto() && cluster.is_leader() {
            let choice = self.choose(host, spec, batch_size)?;
            wish = choice.kind().into();
            all_rows = rows(&choice, spec)?;
        }
        let leaders_wish: Request = cluster.exchange(wish)?[0].parse().map_err(anyhow::Error::msg)?;
        let request = if self.device.is_auto() { &leaders_wish } else { &self.device };
        let seat = cluster.seat_at_gpus()?;
        let device = Device::choose(&request.share(seat.number, seat.count), host, spec, batch_size)?;

        let kind = if device.is_gpu() { device.kind().into() } else { host.instructions.to_string() };
        cluster.require_same(kind, "kinds of device", "give all the same --device, and the same OCRTRAIN_SIMD")?;
        let own = (format!("{}: {}", cluster.machine(), title(&device)), detail_rows(&device, spec)?);
        for (rank, (place, details)) in cluster.exchange(own)?.into_iter().enumerate() {
            all_rows.push(field(&format!("rank {rank}"), place));
            all_rows.extend(details);
        }
        Ok((device, all_rows))
    }
}
