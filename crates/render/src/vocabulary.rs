//! Makes lines of text from the words of a sample, varied enough that a network learns glyphs and not the sample.

use std::collections::{BTreeMap, BTreeSet};

use ocrtrain_text::{Units, is_mark, is_unspaced, script_of};
use rand::{Rng, RngExt, seq::IndexedRandom};

use crate::words::Pieces;

/// In the widths of Latin letters. Short lines give more updates in the same time.
const LINE_LENGTH: std::ops::Range<usize> = 12..55;
/// How many words are tried for a line, in a font that lacks most of them.
const ATTEMPTS: usize = 300;
/// How many words are kept as examples of each character.
const EXAMPLES: usize = 64;
/// An alphabet of this size is taken to be a syllabary or Han, most of whose characters are rare.
const LARGE_ALPHABET: usize = 250;

/// What lines are made from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Corpus {
    /// Running text. It decides the alphabet.
    pub text: String,
    /// More words. Those with characters that the text lacks are not used.
    pub words: Vec<String>,
    /// Patterns in which a space stands for a digit.
    pub numbers: Vec<String>,
    /// Patterns in which a space stands for a word.
    pub punctuation: Vec<String>,
    /// Characters of the text that are to be in most lines.
    pub favoured: Vec<char>,
}

/// Where the next word of a line comes from.
#[derive(Clone, Copy)]
enum Draw {
    /// The text goes on.
    Next,
    /// Anywhere in the text.
    Jump,
    /// The word list.
    Listed,
    /// A word with a character that is picked evenly from the alphabet, which favours the rare ones.
    Rare,
    Favoured,
    /// The start of one word and the end of another.
    Spliced,
    Number,
    /// Characters in any order.
    Nonsense,
}

pub(crate) struct Vocabulary {
    /// In the order of the text. Never empty.
    pub pieces: Pieces,
    listed: Vec<String>,
    numbers: Vec<String>,
    punctuation: Vec<String>,
    /// For each character, some of the pieces that have it.
    examples: BTreeMap<char, Vec<usize>>,
    characters: Vec<char>,
    favoured: Vec<char>,
    /// Characters that can stand in any order: no marks, and no scripts that join or reorder.
    loose: Vec<char>,
    /// Of each system of numerals.
    digits: Vec<Vec<char>>,
    draws: [(Draw, u32); 8],
}

fn is_digit(character: char) -> bool {
    character.is_numeric() && !character.is_alphabetic() && (character.is_ascii() || script_of(character) != "Common")
}

impl Vocabulary {
    pub fn new(pieces: Pieces, corpus: &Corpus) -> Option<Self> {
        let (mut examples, mut affixes) = (BTreeMap::<char, Vec<usize>>::new(), BTreeSet::new());
        for (index, word) in pieces.iter().map(str::trim_start).enumerate() {
            for character in word.chars() {
                let known = examples.entry(character).or_default();
                if known.len() < EXAMPLES && known.last() != Some(&index) {
                    known.push(index);
                }
            }
            let core = word.trim_matches(|c: char| !c.is_alphanumeric() && !is_mark(c));
            if (1..word.len()).contains(&core.len()) {
                affixes.insert(word.replacen(core, " ", 1));
            }
        }
        let usable = |entries: &[String]| -> Vec<String> {
            let is_usable = |entry: &&String| entry.chars().all(|c| c == ' ' || examples.contains_key(&c));
            entries.iter().filter(is_usable).cloned().collect()
        };
        let (listed, mut numbers, mut punctuation) =
            (usable(&corpus.words), usable(&corpus.numbers), usable(&corpus.punctuation));
        numbers.extend((1..=4).map(|length| " ".repeat(length)));
        punctuation.extend(affixes);

        let characters: Vec<char> = examples.keys().copied().collect();
        let is_loose = |c: &char| matches!(script_of(*c), "Latin" | "Greek" | "Cyrillic") || c.is_ascii_graphic();
        let loose: Vec<char> = characters.iter().copied().filter(is_loose).collect();
        let digits: Vec<char> = characters.iter().copied().filter(|&c| is_digit(c)).collect();
        let digits: Vec<_> =
            digits.chunk_by(|&a, &b| u32::from(a) / 16 == u32::from(b) / 16).map(<[char]>::to_vec).collect();
        let favoured: Vec<char> = corpus.favoured.iter().copied().filter(|c| examples.contains_key(c)).collect();
        let draws = [
            (Draw::Next, 36),
            (Draw::Jump, 14),
            (Draw::Listed, if listed.is_empty() { 0 } else { 30 }),
            (Draw::Rare, if characters.len() < LARGE_ALPHABET { 8 } else { 50 }),
            (Draw::Favoured, if favoured.is_empty() { 0 } else { 60 }),
            (Draw::Spliced, 12),
            (Draw::Number, if digits.is_empty() { 0 } else { 6 }),
            (Draw::Nonsense, if loose.is_empty() { 0 } else { 7 }),
        ];
        (pieces.len() > 0).then_some(Self {
            pieces,
            listed,
            numbers,
            punctuation,
            examples,
            characters,
            favoured,
            loose,
            digits,
            draws,
        })
    }

