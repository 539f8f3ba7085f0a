//! Refuses settings that are out of range, that contradict each other, or that would have no effect.

use ocrtrain_job::language::DictionaryUse;
use ocrtrain_job::usage::{check_model_name, check_png_name, check_range, refuse_if};
use ocrtrain_job::{Error, Result, patterns};
use ocrtrain_text::describe;
use ocrtrain_train::Augment;

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;

/// Far beyond any real run, and small enough that sums of lines cannot overflow.
const MAX_COUNT: u64 = 1_000_000_000_000;
pub(crate) const MAX_SECONDS: f64 = 1e9;

/// The checks that need nothing but the settings.
pub fn check_settings(config: &TrainConfig) -> Result<()> {
    config.compute.validate()?;
    config.langdata.validate()?;
    config.card.validate()?;
    config.language.validate(config.from.is_some())?;
    check_names(config)?;
    check_numbers(config)?;
    check_lines(config)?;
    check_folds(config)?;
    check_text(config)?;
    check_network(config)?;
    check_dictionaries(config)?;
    check_recipe(config)
}

fn check_folds(config: &TrainConfig) -> Result<()> {
    check_range("--folds", config.folds, 2..=100)?;
    let Some(folds) = config.folds else {
        return refuse_if(config.fold.is_some(), "--fold is one of the parts of --folds; give that too");
    };
    check_range("--fold", config.fold, 1..=folds)?;
    refuse_if(config.inputs.is_empty(), "--folds divides the ground truth; give some")?;
    refuse_if(
        config.held_out.is_some() || !config.eval.is_empty(),
        "--folds cannot be used with --held-out or --eval, as each of them chooses the evaluation lines",
    )
}

fn check_text(config: &TrainConfig) -> Result<()> {
    refuse_if(
        !config.patterns.is_empty() && config.text.is_some(),
        "--pattern cannot be used with --text, as both give the text to render",
    )?;
    let renders_text = config.has_text() && config.rendered_share != Some(0.0);
    refuse_if(
        (config.keep_line_breaks || !config.fonts.fallbacks.is_empty()) && !renders_text,
        "--keep-line-breaks and --fallback-font need a text to render; add --text",
    )?;
    refuse_if(
        config.capture.is_some() && config.degrade == Some(0.0),
        "--capture says how lines are degraded, and --degrade 0 turns that off; drop one of the two flags",
    )?;

    let alphabet = Alphabet::of(config);
    refuse_if(alphabet.sorted().is_some_and(|all| all.is_empty()), "--alphabet is empty; list every character in it")?;
    for (pattern, source) in patterns::parse(&config.patterns)?.iter().zip(&config.patterns) {
        if let Some(character) = pattern.characters().find(|&character| !alphabet.allows(character)) {
            let cause = format!("it matches {}, which is not in --alphabet", describe(character));
            return Err(Error::Usage(format!("--pattern '{source}': {cause}; add it there, or narrow the pattern")));
        }
    }
    Ok(())
}

fn check_recipe(config: &TrainConfig) -> Result<()> {
    let is_never_augmented = config.augment == Some(Augment::Never);
    refuse_if(
        is_never_augmented && config.splicing.is_some(),
        "--augment never turns off --splicing; drop one of the two flags",
    )?;
    refuse_if(
        config.splicing.is_some() && config.inputs.is_empty(),
        "--splicing takes its words from ground truth; give some, or drop the flag",
    )?;
    refuse_if(
        config.weight_decay.is_some_and(|decay| decay > 0.0) && config.freeze.is_some_and(|layers| layers > 0),
        "--freeze turns off --weight-decay, which would shrink the frozen layers; drop one of the two flags",
    )?;
    refuse_if(
        is_never_augmented && (config.distortion.is_some() || config.dropout.is_some()),
        "--augment never turns off --distortion and --dropout; set one of those to 0 instead",
    )
}

fn check_dictionaries(config: &TrainConfig) -> Result<()> {
    refuse_if(
        config.dictionaries == Some(DictionaryUse::Off) && config.language.names_a_dictionary(),
        "--dictionaries off would leave out --words, --numbers and --punctuation; drop one of the flags",
    )?;
    refuse_if(
        config.dictionaries == Some(DictionaryUse::Extended) && config.inputs.is_empty(),
        "--dictionaries extended takes its words from ground truth; give some, or drop the flag",
    )
}

/// The checks that depend on whether the run has a starting model. A resumed run may have one without naming it.
pub fn check_rendering(config: &TrainConfig, has_starting_model: bool) -> Result<()> {
    let can_render = has_starting_model || config.has_text();
    let renders_no_text = config.rendered_share == Some(0.0);
    refuse_if(
        config.rehearsal.is_some() && !has_starting_model,
        "--rehearsal keeps the skill of a starting model; name one with --from",
    )?;

    let styles_lines = !config.fonts.is_empty()
        || config.degrade.is_some()
        || config.capture.is_some()
        || config.writing_mode.is_some();
    let renders_lines = has_starting_model || (config.has_text() && !renders_no_text);
    refuse_if(
        styles_lines && !renders_lines,
        "the flags for fonts and rendered lines need lines to render; add --text, --lang or --from",
    )?;

    let share_has_no_effect = match config.rendered_share {
        None => false,
        Some(_) if renders_no_text => config.text.is_some() || !config.patterns.is_empty() || !can_render,
        Some(_) => !config.has_text(),
    };
    refuse_if(
        share_has_no_effect,
        "--rendered-share is the share of lines from --text or --lang; give both, or neither",
    )
}

