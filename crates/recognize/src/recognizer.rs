//! The ways in which lines can be read and scored.

use std::sync::OnceLock;

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Problem;
use ocrtrain_image::{Image, Scaled};
use ocrtrain_model::Model;
use ocrtrain_nn::{Engine, Probabilities};
use ocrtrain_text::Order;
use rayon::prelude::*;

use crate::comparison::Comparison;
use crate::decoder::Decoder;
use crate::error::Error;
use crate::evaluation::Evaluation;
use crate::inference::Inference;
use crate::language_model::LanguageModel;
use crate::reading::{Geometry, Reading};
use crate::stock_score::StockScore;
use crate::transcription::transcription;
use crate::tuning::{Tuned, tune};

/// Reads lines with a model that is loaded on a device.
///
/// As Tesseract does, it follows the model's settings for inverting lines and for ruling characters out. It uses no
/// dictionary or language model unless it is given a [`Decoder`].
pub struct Recognizer<'a> {
    inference: Inference<'a>,
}

impl<'a> Recognizer<'a> {
    /// Reads on `engine`, which must have been loaded with `model`, though it may have been trained since.
    pub fn on(engine: &'a mut dyn Engine, model: &'a Model) -> Self {
        Self { inference: Inference { engine, model } }
    }

    /// Reads images of any size that each show one line. A vertical line must have been turned to lie flat.
    ///
    /// Each image gives its text with the position and the confidence of every character, or the reason why it cannot
    /// be used.
    pub fn recognize(&mut self, images: &[Image], decoder: &Decoder) -> Result<Vec<Result<Reading, Problem>>, Error> {
        let model = self.inference.model;
        let codec = model.reading_codec();
        let size = |image: &Image| (image.width(), image.height());
        let scale = |index: usize| Scaled::new(&images[index], model.spec().height());
        let interpret = |index: usize, output: &Probabilities| {
            Reading::new(decoder.decode(output, &codec), &Geometry::new(model.spec(), size(&images[index])))
        };
        self.inference.map(images.iter().map(size), scale, interpret)
    }

    /// The text of each image, in logical order. The images must have been scaled to the network's height.
    pub fn read(&mut self, images: &[Scaled]) -> Result<Vec<String>, Error> {
        let codec = self.inference.model.reading_codec();
        let mut texts = Vec::new();
        for chunk in self.inference.chunks(images.iter().map(|scaled| scaled.image().width())) {
            let outputs = self.inference.read(&images[chunk])?;
            texts.par_extend(outputs.par_iter().map(|output| transcription(&output.decode(&codec), Order::Logical)));
        }
        Ok(texts)
    }

    /// The text of each line in the order of its own transcription, or the reason why its image cannot be used.
    ///
    /// `cache` keeps the scaled images of the first lines, one in each slot, for a caller that reads the same lines
    /// with the same network again. It may be empty.
    pub fn read_lines(
        &mut self,
        lines: &[Line],
        cache: &[OnceLock<Scaled>],
    ) -> Result<Vec<Result<String, Problem>>, Error> {
        let codec = self.inference.model.reading_codec();
        self.map_lines(lines, cache, |line, output| transcription(&output.decode(&codec), line.order()))
    }

    /// Reads lines and counts the errors.
    pub fn evaluate(&mut self, lines: &[Line]) -> Result<Evaluation, Error> {
        let mut evaluation = Evaluation::default();
        for (line, reading) in lines.iter().zip(self.read_lines(lines, &[])?) {
            evaluation.add_or_skip(line, reading);
        }
        Ok(evaluation)
    }

    /// Reads lines once, and counts the errors without `decoder` and with it.
    pub fn evaluate_with(&mut self, lines: &[Line], decoder: &Decoder) -> Result<[Evaluation; 2], Error> {
        let codec = self.inference.model.reading_codec();
        let both = |line: &Line, output: &Probabilities| {
            [output.decode(&codec), decoder.text(output, &codec)].map(|text| transcription(&text, line.order()))
        };
        let mut evaluations = [Evaluation::default(), Evaluation::default()];
        for (line, readings) in lines.iter().zip(self.map_lines(lines, &[], both)?) {
            for (index, evaluation) in evaluations.iter_mut().enumerate() {
                evaluation.add_or_skip(line, readings.clone().map(|readings| readings[index].clone()));
            }
        }
        Ok(evaluations)
    }

    /// Tunes a language model and calibrates confidences, on lines that neither it nor the network has learnt from.
    pub fn tune(&mut self, lines: &[Line], language_model: Option<LanguageModel>) -> Result<Tuned, Error> {
        let outputs = self.map_lines(lines, &[], |_, output| output.clone())?;
        let outputs: Vec<_> =
            lines.iter().zip(outputs).filter_map(|(line, output)| Some((line, output.ok()?))).collect();
        Ok(tune(&outputs, &self.inference.model.reading_codec(), language_model))
    }

    /// Reads lines and weighs each reading against its transcription. Lines whose image cannot be used are left out.
    pub fn compare<'l>(&mut self, lines: &'l [Line]) -> Result<Vec<(&'l Line, Comparison)>, Error> {
        let codec = self.inference.model.reading_codec();
        let results = self.map_lines(lines, &[], |line, output| Comparison::new(line, output, &codec))?;
        let mut comparisons = Vec::with_capacity(lines.len());
        for (line, result) in lines.iter().zip(results) {
            if let Ok(comparison) = result {
                comparisons.push((line, comparison));
            }
        }
        Ok(comparisons)
    }

    /// Reads lines and measures each as Tesseract's trainer does. It also returns the lines whose image cannot be used.
    pub fn score(&mut self, lines: &[Line]) -> Result<(Vec<StockScore>, Vec<Finding>), Error> {
        // Tesseract's trainer rules no characters out, so this decodes with the whole alphabet.
        let codec = self.inference.model.codec();
        let results = self.map_lines(lines, &[], |line, output| StockScore::new(line, output, codec))?;
        let mut scores = Vec::with_capacity(lines.len());
        let mut skipped = Vec::new();
        for (line, result) in lines.iter().zip(results) {
            match result {
                Ok(score) => scores.push(score),
                Err(problem) => skipped.push(Finding { origin: line.origin().clone(), problem }),
            }
        }
        Ok((scores, skipped))
    }

    /// What `interpret` makes of the network's output for each line, or the reason why its image cannot be used.
    fn map_lines<T: Send>(
        &mut self,
        lines: &[Line],
        cache: &[OnceLock<Scaled>],
        interpret: impl Fn(&Line, &Probabilities) -> T + Sync,
    ) -> Result<Vec<Result<T, Problem>>, Error> {
        let height = self.inference.model.spec().height();
        let scale = |index: usize| scale_line(&lines[index], height, cache.get(index));
        self.inference.map(lines.iter().map(Line::size), scale, |index, output| interpret(&lines[index], output))
    }
}

/// Decodes and scales a line's image, unless its slot in the cache holds the result already.
fn scale_line(line: &Line, height: usize, slot: Option<&OnceLock<Scaled>>) -> Result<Scaled, Problem> {
    if let Some(cached) = slot.and_then(OnceLock::get) {
        return Ok(cached.clone());
    }
    let image = Scaled::new(&line.image()?, height)?;
    if let Some(slot) = slot {
        slot.get_or_init(|| image.clone());
    }
    Ok(image)
}
