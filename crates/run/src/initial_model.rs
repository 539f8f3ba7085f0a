//! The model that a run starts with.

use std::collections::{BTreeMap, HashMap};

use ocrtrain_data::Line;
use ocrtrain_device::Device;
use ocrtrain_job::compute::evaluate_on;
use ocrtrain_job::notice::{Dictionaries, Notify};
use ocrtrain_job::{Notice, Result};
use ocrtrain_model::{Language, Model, Spec};
use ocrtrain_text::{Codec, Confusion};
use rayon::prelude::*;

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;
use crate::{layout, polarity};

/// How often each new character is shown to the starting model, to learn what it takes the character for.
const EXAMPLES_PER_CHARACTER: usize = 8;
const MAX_EXAMPLE_LINES: usize = 400;

/// What is known of the first model before any line has been read.
pub enum InitialModel {
    /// A new model, whose alphabet is that of the lines.
    New { spec: Spec, seed: u64 },
    /// The starting model, perhaps with a new top. Its alphabet grows to cover the lines.
    FineTuned(Box<Model>),
    /// A checkpoint's model, whose alphabet is fixed.
    Resumed(Box<Model>),
}

/// What a model has to be able to spell.
pub struct Vocabulary<'a> {
    pub lines: Vec<&'a Line>,
    /// The words of the rendered text, in visual order.
    pub words: Vec<String>,
    /// The lists for the dictionaries of a new model.
    pub lists: Language,
}

impl InitialModel {
    pub fn spec(&self) -> &Spec {
        match self {
            Self::New { spec, .. } => spec,
            Self::FineTuned(model) | Self::Resumed(model) => model.spec(),
        }
    }

    pub fn fixed_alphabet(&self) -> Option<&Codec> {
        match self {
            Self::Resumed(model) => Some(model.codec()),
            _ => None,
        }
    }

    /// Completes the model with its alphabet, its dictionaries and its settings for Tesseract.
    pub fn build(self, vocabulary: Vocabulary, config: &TrainConfig, cpu: &Device, notify: Notify) -> Result<Model> {
        let Vocabulary { lines, words, mut lists } = vocabulary;
        let texts: Vec<String> = lines.par_iter().map(|line| line.visual_text()).chain(words).collect();
        let each_text = || texts.iter().map(String::as_str);

        let mut changes = Vec::new();
        let mut model = match self {
            Self::Resumed(model) => return Ok(*model),
            Self::New { spec, seed } => Model::new(spec, config.language.codec(&config.langdata, each_text())?, seed)?,
            Self::FineTuned(model) => {
                let model = Alphabet::of(config).limit(&model)?;
                let mut extended = model.with_characters(each_text(), &look_alikes(&model, &lines, cpu)?)?;
                // A model's own dictionaries give way only to a list that is named for the purpose.
                lists = config.language.named_lists()?;
                if lists.config.is_none() {
                    changes = extended.release_for(each_text());
                }
                extended
            }
        };

        let left_out = model.set_language(&lists);
        if let Some(dictionaries) = Dictionaries::of(&lists, &left_out) {
            notify(Notice::Dictionaries(dictionaries));
        }
        changes.extend(model.keep_spacing());
        changes.extend(model.keep_numbers_in_order());
        changes.extend(polarity::configure(&mut model, config.polarity));
        for change in changes {
            notify(Notice::SettingChanged(change));
        }
        let added = layout::configure(&mut model, layout::needed_for(&texts), config.min_line_size);
        if !added.is_empty() {
            notify(Notice::LayoutSettingsAdded(added));
        }
        Ok(model)
    }
}

pub fn weight_count(model: &Model) -> usize {
    model.spec().weights(model.codec().recoder().outputs())
}

/// What a model most often reads in place of each character that it does not know.
///
/// The few lines that this takes are read on the CPU, so that every device starts from the same weights.
fn look_alikes(model: &Model, lines: &[&Line], cpu: &Device) -> Result<BTreeMap<char, char>> {
    // A table is much faster than a set here, where every character of a million lines may be looked up.
    let mut is_known = vec![false; char::MAX as usize + 1];
    for character in model.codec().unicharset().printable().flat_map(|(_, text)| text.chars()) {
        is_known[character as usize] = true;
    }
    let is_new = |character: char| !is_known[character as usize];

    let mut times_seen = HashMap::<char, usize>::new();
    let mut examples = Vec::new();
    for &line in lines {
        let mut is_needed = false;
        for character in line.text().chars().filter(|&character| is_new(character)) {
            let times = times_seen.entry(character).or_default();
            is_needed |= *times < EXAMPLES_PER_CHARACTER;
            *times += 1;
        }
        if is_needed {
            examples.push(line.clone());
        }
        if examples.len() == MAX_EXAMPLE_LINES {
            break;
        }
    }

    // The commonest confusions come first, so the first reading of each character is the one to keep.
    let mut look_alikes = BTreeMap::new();
    for (Confusion { truth, reading }, _) in evaluate_on(cpu, model, &examples)?.confusions() {
        for (character, read_as) in truth.chars().zip(reading.chars()) {
            if is_new(character) && read_as != ' ' {
                look_alikes.entry(character).or_insert(read_as);
            }
        }
    }
    Ok(look_alikes)
}
