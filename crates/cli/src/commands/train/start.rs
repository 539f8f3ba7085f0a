//! The model that a run starts with.

use anyhow::Result;
use ocrtrain_model::{Model, Spec};
use ocrtrain_text::Codec;

use super::Arguments;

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

    /// The model for texts in visual order, with the dictionaries that the flags ask for.
    pub fn into_model<'a>(
        self,
        texts: impl Iterator<Item = &'a str>,
        arguments: &Arguments,
        say: &mut dyn FnMut(String),
    ) -> Result<Model> {
        let (mut model, lists) = match self {
            Self::Resumed(model) => return Ok(*model),
            Self::Scratch { spec, seed } => {
                (Model::new(spec, arguments.language.codec(texts)?, seed)?, arguments.language.lists(true)?)
            }
            // A model's own dictionaries give way only to a list that is named for the purpose.
            Self::Continued(model) => (model.with_characters(texts)?, arguments.language.lists(false)?),
        };
        let left_out = model.set_language(&lists);
        crate::language::describe(&lists, &left_out)
            .into_iter()
            .for_each(|row| say(crate::report::field("dictionary", row)));
        Ok(model)
    }
}
