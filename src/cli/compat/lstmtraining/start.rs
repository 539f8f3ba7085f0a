//! Where a run of `lstmtraining` begins: with its own checkpoint, with another network, or with nothing.

use ocrtrain_files::read_bytes;
use ocrtrain_job::compute::check_weights_fit;
use ocrtrain_job::models::parse_net_spec;
use ocrtrain_job::{About, Error, Result, fail};
use ocrtrain_model::{Container, Model, Precision, Spec, read_codec};
use ocrtrain_train::{Budget, Checkpoint, Recipe};

use super::flags::Arguments;
use crate::cli::compat::networks;
use crate::cli::terminal;

/// For a new network, tesstrain's default rate stands for ours.
const TESSTRAIN_RATE: f32 = 0.002;

/// The run that is to be trained, with its learning rate set.
pub fn checkpoint(flags: &Arguments) -> Result<Checkpoint> {
    let mut run = if flags.checkpoint_path().exists() { restore(flags)? } else { begin(flags)? };
    let batch_size = run.recipe.batch_sizes[1];
    let defaults = recipe(run.recipe.from_scratch).learning_rates;
    run.recipe.learning_rates = match flags.learning_rate {
        Some(rate) if run.recipe.from_scratch => defaults.map(|ours| ours * rate / TESSTRAIN_RATE),
        // A batch takes the place of that many steps. A rate far above our default would wreck a trained model, though.
        Some(rate) => [(rate * batch_size as f32).min(rate + defaults[1]); 2],
        None if flags.reset_learning_rate => defaults,
        None => run.recipe.learning_rates,
    };
    let rate = run.recipe.learning_rates[1];
    terminal::message(format_args!(
        "Training {} in batches of {batch_size}, at a peak rate of {rate:.6}",
        run.latest.spec()
    ));
    Ok(run)
}

/// The flags of `lstmtraining` are those of Adam, so its runs keep to AdamW. Their batches do not grow with the number
/// of threads, as AdamW would then learn less from each line.
fn recipe(from_scratch: bool) -> Recipe {
    Recipe::new(from_scratch, 1)
}

fn begin(flags: &Arguments) -> Result<Checkpoint> {
    let starter = networks::container(&flags.traineddata)?;
    let append_index = usize::try_from(flags.append_index).ok();
    let model = match (&flags.continue_from, append_index, &flags.net_spec) {
        (None, None, Some(vgsl)) => new_model(vgsl.parse::<Spec>().about("--net-spec")?, &starter, flags)?,
        (Some(path), Some(index), Some(top)) => {
            if flags.old_traineddata.is_some() {
                terminal::no_effect("old_traineddata", "the output layer is new");
            }
            let old = networks::network(path)?;
            let kept = index + old.spec().implied_layers();
            let spec = old.spec().with_top(kept, top).about("--net_spec")?;
            new_model(spec, &starter, flags)?.with_bottom(&old, kept)?
        }
        (Some(path), None, _) => {
            let model = networks::joined(path, flags.old_traineddata.as_ref().unwrap_or(&flags.traineddata))?;
            if flags.net_spec.is_some() {
                terminal::no_effect("net_spec", "without --append_index, the network is that of --continue_from");
            }
            terminal::message(format_args!("Continuing from {}", path.display()));
            model
        }
        (_, Some(_), _) => return Err(Error::Usage("--append_index needs --continue_from and --net_spec".into())),
        (None, None, None) => return Err(Error::Usage("give --net_spec or --continue_from".into())),
    };
    let has_untrained_top = flags.continue_from.is_none() || append_index.is_some();
    let model = model.with_alphabet_of(starter).about(flags.traineddata.display())?;
    Ok(Checkpoint::new(&model, recipe(has_untrained_top), Budget::default())?)
}

fn new_model(spec: Spec, starter: &Container, flags: &Arguments) -> Result<Model> {
    check_weights_fit(&spec)?;
    let codec = read_codec(starter, None).about(flags.traineddata.display())?;
    Model::new(spec, codec, 0).about("--net_spec")
}

/// Goes on from `MODEL_OUTPUT_checkpoint`: exactly if it is ours, and with a new optimiser if it is Tesseract's.
fn restore(flags: &Arguments) -> Result<Checkpoint> {
    let path = flags.checkpoint_path();
    let advice =
        format!("cannot go on from {}; remove it or choose another --model_output to start again", path.display());
    let model = networks::joined(&path, &flags.traineddata).about(&advice)?;
    if flags.continue_from.is_none()
        && let Some(spec) = parse_net_spec(flags.net_spec.as_deref())?
        && spec != *model.spec()
    {
        fail!("{advice}: it has another --net_spec, {}", model.spec());
    }

    let run = match our_state(flags, &model)? {
        Some(run) => {
            if !run.latest.codec().unicharset().texts().eq(model.codec().unicharset().texts()) {
                fail!("{advice}: it has another alphabet than --traineddata");
            }
            run
        }
        None => {
            let mut run = Checkpoint::new(&model, recipe(false), Budget::default())?;
            run.progress.lines = model.network().iterations.into();
            run
        }
    };
    let ignored = if flags.continue_from.is_some() { ", and not from --continue_from" } else { "" };
    terminal::message(format_args!("Successfully restored trainer from {}{ignored}", path.display()));
    Ok(run)
}

/// The state that we saved beside the checkpoint, unless the checkpoint has been replaced since.
fn our_state(flags: &Arguments, model: &Model) -> Result<Option<Checkpoint>> {
    let path = flags.state_path();
    if !path.exists() {
        return Ok(None);
    }
    let state = Checkpoint::from_bytes(&read_bytes(&path)?).about(path.display())?;
    let weights = |model: &Model| model.network().to_bytes(Precision::Float).ok();
    Ok(if weights(&state.latest) == weights(model) { Some(state) } else { None })
}
