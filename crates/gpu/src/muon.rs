//! Launches Muon's kernels, which are in `orthogonalise.c`. Nothing passes through the host.

use ocrtrain_model::Block;
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::Muon;

use crate::arguments::{arguments, structure};
use crate::driver::{Driver, Kernel};
use crate::matmul::tiles;
use crate::matrix::{Matrix, offsets};
use crate::queue::Queue;

/// The values of `MuonStage`.
const GRAM: usize = 0;
const POLYNOMIAL: usize = 1;
const NEXT_X: usize = 2;

/// The memory in which a GPU orthogonalises the updates of some blocks of weights.
pub(crate) struct Orthogonaliser<D: Driver> {
    blocks: Vec<Block>,
    /// For each block, the number of matrices in all the blocks before it. The total follows.
    matrices_before: Vec<usize>,
    /// A `MuonMatrix` for each matrix.
    table: Matrix<D>,
    /// The [`Muon::scale`] of each matrix.
    scales: Matrix<D>,
    /// The directions that are to be orthogonalised. They are laid out like the weights.
    pub directions: Matrix<D>,
    /// The iterations take turns at writing to this and to `directions`.
    spare_directions: Matrix<D>,
    grams: Matrix<D>,
    polynomials: Matrix<D>,
}

impl<D: Driver> Orthogonaliser<D> {
    /// `blocks` are the first blocks of a network. Muon can then update any of them.
    pub fn new(queue: &mut Queue<D>, blocks: &[Block]) -> Result<Self> {
        let mut table = Vec::new();
        let mut scales = Vec::new();
        let mut start = 0;
        let mut square_start = 0;
        for &block in blocks {
            let (count, rows, columns) = Muon::matrices(block);
            for _ in 0..count {
                table.extend([start, rows, columns, square_start].map(|integer| f32::from_bits(integer as u32)));
                scales.push(Muon::scale(block));
                start += rows * columns;
                square_start += rows * rows;
            }
        }
        Ok(Self {
            blocks: blocks.to_vec(),
            matrices_before: offsets(blocks.iter().map(|&block| Muon::matrices(block).0)),
            table: queue.store(&table)?,
            scales: queue.store(&scales)?,
            directions: queue.zeros(start)?,
            spare_directions: queue.zeros(start)?,
            grams: queue.zeros(square_start)?,
            polynomials: queue.zeros(square_start)?,
        })
    }

    /// Orthogonalises the directions, and moves the weights along them. `outcome` tells whether the update is refused.
    pub fn apply(&self, queue: &mut Queue<D>, muon: &Muon, outcome: &Matrix<D>, weights: &Matrix<D>) -> Result<()> {
        let Self { table, scales, grams, polynomials, .. } = self;
        let first = self.matrices_before[muon.blocks.start];
        let count = self.matrices_before[muon.blocks.end] - first;
        let mut square_tiles = 0;
        let mut x_tiles = 0;
        for &block in &self.blocks[muon.blocks.clone()] {
            let (_, rows, columns) = Muon::matrices(block);
            square_tiles = square_tiles.max(tiles(rows, rows));
            x_tiles = x_tiles.max(tiles(rows, columns));
        }

        let mut x = &self.directions;
        let mut next_x = &self.spare_directions;
        queue.launch(Kernel::essential("muon_normalise"), count, &arguments![table, first, Muon::EPSILON, x])?;

        let [a, b, c] = Muon::COEFFICIENTS;
        let coefficients = structure![a, b, c];
        let mut multiply = |stage: usize, tiles: usize, left: &Matrix<D>, right: &Matrix<D>, result: &Matrix<D>| {
            let arguments = arguments![table, first, tiles, stage, coefficients, left, right, result];
            queue.launch(Kernel::essential("muon_product"), count * tiles, &arguments)
        };
        for _ in 0..Muon::ITERATIONS {
            multiply(GRAM, square_tiles, x, x, grams)?;
            multiply(POLYNOMIAL, square_tiles, grams, grams, polynomials)?;
            multiply(NEXT_X, x_tiles, polynomials, x, next_x)?;
            std::mem::swap(&mut x, &mut next_x);
        }

        let [decay, ..] = muon.adam.factors();
        let arguments = arguments![table, first, x_tiles, scales, decay, muon.adam.rate, outcome, x, weights];
        queue.launch(Kernel::essential("muon_step"), count * x_tiles, &arguments)
    }
}
