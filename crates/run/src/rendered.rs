//! Lines that are rendered as training needs them: from the user's text, from the starting model's own words, and for
//! new characters that the ground truth has few of.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use ocrtrain_data::Line;
use ocrtrain_files::Problem;
use ocrtrain_job::fallbacks::{self, Setting};
use ocrtrain_job::fonts::names_of;
use ocrtrain_job::langdata::Text;
use ocrtrain_job::notice::{FontFault, MissingFrom, Notify};
use ocrtrain_job::{About, Notice, Result, fail, patterns, whole_alphabet};
use ocrtrain_model::{Language, Model};
use ocrtrain_render::{Capture, Corpus, Font, LineStyle, Rendered, Repertoire, Synthesiser, Writing};
use ocrtrain_text::{Codec, Order, clean_line, reorder};
use ocrtrain_train::{Error, Example, LineSource, check_fit};

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;

/// A new character with fewer examples than this gets rendered ones too.
const SCARCE_BELOW: usize = 30;
/// This many transcriptions give the words that stand around the scarce characters.
const CONTEXT_LINES: usize = 5000;
const DEFAULT_DEGRADATION: f32 = 1.0;
/// How many lines are tried in search of one that fits the network.
const ATTEMPTS: u64 = 100;
/// This many lines are drawn from the patterns. They do not follow the run's seed, which a resumed run need not give.
const PATTERN_LINES: usize = 50_000;
/// A pattern has no length of its own, so its epoch is taken to be that of a small data set.
const PATTERN_EPOCH_LINES: usize = 2000;

/// The look of every rendered line. By default they run as most of the ground truth does.
pub fn line_style(config: &TrainConfig, ground_truth: &[Line]) -> LineStyle {
    let vertical_lines = ground_truth.iter().filter(|line| line.is_vertical()).count();
    let is_vertical = config.vertical || 2 * vertical_lines > ground_truth.len();
    LineStyle {
        writing: config.writing_mode.unwrap_or(if is_vertical { Writing::Vertical } else { Writing::Horizontal }),
        degradation: config.degrade.unwrap_or(DEFAULT_DEGRADATION),
        capture: config.capture.unwrap_or(if config.patterns.is_empty() { Capture::Scan } else { Capture::Both }),
        has_clutter: false,
    }
}

/// The user's text or that of the language, ready to be rendered.
pub struct TrainingText {
    pub name: String,
    pub synthesiser: Synthesiser,
    pub epoch_lines: usize,
}

impl TrainingText {
    /// Returns `None` if the run has no text. With a fixed `alphabet`, words that it cannot spell are left out.
    /// `is_completed` says whether words are added to make the text's alphabet whole.
    pub fn read(
        config: &TrainConfig,
        lists: &Language,
        style: LineStyle,
        alphabet: Option<&Codec>,
        is_completed: bool,
        notify: Notify,
    ) -> Result<Option<Self>> {
        if config.rendered_share == Some(0.0) {
            return Ok(None);
        }
        let Some(text) = text_to_render(config, lists, is_completed)? else { return Ok(None) };
        let repertoire = Repertoire::new(&text.content);
        let mut fonts = config.fonts.choose_for_language(&config.langdata, &repertoire, notify)?;
        let setting = if config.has_whole_lines() { Setting::WholeLines } else { Setting::Words };
        fallbacks::add(&config.fonts, &mut fonts, &repertoire, setting, notify)?;
        if !config.patterns.is_empty() {
            patterns::check_drawn(&fonts, &repertoire)?;
        }
        let limit = Alphabet::of(config);
        let letters = text.content.chars().filter(|&character| limit.allows(character));
        fallbacks::check_scripts(&config.fonts, &fonts, &repertoire, letters).about(&text.name)?;
        let mut unused_fonts = names_of(&fonts);

        let corpus = Corpus {
            text: text.content,
            words: lists.words.clone(),
            numbers: lists.numbers.clone(),
            punctuation: lists.punctuation.clone(),
            keep_line_breaks: config.has_whole_lines(),
            ..Corpus::default()
        };
        let unknown_character =
            |word: &str| limit.first_outside(word).or_else(|| alphabet?.encode(&reorder(word)).err());
        let synthesiser =
            Synthesiser::with_repertoire(&corpus, &repertoire, fonts, style, unknown_character).about(&text.name)?;

        let words: Vec<_> = synthesiser.left_out().cloned().collect();
        if !words.is_empty() {
            let missing_from = match alphabet {
                _ if limit.is_limited() => MissingFrom::FontsOrAlphabet,
                Some(_) => MissingFrom::FontsOrModel,
                None => MissingFrom::Fonts,
            };
            if corpus.keep_line_breaks {
                notify(Notice::LinesLeftOut { lines: words, missing_from });
            } else {
                notify(Notice::WordsLeftOut { words, missing_from });
            }
        }
        let used: HashSet<&str> = synthesiser.fonts().map(Font::name).collect();
        unused_fonts.retain(|name| !used.contains(name.as_str()));
        if !unused_fonts.is_empty() {
            if !config.fonts.names.is_empty() {
                fail!("{} can draw no word of {}; choose another --font", unused_fonts.join(", "), text.name);
            }
            notify(Notice::FontsLeftOut { fonts: unused_fonts, fault: FontFault::NoWord });
        }
        let epoch_lines = if config.patterns.is_empty() { synthesiser.lines_per_pass() } else { PATTERN_EPOCH_LINES };
        Ok(Some(Self { name: text.name, synthesiser, epoch_lines }))
    }

