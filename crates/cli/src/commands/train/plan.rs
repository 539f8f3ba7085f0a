//! Turns the flags, and any checkpoint to resume, into a run that is ready to start.

use anyhow::{Context, Result, anyhow, ensure};
use ocrtrain_device::{Device, Host};
use ocrtrain_model::{Model, Precision, Spec};
use ocrtrain_train::{Augment, Budget, Checkpoint, Recipe, hold_out_by_lot, hold_out_share};

use super::{Arguments, material::Material, monitor::duration, start::Start};
use crate::report::{count, field};
use crate::{device, models};

/// Keys of [`Checkpoint::identity`].
const LINES: &str = "lines";
const BASE: &str = "from";
const SETTINGS: &str = "settings";
/// A checkpoint may lack these two. Without the first, its run evaluates on all of its held-out lines.
const IMAGES: &str = "images";
const FONTS: &str = "fonts";
/// Of the fonts that lines are really rendered in, which may be the system's. A checkpoint may lack it.
const FONTS_IN_USE: &str = "fonts in use";
/// Without this, a run holds out an exact share of its lines, and not by lot.
const SPLIT: &str = "split";

/// A run whose flags agree with each other and with its checkpoint, before any line has been read.
pub struct Plan {
    start: Start,
    pub recipe: Recipe,
    saved: Option<Checkpoint>,
    base: Option<Model>,
    base_hash: Option<String>,
}

fn refusal(arguments: &Arguments, difference: &str) -> anyhow::Error {
    let advice = "repeat its command, or start a new run from it with --from and another --output";
    anyhow!("cannot resume {}, which was started with {difference}; {advice}", arguments.output.display())
}

impl Plan {
    pub fn new(arguments: &Arguments, saved: Option<Checkpoint>, threads: usize) -> Result<Self> {
        let base = arguments.from.as_deref().map(models::load).transpose()?;
        let base_hash = base.as_ref().map(|model| model.to_traineddata(Precision::Float)).transpose()?;
        let base_hash = base_hash.map(|bytes| format!("{:08x}", crc32fast::hash(&bytes)));
        let top = base.as_ref().zip(arguments.keep_layers).zip(arguments.net_spec.as_deref());
        let spec = match top {
            Some(((base, kept), top)) => Some(base.spec().with_top(kept, top).context("--net-spec")?),
            None => crate::commands::net_spec(
                arguments.net_spec.as_deref().or(arguments.preset.map(|preset| preset.vgsl())),
            )?,
        };

        let Some(run) = &saved else {
            let recipe = arguments.recipe(Recipe::new(base.is_none() || top.is_some(), threads));
            let start = match (&base, spec, arguments.keep_layers) {
                (Some(base), Some(spec), Some(kept)) => {
                    Start::Continued(Box::new(base.with_top(spec, kept, recipe.seed)?))
                }
                (Some(base), ..) => Start::Continued(Box::new(base.clone())),
                (None, spec, _) => Start::Scratch { spec: spec.unwrap_or_default(), seed: recipe.seed },
            };
            let trained = arguments.keep_layers.unwrap_or(start.spec().layers().len());
            ensure!(
                recipe.frozen_layers <= trained,
                "--freeze: {} has only {trained} trained layers below its top",
                start.spec()
            );
            return Ok(Self { start, recipe, saved, base, base_hash });
        };

        let (recipe, asked) = (run.recipe, arguments.recipe(run.recipe));
        let settings = run.identity.get(SETTINGS).cloned().unwrap_or_default();
        let other_settings = format!("other flags for its alphabet or rendered lines ({settings:?})");
        let differences = [
            (spec.is_some_and(|spec| spec != *run.latest.spec()), "another --net-spec"),
            (base_hash.is_some() && base_hash.as_ref() != run.identity.get(BASE), "another --from"),
            (asked.seed != recipe.seed, "another --seed"),
            (asked.batch_sizes != recipe.batch_sizes, "another --batch-size"),
            (asked.learning_rates != recipe.learning_rates, "another --learning-rate"),
            (asked.augment != recipe.augment, "another --augment"),
            (asked.distortion != recipe.distortion, "another --distortion"),
            (asked.dropout != recipe.dropout, "another --dropout"),
            (asked.frozen_layers != recipe.frozen_layers, "another --freeze"),
            (arguments.settings()? != settings, &other_settings),
        ];
        if let Some((_, difference)) = differences.iter().find(|(differs, _)| *differs) {
            return Err(refusal(arguments, difference));
        }
        Ok(Self {
            start: Start::Resumed(Box::new(run.latest.clone())),
            recipe,
            base: run.base.clone(),
            saved,
            base_hash,
        })
    }

    pub fn spec(&self) -> &Spec {
        self.start.spec()
    }

