//! What a run learns from and is measured on: ground truth from files, lines rendered as they are needed, or both.

use ocrtrain_data::{Finding, Line};
use ocrtrain_device::Device;
use ocrtrain_files::Kind;
use ocrtrain_image::Image;
use ocrtrain_job::model_words::to_lines;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Result, fail};
use ocrtrain_model::Model;
use ocrtrain_render::{Capture, Font, LineStyle, Polarity};
use ocrtrain_train::LineSource;

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;
use crate::identity::{Fingerprint, Split};
use crate::initial_model::{InitialModel, Vocabulary};
use crate::material::Material;
use crate::polarity::{self, WithPolarity};
use crate::rendered::{ScarceLines, TrainingText, line_style};
use crate::scans::{Scans, line_fingerprint};
use crate::setup::{EvaluationLines, LineMix, Rehearsal};
use crate::sources::Sources;
use crate::{decoding, dictionaries, letter_case};

/// When no lines are held out, the error is measured on this many training lines.
const STAND_IN_LINES: usize = 20;
/// More of the lines that are held out by default would hardly sharpen the error rate, and take minutes to read.
const MAX_EVALUATED: usize = 1000;
const CONTACT_SHEET_LINES: usize = 90;

/// What is needed to load a run's lines, besides its settings.
pub struct Loading<'a> {
    pub initial_model: InitialModel,
    /// Whether the lines decide the network of a new model.
    pub chooses_network: bool,
    /// Whether rendered photographs have clutter around their text.
    pub has_clutter: bool,
    /// The model that the run fine-tunes, as it was given.
    pub starting_model: Option<&'a Model>,
    pub split: Split,
    /// What a resumed run has found about the letter case of its transcriptions.
    pub has_one_case: Option<bool>,
    /// Whether words are added to the text, to make its alphabet whole.
    pub completes_text: bool,
    /// The device for the few readings that decide what is trained on.
    pub cpu: &'a Device,
    /// How much more memory than usual to spend on keeping lines decoded.
    pub cache_bytes: usize,
}

pub struct TrainingData {
    /// The first model, with an alphabet that covers the lines.
    pub model: Model,
    /// What the lines were found to be. A resumed run does not look.
    pub material: Option<Material>,
    /// The text for a language model, in visual order.
    pub language: Vec<String>,
    pub source: Box<dyn LineSource>,
    pub mix: LineMix,
    pub evaluation: Vec<Line>,
    pub evaluation_kind: EvaluationLines,
    /// Held-out lines of the starting model's own words.
    pub old_domain: Vec<Line>,
    /// The training lines whose words may be added to the model's dictionaries.
    pub dictionary_lines: Vec<Line>,
    pub skipped: Vec<Finding>,
    /// The kinds of warning that a tenth of the lines have, or more.
    pub widespread_warnings: Vec<Kind>,
    /// Whether the transcriptions have one letter case where the images have both.
    pub has_one_case: bool,
    pub line_fingerprint: Fingerprint,
    pub image_fingerprint: Fingerprint,
    pub font_fingerprint: Fingerprint,
}

impl TrainingData {
    pub fn load(config: &TrainConfig, loading: Loading, notify: Notify) -> Result<Self> {
        let Loading {
            mut initial_model,
            chooses_network,
            has_clutter,
            starting_model,
            split,
            has_one_case,
            completes_text,
            cpu,
            cache_bytes,
        } = loading;
        let starting_model = starting_model.map(|model| Alphabet::of(config).limit(model)).transpose()?;
        let starting_model = starting_model.as_deref();

        // The alphabet comes from the lines and the text, and then decides which lines can be used.
        let mut scans = Scans::read(config, initial_model.spec(), notify)?;
        let is_resumed = matches!(initial_model, InitialModel::Resumed(_));
        let material = (!is_resumed).then(|| Material::of(config, &scans.inputs.lines));
        if chooses_network && let (Some(material), InitialModel::New { spec, .. }) = (material, &mut initial_model) {
            *spec = material.preset().vgsl().parse()?;
        }
        let style = LineStyle { has_clutter, ..line_style(config, &scans.inputs.lines) };
        let needs_no_source = config.text.is_some() && config.langdata.is_only_a_name();
        let lists =
            if needs_no_source { config.language.named_lists() } else { config.language.lists(&config.langdata) }?;
        let text = TrainingText::read(config, &lists, style, initial_model.fixed_alphabet(), completes_text, notify)?;
        let mut vocabulary = Vocabulary { lines: Vec::new(), words: Vec::new(), lists };
        if initial_model.fixed_alphabet().is_none() {
            vocabulary.lines = scans.wide_enough(initial_model.spec());
            vocabulary.words = text.as_ref().map(TrainingText::words).unwrap_or_default();
        }
        let model = initial_model.build(vocabulary, config, cpu, notify)?;
        let mut widespread_warnings = Vec::new();
        if !config.inputs.is_empty() {
            scans.keep_trainable(&model, notify)?;
            widespread_warnings = scans.check(config, notify);
        }

        let image_fingerprint = scans.image_fingerprint();
        let skipped = scans.skipped();
        let (training, held_out) = scans.split(config, split)?;
        let (evaluation, evaluation_kind) = choose_evaluation(config, &training, held_out, text.as_ref())?;
        let mut line_fingerprint = line_fingerprint(&training) ^ line_fingerprint(&evaluation).rotate_left(1);

        let new_characters = starting_model.map(|before| added_characters(before, &model)).unwrap_or_default();
        // Only fine-tuning renders lines that were not asked for, and so needs the system's fonts.
        let all_fonts = if starting_model.is_some() { config.fonts.given_and_installed()? } else { Vec::new() };
        let mut scarce = None;
        if !new_characters.is_empty() && config.rendered_share != Some(0.0) {
            scarce = ScarceLines::find(&new_characters, &training, all_fonts.clone(), style);
        }

        let language = decoding::training_text(config, &training, text.as_ref(), evaluation_kind)?;
        let dictionary_lines = dictionaries::source_lines(config, &model, &training)?;
        let has_one_case = match (has_one_case, starting_model) {
            (None, Some(starting_model)) => letter_case::is_ignored_by(&training, starting_model, cpu)?,
            (known, _) => known.unwrap_or(false),
        };
        let mut sources = Sources::new(training, &model, cache_bytes);
        if let Some(text) = text {
            line_fingerprint ^= text_fingerprint(&text);
            sources.add_text(text, config)?;
        }
        if let Some(scarce) = scarce {
            sources.add_scarce(scarce)?;
        }
        if has_one_case && config.rehearsal.is_none() {
            sources.mix.rehearsal = Some(Rehearsal::OtherCase);
        } else if let Some(starting_model) = starting_model {
            sources.add_rehearsal(starting_model, config, all_fonts, style, cpu)?;
        }
        let Sources { source, mut mix, font_fingerprint, old_domain, .. } = sources;
        let Some(mut source) = source else { fail!("no line is left to train on; lower --held-out, or add lines") };
        let polarity = config.polarity.unwrap_or_default();
        if polarity != Polarity::Dark || style.capture != Capture::Scan {
            source = Box::new(WithPolarity { source, polarity });
        }
        mix.skipped = skipped.len();
        mix.new_characters = new_characters;

        Ok(Self {
            model,
            material,
            language,
            source,
            mix,
            evaluation,
            evaluation_kind,
            old_domain,
            dictionary_lines,
            skipped,
            widespread_warnings,
            has_one_case,
            line_fingerprint,
            image_fingerprint,
            font_fingerprint,
        })
    }

