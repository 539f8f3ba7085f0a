//! Renders single lines on demand, in varied fonts, sizes and crops, and with varied degradation.

use std::collections::{BTreeSet, HashSet};

use ocrtrain_image::Image;
use ocrtrain_layout::PageLayout;
use ocrtrain_text::{Order, Units, clean_line, describe};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::capture::Capture;
use crate::clutter;
use crate::coverage::{LeftOut, Repertoire};
use crate::error::Error;
use crate::font::Font;
use crate::glyph_cache::GlyphCache;
use crate::hold_out::{self, MAX_HELD_OUT, Split};
use crate::laid_out::{self, Supply};
use crate::line::{Anchor, Rendered, TypesetLine, Underlining};
use crate::shape::Typesetter;
use crate::texts::Texts;
use crate::tokens::{StringList, tokenise};
use crate::vocabulary::Corpus;
use crate::writing::Writing;

/// The type sizes in pixels, which are 7 to 12 points at 300 dpi. They are few, so that glyphs come from the cache.
const SIZES: [f32; 3] = [30.0, 39.0, 50.0];
/// A token of more graphemes than this is cut up, so that it fits in a line.
const MAX_TOKEN_GRAPHEMES: usize = 40;
/// Each held-out passage is drawn in up to this many fonts.
const FONTS_PER_PASSAGE: usize = 3;
/// A row that is kept as a line may have this many characters.
const MAX_ROW_CHARACTERS: usize = 300;
/// The words of a page in each of its two fonts are those of this many random lines.
const PAGE_SUPPLY_LINES: usize = 150;
/// This share of photographs shows the unlit segments of a display.
const UNLIT_SHARE: f64 = 0.25;

/// How synthetic lines look.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineStyle {
    /// The direction in which the lines run.
    pub writing: Writing,
    /// How worn the print and how poor the scan is. 0 is clean, and 1 covers the range of ordinary scans.
    pub degradation: f32,
    /// What a degraded line imitates.
    pub capture: Capture,
    /// Whether photographs vary in width, spacing and stroke, and have frames and unlabelled text around the line.
    pub has_clutter: bool,
}

/// A font, with what is known of it for the text.
struct Face {
    font: Font,
    /// It identifies the font in the cache of glyphs.
    number: usize,
    missing: HashSet<char>,
    /// A training word that it can draw, for when a random line turns out to be one that it cannot.
    fallback_word: String,
    /// How often it is chosen, relative to the others.
    weight: f64,
}

impl Face {
    fn new(font: Font, number: usize, repertoire: &Repertoire) -> Self {
        let coverage = repertoire.coverage(&font);
        // A font is used less if it draws little of the text. It is used more if it is regular, as most print is.
        let style_weight = if font.is_regular { 2.0 } else { 1.0 };
        let weight = coverage.share.max(0.02) * style_weight;
        Self { font, number, missing: coverage.missing.into_iter().collect(), fallback_word: String::new(), weight }
    }

    fn first_missing(&self, text: &str) -> Option<char> {
        text.chars().find(|character| self.missing.contains(character))
    }

    fn can_draw(&self, text: &str) -> bool {
        self.first_missing(text).is_none()
    }
}

/// Makes training and held-out lines from a text and some fonts.
pub struct Synthesiser {
    faces: Vec<Face>,
    texts: Texts,
    /// The tokens of each held-out passage.
    held_out: Vec<Vec<String>>,
    left_out: BTreeSet<LeftOut>,
    style: LineStyle,
    cache: GlyphCache,
}

impl Synthesiser {
    /// Creates a synthesiser of clean, horizontal lines. See [`with_style`](Self::with_style).
    pub fn new(text: &str, fonts: Vec<Font>, refuse: impl Fn(&str) -> Option<char>) -> Result<Self, Error> {
        Self::with_style(&Corpus { text: text.into(), ..Corpus::default() }, fonts, LineStyle::default(), refuse)
    }

