//! The model that a run starts with.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use ocrtrain_data::Line;
use ocrtrain_device::{Device, Host};
use ocrtrain_model::{Language, Model, Spec};
use ocrtrain_text::{Codec, Confusion};
use rayon::prelude::*;

use super::{Arguments, layout};
use crate::device;
use crate::report::field;

/// How often each new character is shown to the starting model, and in how many lines at most.
const EXAMPLES: usize = 8;
const MAX_EXAMPLE_LINES: usize = 400;

pub enum Start {
    /// A new model, whose alphabet is that of the material.
    Scratch { spec: Spec, seed: u64 },
    /// The model of `--from`, perhaps with a new top, whose alphabet grows to cover the material.
    Continued(Box<Model>),
    /// A checkpoint's model, whose alphabet is fixed.
    Resumed(Box<Model>),
}

impl Start {
    pub fn spec(&self) -> &Spec {
        match self {
            Self::Scratch { spec, .. } => spec,
            Self::Continued(model) | Self::Resumed(model) => model.spec(),
        }
    }

    pub fn fixed_alphabet(&self) -> Option<&Codec> {
        if let Self::Resumed(model) = self { Some(model.codec()) } else { None }
    }

    /// The model for some lines and further words, all in visual order, with the dictionaries that the flags ask for.
    pub fn into_model(
        self,
        lines: &[&Line],
        words: Vec<String>,
        all_lists: Language,
        arguments: &Arguments,
        host: &Host,
        say: &mut dyn FnMut(String),
    ) -> Result<Model> {
        let texts: Vec<String> = lines.par_iter().map(|line| line.visual_text()).chain(words).collect();
        let needed = layout::needed_for(&texts);
        let (texts, language) = (texts.iter().map(String::as_str), &arguments.language);
        let mut changes = Vec::new();
        let (mut model, lists) = match self {
            Self::Resumed(model) => return Ok(*model),
            Self::Scratch { spec, seed } => (Model::new(spec, language.codec(texts)?, seed)?, all_lists),
            // A model's own dictionaries give way only to a list that is named for the purpose.
            Self::Continued(model) => {
                let mut model = model.with_characters(texts.clone(), &look_alikes(&model, lines, host)?)?;
                let lists = language.lists(false)?;
                if lists.config.is_none() {
                    changes = model.release_for(texts);
                }
                (model, lists)
            }
        };
        let left_out = model.set_language(&lists);
        crate::language::describe(&lists, &left_out).into_iter().for_each(|row| say(field("dictionary", row)));
        changes.extend(model.keep_spacing());
        changes.extend(model.keep_numbers_in_order());
        changes.extend(layout::configure(&mut model, needed, arguments.min_line_size));
        changes.into_iter().for_each(|row| say(field("config", row)));
        Ok(model)
    }
}

/// What a model most often reads in place of each character that it does not know. The few lines that this takes are
/// read on the CPU, so that every device starts from the same weights.
fn look_alikes(model: &Model, lines: &[&Line], host: &Host) -> Result<BTreeMap<char, char>> {
    let mut is_known = vec![false; char::MAX as usize + 1];
    let alphabet = model.codec().unicharset().printable().flat_map(|(_, text)| text.chars());
    alphabet.for_each(|character| is_known[character as usize] = true);
    let mut seen = HashMap::<char, usize>::new();
    let mut is_wanted = |line: &&Line| {
        let unknown = line.text().chars().filter(|&character| !is_known[character as usize]);
        unknown
            .map(|character| *seen.entry(character).and_modify(|times| *times += 1).or_default())
            .min()
            .is_some_and(|times| times < EXAMPLES)
    };
    let examples: Vec<Line> = lines.iter().copied().filter(&mut is_wanted).take(MAX_EXAMPLE_LINES).cloned().collect();
    let mut found = BTreeMap::new();
    for (Confusion { truth, reading }, _) in device::evaluate(&Device::cpu(host), model, &examples)?.confusions() {
        for (new, old) in truth.chars().zip(reading.chars()).filter(|&(new, old)| !is_known[new as usize] && old != ' ')
        {
            found.entry(new).or_insert(old);
        }
    }
    Ok(found)
}
