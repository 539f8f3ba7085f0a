//! One weight matrix on disk, as float or int8.

use ocrtrain_text::wire::{Reader, Scalar, Writer};

use crate::{Error, Precision};

const INT8: u8 = 1;
const ADAM: u8 = 4;
const CURRENT_FORMAT: u8 = 128;

/// Rows of weights.
#[derive(Default)]
pub(crate) struct Rows {
    pub values: Vec<f32>,
    /// If they came from int8, the value of one level in each row. Otherwise it is empty.
    pub scales: Vec<f64>,
}

/// Appends a `rows` x `columns` matrix to `rows`. A checkpoint's optimiser matrices are passed over.
pub(crate) fn read(
    reader: &mut Reader,
    shape: (usize, usize),
    has_optimiser: bool,
    rows: &mut Rows,
) -> Result<(), Error> {
    let mode = reader.get::<u8>()?;
    if mode & CURRENT_FORMAT == 0 {
        return Err(Error::Format("its weights are in a layout older than Tesseract 4.0".into()));
    }
    let weights: Vec<f32> = if mode & INT8 == 0 {
        let weights = matrix::<f64>(reader, shape)?;
        if has_optimiser {
            for _ in 0..if mode & ADAM == 0 { 1 } else { 2 } {
                matrix::<f64>(reader, shape)?;
            }
        }
        weights.into_iter().map(|weight| weight as f32).collect()
    } else {
        let (levels, scales) = (matrix::<i8>(reader, shape)?, reader.vector::<f64>()?);
        // There can be more scales than rows: some builds pad them for SIMD.
        if scales.len() < shape.0 {
            return Err(Error::Format(format!("a matrix of {} rows has {} scales", shape.0, scales.len())));
        }
        rows.scales.extend(&scales[..shape.0]);
        let scaled = levels.chunks(shape.1).zip(scales);
        scaled.flat_map(|(row, scale)| row.iter().map(move |&level| (f64::from(level) * scale) as f32)).collect()
    };
    if !weights.iter().all(|weight| weight.is_finite()) {
        return Err(Error::Format("some of its weights are not numbers".into()));
    }
    rows.values.extend(weights);
    Ok(())
}

fn matrix<T: Scalar>(reader: &mut Reader, expected: (usize, usize)) -> Result<Vec<T>, Error> {
    let found = (reader.get::<u32>()? as usize, reader.get::<u32>()? as usize);
    if found != expected {
        return Err(Error::Format(format!("a layer needs a matrix of {expected:?} weights but has {found:?}")));
    }
    reader.get::<T>()?;
    Ok(reader.array(found.0.saturating_mul(found.1))?)
}

/// Writes rows of `columns` weights. For int8 without `scales`, each row's largest magnitude, bias included, becomes
/// 127.
pub(crate) fn write(out: &mut Vec<u8>, weights: &[f32], scales: &[f64], columns: usize, precision: Precision) {
    out.put(CURRENT_FORMAT | ADAM | if precision == Precision::Int8 { INT8 } else { 0 });
    out.put((weights.len() / columns) as u32);
    out.put(columns as u32);
    if precision == Precision::Float {
        out.put(0f64);
        weights.iter().for_each(|&weight| out.put(f64::from(weight)));
        return;
    }
    let fitted = |row: &[f32]| f64::from(row.iter().fold(0f32, |largest, weight| largest.max(weight.abs()))) / 127.0;
    let scales = if scales.is_empty() { &weights.chunks(columns).map(fitted).collect::<Vec<_>>() } else { scales };
    out.put(0i8);
    levels(weights, scales).for_each(|level| out.put(level));
    out.put_vector(scales);
}

/// Weights as multiples of their rows' scales.
pub(crate) fn levels(weights: &[f32], scales: &[f64]) -> impl Iterator<Item = i8> {
    let rows = weights.chunks(weights.len() / scales.len()).zip(scales);
    // A row of zeros has a scale of zero, and the cast turns 0 / 0 into 0.
    rows.flat_map(|(row, scale)| row.iter().map(move |&weight| (f64::from(weight) / scale).round() as i8))
}
