//! Single lines, rendered on demand in varied fonts, sizes, crops and states of wear.

use std::collections::{BTreeSet, HashMap, HashSet};

use ocrtrain_text::{Order, Units, clean_line, describe};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::vocabulary::Vocabulary;
use crate::words::{Pieces, pieces};
use crate::{
    Corpus, Error, Font, LeftOut, Rendered, Repertoire, Writing, glyph::GlyphCache, line::SetLine, shape::Pen,
};

/// In pixels to the em: 7 to 12 points at 300 dpi. They are few, so that glyphs come from the cache.
const SIZES: [f32; 3] = [30.0, 39.0, 50.0];
/// The text is cut into passages of this many words, and every tenth is kept from training.
const PASSAGE_WORDS: usize = 8;
const MAX_HELD_OUT: usize = 300;
/// In graphemes. A longer run in which no line can break is cut up.
const MAX_WORD: usize = 40;

/// How lines look.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LineStyle {
    /// Which way they run.
    pub writing: Writing,
    /// How worn the print and how poor the scan is: 0 is clean, and 1 spans ordinary scans.
    pub degradation: f32,
}

struct Face {
    font: Font,
    number: usize,
    missing: HashSet<char>,
    /// A training word that it can draw.
    fallback: String,
    /// How often it is used: less if it draws little of the text, and more if it is plain, as most print is.
    weight: f64,
}

/// Makes training and held-out lines from a text and some fonts.
pub struct Synthesiser {
    faces: Vec<Face>,
    vocabulary: Vocabulary,
    held_out: Vec<Vec<String>>,
    left_out: BTreeSet<LeftOut>,
    style: LineStyle,
    cache: GlyphCache,
}

impl Synthesiser {
    /// For clean, horizontal lines. See [`with_style`](Self::with_style).
    pub fn new(text: &str, fonts: Vec<Font>, refuse: impl Fn(&str) -> Option<char>) -> Result<Self, Error> {
        Self::with_style(&Corpus { text: text.into(), ..Corpus::default() }, fonts, LineStyle::default(), refuse)
    }

    /// Leaves out the words that no font can draw, and those in which `refuse` finds a character.
    pub fn with_style(
        corpus: &Corpus,
        fonts: Vec<Font>,
        style: LineStyle,
        refuse: impl Fn(&str) -> Option<char>,
    ) -> Result<Self, Error> {
        let repertoire = Repertoire::new(&corpus.text);
        let face = |(number, font): (usize, Font)| {
            let coverage = repertoire.coverage(&font);
            let weight = coverage.share.max(0.02) * if font.is_plain { 2.0 } else { 1.0 };
            Face { font, number, missing: coverage.missing.into_iter().collect(), fallback: String::new(), weight }
        };
        let mut faces: Vec<Face> = fonts.into_par_iter().enumerate().map(face).collect();

        let (mut usable, mut left_out, mut is_spaced) = (Pieces::default(), BTreeSet::new(), false);
        for piece in corpus.text.lines().flat_map(|row| pieces(&style.writing.label(row))).flat_map(shortened) {
            let word = piece.trim_start();
            is_spaced |= word.len() < piece.len();
            let undrawn = || faces.iter().map(|face| face.lacks(word)).collect::<Option<Vec<_>>>()?.pop();
            match refuse(word).or_else(undrawn) {
                Some(character) => drop(left_out.insert(LeftOut { character, word: word.into() })),
                None => usable.push(&[if std::mem::take(&mut is_spaced) { " " } else { "" }, word].concat()),
            }
        }
        let (training, held_out) = hold_out(&usable);
        faces.retain_mut(|face| {
            face.fallback =
                training.iter().map(str::trim_start).find(|word| face.lacks(word).is_none()).unwrap_or_default().into();
            !face.fallback.is_empty()
        });
        let Some(vocabulary) = Vocabulary::new(training, corpus).filter(|_| !faces.is_empty()) else {
            let unusable = |first: &LeftOut| {
                let example = describe(first.character);
                Error::Font(format!(
                    "none of its words can be used: the fonts or the model lack {example} and the like"
                ))
            };
            return Err(left_out.first().map_or(Error::Empty, unusable));
        };
        Ok(Self { faces, vocabulary, held_out, left_out, style, cache: GlyphCache::default() })
    }

    /// The fonts that can draw some of the text.
    pub fn fonts(&self) -> impl Iterator<Item = &Font> {
        self.faces.iter().map(|face| &face.font)
    }

