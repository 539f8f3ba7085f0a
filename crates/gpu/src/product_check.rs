//! Checks that a device multiplies matrices correctly, in each of the forms that a layer uses.

use ocrtrain_nn::{Error, Result};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::driver::{Driver, Product};
use crate::lane::Lane;
use crate::matrix::Matrix;

/// A matrix of small whole numbers, with which every product is exact in any order, and in TF32 too.
struct IntegerMatrix {
    values: Vec<f32>,
    columns: usize,
}

impl IntegerMatrix {
    fn random(rows: usize, columns: usize, random: &mut ChaCha8Rng) -> Self {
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
        let input = IntegerMatrix::random(cells, inputs, random);
        let d_sums = IntegerMatrix::random(cells, sums, random);
        let weights = IntegerMatrix::random(sums, pitch, random);
        let mut random_vector =
            |length| -> Vec<f64> { (0..length).map(|_| random.random_range(1..1000u16).into()).collect() };
        let across_sums = random_vector(sums);
        let across_inputs = random_vector(inputs);

        let queue = &mut self.queue;
        let parts = &mut self.scratch.partial_sums;
        let gpu_input = queue.upload(&input.values, input.columns)?;
        let gpu_d_sums = queue.upload(&d_sums.values, d_sums.columns)?;
        let gpu_weights = queue.upload(&weights.values, weights.columns)?;
        let mut projection = Matrix::default();
        let mut d_input = Matrix::default();
        let mut gradient = Matrix::default();
        queue.resize(&mut projection, cells, sums)?;
        queue.resize(&mut d_input, cells, inputs)?;
        queue.resize(&mut gradient, sums, pitch)?;
        // The weight gradient adds to its result, which therefore starts from known values.
        queue.copy(&gpu_weights, &gradient)?;
        queue.multiply(Product::projection(&gpu_input, gpu_weights.view(), &projection), parts)?;
        queue.multiply(Product::input_gradient(&gpu_d_sums, gpu_weights.view(), &d_input), parts)?;
        queue.multiply(Product::weight_gradient(&gpu_d_sums, &gpu_input, gradient.view()), parts)?;

        let mut compare = |name: &str, result: &Matrix<D>, vector: &[f64], expected: Vec<f64>| {
            let result = IntegerMatrix { values: queue.read(result)?, columns: result.columns };
            if result.times(vector) != expected {
                return Err(Error::Mismatch(format!("wrong arithmetic in the matrix product of a layer's {name}")));
            }
            Ok(())
        };
        let expected = input.times(&weights.transposed_times(&across_sums, inputs));
        compare("projection", &projection, &across_sums, expected)?;

        let expected = d_sums.times(&weights.times(&across_inputs));
        compare("input gradient", &d_input, &across_inputs, expected)?;

        let before = weights.times(&across_inputs);
        let added = d_sums.transposed_times(&input.times(&across_inputs), sums);
        let expected = added.iter().zip(before).map(|(added, before)| added + before).collect();
        compare("weight gradient", &gradient, &across_inputs, expected)
    }
}
