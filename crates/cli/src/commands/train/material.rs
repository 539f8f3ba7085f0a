//! What a run learns from and is measured on: ground truth from files, lines rendered as they are needed, or both.

use anyhow::{Context, Result};
use ocrtrain_data::{Dataset, Finding, Image, Kind, Line, Problem, Scaled};
use ocrtrain_device::{Device, Host};
use ocrtrain_model::Model;
use ocrtrain_render::{LineStyle, Synthesiser};
use ocrtrain_train::{LineSource, ScannedLines, check_fit};
use rayon::prelude::*;

use super::mix::Mix;
use super::rendered::{RenderedLines, Text, for_scarce_characters};
use super::{Arguments, start::Start};
use crate::commands::check;
use crate::device;
use crate::own_words::{self, to_lines};
use crate::report::{self, count, field};
use crate::typesetting::names;

/// How many lines stand in for held-out ones when there are too few to hold any out.
const STAND_INS: usize = 20;
/// Of a larger set, only this many images are looked at before training, so that it starts at once.
const IMAGES_CHECKED: usize = 3000;
/// Of a still larger one, only the texts of this many lines are.
const TEXTS_CHECKED: usize = 50_000;
const HELD_OUT_SHARE: f64 = 0.1;
/// More of the lines that are held out by default would hardly sharpen the error rate, and take minutes to read.
const MAX_EVALUATED: usize = 1000;
const SHEET_LINES: usize = 90;
/// The shares of lines that are rendered unless a flag says otherwise: from a text beside ground truth, from the
/// starting model's words, and for scarce new characters.
const TEXT_SHARE: f64 = 0.5;
const REHEARSAL_SHARE: f64 = 0.15;
const SCARCE_SHARE: f64 = 0.05;
const OLD_DOMAIN_LINES: usize = 150;
/// A model that reads rendered lines with a higher CER learnt from something else, such as handwriting.
const FOREIGN_CER: f64 = 50.0;

/// Divides lines into those to train on and about this share to hold out.
type Split = fn(Vec<Line>, f64) -> (Vec<Line>, Vec<Line>);

pub struct Material {
    pub model: Model,
    pub source: Box<dyn LineSource>,
    /// What `source` holds, as rows to print.
    pub description: Vec<String>,
    pub evaluation: Vec<Line>,
    /// Whether `evaluation` is kept from training. If not, it is some of the training lines.
    pub is_held_out: bool,
    /// How many more lines are held out than are evaluated on.
    pub unevaluated: usize,
    /// Held-out lines of the starting model's own words.
    pub old_domain: Vec<Line>,
    /// What the starting model could not spell.
    pub new_characters: Vec<char>,
    pub skipped: Vec<Finding>,
    /// The warnings that apply to a tenth of the lines or more.
    pub widespread_doubts: Vec<Kind>,
    /// Changes if the texts or sizes of the lines do.
    pub fingerprint: u32,
    /// Changes if the pixels of the ground truth do.
    pub image_fingerprint: u32,
    /// Changes if the fonts that lines are rendered in do.
    pub font_fingerprint: u32,
    /// Whether some of the lines come from `--text` or `--lang`.
    pub has_text: bool,
}