    /// The words of the text that lines are made from, the held-out ones included.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.vocabulary.pieces.iter().chain(self.held_out.iter().flatten().map(String::as_str)).map(str::trim_start)
    }

    /// The words that are never drawn.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter()
    }

    /// About how many lines the training words would fill once in every font.
    pub fn lines_per_pass(&self) -> usize {
        self.vocabulary.pieces.len().div_ceil(PASSAGE_WORDS) * self.faces.len()
    }

    /// The training line for a seed.
    pub fn training_line(&self, seed: u64) -> Result<Rendered, Error> {
        self.line(seed, self.style.degradation)
    }

    /// The same without degradation, from which a new network learns sooner.
    pub fn clean_line(&self, seed: u64) -> Result<Rendered, Error> {
        self.line(seed, 0.0)
    }

    fn line(&self, seed: u64, degradation: f32) -> Result<Rendered, Error> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let face = self.faces.choose_weighted(&mut random, |face| face.weight).map_err(|_| Error::Empty)?;
        let text = self.vocabulary.line(|character| !face.missing.contains(&character), &mut random);
        let text =
            Some(clean_line(&text, Order::Logical)).filter(|text| !text.is_empty() && face.lacks(text).is_none());
        self.draw(face, text.as_ref().unwrap_or(&face.fallback), degradation, &mut random)
    }

    /// Passages that no training line is made from, each in up to three fonts. A text of under 80 words gives none.
    pub fn held_out_lines(&self) -> Result<Vec<Rendered>, Error> {
        let (passages, faces) = (self.held_out.len(), self.faces.len());
        let lines = (passages * faces.min(3)).min(MAX_HELD_OUT);
        let line = |index: usize| {
            // A passage takes fonts from each third of the list, so that all of a long list are tried.
            let face = &self.faces
                [(index % passages * faces.div_ceil(3 * passages) + index / passages * (faces / 3).max(1)) % faces];
            let words = self.held_out[index % passages].iter().filter(|word| face.lacks(word).is_none());
            let text: String = words.map(String::as_str).collect();
            let mut random = ChaCha8Rng::seed_from_u64(index as u64);
            (!text.is_empty()).then(|| self.draw(face, text.trim_start(), self.style.degradation, &mut random))
        };
        (0..lines).into_par_iter().filter_map(line).collect()
    }

    fn draw(&self, face: &Face, text: &str, degradation: f32, random: &mut ChaCha8Rng) -> Result<Rendered, Error> {
        // Justified lines have wide spaces.
        let widest = if random.random_bool(0.25) { 0.6 } else { 0.1 };
        let pen = Pen {
            font_number: face.number,
            spacing: if random.random_bool(0.35) { random.random_range(-0.035..0.07) } else { 0.0 },
            word_spacing: random.random_range(-0.04..widest),
            ..Pen::new(&face.font, SIZES[random.random_range(0..SIZES.len())], self.style.writing)
        };
        let pen = Pen { word_spacing: pen.word_spacing + 2.0 * pen.spacing.max(0.0), ..pen };
        let mut line = SetLine::new(pen, &self.cache, text, |_| (0.0, 0.0))?;
        if random.random::<f32>() < 0.03 * degradation && !text.contains('_') {
            line.underline([0.3, 0.7], random);
        }
        line.scan(degradation, random)
    }
}

impl Face {
    fn lacks(&self, text: &str) -> Option<char> {
        text.chars().find(|character| self.missing.contains(character))
    }
}

/// A piece in parts that are short enough for a line.
fn shortened(piece: String) -> Vec<String> {
    if piece.len() <= MAX_WORD {
        return vec![piece];
    }
    let mut parts: Vec<String> = Units::Graphemes.split(&piece).chunks(MAX_WORD).map(<[&str]>::concat).collect();
    if let Some(first) = parts.first_mut().filter(|_| piece.starts_with(' ')) {
        first.insert(0, ' ');
    }
    parts
}

/// Keeps every tenth passage from training, unless the text has it again or it has the last of some character.
fn hold_out(pieces: &Pieces) -> (Pieces, Vec<Vec<String>>) {
    let passage = |start: usize| pieces.run(start..start + PASSAGE_WORDS);
    let starts = 0..(pieces.len() + 1).saturating_sub(PASSAGE_WORDS);
    let stride = PASSAGE_WORDS * (pieces.len() / (PASSAGE_WORDS * MAX_HELD_OUT)).max(10);
    let candidates = starts.clone().skip(stride - PASSAGE_WORDS).step_by(stride);
    let mut copies: HashMap<&str, usize> = candidates.clone().map(|start| (passage(start), 0)).collect();
    for start in starts {
        copies.entry(passage(start)).and_modify(|copies| *copies += 1);
    }
    let mut remaining = HashMap::<char, isize>::new();
    pieces.iter().flat_map(str::chars).for_each(|character| *remaining.entry(character).or_default() += 1);

    let mut is_spare = |text: &str| {
        let mut change = |by: isize| {
            text.chars()
                .filter_map(|c| {
                    remaining.get_mut(&c).map(|left| {
                        *left += by;
                        *left
                    })
                })
                .min()
        };
        let is_spare = change(-1) > Some(0);
        if !is_spare {
            change(1);
        }
        is_spare
    };
    let held: BTreeSet<usize> =
        candidates.filter(|&start| copies[passage(start)] == 1 && is_spare(passage(start))).collect();
    let mut training = Pieces::default();
    let is_held = |index: usize| held.contains(&(index - index % PASSAGE_WORDS));
    (0..pieces.len()).filter(|&index| !is_held(index)).for_each(|index| training.push(pieces.get(index)));
    let words = |&start: &usize| (start..start + PASSAGE_WORDS).map(|index| pieces.get(index).to_owned()).collect();
    (training, held.iter().map(words).collect())
}
