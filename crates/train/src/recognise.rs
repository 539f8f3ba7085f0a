//! Reading lines as Tesseract does, and scoring the result.

use std::ops::Range;
use std::sync::OnceLock;

use ocrtrain_data::{Finding, Line, Problem, Scaled};
use ocrtrain_model::Model;
use ocrtrain_nn::{AnyDevice, DeviceKind, Engine, Kernels, Network, Probabilities};
use ocrtrain_text::{Order, clean_line, reorder};
use rayon::{current_num_threads, prelude::*};

use crate::{Error, Evaluation, StockScore, stock_score::known_codes};

/// How many lines go to the device at once, at most.
const CHUNK: usize = 128;
/// With a large alphabet they are fewer: as many as have this many probabilities, or else one for each thread.
const CHUNK_PROBABILITIES: usize = 8 << 20;

/// A model's view of one transcription.
#[derive(Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// What the model reads, in the transcription's order.
    pub reading: String,
    /// How much likelier the model finds its own reading, in nats, discounted where it is unsure of that reading too.
    pub doubt: f64,
}

type Digests<'l, T> = (Vec<(&'l Line, T)>, Vec<Finding>);

/// A loaded network with the model that says how to feed and decode it. It follows the model's settings for inverting
/// lines and for ruling characters out, as Tesseract does.
pub struct Recogniser<'a, K: DeviceKind = AnyDevice> {
    pub(crate) network: &'a mut K::Engine,
    pub(crate) model: &'a Model,
}

impl<'a> Recogniser<'a> {
    /// `engine` must have been loaded with `model`, though it may have been trained since.
    pub fn on(engine: &'a mut (dyn Engine + 'static), model: &'a Model) -> Self {
        Self { network: engine, model }
    }
}

impl<'a, K: Kernels> Recogniser<'a, K> {
    /// `network` must have been made from `model`, though it may have been trained since.
    pub fn new(network: &'a mut Network<K>, model: &'a Model) -> Self {
        Self { network, model }
    }
}

