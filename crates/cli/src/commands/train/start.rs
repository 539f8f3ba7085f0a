//! The model that a run starts with.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use ocrtrain_data::Line;
use ocrtrain_model::{Language, Model, Spec};
use ocrtrain_text::{Codec, Confusion, is_accented, script_of};
use rayon::prelude::*;

use super::Arguments;
use crate::device::{Host, Lanes};
use crate::report::field;

/// The least height of a line that Tesseract looks for, as a multiple of the height of its blobs.
const LINE_SIZE: &str = "textord_min_linesize";
/// How often each new character is shown to the starting model, and in how many lines at most.
const EXAMPLES: usize = 8;
const MAX_EXAMPLE_LINES: usize = 400;
/// So many lines are enough to tell the script.
const MAX_SAMPLED_LINES: usize = 50_000;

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
        let line_size = line_size(&texts);
        let (texts, language) = (texts.iter().map(String::as_str), &arguments.language);
        let (mut model, lists) = match self {
            Self::Resumed(model) => return Ok(*model),
            Self::Scratch { spec, seed } => (Model::new(spec, language.codec(texts)?, seed)?, all_lists),
            // A model's own dictionaries give way only to a list that is named for the purpose.
            Self::Continued(model) => {
                (model.with_characters(texts, &look_alikes(&model, lines, host)?)?, language.lists(false)?)
            }
        };
        let left_out = model.set_language(&lists);
        crate::language::describe(&lists, &left_out).into_iter().for_each(|row| say(field("dictionary", row)));
        if let Some(size) = arguments.min_line_size.or(line_size.filter(|_| !model.has_setting(LINE_SIZE))) {
            model.add_setting(LINE_SIZE, size);
            say(field(
                "config",
                format_args!(
                    "{LINE_SIZE} {size}, so that Tesseract keeps dots and accents with their lines (--min-line-size)"
                ),
            ));
        }
        Ok(model)
    }
}

/// What [`LINE_SIZE`] must be for a text with so many dots or accents that Tesseract would take them for lines of their
/// own, or for noise. More than 2 makes it merge the lines of Arabic pages.
fn line_size(texts: &[String]) -> Option<f32> {
    let sample = || texts.iter().step_by(texts.len().div_ceil(MAX_SAMPLED_LINES).max(1));
    let characters = || sample().flat_map(|text| text.chars()).filter(|&character| character != ' ');
    let share = |is: fn(char) -> bool| {
        characters().filter(|&c| !c.is_ascii() && is(c)).count() as f64 / characters().count() as f64
    };
    if share(|character| script_of(character) == "Arabic") > 0.5 {
        return Some(2.0);
    }
    (share(is_accented) > 0.15).then_some(2.5)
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
    for (Confusion { truth, reading }, _) in Lanes::Cpu(host.lanes()).evaluate(model, &examples)?.confusions() {
        for (new, old) in truth.chars().zip(reading.chars()).filter(|&(new, old)| !is_known[new as usize] && old != ' ')
        {
            found.entry(new).or_insert(old);
        }
    }
    Ok(found)
}
