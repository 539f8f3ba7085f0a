//! Lines that are rendered as training needs them: from the user's text, from the starting model's own words, and for
//! new characters that the ground truth has few of.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, bail};
use ocrtrain_data::{Line, Problem};
use ocrtrain_model::{Language, Model};
use ocrtrain_render::{Corpus, Font, FontLibrary, LineStyle, Rendered, Repertoire, Synthesiser, Writing};
use ocrtrain_text::{Codec, Order, reorder};
use ocrtrain_train::{Error, Example, LineSource, check_fit};

use super::Arguments;
use crate::report;

/// A new character with fewer examples than this gets rendered ones too.
const SCARCE: usize = 30;
/// How many transcriptions give those their words.
const CONTEXT_LINES: usize = 5000;
/// The strength of degradation unless `--degrade` says otherwise.
const DEGRADATION: f32 = 1.0;

/// The text of `--text` or `--lang`, ready to be rendered.
pub struct Text {
    pub name: String,
    pub synthesiser: Synthesiser,
}

impl Arguments {
    /// `is_vertical` says how the ground truth runs.
    pub(super) fn line_style(&self, is_vertical: bool) -> LineStyle {
        let mut style = LineStyle::default();
        let implied = if is_vertical || self.orientation.vertical { Writing::Vertical } else { Writing::Horizontal };
        (style.writing, style.degradation) =
            (self.writing_mode.map_or(implied, Into::into), self.degrade.unwrap_or(DEGRADATION));
        style
    }

    /// The fonts that the flags name, and none by default.
    fn given_fonts(&self) -> Result<Vec<Font>> {
        if self.fonts.is_empty() { Ok(Vec::new()) } else { self.fonts.candidates() }
    }

    /// Changes if those do.
    pub(super) fn font_fingerprint(&self) -> Result<String> {
        let names: String = self.given_fonts()?.iter().map(Font::name).collect();
        Ok(format!("{:08x}", crc32fast::hash(names.as_bytes())))
    }

    /// Every font that there is, for lines that the user did not ask for by font.
    pub(super) fn available_fonts(&self) -> Result<Vec<Font>> {
        Ok(self.given_fonts()?.into_iter().chain(FontLibrary::new(&[])?.all()).collect())
    }
}

impl Text {
    /// With `alphabet`, words that it cannot spell are left out. `say` is told of all that is.
    pub fn read(
        arguments: &Arguments,
        lists: &Language,
        style: LineStyle,
        alphabet: Option<&Codec>,
        say: &mut dyn FnMut(String),
    ) -> Result<Option<Self>> {
        let found = match arguments.rendered_share {
            Some(0.0) => None,
            _ => arguments.language.langdata.text(arguments.text.as_deref())?,
        };
        let Some((name, text)) = found else { return Ok(None) };
        let fonts = arguments.fonts.choose(&text, say)?;
        let mut corpus = Corpus::default();
        (corpus.text, corpus.words) = (text, lists.words.clone());
        (corpus.numbers, corpus.punctuation) = (lists.numbers.clone(), lists.punctuation.clone());
        let refuse = |word: &str| alphabet?.encode(&reorder(word)).err();
        let synthesiser =
            Synthesiser::with_style(&corpus, fonts.clone(), style, refuse).with_context(|| name.clone())?;
        let reason = if alphabet.is_some() { "the fonts or the model lack" } else { "the fonts lack" };
        report::left_out_rows(synthesiser.left_out(), reason).into_iter().for_each(&mut *say);

        let used: HashSet<&str> = synthesiser.fonts().map(Font::name).collect();
        let unused: Vec<&str> = fonts.iter().map(Font::name).filter(|font| !used.contains(font)).collect();
        match (&unused[..], &arguments.fonts.names[..]) {
            ([], _) => {}
            (_, []) => say(format!("left out fonts that can draw no word of the text: {}", unused.join(", "))),
            _ => bail!("{} can draw no word of {name}; choose another --font", unused.join(", ")),
        }
        Ok(Some(Self { name, synthesiser }))
    }

    /// Its different words, in visual order.
    pub fn words(&self) -> Vec<String> {
        self.synthesiser.words().collect::<HashSet<_>>().into_iter().map(reorder).collect()
    }
}

/// Those of `new` that `lines` have few of and that a font can draw, with lines that are rich in them.
pub fn for_scarce_characters(
    new: &[char],
    lines: &[Line],
    fonts: Vec<Font>,
    style: LineStyle,
) -> Option<(Vec<char>, Synthesiser)> {
    let mut counts: BTreeMap<char, usize> = new.iter().map(|&character| (character, 0)).collect();
    let mut corpus = Corpus::default();
    for (index, line) in lines.iter().enumerate() {
        let mut is_example = false;
        for character in line.text().chars() {
            counts
                .entry(character)
                .and_modify(|count| (*count, is_example) = (*count + 1, is_example || *count < SCARCE));
        }
        if is_example || index < CONTEXT_LINES {
            corpus.text += &if line.order() == Order::Logical { line.text().into() } else { reorder(line.text()) };
            corpus.text.push('\n');
        }
    }
    corpus.favoured =
        counts.into_iter().filter(|(_, count)| (1..SCARCE).contains(count)).map(|(character, _)| character).collect();
    if corpus.favoured.is_empty() {
        return None;
    }
    let synthesiser =
        Synthesiser::with_style(&corpus, Repertoire::new(&corpus.text).choose(fonts).fonts, style, |_| None).ok()?;
    corpus.favoured.retain(|&character| synthesiser.words().any(|word| word.contains(character)));
    (!corpus.favoured.is_empty()).then_some((corpus.favoured, synthesiser))
}

pub struct RenderedLines {
    synthesiser: Synthesiser,
    model: Model,
}

impl RenderedLines {
    /// Fails at once if the lines do not fit the network.
    pub fn boxed(synthesiser: Synthesiser, model: &Model) -> Result<Box<dyn LineSource>> {
        let source = Self { synthesiser, model: model.clone() };
        source.example(0, 0)?;
        Ok(Box::new(source))
    }

    /// A line of very narrow letters may not fit the network. Another is then made up in its place.
    fn fitting(
        &self,
        seed: u64,
        render: fn(&Synthesiser, u64) -> Result<Rendered, ocrtrain_render::Error>,
    ) -> Result<Cow<'_, Example>, Error> {
        const ATTEMPTS: u64 = 100;
        let attempt = |seed: u64| -> Result<Example, Problem> {
            let (Rendered { image, text }, spec) = (render(&self.synthesiser, seed)?, self.model.spec());
            check_fit((image.width(), image.height()), &text, spec, Some(self.model.codec()))?;
            Example::new(&image, &text, spec.height(), self.model.codec())
        };
        let example =
            (1..ATTEMPTS).fold(attempt(seed), |last, retry| last.or_else(|_| attempt(seed.wrapping_add(retry))));
        example
            .map(Cow::Owned)
            .map_err(|problem| Error::Line(format!("cannot render lines for this network: {problem}")))
    }
}

impl LineSource for RenderedLines {
    fn epoch_lines(&self) -> usize {
        self.synthesiser.lines_per_pass()
    }

    fn example(&self, _: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.fitting(seed, Synthesiser::training_line)
    }

    fn easy_example(&self, _: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.fitting(seed, Synthesiser::clean_line)
    }
}
