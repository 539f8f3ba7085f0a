//! What a run learns from and is measured on: ground truth from files, or lines rendered as they are needed.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ocrtrain_data::{Dataset, Finding, Line, Origin, Problem, Scaled, read_text};
use ocrtrain_model::{Model, Spec};
use ocrtrain_render::{Font, FontLibrary, Rendered, Synthesiser};
use ocrtrain_text::{Codec, Order, reorder};
use ocrtrain_train::{Error, Example, LineSource, ScannedLines, check_fit, hold_out};

use super::Arguments;
use crate::commands::check;
use crate::report::{self, count, field};

const LANGUAGES: [(&str, &str); 1] = [("eng", include_str!("../../../../../langdata/eng/eng.training_text"))];
/// How many lines stand in for held-out ones when there are too few to hold any out.
const STAND_INS: usize = 20;

/// Of a larger set, only this many images are looked at before training, so that it starts at once.
const IMAGES_CHECKED: usize = 3000;

/// Where the model comes from.
pub enum Start {
    /// A new one, whose alphabet is that of the material.
    Scratch { spec: Spec, seed: u64 },
    /// An existing one, whose alphabet is fixed.
    Model(Box<Model>),
}

impl Start {
    pub fn parts(&self) -> (&Spec, Option<&Codec>) {
        match self {
            Self::Scratch { spec, .. } => (spec, None),
            Self::Model(model) => (model.spec(), Some(model.codec())),
        }
    }

    fn into_model<'a>(self, texts: impl Iterator<Item = &'a str>) -> Result<Model> {
        match self {
            Self::Scratch { spec, seed } => Ok(Model::new(spec, Codec::from_texts(texts), seed)?),
            Self::Model(model) => Ok(*model),
        }
    }
}

pub struct Material {
    pub model: Model,
    pub source: Box<dyn LineSource>,
    pub description: String,
    pub evaluation: Vec<Line>,
    /// Whether `evaluation` is kept from training. If not, it is some of the training lines.
    pub is_held_out: bool,
    pub skipped: Vec<Finding>,
    /// Changes if the lines do.
    pub fingerprint: u32,
}

impl Material {
    /// Reads the inputs. `say` is told of everything that is left out.
    pub fn gather(arguments: &Arguments, start: Start, say: &mut dyn FnMut(String)) -> Result<Self> {
        let height = start.parts().0.height();
        let given = match &arguments.eval[..] {
            [] => None,
            inputs => {
                Some(read(inputs, |line| Scaled::width_of(line.size(), height).map(drop), say).context("--eval")?)
            }
        };
        let mut material = match arguments.inputs.is_empty() {
            true => Self::rendered(arguments, start, given, say)?,
            false => Self::scanned(&arguments.inputs, start, given, say)?,
        };
        material.fingerprint ^= fingerprint(&material.evaluation).rotate_left(1);
        Ok(material)
    }

    fn scanned(inputs: &[PathBuf], start: Start, given: Option<Dataset>, say: &mut dyn FnMut(String)) -> Result<Self> {
        let (spec, codec) = start.parts();
        let dataset = read(inputs, |line| check_fit(line.size(), &line.visual_text(), spec, codec), say)?;
        let warnings = check::warnings(&dataset, given.as_ref().unwrap_or(&Dataset::default()), IMAGES_CHECKED);
        let Dataset { lines, mut skipped, .. } = dataset;
        skipped.extend(given.iter().flat_map(|given| given.skipped.clone()));
        let advice = if warnings.is_empty() { "" } else { " (`ocrtrain check` lists them)" };
        say(field(
            "check",
            format_args!("unusable: {}; warnings: {}{advice}", check::tally(&skipped), check::tally(&warnings)),
        ));
        let model = start.into_model(lines.iter().map(Line::text))?;
        let (training, mut evaluation) = match given {
            Some(given) => (lines, given.lines),
            None => hold_out(lines),
        };
        let is_held_out = !evaluation.is_empty();
        if !is_held_out {
            evaluation = training.iter().take(STAND_INS).cloned().collect();
        }
        let (description, fingerprint) = (count(training.len(), "line"), fingerprint(&training));
        let source = Box::new(ScannedLines::new(training, &model));
        Ok(Self { model, source, description, evaluation, is_held_out, skipped, fingerprint })
    }

