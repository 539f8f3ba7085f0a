//! A model that is ready to read lines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_data::ImageSource;
use ocrtrain_device::Device;
use ocrtrain_files::Problem;
use ocrtrain_image::Image;
use ocrtrain_model::Model;
use ocrtrain_nn::Engine;
use ocrtrain_recognize::{Decoder, Evaluation, Pattern, Reading, Recognizer};
use ocrtrain_segment::Segmenter;
use rayon::prelude::*;

use crate::compute::{Compute, ComputeConfig};
use crate::error::{Error, Result};
use crate::line_finder::LineFinder;
use crate::notice::Notice;
use crate::{decoding, ground_truth, models};

/// A model that is loaded on a device, and reads line images.
///
/// It reads with its run's language model, or else with its dictionary. Without either, it reads as Tesseract does
/// without dictionaries.
pub struct Predictor {
    name: PathBuf,
    model: Model,
    decoder: Decoder,
    engine: Box<dyn Engine>,
    device: Device,
    compute: Arc<Compute>,
    notices: Vec<Notice>,
    vertical: bool,
}

impl Predictor {
    /// Loads a model on the fastest device that works.
    ///
    /// `name` is a `.traineddata` file, a checkpoint, a run's folder, or an installed Tesseract language such as `eng`.
    pub fn load(name: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(name, &ComputeConfig::default())
    }

    /// Loads a model with these threads, on this device.
    pub fn load_on(name: impl AsRef<Path>, config: &ComputeConfig) -> Result<Self> {
        Self::load_for(name.as_ref(), config, None, None)
    }

    /// Does the same as [`load_on`](Self::load_on). `lines` is how many will be read, if that is known.
    #[doc(hidden)]
    pub fn load_for(
        name: &Path,
        config: &ComputeConfig,
        lines: Option<usize>,
        language_model: Option<&Path>,
    ) -> Result<Self> {
        let compute = Compute::start(config)?;
        let mut notices = Vec::new();
        let (model, engine, device) = compute.install(|| -> Result<_> {
            let notify = &mut |notice| notices.push(notice);
            let model = models::load(name, notify)?;
            let device = compute.open_device_for_reading(model.network(), lines, notify)?;
            let engine = device.load(&model)?;
            Ok((model, engine, device))
        })?;
        let decoder = decoding::decoder(name, &model, language_model)?;
        Ok(Self {
            name: name.into(),
            decoder,
            model,
            engine,
            device,
            compute: Arc::new(compute),
            notices,
            vertical: false,
        })
    }

    /// Loads a line finder on the same device and threads.
    #[doc(hidden)]
    pub fn line_finder(&self, segmenter: &Segmenter) -> Result<LineFinder> {
        let Self { device, compute, .. } = self;
        Ok(LineFinder::new(compute.install(|| device.load(segmenter))?, compute.clone()))
    }

    /// What loading had to tell, such as which device was chosen and why.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The characters that the model can print.
    pub fn alphabet(&self) -> String {
        let entries = self.model.codec().unicharset().printable();
        entries.flat_map(|(_, entry)| entry.chars()).collect::<BTreeSet<char>>().into_iter().collect()
    }

    /// Reads with the language model in this file from now on, or with none if the name is `none`.
    pub fn set_language_model(&mut self, name: impl AsRef<Path>) -> Result<()> {
        let decoder = decoding::decoder(&self.name, &self.model, Some(name.as_ref()))?;
        self.decoder = Decoder { pattern: self.decoder.pattern.take(), ..decoder };
        Ok(())
    }

    /// Gives the likeliest reading that matches one of these regular expressions from now on, or any if there are none.
    pub fn set_patterns(&mut self, patterns: &[String]) -> Result<()> {
        let pattern = (!patterns.is_empty()).then(|| Pattern::new(patterns, &self.model.reading_codec())).transpose();
        self.decoder.pattern = pattern.map_err(|problem| Error::Usage(format!("--pattern: {problem}")))?;
        Ok(())
    }

    /// Says that the text is vertical, so that images which are taller than they are wide are rotated first.
    pub fn set_vertical(&mut self, vertical: bool) {
        self.vertical = vertical;
    }

    /// Reads images that each show one line. An image that cannot be used gives its problem, and spoils no other.
    pub fn recognize(&mut self, images: &[Image]) -> Result<Vec<Result<Reading, Problem>>> {
        let mut recognizer = Recognizer::on(&mut *self.engine, &self.model);
        if !self.vertical {
            return Ok(self.compute.install(|| recognizer.recognize(images, &self.decoder))?);
        }
        let lay_flat = |image: &Image| if image.lies_flat() { image.clone() } else { image.turned_left() };
        let flat: Vec<Image> = images.iter().map(lay_flat).collect();
        Ok(self.compute.install(|| recognizer.recognize(&flat, &self.decoder))?)
    }

    /// Decodes images side by side, and reads them as [`recognize`](Self::recognize) does.
    ///
    /// All of the images are in memory at once, so give a long list in parts.
    pub fn recognize_sources(&mut self, sources: &[ImageSource]) -> Result<Vec<Result<Reading, Problem>>> {
        let decoded: Vec<_> = self.compute.install(|| sources.par_iter().map(ImageSource::decode).collect());
        let mut images = Vec::new();
        let outcomes: Vec<_> = decoded.into_iter().map(|image| image.map(|image| images.push(image))).collect();
        let mut readings = self.recognize(&images)?.into_iter();
        let in_place = |outcome: Result<(), Problem>| match outcome {
            Ok(()) => readings.next(),
            Err(problem) => Some(Err(problem)),
        };
        Ok(outcomes.into_iter().filter_map(in_place).collect())
    }

    /// Reads image files that each show one line. A file that cannot be used gives its error, and spoils no other.
    ///
    /// All of the images are in memory at once, so give a long list in parts.
    pub fn recognize_files<P: AsRef<Path> + Sync>(&mut self, paths: &[P]) -> Result<Vec<Result<Reading>>> {
        let sources: Vec<_> = paths.iter().map(|path| ImageSource::File(path.as_ref().into())).collect();
        let name_file = |(reading, path): (Result<Reading, Problem>, &P)| {
            Ok(reading.map_err(|problem| ocrtrain_files::Error::new(path.as_ref(), problem))?)
        };
        Ok(self.recognize_sources(&sources)?.into_iter().zip(paths).map(name_file).collect())
    }

    /// Reads ground truth with no language model and counts the errors. The evaluation lists every line that could not be used.
    ///
    /// `input` is a folder, file or list of any kind that a run trains on.
    pub fn evaluate(&mut self, input: impl Into<PathBuf>) -> Result<Evaluation> {
        let inputs = [input.into()];
        let mut recognizer = Recognizer::on(&mut *self.engine, &self.model);
        self.compute.install(|| {
            let mut dataset = ground_truth::read(&inputs, self.vertical)?;
            dataset.retain(|line| ground_truth::check_readable(line, self.model.spec()));
            ground_truth::require_lines(&dataset)?;
            let mut evaluation = recognizer.evaluate(&dataset.lines)?;
            evaluation.skipped.extend(dataset.skipped);
            Ok(evaluation)
        })
    }
}
