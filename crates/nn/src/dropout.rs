//! Dropout whose mask is a function of the line's seed, so that it depends on neither batch nor device.

use ocrtrain_model::{Layer, Spec};

/// The fractions of an LSTM's outputs that training sets to zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dropout {
    /// The fraction for an LSTM that another hidden layer follows.
    pub between: f32,
    /// The fraction for an LSTM that the output layer follows.
    pub last: f32,
}

impl Dropout {
    /// The fraction that is dropped from the outputs of one layer.
    pub(crate) fn after(self, spec: &Spec, layer: usize) -> f32 {
        match spec.layers()[layer..] {
            [Layer::Lstm { .. }] => self.last,
            [Layer::Lstm { .. }, ..] => self.between,
            _ => 0.0,
        }
    }
}

/// The dropout of one layer on one line.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    /// A hash of the line's seed and the layer's number.
    key: u32,
    /// A value is dropped if its hash is below this.
    threshold: u32,
    /// The values that are kept are multiplied by this, so that their mean stays the same.
    scale: f32,
}

impl Mask {
    pub(crate) fn new(rate: f32, seed: u64, layer: usize) -> Self {
        let seed_low = seed as u32;
        let seed_high = (seed >> 32) as u32;
        let key = mix(mix(seed_low) ^ mix(seed_high ^ mix(layer as u32 + 1)));
        let threshold = (f64::from(rate) * f64::from(u32::MAX)) as u32;
        Self { key, threshold, scale: 1.0 / (1.0 - rate) }
    }

    /// The key, the threshold and the bits of the scale, for a device that computes [`factor`](Self::factor) itself.
    pub fn to_words(self) -> [u32; 3] {
        [self.key, self.threshold, self.scale.to_bits()]
    }

    /// The factor for one value of the line, whose `index` is `cell * depth + feature`.
    #[inline(always)]
    pub fn factor(self, index: usize) -> f32 {
        if mix(self.key.wrapping_add(index as u32)) < self.threshold { 0.0 } else { self.scale }
    }
}

/// A bijection on 32 bits in which every input bit affects every output bit, and which vectorises.
#[inline(always)]
fn mix(value: u32) -> u32 {
    let value = (value ^ (value >> 16)).wrapping_mul(0x9E37_79B1);
    let value = (value ^ (value >> 15)).wrapping_mul(0x85EB_CA77);
    value ^ (value >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_drop_their_fraction_independently() {
        let masks = [Mask::new(0.2, 1, 0), Mask::new(0.2, 2, 0), Mask::new(0.2, 1, 1)];
        let dropped_by_all = |masks: &[Mask]| {
            let dropped = (0..100_000).filter(|&index| masks.iter().all(|mask| mask.factor(index) == 0.0));
            dropped.count() as f32 / 1e5
        };
        assert!((dropped_by_all(&masks[..1]) - 0.2).abs() < 0.005);
        assert!((dropped_by_all(&masks) - 0.008).abs() < 0.002);
    }
}
