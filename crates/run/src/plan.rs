//! Resolves the settings, and any checkpoint to resume, into a run that is ready to start.

use std::path::PathBuf;

use ocrtrain_device::{Candidates, Device, Host, Task};
use ocrtrain_job::compute::{line_cache_bytes, training_task};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{About, Error, Notice, Preset, Result, fail, models, run_files};
use ocrtrain_model::{Model, Spec};
use ocrtrain_train::{Arithmetic, Budget, Checkpoint, Hardware, Optimiser, Recipe, Workload};

use crate::config::TrainConfig;
use crate::data::{Loading, TrainingData};
use crate::identity::{self, Fingerprint, Identity, Split};
use crate::initial_model::{InitialModel, weight_count};
use crate::material::Material;
use crate::settings::TrainSettings;
use crate::setup::{Setup, StartingPoint};
use crate::shaping_settings::ShapingSettings;

const OTHER_LINES: &str = "other training or evaluation lines";

/// A run whose settings agree with each other and with its checkpoint, before any line has been read.
pub struct RunPlan<'a> {
    config: &'a TrainConfig,
    initial_model: InitialModel,
    /// Whether the network is only a stand-in, until the lines have shown what they are.
    chooses_network: bool,
    /// The number of threads in all processes of the run.
    threads: usize,
    saved: Option<Checkpoint>,
    starting_model: Option<Model>,
    /// Of the model that the settings name. A resumed run need not name it.
    starting_fingerprint: Option<Fingerprint>,
}

/// A run that needs only to be trained.
pub struct Prepared {
    pub checkpoint: Checkpoint,
    pub data: TrainingData,
    pub setup: Setup,
    pub device: Device,
}

impl<'a> RunPlan<'a> {
    /// `threads` is the number of threads in all processes of the run.
    pub fn new(config: &'a TrainConfig, saved: Option<Checkpoint>, threads: usize, notify: Notify) -> Result<Self> {
        let named_model = config.from.as_deref().map(|name| models::load(name, notify)).transpose()?;
        let starting_fingerprint = named_model.as_ref().map(identity::model_fingerprint).transpose()?;
        let spec = requested_network(config, named_model.as_ref())?;

        if let Some(checkpoint) = &saved {
            check_same_settings(config, checkpoint, spec.as_ref(), starting_fingerprint)?;
            return Ok(Self {
                config,
                initial_model: InitialModel::Resumed(Box::new(checkpoint.latest.clone())),
                chooses_network: false,
                threads,
                starting_model: checkpoint.base.clone(),
                saved,
                starting_fingerprint,
            });
        }

        let seed = config.seed.unwrap_or_default();
        let chooses_network = spec.is_none() && named_model.is_none();
        let spec = match spec {
            Some(spec) => spec,
            None => models::net_spec_or_default(None)?,
        };
        let initial_model = match (&named_model, config.keep_layers) {
            (None, _) => InitialModel::New { spec, seed },
            (Some(model), None) => InitialModel::FineTuned(Box::new(model.clone())),
            (Some(model), Some(kept)) => InitialModel::FineTuned(Box::new(model.with_top(spec, kept, seed)?)),
        };
        let trained_layers = config.keep_layers.unwrap_or(initial_model.spec().layers().len());
        if config.freeze.is_some_and(|frozen| frozen > trained_layers) {
            fail!("--freeze: {} has only {trained_layers} trained layers below its top", initial_model.spec());
        }
        Ok(Self {
            config,
            initial_model,
            chooses_network,
            threads,
            saved,
            starting_model: named_model,
            starting_fingerprint,
        })
    }

    pub fn spec(&self) -> &Spec {
        self.initial_model.spec()
    }