    /// Creates a synthesiser. It leaves out the words that no font can draw, and the words for which `refuse` returns a
    /// character.
    pub fn with_style(
        corpus: &Corpus,
        fonts: Vec<Font>,
        style: LineStyle,
        refuse: impl Fn(&str) -> Option<char>,
    ) -> Result<Self, Error> {
        Self::with_repertoire(corpus, &Repertoire::new(&corpus.text), fonts, style, refuse)
    }

    /// Does the same as [`with_style`](Self::with_style) without counting the text again. `repertoire` must be that of
    /// the corpus's text.
    pub fn with_repertoire(
        corpus: &Corpus,
        repertoire: &Repertoire,
        fonts: Vec<Font>,
        style: LineStyle,
        refuse: impl Fn(&str) -> Option<char>,
    ) -> Result<Self, Error> {
        let numbered_fonts = fonts.into_par_iter().enumerate();
        let mut faces: Vec<Face> = numbered_fonts.map(|(number, font)| Face::new(font, number, repertoire)).collect();

        let unusable_character = |word: &str| refuse(word).or_else(|| undrawable_character(&faces, word));
        let (tokens, left_out) = if corpus.keep_line_breaks {
            usable_rows(&corpus.text, style.writing, unusable_character)?
        } else {
            usable_tokens(&corpus.text, style.writing, unusable_character)
        };
        let Split { training, held_out } =
            if corpus.keep_line_breaks { hold_out::split_rows(&tokens) } else { hold_out::split(&tokens) };
        for face in &mut faces {
            let drawable = training.iter().map(str::trim_start).find(|word| face.can_draw(word));
            face.fallback_word = drawable.unwrap_or_default().into();
        }
        faces.retain(|face| !face.fallback_word.is_empty());

        // A font that is left has a training word, so the vocabulary is not empty either.
        if faces.is_empty() {
            let Some(example) = left_out.first() else { return Err(Error::Empty) };
            let character = describe(example.character);
            let cause = format!("none of its words can be used: the fonts or the model lack {character} and the like");
            return Err(Error::Font(cause));
        }
        let texts = Texts::new(training, corpus);
        Ok(Self { faces, texts, held_out, left_out, style, cache: GlyphCache::default() })
    }

    /// The fonts that can draw some of the text.
    pub fn fonts(&self) -> impl Iterator<Item = &Font> {
        self.faces.iter().map(|face| &face.font)
    }

