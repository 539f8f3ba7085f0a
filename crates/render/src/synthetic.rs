//! Single lines, rendered on demand in varied sizes, weights and crops.

use std::collections::BTreeSet;

use ocrtrain_data::{Image, Rect};
use ocrtrain_text::{Order, clean_line, describe};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::glyph::{GlyphCache, ink, print};
use crate::{Error, Font, LeftOut, shape::Pen, vocabulary::Vocabulary};

/// In pixels to the em: 6 to 14 points at 300 dpi.
const SIZES: [f32; 5] = [25.0, 33.0, 42.0, 50.0, 58.0];
/// The text is cut into passages of this many words, and every tenth is kept from training.
const PASSAGE_WORDS: usize = 8;
const MAX_HELD_OUT: usize = 300;
/// In characters. A longer run without spaces is cut up.
const MAX_WORD: usize = 40;

/// A line image with its text in visual order.
pub struct Rendered {
    /// Grey, or black and white.
    pub image: Image,
    /// What it says.
    pub text: String,
}

/// Makes training and held-out lines from a text and some fonts.
pub struct Synthesiser {
    /// Each with the training words that it can draw.
    fonts: Vec<(Font, Vocabulary)>,
    training: Vec<String>,
    held_out: Vec<Vec<String>>,
    left_out: BTreeSet<LeftOut>,
    cache: GlyphCache,
}

impl Synthesiser {
    /// Leaves out the words that no font can draw, and those in which `refuse` finds a character.
    pub fn new(text: &str, fonts: Vec<Font>, refuse: impl Fn(&str) -> Option<char>) -> Result<Self, Error> {
        let (mut words, mut left_out) = (Vec::new(), BTreeSet::new());
        for whole in clean_line(text, Order::Logical).split_whitespace() {
            for word in whole.chars().collect::<Vec<_>>().chunks(MAX_WORD).map(String::from_iter) {
                let undrawn = || fonts.iter().map(|font| font.lacks(&word)).min().flatten();
                match refuse(&word).or_else(undrawn) {
                    Some(character) => drop(left_out.insert(LeftOut { character, word })),
                    None => words.push(word),
                }
            }
        }
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        for (index, passage) in words.chunks(PASSAGE_WORDS).enumerate() {
            if index % 10 == 9 && held_out.len() < MAX_HELD_OUT {
                held_out.push(passage.to_vec());
            } else {
                training.extend_from_slice(passage);
            }
        }
        let with_words = |font: Font| {
            let vocabulary =
                Vocabulary::new(training.iter().filter(|word| font.lacks(word).is_none()).cloned().collect())?;
            Some((font, vocabulary))
        };
        let fonts: Vec<_> = fonts.into_iter().filter_map(with_words).collect();
        if fonts.is_empty() {
            let unusable = |first: &LeftOut| {
                Error::Font(format!(
                    "none of its words can be used: the fonts or the model lack {} and the like",
                    describe(first.character)
                ))
            };
            return Err(left_out.first().map_or(Error::Empty, unusable));
        }
        Ok(Self { fonts, training, held_out, left_out, cache: GlyphCache::default() })
    }

    /// The fonts that can draw some of the text.
    pub fn fonts(&self) -> impl Iterator<Item = &Font> {
        self.fonts.iter().map(|(font, _)| font)
    }

    /// The words of the text that lines are made from, the held-out ones included.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.training.iter().chain(self.held_out.iter().flatten()).map(String::as_str)
    }

    /// The words that are never drawn.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter()
    }

    /// About how many lines the training words would fill once in every font.
    pub fn lines_per_pass(&self) -> usize {
        self.training.len().div_ceil(PASSAGE_WORDS) * self.fonts.len()
    }

    /// The training line for a seed.
    pub fn training_line(&self, seed: u64) -> Result<Rendered, Error> {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let font = random.random_range(0..self.fonts.len());
        self.draw(font, &self.fonts[font].1.line(&mut random), &mut random)
    }

    /// Passages that no training line is made from, each in up to three fonts. A text of under 80 words gives none.
    pub fn held_out_lines(&self) -> Result<Vec<Rendered>, Error> {
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut lines = Vec::new();
        for (passage, words) in
            self.held_out.iter().cycle().take(self.held_out.len() * self.fonts.len().min(3)).enumerate()
        {
            let font = (passage % self.held_out.len() + passage / self.held_out.len()) % self.fonts.len();
            let drawable: Vec<&str> =
                words.iter().map(String::as_str).filter(|word| self.fonts[font].0.lacks(word).is_none()).collect();
            if !drawable.is_empty() && lines.len() < MAX_HELD_OUT {
                lines.push(self.draw(font, &drawable.join(" "), &mut random)?);
            }
        }
        Ok(lines)
    }

    fn draw(&self, font: usize, text: &str, random: &mut ChaCha8Rng) -> Result<Rendered, Error> {
        let size = SIZES[random.random_range(0..SIZES.len())];
        let spacing = if random.random_bool(0.25) { random.random_range(-0.02..0.08) } else { 0.0 };
        let pen = Pen { font: &self.fonts[font].0, size, spacing, exposure: random.random_range(-1..=2) };
        let clusters = pen.shape(text)?;
        let start = (random.random(), 0.0);
        let stamps = clusters.iter().map(|cluster| self.cache.stamps(pen, font, cluster, start));
        let stamps = stamps.collect::<Result<Vec<_>, _>>()?;

        // Tesseract crops to the ink, grown to the line's ascenders and descenders or not, with a few pixels to spare.
        let x_height = Rect { left: 0, top: -size as i32 / 2, right: 1, bottom: 0 };
        let mut area = ink(stamps.iter().flatten()).map_or(x_height, |ink| ink.union(x_height));
        if random.random_bool(0.4) {
            area = area.union(Rect { top: (-0.8 * size) as i32, bottom: (0.22 * size) as i32, ..area });
        }
        let most = if random.random_bool(0.25) { size as i32 / 3 } else { 5 };
        let mut margin = || random.random_range(1..=most);
        let area = Rect {
            left: area.left - margin(),
            top: area.top - margin(),
            right: area.right + margin(),
            bottom: area.bottom + margin(),
        };
        let image = print(stamps.iter().flatten(), area, random.random_bool(0.6))?;
        Ok(Rendered { image, text: clusters.into_iter().map(|cluster| cluster.text).collect() })
    }
}
