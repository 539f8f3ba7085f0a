//! Makes lines of text from the words of a sample. They are varied enough that a network learns the glyphs, and does
//! not learn the sample by heart.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ocrtrain_text::{Units, is_mark, is_unspaced, script_of};
use rand::{Rng, RngExt, seq::IndexedRandom};

use crate::tokens::StringList;

/// The length of a line, in the widths of Latin letters. Short lines give more updates in the same time.
const LINE_LENGTH: Range<usize> = 12..55;
/// At most this many tokens are tried for a line. That matters only for a font that lacks most of them.
const MAX_ATTEMPTS: usize = 300;
/// At most this many tokens are kept as examples of each character.
const MAX_EXAMPLES: usize = 64;
/// An alphabet of this size is taken to be a syllabary or Han, most of whose characters are rare.
const LARGE_ALPHABET: usize = 250;

/// The material from which lines are made.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    /// Running text, which also decides the alphabet.
    pub text: String,
    /// Further words. Those with characters that the text lacks are not used.
    pub words: Vec<String>,
    /// Patterns in which a space stands for a digit.
    pub numbers: Vec<String>,
    /// Patterns in which a space stands for a word.
    pub punctuation: Vec<String>,
    /// Characters of the text that are to appear in most lines.
    pub favoured: Vec<char>,
    /// Whether each row of the text is a line, which is drawn as it stands. The lists are then not used.
    pub keep_line_breaks: bool,
}

/// Where the next token of a line comes from.
#[derive(Clone, Copy)]
enum Source {
    /// It is the token that follows in the text.
    Next,
    /// It is from anywhere in the text.
    Anywhere,
    /// It is from the list of further words.
    WordList,
    /// It has a character that was picked evenly from the alphabet, which favours the rare ones.
    RareCharacter,
    /// It has one of the favoured characters.
    FavouredCharacter,
    /// It is the start of one word joined to the end of another.
    Spliced,
    Number,
    /// It is a few characters in any order.
    RandomCharacters,
}

pub(crate) struct Vocabulary {
    /// The tokens in the order of the text.
    pub tokens: StringList,
    word_list: Vec<String>,
    number_patterns: Vec<String>,
    punctuation_patterns: Vec<String>,
    /// For each character, the indices of some tokens that have it.
    examples: BTreeMap<char, Vec<usize>>,
    alphabet: Vec<char>,
    favoured: Vec<char>,
    /// The characters that can stand in any order, which excludes marks and scripts that join or reorder.
    unjoined: Vec<char>,
    /// The digits of each system of numerals.
    digit_systems: Vec<Vec<char>>,
    source_weights: [(Source, u32); 8],
}

impl Vocabulary {
    /// Builds the vocabulary of `tokens`, which must not be empty, and of the lists in `corpus`.
    pub fn new(tokens: StringList, corpus: &Corpus) -> Self {
        let mut examples = BTreeMap::<char, Vec<usize>>::new();
        let mut patterns_in_text = BTreeSet::new();
        for (index, word) in tokens.iter().map(str::trim_start).enumerate() {
            for character in word.chars() {
                let known = examples.entry(character).or_default();
                if known.len() < MAX_EXAMPLES && known.last() != Some(&index) {
                    known.push(index);
                }
            }
            if let Some(pattern) = punctuation_pattern(word) {
                patterns_in_text.insert(pattern);
            }
        }

        let within_alphabet = |entries: &[String]| -> Vec<String> {
            let is_within = |entry: &&String| entry.chars().all(|c| c == ' ' || examples.contains_key(&c));
            entries.iter().filter(is_within).cloned().collect()
        };
        let word_list = within_alphabet(&corpus.words);
        let mut number_patterns = within_alphabet(&corpus.numbers);
        number_patterns.extend((1..=4).map(|digits| " ".repeat(digits)));
        let mut punctuation_patterns = within_alphabet(&corpus.punctuation);
        punctuation_patterns.extend(patterns_in_text);

        let alphabet: Vec<char> = examples.keys().copied().collect();
        let unjoined: Vec<char> = alphabet.iter().copied().filter(|&c| is_unjoined(c)).collect();
        let digit_systems = digit_systems(&alphabet);
        let favoured: Vec<char> = corpus.favoured.iter().copied().filter(|c| examples.contains_key(c)).collect();
        let source_weights = [
            (Source::Next, 36),
            (Source::Anywhere, 14),
            (Source::WordList, if word_list.is_empty() { 0 } else { 30 }),
            (Source::RareCharacter, if alphabet.len() < LARGE_ALPHABET { 8 } else { 50 }),
            (Source::FavouredCharacter, if favoured.is_empty() { 0 } else { 60 }),
            (Source::Spliced, 12),
            (Source::Number, if digit_systems.is_empty() { 0 } else { 6 }),
            (Source::RandomCharacters, if unjoined.is_empty() { 0 } else { 7 }),
        ];
        Self {
            tokens,
            word_list,
            number_patterns,
            punctuation_patterns,
            examples,
            alphabet,
            favoured,
            unjoined,
            digit_systems,
            source_weights,
        }
    }