    fn rendered(
        arguments: &Arguments,
        start: Start,
        given: Option<Dataset>,
        say: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let (name, text) = match (&arguments.text, arguments.lang.as_deref().unwrap_or_default()) {
            (Some(path), _) => (path.display().to_string(), read_text(path)?),
            (None, language) => (format!("the built-in {language} text"), built_in_text(language)?.to_owned()),
        };
        let fonts = FontLibrary::new(&arguments.fonts_dir)?.select(&arguments.fonts)?;
        let mut unused: Vec<String> = fonts.iter().map(|font| font.name().to_owned()).collect();
        let codec = start.parts().1;
        let synthesiser =
            Synthesiser::new(&text, fonts, |word| codec?.encode(&reorder(word)).err()).with_context(|| name.clone())?;
        let reason = if codec.is_some() { "the fonts or the model lack" } else { "the fonts lack" };
        report::left_out_rows(synthesiser.left_out(), reason).into_iter().for_each(&mut *say);
        let used: Vec<&str> = synthesiser.fonts().map(Font::name).collect();
        unused.retain(|font| !used.contains(&font.as_str()));
        match (&unused[..], &arguments.fonts[..]) {
            ([], _) => {}
            (_, []) => say(format!("left out fonts that can draw no word of the text: {}", unused.join(", "))),
            _ => bail!("{} can draw no word of {name}; choose another --font", unused.join(", ")),
        }

        let to_line = |Rendered { image, text }| {
            Line::new(&image, &text, Order::Visual, Origin::file(Path::new(&name)))
                .map_err(|problem| anyhow::anyhow!("{problem}"))
        };
        let skipped = given.iter().flat_map(|given| given.skipped.clone()).collect();
        let mut evaluation = match given {
            Some(given) => given.lines,
            None => synthesiser.held_out_lines()?.into_iter().map(to_line).collect::<Result<_>>()?,
        };
        let is_held_out = !evaluation.is_empty();
        if !is_held_out {
            evaluation =
                (0..STAND_INS as u64).map(|seed| to_line(synthesiser.training_line(seed)?)).collect::<Result<_>>()?;
        }

        let fonts = if used.len() <= 4 { used.join(", ") } else { count(used.len(), "font") };
        let description = format!("lines rendered from {name} in {fonts}");
        let fingerprint = crc32fast::hash(synthesiser.words().chain(used).collect::<Vec<_>>().join(" ").as_bytes());
        let model = start.into_model(synthesiser.words())?;
        let source = RenderedLines { synthesiser, model: model.clone() };
        source.example(0, 0)?;
        Ok(Self { model, source: Box::new(source), description, evaluation, is_held_out, skipped, fingerprint })
    }
}

fn built_in_text(language: &str) -> Result<&'static str> {
    let found = LANGUAGES.iter().find(|(code, _)| code.eq_ignore_ascii_case(language)).map(|(_, text)| *text);
    let known = LANGUAGES.map(|(code, _)| code).join(", ");
    found.with_context(|| {
        format!("there is no built-in text for {language:?}, only for {known}; give your own with --text")
    })
}

fn read(
    inputs: &[PathBuf],
    check: impl Fn(&Line) -> Result<(), Problem> + Sync,
    say: &mut dyn FnMut(String),
) -> Result<Dataset> {
    let mut dataset = ocrtrain_data::read(inputs)?;
    dataset.retain(check);
    report::skipped_rows(&dataset.skipped).into_iter().for_each(say);
    report::require_lines(&dataset)?;
    Ok(dataset)
}

/// Of the texts and sizes in order. It leaves the images alone, which may be many gigabytes on disk.
fn fingerprint(lines: &[Line]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    lines
        .iter()
        .for_each(|line| hasher.update(format!("{} {} {}\n", line.size().0, line.size().1, line.text()).as_bytes()));
    hasher.finalize()
}

struct RenderedLines {
    synthesiser: Synthesiser,
    model: Model,
}

impl LineSource for RenderedLines {
    fn epoch_lines(&self) -> usize {
        self.synthesiser.lines_per_pass()
    }

    /// A line of very narrow letters may not fit the network. Another is then made up in its place.
    fn example(&self, _: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        const ATTEMPTS: u64 = 100;
        let attempt = |seed: u64| -> Result<Example, Problem> {
            let (Rendered { image, text }, spec) = (self.synthesiser.training_line(seed)?, self.model.spec());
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
