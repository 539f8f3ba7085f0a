//! Runs the network on many lines, a chunk at a time, so that memory does not grow with their number.

use std::ops::Range;

use ocrtrain_files::Problem;
use ocrtrain_image::Scaled;
use ocrtrain_model::Model;
use ocrtrain_nn::{Engine, Probabilities};
use rayon::prelude::*;

use crate::error::Error;

/// The most lines that go to the device at once.
const CHUNK_LINES: usize = 128;
/// With a large alphabet, a chunk ends sooner: when it has this many probabilities, and a line for each thread.
const CHUNK_PROBABILITIES: usize = 8 << 20;

/// A network together with the model that says how to feed it.
pub(crate) struct Inference<'a> {
    pub engine: &'a mut dyn Engine,
    pub model: &'a Model,
}

impl Inference<'_> {
    /// Reads lines whose images have these widths and heights, and returns one result for each.
    ///
    /// `scale` gives the image with an index, at the network's height. `interpret` turns the network's output for that
    /// index into the result. While the device reads one chunk, other threads interpret the chunk before it.
    pub fn map<T: Send>(
        &mut self,
        sizes: impl Iterator<Item = (usize, usize)>,
        scale: impl Fn(usize) -> Result<Scaled, Problem> + Sync,
        interpret: impl Fn(usize, &Probabilities) -> T + Sync,
    ) -> Result<Vec<Result<T, Problem>>, Error> {
        let mut results = Vec::new();
        let mut interpret_chunk = |outputs: Vec<Result<Probabilities, Problem>>| {
            let indices = results.len()..results.len() + outputs.len();
            let numbered = indices.into_par_iter().zip(outputs);
            results.par_extend(numbered.map(|(index, output)| output.map(|output| interpret(index, &output))));
        };

        let height = self.model.spec().height();
        let widths = sizes.map(|size| Scaled::width_of(size, height).unwrap_or(0));
        let mut previous = Vec::new();
        for chunk in self.chunks(widths) {
            let (outputs, ()) = rayon::join(|| self.scale_and_read(chunk, &scale), || interpret_chunk(previous));
            previous = outputs?;
        }
        interpret_chunk(previous);
        Ok(results)
    }

    /// Divides lines with these scaled widths into the ranges that are read at once.
    pub fn chunks(&self, widths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
        let classes = self.model.codec().recoder().outputs();
        let threads = rayon::current_num_threads();
        let mut chunks: Vec<Range<usize>> = Vec::new();
        let mut probabilities = 0;
        for (index, width) in widths.enumerate() {
            let has_room = |lines| lines < CHUNK_LINES && (probabilities < CHUNK_PROBABILITIES || lines < threads);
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

    /// The output for each line of a chunk, or the problem with its image.
    fn scale_and_read(
        &mut self,
        chunk: Range<usize>,
        scale: &(impl Fn(usize) -> Result<Scaled, Problem> + Sync),
    ) -> Result<Vec<Result<Probabilities, Problem>>, Error> {
        let scaled: Vec<_> = chunk.into_par_iter().map(scale).collect();
        let mut images = Vec::new();
        let mut problems = Vec::new();
        for (position, result) in scaled.into_iter().enumerate() {
            match result {
                Ok(image) => images.push(image),
                Err(problem) => problems.push((position, problem)),
            }
        }
        let mut outputs: Vec<_> = self.read(&images)?.into_iter().map(Ok).collect();
        for (position, problem) in problems {
            outputs.insert(position, Err(problem));
        }
        Ok(outputs)
    }

    /// The output for each image. As in Tesseract, a line that is read with little confidence is also tried as white on
    /// black, and the more confident output is kept.
    pub fn read(&mut self, images: &[Scaled]) -> Result<Vec<Probabilities>, Error> {
        let blank = self.model.codec().blank();
        let threshold = self.model.invert_threshold();
        let mut outputs = self.forward(images)?;

        let is_doubtful = |&index: &usize| outputs[index].confidence(blank) < threshold;
        let doubtful: Vec<usize> = (0..images.len()).into_par_iter().filter(is_doubtful).collect();
        let negatives: Vec<Scaled> = doubtful.par_iter().map(|&index| images[index].inverted()).collect();
        for (index, of_negative) in doubtful.into_iter().zip(self.forward(&negatives)?) {
            if of_negative.confidence(blank) > outputs[index].confidence(blank) {
                outputs[index] = of_negative;
            }
        }
        Ok(outputs)
    }

    fn forward(&mut self, images: &[Scaled]) -> Result<Vec<Probabilities>, Error> {
        let seed = self.model.noise_seed();
        let input = |image: &Scaled| ocrtrain_nn::Line { pixels: image.columns(), seed, ..Default::default() };
        let inputs: Vec<_> = images.par_iter().map(input).collect();
        Ok(self.engine.read(&inputs)?)
    }
}