    /// The words of the text that lines are made from, including the held-out ones.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let held_out = self.held_out.iter().flatten().map(String::as_str);
        self.texts.tokens().iter().chain(held_out).map(str::trim_start)
    }

    /// The text that training lines are made from, without the held-out passages.
    pub fn training_text(&self) -> String {
        let separator = if matches!(self.texts, Texts::Rows(_)) { "\n" } else { "" };
        self.texts.tokens().iter().collect::<Vec<_>>().join(separator)
    }

    /// The words that are never drawn.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter()
    }

    /// Estimates how many lines it would take to draw all training words once in every font.
    pub fn lines_per_pass(&self) -> usize {
        self.texts.lines() * self.faces.len()
    }

    /// Renders a training line. The same seed always gives the same line.
    pub fn training_line(&self, seed: u64) -> Result<Rendered, Error> {
        self.random_line(seed, self.style.degradation)
    }

    /// Renders a training line without degradation. A new network learns sooner from such lines.
    pub fn clean_line(&self, seed: u64) -> Result<Rendered, Error> {
        self.random_line(seed, 0.0)
    }

    fn random_line(&self, seed: u64, degradation: f32) -> Result<Rendered, Error> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let face = self.faces.choose_weighted(&mut random, |face| face.weight).map_err(|_| Error::Empty)?;
        self.draw(face, &self.random_text(face, &mut random), degradation, &mut random)
    }

    fn random_text(&self, face: &Face, random: &mut ChaCha8Rng) -> String {
        let text = self.texts.random_line(|character| !face.missing.contains(&character), random);
        // Cleaning can compose a character that the font lacks.
        let text = clean_line(&text, Order::Logical);
        if !text.is_empty() && face.can_draw(&text) { text } else { face.fallback_word.clone() }
    }

    /// Sets the text on a page with a random layout, and returns it with its regions and lines in reading order.
    ///
    /// The same seed always gives the same page.
    pub fn laid_out_page(&self, seed: u64) -> Result<(Image, PageLayout), Error> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut supply = || -> Result<Supply, Error> {
            let face = self.faces.choose_weighted(&mut random, |face| face.weight).map_err(|_| Error::Empty)?;
            let lines = (0..PAGE_SUPPLY_LINES).map(|_| self.random_text(face, &mut random)).collect::<Vec<_>>();
            let typesetter =
                Typesetter { font_number: face.number, ..Typesetter::new(&face.font, 1.0, Writing::Horizontal) };
            Ok(Supply::new(typesetter, &lines.join(" ")))
        };
        let supplies = [supply()?, supply()?];
        laid_out::page(supplies, &self.cache, self.style.degradation, random)
    }

    /// Renders the passages that no training line is made from, each in up to three fonts. A text of under 80 words has
    /// no such passages.
    pub fn held_out_lines(&self) -> Result<Vec<Rendered>, Error> {
        let count = (self.held_out.len() * self.faces.len().min(FONTS_PER_PASSAGE)).min(MAX_HELD_OUT);
        (0..count).into_par_iter().filter_map(|index| self.held_out_line(index)).collect()
    }

    /// Returns `None` if the font for this line can draw no word of its passage.
    fn held_out_line(&self, index: usize) -> Option<Result<Rendered, Error>> {
        let passages = self.held_out.len();
        let passage = index % passages;
        let round = index / passages;
        // Each round takes its fonts from another third of the list, so that all parts of a long list are tried.
        let faces = self.faces.len();
        let step_per_passage = faces.div_ceil(FONTS_PER_PASSAGE * passages);
        let step_per_round = (faces / FONTS_PER_PASSAGE).max(1);
        let face = &self.faces[(passage * step_per_passage + round * step_per_round) % faces];

        let tokens = self.held_out[passage].iter().map(String::as_str);
        let text: String = tokens.filter(|token| face.can_draw(token)).collect();
        if text.is_empty() {
            return None;
        }
        let mut random = ChaCha8Rng::seed_from_u64(index as u64);
        Some(self.draw(face, text.trim_start(), self.style.degradation, &mut random))
    }

    fn draw(&self, face: &Face, text: &str, degradation: f32, random: &mut ChaCha8Rng) -> Result<Rendered, Error> {
        if self.style.has_clutter && degradation > 0.0 && self.style.capture.is_cluttered(random) {
            let typesetter =
                Typesetter { font_number: face.number, ..Typesetter::new(&face.font, clutter::EM, self.style.writing) };
            return clutter::draw(typesetter, &self.cache, text, degradation, random);
        }
        let is_justified = random.random_bool(0.25);
        let max_word_spacing = if is_justified { 0.6 } else { 0.1 };
        let letter_spacing: f32 = if random.random_bool(0.35) { random.random_range(-0.035..0.07) } else { 0.0 };
        let word_spacing: f32 = random.random_range(-0.04..max_word_spacing);
        let size = SIZES[random.random_range(0..SIZES.len())];
        let typesetter = Typesetter {
            font_number: face.number,
            letter_spacing,
            // Where letters are spaced apart, words need still more space to stand out.
            word_spacing: word_spacing + 2.0 * letter_spacing.max(0.0),
            ..Typesetter::new(&face.font, size, self.style.writing)
        };

        let mut line = TypesetLine::new(typesetter, &self.cache, text, Anchor::LeftAt(0.0), 0.0)?;
        if degradation > 0.0 && self.style.capture.is_photo(random) {
            let unlit = if random.random_bool(UNLIT_SHARE) { self.unlit(face, typesetter, text, &line)? } else { None };
            return line.draw_photographed(unlit.as_ref(), degradation, random);
        }
        // An underline would hide an underscore.
        if random.random::<f32>() < 0.03 * degradation && !text.contains('_') {
            line.underline(Underlining { starts: 0.3, continues: 0.7 }, random);
        }
        line.draw_scanned(degradation, random)
    }

    /// Sets the text with an 8 for every digit, which lights all segments of a display. It returns `None` unless the
    /// font's digits are all of one width, as those of a display are.
    fn unlit(
        &self,
        face: &Face,
        typesetter: Typesetter,
        text: &str,
        lit: &TypesetLine,
    ) -> Result<Option<TypesetLine>, Error> {
        let eights = text.replace(|character: char| character.is_ascii_digit(), "8");
        if eights == text || !face.font.missing(&['8']).is_empty() {
            return Ok(None);
        }
        let unlit = TypesetLine::new(typesetter, &self.cache, &eights, Anchor::LeftAt(0.0), 0.0)?;
        Ok(if (unlit.width() - lit.width()).abs() < 1.0 { Some(unlit) } else { None })
    }
}