    /// A line of the sample's characters that `can_draw` accepts. It is empty if no such word came up.
    pub fn line(&self, can_draw: impl Fn(char) -> bool, random: &mut impl Rng) -> String {
        let (length, mut place) = (random.random_range(LINE_LENGTH), random.random_range(0..self.pieces.len()));
        let (in_capitals, mut line, mut width) = (random.random_bool(0.04), String::new(), 0);
        let is_usable = |text: &String| text.chars().all(|c| c == ' ' || self.examples.contains_key(&c) && can_draw(c));
        for _ in 0..ATTEMPTS {
            let Some(piece) = self.piece(&mut place, random).filter(is_usable) else { continue };
            let piece = Some(self.varied(&piece, in_capitals, random)).filter(is_usable).unwrap_or(piece);
            width += piece
                .chars()
                .map(|c| {
                    if is_mark(c) {
                        0
                    } else if is_unspaced(c) && c > '\u{1100}' {
                        2
                    } else {
                        1
                    }
                })
                .sum::<usize>();
            line += &piece;
            if width > length {
                break;
            }
        }
        line.trim_start().into()
    }

    /// A word, with the space before it if it has one.
    fn piece(&self, place: &mut usize, random: &mut impl Rng) -> Option<String> {
        let draw = self.draws.choose_weighted(random, |&(_, weight)| weight).ok()?.0;
        *place = match draw {
            Draw::Next => (*place + 1) % self.pieces.len(),
            Draw::Rare => *self.examples[self.characters.choose(random)?].choose(random)?,
            Draw::Favoured => *self.examples[self.favoured.choose(random)?].choose(random)?,
            _ => random.random_range(0..self.pieces.len()),
        };
        let piece = self.pieces.get(*place);
        // A made-up word is spaced as the one that it replaces, so unspaced text stays so.
        let (space, word) = piece.split_at(usize::from(piece.starts_with(' ')));
        let made_up: String = match draw {
            Draw::Next | Draw::Jump | Draw::Rare | Draw::Favoured => return Some(piece.into()),
            Draw::Listed => self.listed.choose(random)?.clone(),
            Draw::Spliced => {
                let other = self
                    .listed
                    .choose(random)
                    .map_or(self.pieces.get(random.random_range(0..self.pieces.len())), String::as_str);
                splice(word, other.trim_start(), random)?
            }
            Draw::Number => {
                let (pattern, digits) = (self.numbers.choose(random)?, self.digits.choose(random)?);
                pattern
                    .chars()
                    .map(|c| if c == ' ' { digits.choose(random).copied() } else { Some(c) })
                    .collect::<Option<_>>()?
            }
            Draw::Nonsense => (0..random.random_range(1..7)).filter_map(|_| self.loose.choose(random)).collect(),
        };
        let pattern = self.punctuation.choose(random).filter(|_| random.random_bool(0.15));
        let pattern = pattern.filter(|pattern| pattern.matches(' ').count() == 1).map_or(" ", String::as_str);
        Some(space.to_owned() + &pattern.replace(' ', &made_up))
    }

    /// The piece with other digits, or in another case.
    fn varied(&self, piece: &str, in_capitals: bool, random: &mut impl Rng) -> String {
        if in_capitals || random.random_bool(0.04) {
            return piece.to_uppercase();
        }
        if random.random_bool(0.1) {
            let (head, rest) =
                piece.split_at(piece.ceil_char_boundary(piece.find(char::is_alphabetic).map_or(0, |first| first + 1)));
            return head.to_uppercase() + rest;
        }
        let mut other_digit =
            |digit: char| self.digits.iter().find(|system| system.contains(&digit))?.choose(random).copied();
        piece.chars().map(|character| other_digit(character).unwrap_or(character)).collect()
    }
}

/// The first graphemes of one word and the last of another, if both are letters of one script.
fn splice(first: &str, second: &str, random: &mut impl Rng) -> Option<String> {
    let script = script_of(first.chars().next()?);
    if script == "Common" || !first.chars().chain(second.chars()).all(|c| script_of(c) == script && !c.is_numeric()) {
        return None;
    }
    let (head, tail) = (Units::Graphemes.split(first), Units::Graphemes.split(second));
    let (kept, dropped) = (random.random_range(1..=head.len()), random.random_range(0..tail.len().max(1)));
    Some(head[..kept].concat() + &tail[dropped..].concat())
        .filter(|_| !tail.get(dropped).is_some_and(|unit| unit.starts_with(is_mark)))
}