    /// Reads the lines. `say` is told of everything that is left out.
    pub fn prepare(
        self,
        arguments: &Arguments,
        host: &Host,
        device: &Device,
        say: &mut dyn FnMut(String),
    ) -> Result<(Checkpoint, Material)> {
        let cache_bytes = device::line_cache_bytes(device);
        let is_by_lot = self.saved.as_ref().is_none_or(|run| run.identity.contains_key(SPLIT));
        let split = if is_by_lot { hold_out_by_lot } else { hold_out_share };
        let mut material = Material::gather(arguments, self.start, self.base.as_ref(), host, cache_bytes, split, say)?;
        let extras = [
            (IMAGES, format!("{:08x}", material.image_fingerprint), "other training or evaluation lines"),
            (FONTS, arguments.font_fingerprint()?, "other fonts"),
        ];
        let has_extras = self.saved.as_ref().is_none_or(|run| run.identity.contains_key(IMAGES));
        for (key, value, difference) in extras.iter().filter(|_| has_extras) {
            if self.saved.as_ref().is_some_and(|run| run.identity.get(*key) != Some(value)) {
                return Err(refusal(arguments, difference));
            }
        }
        if has_extras && arguments.eval.is_empty() && arguments.held_out.is_none() {
            material.thin_evaluation();
        }
        let lines = format!("{:08x}", material.fingerprint);
        let mut run = match self.saved {
            Some(run) if run.identity.get(LINES) == Some(&lines) => run,
            Some(mut run) if run.version == 1 && material.has_text && arguments.inputs.is_empty() => {
                say("this release renders other lines than the one that wrote the checkpoint; CER is measured afresh"
                    .into());
                run.forget_evaluations();
                run
            }
            Some(_) => return Err(refusal(arguments, "other training or evaluation lines")),
            None => Checkpoint::new(&material.model, self.recipe, Budget::default())?,
        };
        let fonts = format!("{:08x}", material.font_fingerprint);
        if run.identity.insert(FONTS_IN_USE.into(), fonts.clone()).is_some_and(|before| before != fonts) {
            say("warning: the fonts on this machine have changed since the run was saved, so its rendered lines differ \
                 from here on; for the same result as an unbroken run, restore the fonts"
                .into());
        }
        run.identity.extend(is_by_lot.then(|| (SPLIT.into(), "by lot".into())));
        run.identity.extend([(LINES.into(), lines), (SETTINGS.into(), arguments.settings()?)]);
        run.identity.extend(extras.into_iter().filter(|_| has_extras).map(|(key, value, _)| (key.into(), value)));
        run.identity.extend(self.base_hash.map(|hash| (BASE.into(), hash)));
        (run.base, run.budget) = (self.base, arguments.budget().unwrap_or(run.budget));
        Ok((run, material))
    }
}

/// The settings in effect.
pub fn describe(arguments: &Arguments, run: &Checkpoint, is_resumed: bool, material: &Material) -> Vec<String> {
    let Checkpoint { latest: model, recipe, progress, .. } = run;
    let start = match (&arguments.from, progress.lines) {
        (_, lines @ 1..) => format!("resumed after {}", count(lines, "line")),
        (Some(base), _) => format!("from {}", base.display()),
        (None, _) if is_resumed => "resumed at its beginning".into(),
        (None, _) if arguments.resume => "from scratch, as there is no checkpoint to resume".into(),
        (None, _) => "from scratch".into(),
    };
    let weights = count(model.spec().weights(model.codec().recoder().outputs()), "weight");
    let evaluation = match material.is_held_out {
        true if material.unevaluated > 0 => format!(
            "{} of the {} held-out lines (with --held-out or --eval, all are read)",
            material.evaluation.len(),
            material.evaluation.len() + material.unevaluated
        ),
        true => count(material.evaluation.len(), "held-out line"),
        false if arguments.held_out == Some(0.0) => "none held out: measuring CER on some training lines".into(),
        false => "too few lines to hold any out: training on all of them, and measuring CER on those".into(),
    };
    let phases = |[opening, main]: [String; 2]| {
        if recipe.from_scratch && opening != main { format!("{opening} then {main}") } else { main }
    };
    let (batch, rate) = (
        phases(recipe.batch_sizes.map(|size| size.to_string())),
        phases(recipe.learning_rates.map(|rate| rate.to_string())),
    );
    let strength = format!("distortion {}, dropout {}", recipe.distortion, recipe.dropout);
    let augment = match recipe.augment {
        Augment::Never => "off".into(),
        Augment::Auto if recipe.from_scratch && run.budget.is_short(material.source.epoch_lines() as u64) => {
            "off, with dropout, as the run is too short to gain from them (--augment always turns them on)".into()
        }
        Augment::Auto if recipe.from_scratch => format!("on once the network begins to read, {strength}"),
        _ => format!("on, {strength}"),
    };
    let frozen = if recipe.frozen_layers > 0 {
        format!(", the first {} frozen", count(recipe.frozen_layers, "layer"))
    } else {
        String::new()
    };
    let network = [field("network", format_args!("{}, {weights}{frozen}", model.spec())), field("start", start)];
    let rest = [
        field("evaluation", evaluation),
        field("alphabet", count(model.codec().unicharset().printable().count(), "character")),
        field("recipe", format_args!("batch size {batch}, learning rate {rate}, seed {}", recipe.seed)),
        field("augment", augment),
        field("budget", budget(run.budget)),
    ];
    [&network[..], &material.description, &rest].concat()
}

fn budget(Budget { lines, epochs, seconds, .. }: Budget) -> String {
    let limits =
        [lines.map(|lines| count(lines, "line")), epochs.map(|epochs| count(epochs, "epoch")), seconds.map(duration)];
    let limits: Vec<String> = limits.into_iter().flatten().collect();
    if limits.is_empty() { "until CER stops improving".into() } else { limits.join(" or ") }
}