    /// Makes a line from those characters of the sample that `can_draw` accepts. It is empty if no such word came up.
    pub fn random_line(&self, can_draw: impl Fn(char) -> bool, random: &mut impl Rng) -> String {
        let length = random.random_range(LINE_LENGTH);
        let mut position = random.random_range(0..self.tokens.len());
        let is_all_capitals = random.random_bool(0.04);
        let is_usable = |text: &str| text.chars().all(|c| c == ' ' || (self.examples.contains_key(&c) && can_draw(c)));

        let mut line = String::new();
        let mut width = 0;
        for _ in 0..MAX_ATTEMPTS {
            let Some(token) = self.random_token(&mut position, random) else { continue };
            if !is_usable(&token) {
                continue;
            }
            let varied = if is_all_capitals { token.to_uppercase() } else { self.vary(&token, random) };
            let token = if is_usable(&varied) { varied } else { token };
            width += token.chars().map(approximate_width).sum::<usize>();
            line.push_str(&token);
            if width > length {
                break;
            }
        }
        line.trim_start().into()
    }

    /// Moves `position` to another token of the text, and returns either that token or a made-up one in its place.
    fn random_token(&self, position: &mut usize, random: &mut impl Rng) -> Option<String> {
        let &(source, _) = self.source_weights.choose_weighted(random, |&(_, weight)| weight).ok()?;
        *position = match source {
            Source::Next => (*position + 1) % self.tokens.len(),
            Source::RareCharacter => self.example_of_any(&self.alphabet, random)?,
            Source::FavouredCharacter => self.example_of_any(&self.favoured, random)?,
            _ => random.random_range(0..self.tokens.len()),
        };
        let token = self.tokens.get(*position);

        // A made-up word has a space before it only if the word that it replaces does, so unspaced text stays so.
        let (space, word) = match token.strip_prefix(' ') {
            Some(word) => (" ", word),
            None => ("", token),
        };
        let made_up = match source {
            Source::Next | Source::Anywhere | Source::RareCharacter | Source::FavouredCharacter => {
                return Some(token.into());
            }
            Source::WordList => self.word_list.choose(random)?.clone(),
            Source::Spliced => {
                let listed = self.word_list.choose(random);
                let from_text = self.tokens.get(random.random_range(0..self.tokens.len()));
                splice(word, listed.map_or(from_text, String::as_str).trim_start(), random)?
            }
            Source::Number => self.random_number(random)?,
            Source::RandomCharacters => {
                let count: i32 = random.random_range(1..7);
                (0..count).filter_map(|_| self.unjoined.choose(random)).collect()
            }
        };
        Some(space.to_owned() + &self.sometimes_punctuate(made_up, random))
    }