    /// Evaluates on only some of very many held-out lines, evenly spaced.
    pub fn thin_evaluation(&mut self) {
        let total = self.evaluation.len();
        if total > MAX_EVALUATED {
            let kept = (0..MAX_EVALUATED).map(|index| self.evaluation[index * total / MAX_EVALUATED].clone());
            self.evaluation = kept.collect();
            self.evaluation_kind = match self.evaluation_kind {
                EvaluationLines::Rendered(_) => EvaluationLines::Rendered(MAX_EVALUATED),
                _ => EvaluationLines::HeldOut { read: MAX_EVALUATED, total },
            };
        }
    }

    /// Lines from all parts of an epoch, before augmentation.
    pub fn contact_sheet_lines(&self, polarity: Polarity) -> Result<Vec<Image>> {
        let mut images = Vec::new();
        for index in 0..CONTACT_SHEET_LINES {
            let position = index * self.source.epoch_lines() / CONTACT_SHEET_LINES;
            let seed = index as u64;
            images.push(polarity.apply(self.source.example(position, seed)?.image.image().clone(), seed));
        }
        Ok(images)
    }
}

/// The held-out ground truth if there is any, or else held-out lines of the text, or else some of the training lines.
fn choose_evaluation(
    config: &TrainConfig,
    training: &[Line],
    mut held_out: Vec<Line>,
    text: Option<&TrainingText>,
) -> Result<(Vec<Line>, EvaluationLines)> {
    let mut kind = EvaluationLines::HeldOut { read: held_out.len(), total: held_out.len() };
    let only_text = if training.is_empty() { text } else { None };
    if held_out.is_empty()
        && let Some(text) = only_text
    {
        held_out = to_lines(polarity::apply(config.polarity, text.synthesiser.held_out_lines()?), &text.name)?;
        kind = EvaluationLines::Rendered(held_out.len());
    }
    if !held_out.is_empty() {
        return Ok((held_out, kind));
    }

    let stand_ins = match only_text {
        Some(text) => {
            let rendered = (0..STAND_IN_LINES as u64).map(|seed| text.synthesiser.training_line(seed));
            to_lines(polarity::apply(config.polarity, rendered.collect::<Result<_, _>>()?), &text.name)?
        }
        None => training.iter().take(STAND_IN_LINES).cloned().collect(),
    };
    let kind = if config.held_out == Some(0.0) { EvaluationLines::NoneHeldOut } else { EvaluationLines::TooFewLines };
    Ok((stand_ins, kind))
}

/// New entries always follow the old ones in a model's alphabet.
fn added_characters(before: &Model, after: &Model) -> Vec<char> {
    let old_entries = before.codec().unicharset().texts().len();
    after.codec().unicharset().texts().skip(old_entries).flat_map(str::chars).collect()
}

/// A fingerprint of the words of a text and of the names of its fonts.
fn text_fingerprint(text: &TrainingText) -> Fingerprint {
    let mut hasher = crc32fast::Hasher::new();
    for word in text.synthesiser.words().chain(text.synthesiser.fonts().map(Font::name)) {
        hasher.update(word.as_bytes());
    }
    hasher.finalize()
}
