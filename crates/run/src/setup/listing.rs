//! The listing of the settings that a run has resolved.

use ocrtrain_job::phrases::{Field, count, duration, font_list};
use ocrtrain_train::{Augment, Budget, Recipe};

use crate::setup::{LineMix, Rehearsal, Setup, StartingPoint};

impl Setup {
    /// The listing with which a run begins.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields = vec![Field::new("network", network(self))];
        fields.extend(self.material.map(|material| Field::new("preset", material.describe())));
        fields.push(Field::new("start", start(self)));
        fields.extend(mix(&self.mix));
        fields.extend([
            Field::new("evaluation", self.evaluation),
            Field::new("alphabet", count(self.characters, "character")),
            Field::new("recipe", describe_recipe(&self.recipe)),
            Field::new("augment", describe_augmentation(&self.recipe, self.budget, &self.mix)),
            Field::new("budget", budget(self.budget)),
        ]);
        fields
    }
}

fn network(setup: &Setup) -> String {
    let mut text = format!("{}, {}", setup.network, count(setup.weights, "weight"));
    if setup.recipe.frozen_layers > 0 {
        text += &format!(", the first {} frozen", count(setup.recipe.frozen_layers, "layer"));
    }
    text
}

fn start(setup: &Setup) -> String {
    let origin =
        setup.starting_model.as_ref().map(|model| format!(", of a run from {}", model.display())).unwrap_or_default();
    match &setup.start {
        StartingPoint::Scratch => "from scratch".into(),
        StartingPoint::NothingToResume => "from scratch, as there is no checkpoint to resume".into(),
        StartingPoint::Model(model) => format!("from {}", model.display()),
        StartingPoint::Checkpoint(0) => format!("resumed at the beginning{origin}"),
        StartingPoint::Checkpoint(lines) => format!("resumed after {}{origin}", count(*lines, "line")),
    }
}

fn mix(mix: &LineMix) -> Vec<Field> {
    let share = |lines: usize| format!("{:.0}% of lines", 100.0 * lines as f64 / mix.epoch_lines as f64);
    let main_source = |what: String, lines: usize| {
        let mut value = format!("{what}, {} skipped", mix.skipped);
        if lines < mix.epoch_lines {
            value += &format!("; they are {}", share(lines));
        }
        Field::new("training", value)
    };

    let mut fields = Vec::new();
    if mix.ground_truth > 0 {
        fields.push(main_source(count(mix.ground_truth, "line"), mix.ground_truth));
    }
    if let Some(text) = &mix.text {
        let origin = format!("rendered from {} in {}", text.name, font_list(&text.fonts));
        if mix.ground_truth > 0 {
            fields.push(Field::new("mixed with", format_args!("{} {origin}", share(text.lines))));
        } else {
            fields.push(main_source(format!("lines {origin}"), text.lines));
        }
    }
    if !mix.new_characters.is_empty() {
        let number = count(mix.new_characters.len(), "character");
        fields.push(Field::new("new", format_args!("{number}: {}", characters(&mix.new_characters))));
    }
    if let Some(scarce) = &mix.scarce {
        let value = format!("{} rendered for the scarce ones: {}", share(scarce.lines), characters(&scarce.characters));
        fields.push(Field::new("mixed with", value));
    }
    if let Some(rehearsal) = &mix.rehearsal {
        let value = match rehearsal {
            Rehearsal::On { fonts, lines } => {
                format!("{}, from the starting model's own words in {}", share(*lines), font_list(fonts))
            }
            Rehearsal::Off => "off".into(),
            Rehearsal::NoFont => {
                "none, as no font here draws the starting model's script, so it may forget; add --fonts-dir".into()
            }
            Rehearsal::Unreadable => {
                "none, as the starting model does not read these fonts; to keep its skill, add some of its old lines"
                    .into()
            }
            Rehearsal::OtherCase => {
                "none, as the transcriptions have one letter case where the images have both".into()
            }
        };
        fields.push(Field::new("rehearsal", value));
    }
    fields
}

fn characters(characters: &[char]) -> String {
    let quoted: Vec<_> = characters.iter().map(|&character| ocrtrain_text::quoted_character(character)).collect();
    quoted.join(" ")
}

pub fn describe_recipe(recipe: &Recipe) -> String {
    // Only a new network has an opening phase.
    let phases = |[opening, main]: [String; 2]| {
        if recipe.from_scratch && opening != main { format!("{opening} then {main}") } else { main }
    };
    let batch_size = phases(recipe.batch_sizes.map(|size| size.to_string()));
    let rate = phases(recipe.learning_rates.map(|rate| rate.to_string()));
    let Recipe { optimiser, arithmetic, seed, .. } = recipe;
    let decay = if recipe.frozen_layers == 0 { recipe.weight_decay } else { 0.0 };
    format!(
        "{optimiser}, batch size {batch_size}, learning rate {rate}, weight decay {decay}, seed {seed}, {arithmetic}"
    )
}

pub fn describe_augmentation(recipe: &Recipe, budget: Budget, mix: &LineMix) -> String {
    let extra = match recipe {
        Recipe { distortion: 0.0, .. } => "",
        Recipe { restyling: true, .. } => " with restyling",
        Recipe { uneven_ink: true, .. } => " with uneven ink",
        _ => "",
    };
    let mut strength = format!("distortion {}{extra}, dropout {}", recipe.distortion, recipe.dropout);
    if recipe.splicing > 0.0 {
        strength += &format!(", splicing {}", recipe.splicing);
    }
    match recipe.augment {
        Augment::Never => "off".into(),
        Augment::Auto if recipe.from_scratch && budget.is_short(mix.epoch_lines as u64) => {
            "off, and so is dropout, as the run is too short to gain from them (--augment always turns them on)".into()
        }
        Augment::Auto if recipe.from_scratch => format!("on once the network begins to read, {strength}"),
        Augment::Auto | Augment::Always => format!("on, {strength}"),
    }
}

fn budget(budget: Budget) -> String {
    let mut limits = Vec::new();
    if let Some(lines) = budget.lines {
        limits.push(count(lines, "line"));
    }
    if let Some(epochs) = budget.epochs {
        limits.push(count(epochs, "epoch"));
    }
    if let Some(seconds) = budget.seconds {
        limits.push(duration(seconds));
    }
    if limits.is_empty() { "until CER stops improving".into() } else { limits.join(" or ") }
}