impl<K: DeviceKind> Recogniser<'_, K> {
    /// The text of each line, in logical order.
    pub fn read(&mut self, images: &[Scaled]) -> Result<Vec<String>, Error> {
        let codec = &*self.model.reading_codec();
        let mut texts = Vec::new();
        for chunk in self.chunks(images.iter().map(|image| image.image().width())) {
            let outputs = self.outputs(&images[chunk])?;
            texts.par_extend(outputs.par_iter().map(|output| in_order(&output.decode(codec), Order::Logical)));
        }
        Ok(texts)
    }

    /// Reads lines and counts the errors.
    pub fn evaluate(&mut self, lines: &[Line]) -> Result<Evaluation, Error> {
        let codec = &*self.model.reading_codec();
        let (readings, skipped) = self.each(lines, |line, output| in_order(&output.decode(codec), line.order()))?;
        let mut evaluation = Evaluation::default();
        evaluation.skipped = skipped;
        readings.into_iter().for_each(|(line, reading)| evaluation.add(line, reading));
        Ok(evaluation)
    }

    /// The text of each line, in its own order, or `None` if its image cannot be used. The scaled images of the first
    /// lines are kept in `cache`, for as many as it has places for.
    pub(crate) fn read_all(
        &mut self,
        lines: &[Line],
        cache: &[OnceLock<Scaled>],
    ) -> Result<Vec<Option<String>>, Error> {
        let codec = &*self.model.reading_codec();
        let decode = |line: &Line, output: &Probabilities| in_order(&output.decode(codec), line.order());
        let mut readings = self.each_cached(lines, cache, decode)?.0.into_iter().peekable();
        let reading_of =
            |line: &Line| readings.next_if(|(read, _)| std::ptr::eq(*read, line)).map(|(_, reading)| reading);
        Ok(lines.iter().map(reading_of).collect())
    }

    /// Reads lines and weighs each reading against its transcription. Lines whose image cannot be used are left out.
    pub fn compare<'l>(&mut self, lines: &'l [Line]) -> Result<Vec<(&'l Line, Comparison)>, Error> {
        let codec = &*self.model.reading_codec();
        let compare = |line: &Line, output: &Probabilities| {
            let likelihood = |text: &str| output.log_likelihood(&known_codes(codec, text).0, codec.blank());
            let reading = output.decode(codec);
            let (own, given) = (likelihood(&reading), likelihood(&line.visual_text()));
            Comparison {
                reading: in_order(&reading, line.order()),
                doubt: ((own - given) / (1.0 - own).sqrt()).max(0.0),
            }
        };
        Ok(self.each(lines, compare)?.0)
    }

    /// Reads lines and measures each as Tesseract's trainer does. It also returns those whose image cannot be used.
    pub fn score(&mut self, lines: &[Line]) -> Result<(Vec<StockScore>, Vec<Finding>), Error> {
        let codec = self.model.codec();
        let score = |line: &Line, output: &Probabilities| {
            StockScore::new(line.visual_text(), in_order(&output.decode(codec), Order::Visual), output, codec)
        };
        let (scores, skipped) = self.each(lines, score)?;
        Ok((scores.into_iter().map(|(_, score)| score).collect(), skipped))
    }

    /// What `digest` makes of the outputs for each line, and the lines whose image cannot be used.
    fn each<'l, T: Send>(
        &mut self,
        lines: &'l [Line],
        digest: impl Fn(&Line, &Probabilities) -> T + Sync,
    ) -> Result<Digests<'l, T>, Error> {
        self.each_cached(lines, &[], digest)
    }

    /// The device reads each chunk of lines while other threads digest the one before.
    fn each_cached<'l, T: Send>(
        &mut self,
        lines: &'l [Line],
        cache: &[OnceLock<Scaled>],
        digest: impl Fn(&Line, &Probabilities) -> T + Sync,
    ) -> Result<Digests<'l, T>, Error> {
        let mut digests = Vec::new();
        let mut skipped = Vec::new();
        let mut digest_all = |outputs: Vec<(&'l Line, Probabilities)>| {
            digests.par_extend(outputs.into_par_iter().map(|(line, output)| (line, digest(line, &output))));
        };
        let mut undigested = Vec::new();
        let height = self.model.spec().height();
        for chunk in self.chunks(lines.iter().map(|line| Scaled::width_of(line.size(), height).unwrap_or(0))) {
            let cache = cache.get(chunk.start..).unwrap_or_default();
            let chunk = &lines[chunk];
            let (outputs, ()) = rayon::join(|| self.read_chunk(chunk, cache, &mut skipped), || digest_all(undigested));
            undigested = outputs?;
        }
        digest_all(undigested);
        Ok((digests, skipped))
    }

    /// Divides scaled lines of these widths into the runs that are read at once.
    fn chunks(&self, widths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
        let classes = self.model.codec().recoder().outputs();
        let mut chunks: Vec<Range<usize>> = Vec::new();
        let mut probabilities = 0;
        for (index, width) in widths.enumerate() {
            let has_room =
                |lines| lines < CHUNK && (probabilities < CHUNK_PROBABILITIES || lines < current_num_threads());
            match chunks.last_mut() {
                Some(chunk) if has_room(chunk.len()) => chunk.end += 1,
                _ => {
                    chunks.push(index..index + 1);
                    probabilities = 0;
                }
            }
            probabilities += self.model.spec().steps(width) * classes;
        }
        chunks
    }

    /// The outputs for each line whose image can be used. The others are added to `skipped`.
    fn read_chunk<'l>(
        &mut self,
        lines: &'l [Line],
        cache: &[OnceLock<Scaled>],
        skipped: &mut Vec<Finding>,
    ) -> Result<Vec<(&'l Line, Probabilities)>, Error> {
        let height = self.model.spec().height();
        let scale = |(index, line): (usize, &Line)| -> Result<Scaled, Problem> {
            let slot = cache.get(index);
            if let Some(known) = slot.and_then(OnceLock::get) {
                return Ok(known.clone());
            }
            let image = Scaled::new(&line.image()?, height)?;
            if let Some(slot) = slot {
                slot.get_or_init(|| image.clone());
            }
            Ok(image)
        };
        let scaled: Vec<_> = lines.par_iter().enumerate().map(scale).collect();
        let mut usable = Vec::new();
        let mut images = Vec::new();
        for (line, scaled) in lines.iter().zip(scaled) {
            match scaled {
                Ok(image) => {
                    usable.push(line);
                    images.push(image);
                }
                Err(problem) => skipped.push(Finding { origin: line.origin().clone(), problem }),
            }
        }
        Ok(usable.into_iter().zip(self.outputs(&images)?).collect())
    }

    fn outputs(&mut self, images: &[Scaled]) -> Result<Vec<Probabilities>, Error> {
        let codec = self.model.codec();
        let confidence = |output: &Probabilities| output.confidence(codec.blank());
        let threshold = self.model.invert_threshold();
        let mut outputs = self.run(images)?;
        let doubtful: Vec<usize> =
            (0..images.len()).into_par_iter().filter(|&index| confidence(&outputs[index]) < threshold).collect();
        let negatives: Vec<Scaled> = doubtful.par_iter().map(|&index| images[index].inverted()).collect();
        for (index, negative) in doubtful.into_iter().zip(self.run(&negatives)?) {
            if confidence(&negative) > confidence(&outputs[index]) {
                outputs[index] = negative;
            }
        }
        Ok(outputs)
    }

    fn run(&mut self, images: &[Scaled]) -> Result<Vec<Probabilities>, Error> {
        let seed = self.model.noise_seed();
        let line = |image: &Scaled| ocrtrain_nn::Line { pixels: image.columns(), labels: Vec::new(), seed };
        Ok(self.network.read(&images.par_iter().map(line).collect::<Vec<_>>())?)
    }
}

/// The network's output in the form of a transcription.
fn in_order(visual: &str, order: Order) -> String {
    let visual = clean_line(visual, Order::Visual);
    if order == Order::Visual { visual } else { clean_line(&reorder(&visual), order) }
}
