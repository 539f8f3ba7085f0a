//! Joins ground truth and the kinds of rendered line into one source for the trainer.

use ocrtrain_data::Line;
use ocrtrain_device::Device;
use ocrtrain_job::compute::evaluate_on;
use ocrtrain_job::fonts::names_of;
use ocrtrain_job::model_words::{self, to_lines};
use ocrtrain_job::{About, Result};
use ocrtrain_model::Model;
use ocrtrain_render::{Font, LineStyle, Synthesiser};
use ocrtrain_train::{LineSource, Mixture, ScannedLines};

use crate::config::TrainConfig;
use crate::identity::Fingerprint;
use crate::polarity;
use crate::rendered::{RenderedLines, ScarceLines, TrainingText};
use crate::setup::{LineMix, Rehearsal, RenderedText, ScarceCharacters};

/// The default fraction of lines that are rendered from a text, when there is ground truth too.
const TEXT_SHARE: f64 = 0.5;
/// The default fraction of lines that are rendered from the starting model's words.
const REHEARSAL_SHARE: f64 = 0.15;
/// The fraction of lines that are rendered for scarce new characters.
const SCARCE_SHARE: f64 = 0.05;
/// Forgetting is measured on this many held-out lines of the starting model's words.
const OLD_DOMAIN_LINES: usize = 150;
/// This many clean lines show whether the starting model reads rendered text at all.
const TRIAL_LINES: u64 = 20;
/// A model that reads them with a higher CER learnt from something else, such as handwriting.
const UNREADABLE_CER: f64 = 50.0;

/// Each source that is added takes its share of the whole so far, and so dilutes those before it.
pub struct Sources<'a> {
    model: &'a Model,
    /// It is `None` while there are no lines.
    pub source: Option<Box<dyn LineSource>>,
    pub mix: LineMix,
    /// Of the names and file sizes of all fonts that lines are rendered in.
    pub font_fingerprint: Fingerprint,
    /// Held-out lines of the starting model's own words.
    pub old_domain: Vec<Line>,
}

impl<'a> Sources<'a> {
    /// Up to `cache_bytes` more than usual are spent on keeping the ground truth decoded.
    pub fn new(ground_truth: Vec<Line>, model: &'a Model, cache_bytes: usize) -> Self {
        let mix = LineMix { epoch_lines: ground_truth.len(), ground_truth: ground_truth.len(), ..LineMix::default() };
        let mut source: Option<Box<dyn LineSource>> = None;
        if !ground_truth.is_empty() {
            source = Some(Box::new(ScannedLines::new(ground_truth, model).with_cache(cache_bytes)));
        }
        Self { model, source, mix, font_fingerprint: 0, old_domain: Vec::new() }
    }

    pub fn add_text(&mut self, text: TrainingText, config: &TrainConfig) -> Result<()> {
        let fonts = names_of(text.synthesiser.fonts());
        let lines =
            self.add_rendered(text.synthesiser, text.epoch_lines, config.rendered_share.unwrap_or(TEXT_SHARE))?;
        self.mix.text = Some(RenderedText { name: text.name, fonts, lines });
        Ok(())
    }

    pub fn add_scarce(&mut self, scarce: ScarceLines) -> Result<()> {
        let epoch_lines = scarce.synthesiser.lines_per_pass();
        let lines = self.add_rendered(scarce.synthesiser, epoch_lines, SCARCE_SHARE)?;
        self.mix.scarce = Some(ScarceCharacters { characters: scarce.characters, lines });
        Ok(())
    }

    /// Keeps the starting model's skill, by going on with lines like those that it learnt from.
    ///
    /// The trial lines are read on the CPU, so that every device gets the same mix.
    pub fn add_rehearsal(
        &mut self,
        starting_model: &Model,
        config: &TrainConfig,
        fonts: Vec<Font>,
        style: LineStyle,
        cpu: &Device,
    ) -> Result<()> {
        let share = config.rehearsal.unwrap_or(REHEARSAL_SHARE);
        let Some(synthesiser) = model_words::synthesiser(starting_model, fonts, style).about("--from")? else {
            self.mix.rehearsal = Some(if share == 0.0 { Rehearsal::Off } else { Rehearsal::NoFont });
            return Ok(());
        };

        let trial = (0..TRIAL_LINES).map(|seed| synthesiser.clean_line(seed)).collect::<Result<_, _>>()?;
        let trial_cer = evaluate_on(cpu, starting_model, &to_lines(trial, "--from")?)?.errors.cer();
        let is_unreadable = trial_cer > UNREADABLE_CER;
        if !is_unreadable {
            let mut held_out = synthesiser.held_out_lines()?;
            held_out.truncate(OLD_DOMAIN_LINES);
            self.old_domain = to_lines(polarity::apply(config.polarity, held_out), "--from")?;
        }

        let rehearsal = if share == 0.0 {
            Rehearsal::Off
        } else if is_unreadable && config.rehearsal.is_none() {
            Rehearsal::Unreadable
        } else {
            let fonts = names_of(synthesiser.fonts());
            let epoch_lines = synthesiser.lines_per_pass();
            let lines = self.add_rendered(synthesiser, epoch_lines, share)?;
            Rehearsal::On { fonts, lines }
        };
        self.mix.rehearsal = Some(rehearsal);
        Ok(())
    }

    /// Returns how many lines this adds to an epoch. If there are no other lines yet, `share` does not apply.
    fn add_rendered(&mut self, synthesiser: Synthesiser, epoch_lines: usize, share: f64) -> Result<usize> {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.font_fingerprint);
        for font in synthesiser.fonts() {
            let size = font.file().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
            hasher.update(format!("{} {size}\n", font.name()).as_bytes());
        }
        self.font_fingerprint = hasher.finalize();

        let rendered = Box::new(RenderedLines::new(synthesiser, epoch_lines, self.model)?);
        let lines_before = self.mix.epoch_lines;
        let joined: Box<dyn LineSource> = match self.source.take() {
            Some(so_far) => Box::new(Mixture::new(so_far, rendered, share)),
            None => rendered,
        };
        self.mix.epoch_lines = self.source.insert(joined).epoch_lines();
        Ok(self.mix.epoch_lines - lines_before)
    }
}