impl Material {
    /// Reads the inputs. `base` is the model of `--from`. `say` is told of everything that is left out.
    pub fn gather(
        arguments: &Arguments,
        start: Start,
        base: Option<&Model>,
        host: &Host,
        cache_bytes: usize,
        split: Split,
        say: &mut dyn FnMut(String),
    ) -> Result<Self> {
        let spec = start.spec().clone();
        let mut given = arguments.orientation.read_for(&arguments.output, &arguments.eval).context("--eval")?;
        if !arguments.eval.is_empty() {
            keep_usable(&mut given, |line| Scaled::width_of(line.size(), spec.height()).map(drop), say)
                .context("--eval")?;
        }
        let mut scans = arguments.orientation.read_for(&arguments.output, &arguments.inputs)?;
        let style =
            arguments.line_style(2 * scans.lines.iter().filter(|line| line.is_vertical()).count() > scans.lines.len());
        let lists = arguments.language.lists(true)?;
        let text = Text::read(arguments, &lists, style, start.fixed_alphabet(), say)?;

        // A line that cannot fit adds nothing to the alphabet, and is reported for its size.
        let fit = |line: &Line, codec| check_fit(line.size(), &line.visual_text(), &spec, codec);
        let fitting: Vec<&Line> = match start.fixed_alphabet() {
            Some(_) => Vec::new(),
            None => scans.lines.par_iter().filter(|line| fit(line, None).is_ok()).collect(),
        };
        let model = start.into_model(
            &fitting,
            text.as_ref().map(Text::words).unwrap_or_default(),
            lists,
            arguments,
            host,
            say,
        )?;
        let mut widespread_doubts = Vec::new();
        if !arguments.inputs.is_empty() {
            let check = |line: &Line| {
                fit(line, Some(model.codec())).map_err(|problem| fit(line, None).err().unwrap_or(problem))
            };
            keep_usable(&mut scans, check, say)?;
            widespread_doubts = look_over(&scans, &given, say);
        }

        let image_fingerprint = image_fingerprint(scans.lines.iter().chain(&given.lines));
        let skipped = [scans.skipped, given.skipped].concat();
        let (training, mut evaluation) = if given.lines.is_empty() {
            split(scans.lines, arguments.held_out.unwrap_or(HELD_OUT_SHARE))
        } else {
            (scans.lines, given.lines)
        };
        if let Some(Text { name, synthesiser }) = text.as_ref().filter(|_| training.is_empty() && evaluation.is_empty())
        {
            evaluation = to_lines(synthesiser.held_out_lines()?, name)?;
        }
        let is_held_out = !evaluation.is_empty();
        match &text {
            _ if is_held_out => {}
            Some(Text { name, synthesiser }) if training.is_empty() => {
                let lines = (0..STAND_INS as u64).map(|seed| synthesiser.training_line(seed));
                evaluation = to_lines(lines.collect::<Result<_, _>>()?, name)?;
            }
            _ => evaluation = training.iter().take(STAND_INS).cloned().collect(),
        }

        let known = base.map_or(usize::MAX, |base| base.codec().unicharset().texts().len());
        let new_characters: Vec<char> = model.codec().unicharset().texts().skip(known).flat_map(str::chars).collect();
        let scarce = match new_characters.is_empty() || arguments.rendered_share == Some(0.0) {
            true => None,
            false => for_scarce_characters(&new_characters, &training, arguments.available_fonts()?, style),
        };
        let scanned = training.len();
        let mut material = Self {
            fingerprint: fingerprint(&training) ^ fingerprint(&evaluation).rotate_left(1),
            font_fingerprint: 0,
            source: Box::new(ScannedLines::new(Vec::new(), &model)),
            description: Vec::new(),
            has_text: text.is_some(),
            old_domain: Vec::new(),
            unevaluated: 0,
            new_characters,
            widespread_doubts,
            image_fingerprint,
            model,
            evaluation,
            is_held_out,
            skipped,
        };
        let skipped = material.skipped.len();
        let scans = Box::new(ScannedLines::new(training, &material.model).with_cache(cache_bytes));
        let mut mix = Mix::new(scans, format!("{}, {skipped} skipped", count(scanned, "line")));
        if let Some(text) = text {
            let (lines, origin) = material.lines_of_text(text)?;
            mix = match scanned {
                0 => Mix::new(lines, format!("lines {origin}, {skipped} skipped")),
                _ => {
                    mix.with(lines, arguments.rendered_share.unwrap_or(TEXT_SHARE), "mixed with", format!(" {origin}"))
                }
            };
        }
        if let Some(base) = base {
            mix = material.add_new_characters(mix, scarce)?;
            mix = material.add_rehearsal(mix, base, arguments, host, style)?;
        }
        (material.source, material.description) = mix.finish();
        Ok(material)
    }

    /// Evaluates on only some of many held-out lines, evenly spaced.
    pub fn thin_evaluation(&mut self) {
        let held_out = self.evaluation.len();
        let kept = held_out.min(MAX_EVALUATED);
        self.evaluation = (0..kept).map(|number| self.evaluation[number * held_out / kept].clone()).collect();
        self.unevaluated = held_out - kept;
    }