    /// Reads the lines, and makes sure that a resumed run gets the same ones as before. Only then are the model and the
    /// recipe known, for which `open_device` chooses among the `candidates`.
    pub fn prepare(
        self,
        host: &Host,
        candidates: Candidates,
        open_device: impl FnOnce(Candidates, Task, Notify) -> Result<Device>,
        notify: Notify,
    ) -> Result<Prepared> {
        let config = self.config;
        let start = self.starting_point();
        let starting_model = self.starting_model();
        let before = self.saved.as_ref().map(Identity::of);
        let split = before.as_ref().map_or(Split::ByPage, |identity| identity.split);
        let is_for_a_language = config.langdata.lang.is_some() && config.from.is_none() && !config.has_whole_lines();
        let completes_text = before.as_ref().map_or(is_for_a_language, |identity| identity.completes_text);
        let has_clutter = before.as_ref().map_or(!config.patterns.is_empty(), |identity| identity.has_clutter);
        let loading = Loading {
            chooses_network: self.chooses_network,
            has_clutter,
            initial_model: self.initial_model,
            starting_model: self.starting_model.as_ref(),
            split,
            has_one_case: before.as_ref().map(|identity| identity.has_one_case),
            completes_text,
            cpu: &Device::cpu(host),
            cache_bytes: line_cache_bytes(&candidates),
        };
        let mut data = TrainingData::load(config, loading, notify)?;

        let mut identity = Identity {
            lines: Some(data.line_fingerprint),
            images: Some(data.image_fingerprint),
            starting_model: self.starting_fingerprint,
            given_fonts: Some(identity::given_fonts_fingerprint(config)?),
            fonts_in_use: Some(data.font_fingerprint),
            settings: ShapingSettings::of(config)?,
            split,
            has_one_case: data.has_one_case,
            completes_text,
            has_clutter,
        };
        // A run from before these two fingerprints existed goes on without them, and so on all of its held-out lines.
        if before.as_ref().is_some_and(|before| before.images.is_none()) {
            identity.images = None;
            identity.given_fonts = None;
        }
        if identity.images.is_some() && config.eval.is_empty() && config.held_out.is_none() && config.folds.is_none() {
            data.thin_evaluation();
        }

        let weights = weight_count(&data.model);
        let saved = self.saved.map(|saved| resume_on_same_lines(config, saved, &identity, notify)).transpose()?;
        let recipe_on = |hardware| match &saved {
            Some(checkpoint) => checkpoint.recipe,
            None => new_recipe(config, weights, &data, hardware, host),
        };
        let (on_cpu, on_gpu) = (recipe_on(Hardware::Cpu(self.threads)), recipe_on(Hardware::Gpu));
        let mut checkpoint = match saved {
            Some(checkpoint) => checkpoint,
            None => Checkpoint::new(&data.model, on_cpu, Budget::default())?,
        };
        let task = training_task(&checkpoint.latest, on_cpu, on_gpu, &data.evaluation);
        let device = open_device(candidates, task, notify)?;
        let mut recipe = on_cpu;
        if device.is_gpu() {
            if config.arithmetic == Some(Arithmetic::Int16) {
                fail!("--arithmetic int16 is only for the CPU; leave it out, or add --device cpu");
            }
            checkpoint.recipe = on_gpu;
            // A run that began in int16 goes back to that if it is resumed on the CPU.
            recipe = Recipe { arithmetic: Arithmetic::Float32, ..on_gpu };
        }
        identity.store_in(&mut checkpoint.identity);
        checkpoint.base = self.starting_model;
        checkpoint.budget = config.budget().unwrap_or(checkpoint.budget);

        let model = &checkpoint.latest;
        let setup = Setup {
            network: model.spec().clone(),
            material: data.material.filter(|_| self.chooses_network),
            weights,
            characters: model.codec().unicharset().printable().count(),
            start,
            starting_model,
            mix: data.mix.clone(),
            evaluation: data.evaluation_kind,
            recipe,
            budget: checkpoint.budget,
        };
        Ok(Prepared { checkpoint, data, setup, device })
    }

    /// A checkpoint has the starting model's weights, but only the run's settings have its name.
    fn starting_model(&self) -> Option<PathBuf> {
        let stored = || {
            self.saved.as_ref()?;
            TrainSettings::read(&self.config.output.join(run_files::CONFIG)).ok()?.to_config().ok()?.from
        };
        self.config.from.clone().or_else(stored)
    }

    fn starting_point(&self) -> StartingPoint {
        match (&self.saved, &self.config.from) {
            (Some(checkpoint), _) if checkpoint.progress.lines > 0 => {
                StartingPoint::Checkpoint(checkpoint.progress.lines)
            }
            (_, Some(model)) => StartingPoint::Model(model.clone()),
            (Some(_), None) => StartingPoint::Checkpoint(0),
            (None, None) if self.config.resume => StartingPoint::NothingToResume,
            (None, None) => StartingPoint::Scratch,
        }
    }
}

