//! `ocrtrain train`

mod chronicle;
mod diagnosis;
mod discrepancy;
mod flags;
mod folder;
pub mod history;
mod layout;
mod material;
mod mix;
mod monitor;
mod page;
mod plan;
mod rendered;
mod start;
mod tensorboard;
mod verdict;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use ocrtrain_data::Writer;
use ocrtrain_train::{StopReason, Trainer};

use crate::cluster::Cluster;
use crate::interrupt::Interruption;
use crate::{device, models, output, report};
use chronicle::{Chronicle, Setting};
pub use flags::Arguments;
use folder::RunFolder;
use monitor::Monitor;
use plan::Plan;

impl Arguments {
    pub fn run(self) -> Result<()> {
        Cluster::run(|cluster| self.train(cluster))
    }

    fn writer(&self) -> Writer {
        output::writer("train")
            .reading(self.from.iter().flat_map(|name| models::files(name)))
            .reading(self.language.files().chain(&self.text))
            .reading_ground_truth(&self.inputs)
            .reading_ground_truth(&self.eval)
    }

    fn train(&self, cluster: &Cluster) -> Result<()> {
        let host = self.device.host_in(cluster)?;
        let mut monitor = Monitor::new(cluster.is_leader());
        let writer = self.writer();
        self.contact_sheet.iter().chain(&self.log).try_for_each(|path| writer.check(path))?;
        let open =
            || RunFolder::open(&self.output, &self.name, self.resume, writer.clone(), &mut |row| monitor.say(row));
        let (folder, saved) = cluster.is_leader().then(open).transpose()?.unzip();
        let saved = cluster.share(saved.flatten())?;
        self.check_usage(saved.as_ref().is_some_and(|run| run.base.is_some()))?;
        let is_resumed = saved.is_some();
        let plan = Plan::new(self, saved, cluster.exchange(host.threads)?.iter().sum())?;
        device::check_weights_fit(plan.spec())?;
        let (device, mut rows) = self.device.choose_in(cluster, &host, plan.spec(), plan.recipe.batch_sizes[1])?;
        rows.iter().cloned().for_each(|row| monitor.say(row));
        let (run, material) = plan.prepare(self, &host, &device, &mut |row| monitor.say(row))?;
        device::check_run_fits(&run, &device, &host, &material.evaluation)?;

        let remedy = "give all the same command, and the same files";
        cluster.require_same((&run.identity, material.source.epoch_lines()), "lines", remedy)?;
        cluster.require_same(
            (run.latest.spec().to_string(), run.recipe, run.budget, self.target_cer),
            "flags",
            remedy,
        )?;
        let run = cluster.share(Some(run))?.context("rank 0 has no run")?;
        let settings = plan::describe(self, &run, is_resumed, &material);
        settings.iter().cloned().for_each(|row| monitor.say(row));
        rows.extend(settings);

        let interruption = Interruption::watch()?;
        let setting = Setting {
            material: &material,
            host: &host,
            device: &device,
            ranks: cluster.count(),
            extra_log: self.log.as_deref(),
            rows,
        };
        let mut chronicle = folder.map(|folder| Chronicle::begin(folder, monitor, setting, &run)).transpose()?;
        if let Some((path, chronicle)) = self.contact_sheet.as_ref().zip(chronicle.as_mut()) {
            chronicle.say(super::write_contact_sheet(&writer, path, &material.samples()?)?);
        }
        let train = || {
            let mut trainer = Trainer::on(device.load(&run.latest)?, run, &*material.source, &material.evaluation)?;
            trainer.stop_at(self.target_cer);
            trainer.interrupt_on(&interruption.is_requested);
            cluster.peers.into_iter().for_each(|peers| trainer.share_with(peers));
            trainer.run(Duration::from_secs_f64(self.checkpoint_every), |event| {
                chronicle.as_mut().map_or(Ok(()), |chronicle| chronicle.observe(event))
            })
        };
        let finished = train();

        let is_interrupted = finished.as_ref().is_ok_and(|finished| finished.reason == StopReason::Interrupted);
        if !is_interrupted {
            interruption.release();
        }
        match chronicle {
            Some(chronicle) => chronicle.end(finished)?.iter().try_for_each(report::result)?,
            None => drop(finished?),
        }
        if is_interrupted {
            bail!(interruption.error());
        }
        Ok(())
    }
}
