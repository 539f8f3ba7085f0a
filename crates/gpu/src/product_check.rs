//! Proof that a device multiplies matrices rightly, in each of the forms that a layer uses.

use ocrtrain_nn::{Error, Result};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::driver::{Driver, Product};
use crate::lane::Lane;
use crate::matrix::Matrix;

/// A matrix of small whole numbers, with which every product is exact in any order, and in TF32 too.
struct Exact {
    values: Vec<f32>,
    columns: usize,
}

impl Exact {
    fn new(rows: usize, columns: usize, random: &mut ChaCha8Rng) -> Self {
        Self { values: (0..rows * columns).map(|_| random.random_range(-4..=4i8).into()).collect(), columns }
    }

    /// Its first `vector.len()` columns times a vector.
    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let dot = |row: &[f32]| row.iter().zip(vector).map(|(&value, factor)| f64::from(value) * factor).sum();
        self.values.chunks(self.columns).map(dot).collect()
    }

    /// The transpose of its first `columns` columns times a vector.
    fn transposed_times(&self, vector: &[f64], columns: usize) -> Vec<f64> {
        let mut sums = vec![0.0; columns];
        for (row, factor) in self.values.chunks(self.columns).zip(vector) {
            for (sum, &value) in sums.iter_mut().zip(row) {
                *sum += f64::from(value) * factor;
            }
        }
        sums
    }
}

impl<D: Driver> Lane<D> {
    /// Checks the three products of a layer with this many cells, inputs and sums.
    ///
    /// Each result is multiplied with a random vector, and compared with its factors applied to that vector in turn.
    /// That covers every element, and costs the host no matrix product.
    pub fn check_products(&mut self, cells: usize, inputs: usize, sums: usize) -> Result<()> {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        // As in an LSTM, the rows of the weights go on beyond the inputs, and have an odd length.
        let pitch = (inputs + sums / 4) | 1;
        let input = Exact::new(cells, inputs, random);
        let d_sums = Exact::new(cells, sums, random);
        let weights = Exact::new(sums, pitch, random);
        let mut probe = |length| -> Vec<f64> { (0..length).map(|_| random.random_range(1..1000u16).into()).collect() };
        let across_sums = probe(sums);
        let across_inputs = probe(inputs);

        let Self { queue, scratch, .. } = self;
        let mut upload = |matrix: &Exact| queue.upload(&matrix.values, matrix.columns);
        let [on_input, on_d_sums, on_weights] = [upload(&input)?, upload(&d_sums)?, upload(&weights)?];
        let [mut projection, mut d_input, mut gradient]: [Matrix<D>; 3] = Default::default();
        queue.resize(&mut projection, cells, sums)?;
        queue.resize(&mut d_input, cells, inputs)?;
        queue.resize(&mut gradient, sums, pitch)?;
        queue.copy(&on_weights, &gradient)?;
        queue.multiply(Product::projection(&on_input, on_weights.view(), &projection), &mut scratch.parts)?;
        queue.multiply(Product::input_gradient(&on_d_sums, on_weights.view(), &d_input), &mut scratch.parts)?;
        queue.multiply(Product::weight_gradient(&on_d_sums, &on_input, gradient.view()), &mut scratch.parts)?;

        let added = d_sums.transposed_times(&input.times(&across_inputs), sums);
        let with_weights = added.iter().zip(weights.times(&across_inputs)).map(|(added, before)| added + before);
        let cases = [
            ("projection", &projection, &across_sums, input.times(&weights.transposed_times(&across_sums, inputs))),
            ("input gradient", &d_input, &across_inputs, d_sums.times(&weights.times(&across_inputs))),
            ("weight gradient", &gradient, &across_inputs, with_weights.collect()),
        ];
        for (name, result, vector, expected) in cases {
            if (Exact { values: queue.read(result)?, columns: result.columns }).times(vector) != expected {
                return Err(Error::Mismatch(format!("wrong arithmetic in the matrix product of a layer's {name}")));
            }
        }
        Ok(())
    }
}