    /// Picks one of `characters`, and returns the index of a token that has it.
    fn example_of_any(&self, characters: &[char], random: &mut impl Rng) -> Option<usize> {
        let character = characters.choose(random)?;
        self.examples[character].choose(random).copied()
    }

    fn random_number(&self, random: &mut impl Rng) -> Option<String> {
        let pattern = self.number_patterns.choose(random)?;
        let digits = self.digit_systems.choose(random)?;
        let mut number = String::new();
        for character in pattern.chars() {
            number.push(if character == ' ' { *digits.choose(random)? } else { character });
        }
        Some(number)
    }

    fn sometimes_punctuate(&self, word: String, random: &mut impl Rng) -> String {
        if let Some(pattern) = self.punctuation_patterns.choose(random)
            && random.random_bool(0.15)
            && pattern.matches(' ').count() == 1
        {
            return pattern.replace(' ', &word);
        }
        word
    }

    /// Returns the token in capitals, with an initial capital, or with other digits.
    fn vary(&self, token: &str, random: &mut impl Rng) -> String {
        if random.random_bool(0.04) {
            return token.to_uppercase();
        }
        if random.random_bool(0.1) {
            let initial_end = token.find(char::is_alphabetic).map_or(0, |first| token.ceil_char_boundary(first + 1));
            let (initial, rest) = token.split_at(initial_end);
            return initial.to_uppercase() + rest;
        }
        token.chars().map(|character| self.other_digit(character, random).unwrap_or(character)).collect()
    }

    /// If `character` is a digit, returns a random digit of the same system.
    fn other_digit(&self, character: char, random: &mut impl Rng) -> Option<char> {
        let system = self.digit_systems.iter().find(|system| system.contains(&character))?;
        system.choose(random).copied()
    }
}

/// Returns the punctuation around a word, with a space in place of the word itself, if it has any.
fn punctuation_pattern(word: &str) -> Option<String> {
    let bare = word.trim_matches(|c: char| !c.is_alphanumeric() && !is_mark(c));
    if bare.is_empty() || bare.len() == word.len() {
        return None;
    }
    Some(word.replacen(bare, " ", 1))
}

fn is_unjoined(character: char) -> bool {
    matches!(script_of(character), "Latin" | "Greek" | "Cyrillic") || character.is_ascii_graphic()
}

/// Groups the digits of a sorted alphabet by system. Unicode keeps each system's ten digits in one row of 16.
fn digit_systems(alphabet: &[char]) -> Vec<Vec<char>> {
    // Fractions, superscripts and the like belong to the common script, and are not digits.
    let is_digit = |c: char| c.is_numeric() && !c.is_alphabetic() && (c.is_ascii() || script_of(c) != "Common");
    let digits: Vec<char> = alphabet.iter().copied().filter(|&c| is_digit(c)).collect();
    digits.chunk_by(|&a, &b| u32::from(a) / 16 == u32::from(b) / 16).map(<[char]>::to_vec).collect()
}

/// Estimates the width of a character, in the widths of Latin letters.
fn approximate_width(character: char) -> usize {
    // Of the scripts without spaces, Thai comes before U+1100 and is narrow. The others are square.
    if is_mark(character) {
        0
    } else if is_unspaced(character) && character > '\u{1100}' {
        2
    } else {
        1
    }
}

/// Joins the first graphemes of one word to the last graphemes of another, if both are letters of one script.
fn splice(first: &str, second: &str, random: &mut impl Rng) -> Option<String> {
    let script = script_of(first.chars().next()?);
    let is_letter_of_script = |c: char| script_of(c) == script && !c.is_numeric();
    if script == "Common" || !first.chars().chain(second.chars()).all(is_letter_of_script) {
        return None;
    }
    let first = Units::Graphemes.split(first);
    let second = Units::Graphemes.split(second);
    let head = first[..random.random_range(1..=first.len())].concat();
    let tail = second[random.random_range(0..second.len().max(1))..].concat();
    if tail.starts_with(is_mark) {
        return None;
    }
    Some(head + &tail)
}