    /// Its different words, in visual order.
    pub fn words(&self) -> Vec<String> {
        let different: HashSet<&str> = self.synthesiser.words().collect();
        different.into_iter().map(reorder).collect()
    }
}

/// The text of the patterns, of the file or of the language, with the character rules applied.
fn text_to_render(config: &TrainConfig, lists: &Language, is_completed: bool) -> Result<Option<Text>> {
    let mut text = if config.patterns.is_empty() {
        config.langdata.text(config.text.as_deref())?
    } else {
        Some(patterns::text(&config.patterns, PATTERN_LINES, 0)?)
    };
    if let Some(text) = &mut text
        && is_completed
    {
        complete(&mut text.content, config, lists)?;
    }
    let rules = config.ground_truth.rules()?;
    if let Some(text) = &mut text
        && !rules.is_empty()
    {
        let apply = |row| rules.apply(&clean_line(row, Order::Logical), Order::Logical) + "\n";
        text.content = text.content.lines().map(apply).collect();
    }
    Ok(text)
}

/// Adds words with the characters that the text lacks. An empty text stays so, and is refused.
fn complete(text: &mut String, config: &TrainConfig, lists: &Language) -> Result<()> {
    let cleaned = clean_line(text, Order::Logical);
    if cleaned.is_empty() {
        return Ok(());
    }
    let model = if config.langdata.is_only_a_name() { None } else { config.langdata.installed_model()? };
    let entries = model.iter().flat_map(|model| model.codec().unicharset().printable());
    let alphabet: String = entries.map(|(_, entry)| entry.trim_matches(['\u{200C}', '\u{200D}'])).collect();
    let limit = Alphabet::of(config);
    for word in whole_alphabet::missing_words(&cleaned, &lists.words, &alphabet, |character| limit.allows(character)) {
        text.push('\n');
        text.push_str(&word);
    }
    Ok(())
}

/// New characters that the ground truth has few of, with lines that are rich in them.
pub struct ScarceLines {
    pub characters: Vec<char>,
    pub synthesiser: Synthesiser,
}

impl ScarceLines {
    /// Returns `None` if no new character is both scarce and in one of the fonts.
    pub fn find(new_characters: &[char], lines: &[Line], fonts: Vec<Font>, style: LineStyle) -> Option<Self> {
        let mut counts: BTreeMap<char, usize> = new_characters.iter().map(|&character| (character, 0)).collect();
        let mut corpus = Corpus::default();
        for (index, line) in lines.iter().enumerate() {
            let mut is_early_example = false;
            for character in line.text().chars() {
                if let Some(count) = counts.get_mut(&character) {
                    is_early_example |= *count < SCARCE_BELOW;
                    *count += 1;
                }
            }
            if is_early_example || index < CONTEXT_LINES {
                match line.order() {
                    Order::Logical => corpus.text += line.text(),
                    Order::Visual => corpus.text += &reorder(line.text()),
                }
                corpus.text.push('\n');
            }
        }

        counts.retain(|_, count| (1..SCARCE_BELOW).contains(count));
        if counts.is_empty() {
            return None;
        }
        corpus.favoured = counts.into_keys().collect();
        let repertoire = Repertoire::new(&corpus.text);
        let fonts = repertoire.choose(fonts).fonts;
        let synthesiser = Synthesiser::with_repertoire(&corpus, &repertoire, fonts, style, |_| None).ok()?;

        let mut characters = corpus.favoured;
        characters.retain(|&character| synthesiser.words().any(|word| word.contains(character)));
        if characters.is_empty() { None } else { Some(Self { characters, synthesiser }) }
    }
}

/// A synthesiser as a source of training examples.
pub struct RenderedLines {
    synthesiser: Synthesiser,
    model: Model,
    epoch_lines: usize,
}

type Render = fn(&Synthesiser, u64) -> Result<Rendered, ocrtrain_render::Error>;

impl RenderedLines {
    /// Fails at once if the lines do not fit the network.
    pub fn new(synthesiser: Synthesiser, epoch_lines: usize, model: &Model) -> Result<Self> {
        let source = Self { synthesiser, model: model.clone(), epoch_lines };
        source.example(0, 0)?;
        Ok(source)
    }

    /// A line of very narrow letters may not fit the network. Another is then made up in its place.
    fn first_that_fits(&self, seed: u64, render: Render) -> Result<Cow<'_, Example>, Error> {
        let mut outcome = self.render_example(seed, render);
        for retry in 1..ATTEMPTS {
            if outcome.is_ok() {
                break;
            }
            outcome = self.render_example(seed.wrapping_add(retry), render);
        }
        match outcome {
            Ok(example) => Ok(Cow::Owned(example)),
            Err(problem) => Err(Error::Line(format!("cannot render lines for this network: {problem}"))),
        }
    }

    fn render_example(&self, seed: u64, render: Render) -> Result<Example, Problem> {
        let Rendered { image, text } = render(&self.synthesiser, seed)?;
        let spec = self.model.spec();
        check_fit((image.width(), image.height()), &text, spec, Some(self.model.codec()))?;
        Example::new(&image, &text, spec.height(), self.model.codec())
    }
}

impl LineSource for RenderedLines {
    fn epoch_lines(&self) -> usize {
        self.epoch_lines
    }

    fn example(&self, _: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.first_that_fits(seed, Synthesiser::training_line)
    }

    fn easy_example(&self, _: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.first_that_fits(seed, Synthesiser::clean_line)
    }
}