fn check_names(config: &TrainConfig) -> Result<()> {
    refuse_if(config.output.as_os_str().is_empty(), "a run needs a folder; give --output")?;
    check_model_name(&config.name)?;
    check_png_name("--contact-sheet", config.contact_sheet.as_deref())
}

fn check_numbers(config: &TrainConfig) -> Result<()> {
    check_range("--held-out", config.held_out, 0.0..=0.9)?;
    check_range("--min-line-size", config.min_line_size, 0.5..=10.0)?;
    check_range("--checkpoint-every", Some(config.checkpoint_every), 0.0..=MAX_SECONDS)?;
    check_range("--rehearsal", config.rehearsal, 0.0..=0.9)?;
    check_range("--rendered-share", config.rendered_share, 0.0..=0.99)?;
    check_range("--degrade", config.degrade, 0.0..=2.0)?;
    check_range("--max-lines", config.max_lines, 0..=MAX_COUNT)?;
    check_range("--epochs", config.epochs, 1..=MAX_COUNT)?;
    check_range("--max-time", config.max_time, 0.001..=MAX_SECONDS)?;
    check_range("--target-cer", config.target_cer, 0.0..=100.0)?;
    check_range("--batch-size", config.batch_size, 1..=4096)?;
    check_range("--learning-rate", config.learning_rate, 1e-9..=1.0)?;
    check_range("--weight-decay", config.weight_decay, 0.0..=1.0)?;
    check_range("--splicing", config.splicing, 0.0..=1.0)?;
    check_range("--distortion", config.distortion, 0.0..=1.5)?;
    check_range("--dropout", config.dropout, 0.0..=0.8)
}

fn check_lines(config: &TrainConfig) -> Result<()> {
    let has_inputs = !config.inputs.is_empty();
    refuse_if(
        !has_inputs && !config.has_text(),
        "there is nothing to train on; give ground truth, --text, --pattern or --lang",
    )?;
    refuse_if(
        config.held_out.is_some() && !config.eval.is_empty(),
        "--held-out cannot be used with --eval, as both choose the evaluation lines",
    )?;
    refuse_if(config.held_out.is_some() && !has_inputs, "--held-out is a share of the ground truth; give some")?;
    refuse_if(
        config.rendered_share.is_some() && !has_inputs,
        "--rendered-share mixes rendered lines with ground truth; give some, or drop the flag",
    )
}

fn check_network(config: &TrainConfig) -> Result<()> {
    let has_model = config.from.is_some();
    let has_spec = config.net_spec.is_some();
    refuse_if(
        config.preset.is_some() && (has_spec || has_model),
        "--preset cannot be used with --net-spec or --from, as each of them chooses the network",
    )?;
    refuse_if(
        config.freeze.is_some() && !has_model,
        "--freeze keeps layers of a starting model; name one with --from",
    )?;
    refuse_if(
        config.keep_layers.is_some() && !(has_model && has_spec),
        "--keep-layers needs a starting model and a new top for it; give --from and --net-spec",
    )?;
    refuse_if(
        has_model && has_spec && config.keep_layers.is_none(),
        "--from brings its own network; add --keep-layers to replace the top of it with --net-spec",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_a_usage_error_that_names_its_flag() {
        type Change = fn(&mut TrainConfig);
        let faults: [(&str, Change); 12] = [
            ("--checkpoint-every", |config| config.checkpoint_every = f64::NAN),
            ("--batch-size", |config| config.batch_size = Some(0)),
            ("--weight-decay", |config| config.weight_decay = Some(-0.1)),
            ("--splicing", |config| config.splicing = Some(1.1)),
            ("--dictionaries", |config| {
                config.dictionaries = Some(DictionaryUse::Off);
                config.language.words = Some("words.txt".into());
            }),
            ("--threads", |config| config.compute.threads = Some(0)),
            ("--name", |config| config.name = "a+b".into()),
            ("--output", |config| config.output.clear()),
            ("--text", |config| config.inputs.clear()),
            ("--freeze", |config| config.freeze = Some(1)),
            ("--contact-sheet", |config| config.contact_sheet = Some("sheet.txt".into())),
            ("--langdata-dir", |config| config.langdata.langdata_dir = Some("langdata".into())),
        ];
        let sound = TrainConfig::new("lines", "run");
        check_settings(&sound).unwrap();
        for (flag, change) in faults {
            let mut config = sound.clone();
            change(&mut config);
            let error = check_settings(&config).unwrap_err();
            assert!(error.is_usage() && error.to_string().contains(flag), "{flag}: {error}");
        }
    }
}