/// If no font can draw all of `word`, returns a character of it that the last font lacks.
fn undrawable_character(faces: &[Face], word: &str) -> Option<char> {
    if faces.iter().any(|face| face.can_draw(word)) {
        return None;
    }
    faces.last()?.first_missing(word)
}

/// Cuts a text into tokens. Returns those that can be used, and the words in which `unusable_character` found one.
fn usable_tokens(
    text: &str,
    writing: Writing,
    unusable_character: impl Fn(&str) -> Option<char>,
) -> (StringList, BTreeSet<LeftOut>) {
    let mut usable = StringList::default();
    let mut left_out = BTreeSet::new();
    // The space before a word that is left out goes to the next word.
    let mut has_pending_space = false;
    for row in text.lines() {
        for token in tokenise(&writing.label(row)).into_iter().flat_map(split_long_token) {
            let word = token.trim_start();
            has_pending_space |= word.len() < token.len();
            if let Some(character) = unusable_character(word) {
                left_out.insert(LeftOut { character, word: word.into() });
            } else {
                let space = if has_pending_space { " " } else { "" };
                usable.push(&[space, word].concat());
                has_pending_space = false;
            }
        }
    }
    (usable, left_out)
}

/// Returns the rows of a text that can be used, and those in which `unusable_character` found one.
fn usable_rows(
    text: &str,
    writing: Writing,
    unusable_character: impl Fn(&str) -> Option<char>,
) -> Result<(StringList, BTreeSet<LeftOut>), Error> {
    let mut usable = StringList::default();
    let mut left_out = BTreeSet::new();
    for (row, number) in text.lines().zip(1..) {
        let row = writing.label(row);
        if row.chars().count() > MAX_ROW_CHARACTERS {
            let remedy = "break it, or let the text be reflowed";
            return Err(Error::Style(format!("line {number} has over {MAX_ROW_CHARACTERS} characters; {remedy}")));
        }
        if let Some(character) = unusable_character(&row) {
            left_out.insert(LeftOut { character, word: row });
        } else if !row.is_empty() {
            usable.push(&row);
        }
    }
    Ok((usable, left_out))
}

fn split_long_token(token: String) -> Vec<String> {
    // A token has no more graphemes than bytes, so most tokens need no splitting.
    if token.len() <= MAX_TOKEN_GRAPHEMES {
        return vec![token];
    }
    let graphemes = Units::Graphemes.split(&token);
    let mut parts: Vec<String> = graphemes.chunks(MAX_TOKEN_GRAPHEMES).map(<[&str]>::concat).collect();
    if token.starts_with(' ')
        && let Some(first) = parts.first_mut()
    {
        first.insert(0, ' ');
    }
    parts
}
