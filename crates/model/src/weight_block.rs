//! Reads and writes one weight matrix, as float or as int8.

use std::fmt;

use ocrtrain_text::wire::{Reader, Scalar, Writer};

use crate::error::Error;

// These are the bits of the byte with which a matrix begins.
const INT8: u8 = 1;
const ADAM: u8 = 4;
const CURRENT_FORMAT: u8 = 128;

/// How a traineddata stores its weights, which also decides how Tesseract computes with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Weights and activations are floats.
    Float,
    /// Each weight, and each activation between layers, has eight bits.
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Float => "float",
            Self::Int8 => "int8",
        })
    }
}

#[derive(Default)]
pub(crate) struct Matrix {
    /// The weights, row after row.
    pub values: Vec<f32>,
    /// The value of one level in each row, if the weights came from int8. Otherwise this is empty.
    pub scales: Vec<f64>,
}

/// Reads a matrix whose `shape` is the given numbers of rows and columns. The optimiser's matrices, which follow it in
/// a checkpoint, are skipped.
pub(crate) fn read(reader: &mut Reader, shape: (usize, usize), has_optimiser: bool) -> Result<Matrix, Error> {
    let mode = reader.get::<u8>()?;
    if mode & CURRENT_FORMAT == 0 {
        return Err(Error::Format("its weights are in a layout older than Tesseract 4.0".into()));
    }
    let matrix = if mode & INT8 == 0 {
        let weights = read_array::<f64>(reader, shape)?;
        if has_optimiser {
            let _momentum = read_array::<f64>(reader, shape)?;
            if mode & ADAM != 0 {
                let _squared_gradients = read_array::<f64>(reader, shape)?;
            }
        }
        Matrix { values: weights.into_iter().map(|weight| weight as f32).collect(), scales: Vec::new() }
    } else {
        read_int8(reader, shape)?
    };
    if !matrix.values.iter().all(|weight| weight.is_finite()) {
        return Err(Error::Format("some of its weights are not numbers".into()));
    }
    Ok(matrix)
}

fn read_int8(reader: &mut Reader, (rows, columns): (usize, usize)) -> Result<Matrix, Error> {
    let levels = read_array::<i8>(reader, (rows, columns))?;
    let mut scales = reader.vector::<f64>()?;
    if scales.len() < rows {
        return Err(Error::Format(format!("a matrix of {rows} rows has {} scales", scales.len())));
    }
    // There can be more scales than rows, because some builds of Tesseract pad them for SIMD.
    scales.truncate(rows);
    let mut values = Vec::with_capacity(levels.len());
    for (row, scale) in levels.chunks(columns).zip(&scales) {
        values.extend(row.iter().map(|&level| (f64::from(level) * scale) as f32));
    }
    Ok(Matrix { values, scales })
}

/// Reads a two-dimensional array: its shape, a value that stands for an empty cell, and then its cells.
fn read_array<T: Scalar>(reader: &mut Reader, expected: (usize, usize)) -> Result<Vec<T>, Error> {
    let rows = reader.get::<u32>()? as usize;
    let columns = reader.get::<u32>()? as usize;
    let found = (rows, columns);
    if found != expected {
        return Err(Error::Format(format!("a layer needs a matrix of {expected:?} weights but has {found:?}")));
    }
    let _empty_cell = reader.get::<T>()?;
    Ok(reader.array(rows.saturating_mul(columns))?)
}

/// Writes rows of `columns` weights. For int8, `scales` may be empty, and then each row gets one that fits it.
pub(crate) fn write(out: &mut Vec<u8>, weights: &[f32], scales: &[f64], columns: usize, precision: Precision) {
    let int8_bit = if precision == Precision::Int8 { INT8 } else { 0 };
    out.put(CURRENT_FORMAT | ADAM | int8_bit);
    out.put((weights.len() / columns) as u32);
    out.put(columns as u32);
    match precision {
        Precision::Float => {
            let empty_cell = 0f64;
            out.put(empty_cell);
            for &weight in weights {
                out.put(f64::from(weight));
            }
        }
        Precision::Int8 => {
            let scales =
                if scales.is_empty() { weights.chunks(columns).map(fit_scale).collect() } else { scales.to_vec() };
            let empty_cell = 0i8;
            out.put(empty_cell);
            for level in quantise(weights, &scales) {
                out.put(level);
            }
            out.put_vector(&scales);
        }
    }
}

/// Returns the scale at which the largest magnitude of a row, its bias included, becomes 127.
fn fit_scale(row: &[f32]) -> f64 {
    let largest = row.iter().fold(0f32, |largest, weight| largest.max(weight.abs()));
    f64::from(largest) / 127.0
}

/// Rounds weights to whole multiples of their rows' scales.
pub(crate) fn quantise(weights: &[f32], scales: &[f64]) -> Vec<i8> {
    let columns = weights.len() / scales.len();
    let mut levels = Vec::with_capacity(weights.len());
    for (row, scale) in weights.chunks(columns).zip(scales) {
        // A row of zeros has a scale of zero, and the cast turns 0 / 0 into 0.
        levels.extend(row.iter().map(|&weight| (f64::from(weight) / scale).round() as i8));
    }
    levels
}
