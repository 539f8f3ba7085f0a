//! Lines that stand for what a model was made to read, rendered from its own dictionaries and alphabet.

use std::path::Path;

use ocrtrain_data::Line;
use ocrtrain_files::Origin;
use ocrtrain_model::{Language, Model};
use ocrtrain_render::{Corpus, Font, LineStyle, Rendered, Repertoire, Synthesiser};
use ocrtrain_text::{Order, is_mark, is_unspaced, reorder};

use crate::error::{Error, Result};

/// How many words are taken from the dictionary.
const DICTIONARY_WORDS: usize = 20_000;
/// A model without a dictionary gets made-up words, from this many shuffles of its alphabet.
const ALPHABET_SHUFFLES: usize = 20;
/// A font that draws less of the words than this cannot stand for the model's language.
const MIN_COVERAGE: f64 = 0.6;
/// In running text, one word in this many has punctuation.
const PUNCTUATED_EVERY: usize = 7;
/// Tesseract's models of Indic scripts end words with this invisible character, and the languages' writers do not.
const ZERO_WIDTH_NON_JOINER: char = '\u{200C}';

/// A source of such lines. It is `None` if none of the fonts draws the model's script.
pub fn synthesiser(model: &Model, fonts: Vec<Font>, style: LineStyle) -> Result<Option<Synthesiser>> {
    let corpus = corpus(model)?;
    let repertoire = Repertoire::new(&corpus.text);
    let fonts = repertoire.choose(fonts).fonts;
    if !fonts.iter().any(|font| repertoire.coverage(font).share >= MIN_COVERAGE) {
        return Ok(None);
    }
    let unknown_character = |word: &str| model.codec().encode(&reorder(word)).err();
    Ok(Synthesiser::with_repertoire(&corpus, &repertoire, fonts, style, unknown_character).ok())
}

/// A model's dictionaries, spelled as people type.
pub fn lists(model: &Model) -> Result<Language> {
    let mut lists = model.language()?;
    for entry in [&mut lists.words, &mut lists.numbers, &mut lists.punctuation].into_iter().flatten() {
        entry.truncate(entry.trim_end_matches(ZERO_WIDTH_NON_JOINER).len());
    }
    Ok(lists)
}

/// A text of a model's words, with its commoner kinds of punctuation, and with each entry of its alphabet.
pub fn running_text(model: &Model) -> Result<String> {
    let corpus = corpus(model)?;
    // The dictionary has hundreds of patterns and no frequencies. The shortest are the commonest.
    let is_plain = |pattern: &&String| pattern.chars().count() <= 3 && pattern.matches(' ').count() == 1;
    let mut patterns = corpus.punctuation.iter().filter(is_plain).cycle();
    let words = corpus.text.split(' ').map(|word| word.trim_end_matches(ZERO_WIDTH_NON_JOINER));

    let mut text = String::new();
    for (index, word) in words.filter(|word| !word.is_empty() && !word.starts_with(is_mark)).enumerate() {
        let pattern = if index % PUNCTUATED_EVERY == 0 { patterns.next() } else { None };
        text += &pattern.map_or(" ", String::as_str).replace(' ', word);
        text.push(' ');
    }
    Ok(text)
}

/// Sorts by a hash, which gives the same order on every machine and keeps no trace of the alphabetical one.
fn shuffle(words: &mut [String], round: usize) {
    let multiplier = 0x9E37_79B1_u32.wrapping_pow(round as u32 + 1);
    words.sort_by_cached_key(|word| {
        crc32fast::hash(word.as_bytes()).wrapping_add(round as u32).wrapping_mul(multiplier)
    });
}

fn corpus(model: &Model) -> Result<Corpus> {
    let language = model.language()?;
    let mut words = language.words;
    shuffle(&mut words, 0);
    words.truncate(DICTIONARY_WORDS);

    let mut corpus = Corpus {
        words: words.clone(),
        numbers: language.numbers,
        punctuation: language.punctuation,
        ..Corpus::default()
    };

    let entries = model.codec().unicharset().printable().map(|(_, text)| text.to_owned());
    let mut entries: Vec<String> = entries.filter(|text| text != " " && !text.starts_with(is_mark)).collect();
    if words.is_empty() {
        for round in 0..ALPHABET_SHUFFLES {
            shuffle(&mut entries, round);
            let word_length = 2 + round % 5;
            words.extend(entries.chunks(word_length).map(<[String]>::concat));
        }
    }
    // Every entry of the alphabet occurs at least once.
    words.extend(entries);
    shuffle(&mut words, 1);

    for (index, word) in words.iter().enumerate() {
        corpus.text += word;
        // A script that is written without spaces gets one only after every fourth word.
        if !word.ends_with(is_unspaced) || index % 4 == 0 {
            corpus.text.push(' ');
        }
    }
    Ok(corpus)
}

/// Turns rendered lines into ground truth. Messages call each by `name` and its number.
pub fn to_lines(rendered: Vec<Rendered>, name: &str) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (index, Rendered { image, text }) in rendered.into_iter().enumerate() {
        let origin = Origin::file(Path::new(&format!("{name}, rendered line {}", index + 1)));
        let line = Line::new(&image, &text, Order::Visual, origin);
        lines.push(line.map_err(|problem| Error::Failed(format!("{name}: {problem}")))?);
    }
    Ok(lines)
}
