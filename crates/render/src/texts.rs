//! The two ways of choosing the text of a synthetic line.

use rand::{Rng, RngExt};

use crate::hold_out::PASSAGE_TOKENS;
use crate::tokens::StringList;
use crate::vocabulary::{Corpus, Vocabulary};

/// At most this many rows are tried for a line. That matters only for a font that cannot draw most of them.
const MAX_ATTEMPTS: usize = 100;

pub(crate) enum Texts {
    /// Lines are made up from the words of a text.
    Words(Box<Vocabulary>),
    /// Each line is a row of a text.
    Rows(StringList),
}

impl Texts {
    /// `tokens` are the rows of the corpus if it keeps its line breaks, and otherwise its words. There must be some.
    pub fn new(tokens: StringList, corpus: &Corpus) -> Self {
        if corpus.keep_line_breaks {
            Self::Rows(tokens)
        } else {
            Self::Words(Box::new(Vocabulary::new(tokens, corpus)))
        }
    }

    pub fn tokens(&self) -> &StringList {
        match self {
            Self::Words(vocabulary) => &vocabulary.tokens,
            Self::Rows(rows) => rows,
        }
    }

    /// About how many lines the tokens fill.
    pub fn lines(&self) -> usize {
        match self {
            Self::Words(vocabulary) => vocabulary.tokens.len().div_ceil(PASSAGE_TOKENS),
            Self::Rows(rows) => rows.len(),
        }
    }

    /// Returns a line of characters that `can_draw` accepts. It is empty if no such line came up.
    pub fn random_line(&self, can_draw: impl Fn(char) -> bool, random: &mut impl Rng) -> String {
        match self {
            Self::Words(vocabulary) => vocabulary.random_line(can_draw, random),
            Self::Rows(rows) => {
                let mut candidates = (0..MAX_ATTEMPTS).map(|_| rows.get(random.random_range(0..rows.len())));
                candidates.find(|row| row.chars().all(&can_draw)).unwrap_or_default().into()
            }
        }
    }
}