/// The recipe of a new run: the settings that are given, and for the rest those that suit its workload.
fn new_recipe(config: &TrainConfig, weights: usize, data: &TrainingData, hardware: Hardware, host: &Host) -> Recipe {
    let mut workload = Workload::new(weights, data.mix.epoch_lines, hardware);
    workload.from_scratch = config.from.is_none() || config.keep_layers.is_some();
    workload.has_scans = !config.inputs.is_empty();
    workload.is_print = data.material == Some(Material::Print);
    workload.has_patterns = !config.patterns.is_empty();
    workload.budget = config.budget().unwrap_or_default();
    let mut recipe = workload.recipe(config.optimiser.unwrap_or(Optimiser::Muon), config.batch_size);
    if hardware != Hardware::Gpu {
        recipe.arithmetic = host.instructions.fastest_arithmetic();
    }
    config.apply_to(recipe)
}

/// The whole network that the settings ask for, if they ask for one.
fn requested_network(config: &TrainConfig, starting_model: Option<&Model>) -> Result<Option<Spec>> {
    if let (Some(model), Some(kept), Some(top)) = (starting_model, config.keep_layers, &config.net_spec) {
        return Ok(Some(model.spec().with_top(kept, top).about("--net-spec")?));
    }
    models::parse_net_spec(config.net_spec.as_deref().or(config.preset.map(Preset::vgsl)))
}

fn refusal(config: &TrainConfig, difference: &str) -> Error {
    Error::Failed(format!(
        "cannot resume {}, which was started with {difference}; repeat its command, or start a new run from it with \
         --from and another --output",
        config.output.display()
    ))
}

/// Refuses to resume with a setting that differs from the checkpoint's. One that is not given does not differ.
fn check_same_settings(
    config: &TrainConfig,
    checkpoint: &Checkpoint,
    spec: Option<&Spec>,
    starting_fingerprint: Option<Fingerprint>,
) -> Result<()> {
    let before = Identity::of(checkpoint);
    let saved = checkpoint.recipe;
    let asked = config.apply_to(saved);
    let is_released_preset =
        config.preset.and_then(Preset::released_vgsl) == Some(&checkpoint.latest.spec().to_string());
    let differences = [
        ("--net-spec", !is_released_preset && spec.is_some_and(|spec| spec != checkpoint.latest.spec())),
        ("--from", starting_fingerprint.is_some() && starting_fingerprint != before.starting_model),
        ("--seed", asked.seed != saved.seed),
        ("--optimiser", asked.optimiser != saved.optimiser),
        ("--arithmetic", asked.arithmetic != saved.arithmetic),
        ("--batch-size", asked.batch_sizes != saved.batch_sizes),
        ("--learning-rate", asked.learning_rates != saved.learning_rates),
        ("--weight-decay", asked.weight_decay != saved.weight_decay),
        ("--augment", asked.augment != saved.augment),
        ("--distortion", asked.distortion != saved.distortion),
        ("--dropout", asked.dropout != saved.dropout),
        ("--splicing", asked.splicing != saved.splicing),
        ("--freeze", asked.frozen_layers != saved.frozen_layers),
    ];
    for (flag, differs) in differences {
        if differs {
            return Err(refusal(config, &format!("another {flag}")));
        }
    }
    if let Some(difference) = before.settings.difference_from(&ShapingSettings::of(config)?) {
        return Err(refusal(config, &difference));
    }
    Ok(())
}

fn resume_on_same_lines(
    config: &TrainConfig,
    mut checkpoint: Checkpoint,
    now: &Identity,
    notify: Notify,
) -> Result<Checkpoint> {
    let before = Identity::of(&checkpoint);
    if now.images != before.images {
        return Err(refusal(config, OTHER_LINES));
    }
    if now.given_fonts != before.given_fonts {
        return Err(refusal(config, "other fonts"));
    }
    if now.lines != before.lines {
        // The release that wrote version 1 rendered other lines from the same text.
        if checkpoint.version != 1 || !config.inputs.is_empty() {
            return Err(refusal(config, OTHER_LINES));
        }
        notify(Notice::RendererChanged);
        checkpoint.forget_evaluations();
    }
    if before.fonts_in_use.is_some() && now.fonts_in_use != before.fonts_in_use {
        notify(Notice::SystemFontsChanged);
    }
    Ok(checkpoint)
}