    fn rendered(&mut self, synthesiser: Synthesiser) -> Result<Box<dyn LineSource>> {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.font_fingerprint);
        for font in synthesiser.fonts() {
            let size = font.file().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
            hasher.update(format!("{} {size}\n", font.name()).as_bytes());
        }
        self.font_fingerprint = hasher.finalize();
        RenderedLines::boxed(synthesiser, &self.model)
    }

    /// With words that say where they come from.
    fn lines_of_text(&mut self, Text { name, synthesiser }: Text) -> Result<(Box<dyn LineSource>, String)> {
        let mut hasher = crc32fast::Hasher::new();
        synthesiser
            .words()
            .chain(synthesiser.fonts().map(|font| font.name()))
            .for_each(|word| hasher.update(word.as_bytes()));
        self.fingerprint ^= hasher.finalize();
        let origin = format!("rendered from {name} in {}", names(synthesiser.fonts()));
        Ok((self.rendered(synthesiser)?, origin))
    }

    fn add_new_characters(&mut self, mix: Mix, scarce: Option<(Vec<char>, Synthesiser)>) -> Result<Mix> {
        if self.new_characters.is_empty() {
            return Ok(mix);
        }
        let spaced = |characters: &[char]| {
            characters.iter().map(|character| format!("{character:?}")).collect::<Vec<_>>().join(" ")
        };
        let new = &self.new_characters;
        let mix = mix.noting("new", format!("{}: {}", count(new.len(), "character"), spaced(new)));
        let Some((scarce, synthesiser)) = scarce else { return Ok(mix) };
        let text = format!(" rendered for the scarce ones: {}", spaced(&scarce));
        Ok(mix.with(self.rendered(synthesiser)?, SCARCE_SHARE, "mixed with", text))
    }

    /// Keeps the starting model's skill, by going on with lines like those that it learnt from.
    fn add_rehearsal(
        &mut self,
        mix: Mix,
        base: &Model,
        arguments: &Arguments,
        host: &Host,
        style: LineStyle,
    ) -> Result<Mix> {
        let share = arguments.rehearsal.unwrap_or(REHEARSAL_SHARE);
        let synthesiser = own_words::synthesiser(base, arguments.available_fonts()?, style).context("--from")?;
        let mut held_out = synthesiser.as_ref().map(Synthesiser::held_out_lines).transpose()?.unwrap_or_default();
        held_out.truncate(OLD_DOMAIN_LINES);
        self.old_domain = to_lines(held_out, "--from")?;
        // On the CPU, so that every device gets the same lines.
        let sample = synthesiser.iter().flat_map(|lines| (0..STAND_INS as u64).map(|seed| lines.clean_line(seed)));
        let sample = to_lines(sample.collect::<Result<_, _>>()?, "--from")?;
        let is_foreign = device::evaluate(&Device::cpu(host), base, &sample)?.errors.cer() > FOREIGN_CER;
        if is_foreign {
            self.old_domain.clear();
        }
        let row = match synthesiser {
            _ if share == 0.0 => "off".into(),
            None => "none, as no font here draws the starting model's script, so it may forget; add --fonts-dir".into(),
            Some(_) if is_foreign && arguments.rehearsal.is_none() => {
                "none, as the starting model does not read these fonts; to keep its skill, add some of its old lines"
                    .into()
            }
            Some(synthesiser) => {
                let text = format!(", from the starting model's own words in {}", names(synthesiser.fonts()));
                return Ok(mix.with(self.rendered(synthesiser)?, share, "rehearsal", text));
            }
        };
        Ok(mix.noting("rehearsal", row))
    }

    /// Lines from all parts of an epoch, before augmentation.
    pub fn samples(&self) -> Result<Vec<Image>> {
        let sample =
            |number: usize| self.source.example(number * self.source.epoch_lines() / SHEET_LINES, number as u64);
        (0..SHEET_LINES).map(|number| Ok(sample(number)?.image.image().clone())).collect()
    }
}

fn keep_usable(
    dataset: &mut Dataset,
    check: impl Fn(&Line) -> Result<(), Problem> + Sync,
    say: &mut dyn FnMut(String),
) -> Result<()> {
    dataset.retain(check);
    report::dataset_rows(dataset).into_iter().for_each(say);
    report::require_lines(dataset)
}

/// Says what `check` would find, and returns the kinds of warning that a tenth of the lines have.
fn look_over(scans: &Dataset, given: &Dataset, say: &mut dyn FnMut(String)) -> Vec<Kind> {
    let stride = scans.lines.len().div_ceil(TEXTS_CHECKED);
    let sample = Dataset {
        lines: scans.lines.iter().step_by(stride).cloned().collect(),
        skipped: Vec::new(),
        warnings: scans.warnings.clone(),
    };
    let mut warnings = check::warnings(&sample, given, IMAGES_CHECKED);
    warnings.retain(|found| stride == 1 || found.problem.kind() != Kind::RareCharacter);
    let scope = if stride == 1 { String::new() } else { format!(" in a sample of {} lines", sample.lines.len()) };
    let advice = if warnings.is_empty() { "" } else { " (`ocrtrain check` lists them)" };
    let unusable = check::tally(&[&scans.skipped[..], &given.skipped].concat());
    say(field("check", format_args!("unusable: {unusable}; warnings{scope}: {}{advice}", check::tally(&warnings))));

    let is_widespread = |&kind: &Kind| {
        let looked_at = sample.lines.len().min(if kind == Kind::Reversed { usize::MAX } else { IMAGES_CHECKED });
        10 * warnings.iter().filter(|found| found.problem.kind() == kind).count() >= looked_at
    };
    [Kind::Reversed, Kind::Vertical, Kind::SeveralLines, Kind::Inverted].into_iter().filter(is_widespread).collect()
}

/// Of the texts and sizes in order.
fn fingerprint(lines: &[Line]) -> u32 {
    let of_some = |lines: &[Line]| {
        let mut hasher = crc32fast::Hasher::new();
        for line in lines {
            hasher.update(format!("{} {} {}\n", line.size().0, line.size().1, line.text()).as_bytes());
        }
        hasher
    };
    let join = |mut first: crc32fast::Hasher, second: crc32fast::Hasher| {
        first.combine(&second);
        first
    };
    lines.par_chunks(4096).map(of_some).reduce(crc32fast::Hasher::new, join).finalize()
}

/// It leaves the images themselves alone, which may be many gigabytes on disk.
fn image_fingerprint<'a>(lines: impl Iterator<Item = &'a Line>) -> u32 {
    crc32fast::hash(&lines.flat_map(|line| line.image_hash().to_le_bytes()).collect::<Vec<u8>>())
}
