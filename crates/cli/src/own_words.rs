//! Lines that stand for what a model was made to read, rendered from its own dictionaries and alphabet.

use std::path::Path;

use anyhow::{Result, anyhow};
use ocrtrain_data::{Line, Origin};
use ocrtrain_model::Model;
use ocrtrain_render::{Corpus, Font, LineStyle, Rendered, Repertoire, Synthesiser};
use ocrtrain_text::{Order, is_mark, is_unspaced, reorder};

/// How many words are taken from the dictionary.
const WORDS: usize = 20_000;
/// Without a dictionary, the alphabet is gone through in this many orders.
const ROUNDS: usize = 20;
/// Fonts that draw less of the words than this cannot stand for the model's language.
const LEAST_COVERAGE: f64 = 0.6;

/// It is `None` if none of the fonts draws the model's script.
pub fn synthesiser(model: &Model, fonts: Vec<Font>, style: LineStyle) -> Result<Option<Synthesiser>> {
    let corpus = corpus(model)?;
    let repertoire = Repertoire::new(&corpus.text);
    let fonts = repertoire.choose(fonts).fonts;
    if !fonts.iter().any(|font| repertoire.coverage(font).share >= LEAST_COVERAGE) {
        return Ok(None);
    }
    Ok(Synthesiser::with_style(&corpus, fonts, style, |word| model.codec().encode(&reorder(word)).err()).ok())
}

/// The same order on every machine, with no trace of the alphabet in it.
fn scramble(words: &mut [String], round: usize) {
    words.sort_by_cached_key(|word| {
        crc32fast::hash(word.as_bytes())
            .wrapping_add(round as u32)
            .wrapping_mul(0x9E37_79B1_u32.wrapping_pow(round as u32 + 1))
    });
}

fn corpus(model: &Model) -> Result<Corpus> {
    let language = model.language()?;
    let (mut words, mut corpus) = (language.words, Corpus::default());
    let entries = model.codec().unicharset().printable().map(|(_, text)| text.to_owned());
    let mut entries: Vec<String> = entries.filter(|text| text != " " && !text.starts_with(is_mark)).collect();
    scramble(&mut words, 0);
    words.truncate(WORDS);
    corpus.words = words.clone();
    for round in 0..if words.is_empty() { ROUNDS } else { 0 } {
        scramble(&mut entries, round);
        words.extend(entries.chunks(2 + round % 5).map(<[String]>::concat));
    }
    words.extend(entries);
    scramble(&mut words, 1);
    for (index, word) in words.iter().enumerate() {
        corpus.text.extend([word.as_str(), if word.ends_with(is_unspaced) && index % 4 != 0 { "" } else { " " }]);
    }
    (corpus.numbers, corpus.punctuation) = (language.numbers, language.punctuation);
    Ok(corpus)
}

/// Rendered lines as ground truth, each under `name` and its number.
pub fn to_lines(rendered: Vec<Rendered>, name: &str) -> Result<Vec<Line>> {
    let line = |(Rendered { image, text }, number): (Rendered, usize)| {
        let origin = Origin::file(Path::new(&format!("{name}, rendered line {number}")));
        Line::new(&image, &text, Order::Visual, origin).map_err(|problem| anyhow!("{name}: {problem}"))
    };
    rendered.into_iter().zip(1..).map(line).collect()
}
