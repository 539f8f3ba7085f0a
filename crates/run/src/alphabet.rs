//! The characters that `--alphabet` limits a model to.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ocrtrain_data::Line;
use ocrtrain_files::{Kind, Problem};
use ocrtrain_job::Result;
use ocrtrain_model::Model;
use ocrtrain_text::{Order, clean_line, describe};

use crate::config::TrainConfig;

/// It is `None` if any character is allowed. The space always is.
pub struct Alphabet(Option<BTreeSet<char>>);

impl Alphabet {
    pub fn of(config: &TrainConfig) -> Self {
        Self(config.alphabet.as_ref().map(|characters| clean_line(characters, Order::Logical).chars().collect()))
    }

    pub fn is_limited(&self) -> bool {
        self.0.is_some()
    }

    pub fn allows(&self, character: char) -> bool {
        character == ' ' || self.0.as_ref().is_none_or(|allowed| allowed.contains(&character))
    }

    pub fn first_outside(&self, text: &str) -> Option<char> {
        text.chars().find(|&character| !self.allows(character))
    }

    pub fn check(&self, line: &Line) -> Result<(), Problem> {
        let Some(character) = self.first_outside(line.text()) else { return Ok(()) };
        let cause = format!("{} is not in --alphabet", describe(character));
        Err(Kind::NotInAlphabet.problem(cause, "add it there, correct the text, or replace it with --rules"))
    }

    /// The model without its outputs for other characters.
    pub fn limit<'a>(&self, model: &'a Model) -> Result<Cow<'a, Model>> {
        if !self.is_limited() {
            return Ok(Cow::Borrowed(model));
        }
        Ok(Cow::Owned(model.with_only(|character| self.allows(character))?))
    }

    /// The characters in one order, however they were given.
    pub fn sorted(&self) -> Option<String> {
        self.0.as_ref().map(|allowed| allowed.iter().collect())
    }
}
