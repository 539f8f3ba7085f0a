//! Where a run of `lstmtraining` begins: with its own checkpoint, another network, or nothing.

use anyhow::{Context, Result, bail, ensure};
use ocrtrain_data::{Lock, Writer, read_bytes};
use ocrtrain_model::{Model, Precision, read_codec};
use ocrtrain_train::{Budget, Checkpoint, Recipe};

use super::Arguments;
use crate::commands::compat::{networks, no_effect};
use crate::commands::{Usage, net_spec};
use crate::{device, output, report};

/// From scratch, this rate stands for our defaults.
const TESSTRAIN_RATE: f32 = 0.002;
/// The latest network, in Tesseract's form.
const CHECKPOINT: &str = "checkpoint";
/// The rest of the run's state, in ours.
const STATE: &str = "checkpoint.safetensors";

impl Arguments {
    /// Locks the checkpoint. One that is there is the run's own, as the run goes on from it.
    pub(super) fn claim(&self) -> Result<(Writer, Lock)> {
        let writer = output::writer("lstmtraining").reading([&self.traineddata]).reading(&self.old_traineddata);
        let checkpoint = self.output(CHECKPOINT);
        let lock = writer.lock(&checkpoint)?;
        let name = checkpoint.file_name().unwrap_or_default().to_string_lossy();
        lock.remove_partial_files(|file| file.starts_with(&*name));
        // Without our state beside it, it is Tesseract's, and holds more than we would write in its place.
        if checkpoint.exists() && self.output(STATE).exists() {
            writer.adopt(&checkpoint);
            writer.adopt(&self.output(STATE));
        }
        Ok((writer, lock))
    }

    pub(super) fn save(&self, writer: &Writer, run: &Checkpoint) -> Result<()> {
        writer.write_bytes(&self.output(STATE), &run.to_bytes()?)?;
        networks::write(writer, &self.output(CHECKPOINT), &run.latest)
    }

    pub(super) fn start(&self, threads: usize) -> Result<Checkpoint> {
        let mut run = if self.output(CHECKPOINT).exists() { self.restore(threads)? } else { self.begin(threads)? };
        let default = Recipe::new(run.recipe.from_scratch, threads).learning_rates;
        run.recipe.learning_rates = match self.learning_rate {
            Some(rate) if run.recipe.from_scratch => default.map(|ours| ours * rate / TESSTRAIN_RATE),
            // A batch takes the place of that many steps. Far above our default, that would wreck a trained model.
            Some(rate) => [(rate * run.recipe.batch_sizes[1] as f32).min(rate + default[1]); 2],
            None if self.reset_learning_rate => default,
            None => run.recipe.learning_rates,
        };
        let Recipe { batch_sizes: [_, batch], learning_rates: [_, rate], .. } = run.recipe;
        report::message(format_args!(
            "Training {} in batches of {batch}, at a peak rate of {rate:.6}",
            run.latest.spec()
        ));
        Ok(run)
    }

    fn begin(&self, threads: usize) -> Result<Checkpoint> {
        let starter = networks::container(&self.traineddata)?;
        let blame = || self.traineddata.display().to_string();
        let fresh = |spec| {
            device::check_weights_fit(&spec)?;
            Model::new(spec, read_codec(&starter, None).with_context(blame)?, 0).context("--net_spec")
        };
        let model = match (&self.continue_from, usize::try_from(self.append_index), &self.net_spec) {
            (None, Err(_), Some(_)) => fresh(net_spec(self.net_spec.as_deref())?.unwrap_or_default())?,
            (Some(path), Ok(kept), Some(top)) => {
                self.old_traineddata.iter().for_each(|_| no_effect("old_traineddata", "the output layer is new"));
                let old = networks::network(path)?;
                let kept = kept + old.spec.implied_layers();
                fresh(old.spec.with_top(kept, top).context("--net_spec")?)?.with_bottom(&old, kept)?
            }
            (Some(path), Err(_), spec) => {
                let model = networks::joined(path, self.old_traineddata.as_ref().unwrap_or(&self.traineddata))?;
                spec.iter().for_each(|_| {
                    no_effect("net_spec", "without --append_index, the network is that of --continue_from")
                });
                report::message(format_args!("Continuing from {}", path.display()));
                model
            }
            (_, Ok(_), _) => bail!(Usage("--append_index needs --continue_from and --net_spec")),
            (None, Err(_), None) => bail!(Usage("give --net_spec or --continue_from")),
        };
        let recipe = Recipe::new(self.continue_from.is_none() || self.append_index >= 0, threads);
        Ok(Checkpoint::new(&model.with_alphabet_of(starter).with_context(blame)?, recipe, Budget::default())?)
    }

    /// Goes on from `MODEL_OUTPUT_checkpoint`: exactly if it is ours, and with a new optimiser if it is Tesseract's.
    fn restore(&self, threads: usize) -> Result<Checkpoint> {
        let (path, state) = (self.output(CHECKPOINT), self.output(STATE));
        let advice = || {
            format!("cannot go on from {}; remove it or choose another --model_output to start again", path.display())
        };
        let model = networks::joined(&path, &self.traineddata).with_context(advice)?;
        if self.continue_from.is_none() {
            let asked = net_spec(self.net_spec.as_deref())?;
            ensure!(
                asked.is_none_or(|spec| spec == *model.spec()),
                "{}: it has another --net_spec, {}",
                advice(),
                model.spec()
            );
        }
        let saved = state.exists().then(|| read_bytes(&state)).transpose()?;
        let saved = saved
            .map(|bytes| Checkpoint::from_bytes(&bytes))
            .transpose()
            .with_context(|| state.display().to_string())?;
        let same_network = |run: &Checkpoint| {
            let [ours, theirs] = [&run.latest, &model].map(|model| model.network().to_bytes(Precision::Float).ok());
            ours == theirs
        };
        let run = match saved.filter(same_network) {
            Some(run) => {
                let is_same = run.latest.codec().unicharset().texts().eq(model.codec().unicharset().texts());
                ensure!(is_same, "{}: it has another alphabet than --traineddata", advice());
                run
            }
            None => {
                let mut run = Checkpoint::new(&model, Recipe::new(false, threads), Budget::default())?;
                run.progress.lines = model.network().iterations.into();
                run
            }
        };
        let ignored = if self.continue_from.is_some() { ", and not from --continue_from" } else { "" };
        report::message(format_args!("Successfully restored trainer from {}{ignored}", path.display()));
        Ok(run)
    }
}
