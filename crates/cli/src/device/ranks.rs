//! Shares a machine's cores and GPUs among the ranks that run on it.

use anyhow::Result;
use ocrtrain_model::Spec;

use super::{Device, DeviceArguments, Host, Lanes, cores, request::Request};
use crate::cluster::{Cluster, Seat};
use crate::report::{field, split_field};

impl DeviceArguments {
    pub fn host_in(&self, cluster: &Cluster) -> Result<Host> {
        let share = (cores() / cluster.seat_at_cores()?.count).clamp(1, u16::MAX.into());
        Host::new(self.threads.or(Some(share as u16)))
    }

    /// Opens this rank's device. Its rows are those of all ranks.
    pub fn choose_in(&self, cluster: &Cluster, host: &Host, spec: &Spec, batch_size: usize) -> Result<Device> {
        if cluster.count() == 1 {
            return self.choose(host, spec, batch_size);
        }
        let (batch_size, mut rows) = (batch_size.div_ceil(cluster.count()), Vec::new());
        // All need the same kind of device, so the leader's choice stands for those that were told `auto`.
        let mut has_gpu = !matches!(self.device, Request::Auto | Request::Cpu);
        if self.device == Request::Auto && cluster.is_leader() {
            let choice = self.choose(host, spec, batch_size)?;
            (has_gpu, rows) = (matches!(choice.lanes, Lanes::Cuda(_)), choice.rows);
        }
        let request = match (&self.device, cluster.exchange(has_gpu)?[0]) {
            (Request::Auto, true) => Request::AnyGpu,
            (Request::Auto, false) => Request::Cpu,
            (named, _) => named.clone(),
        };
        let own = Self { device: request.for_seat(cluster.seat_at_gpus()?), ..*self };
        let mut device = own.choose(host, spec, batch_size)?;

        let kind = if matches!(device.lanes, Lanes::Cuda(_)) { "cuda".into() } else { host.instructions.to_string() };
        cluster.require_same(kind, "kinds of device", "give all the same --device, and the same OCRTRAIN_SIMD")?;
        for (rank, (machine, theirs)) in
            cluster.exchange((cluster.machine().to_owned(), device.rows))?.iter().enumerate()
        {
            rows.extend(theirs.iter().map(|row| match split_field(row) {
                ("device", text) => field(
                    &format!("rank {rank}"),
                    format_args!("{machine}: {}", text.trim_end_matches(", as requested")),
                ),
                _ => row.clone(),
            }));
        }
        device.rows = rows;
        Ok(device)
    }
}

impl Request {
    /// Ranks take different GPUs, unless fewer are named than there are ranks.
    fn for_seat(self, Seat { number, count }: Seat) -> Self {
        match self {
            Self::AnyGpu if count > 1 => Self::Gpus(vec![number]),
            Self::Gpus(gpus) => Self::Gpus(gpus.iter().copied().skip(number % gpus.len()).step_by(count).collect()),
            other => other,
        }
    }
}
