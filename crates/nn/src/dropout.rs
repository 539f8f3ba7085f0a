//! Dropout whose mask is a function of the line's seed, so that it depends on neither batch nor device.

use ocrtrain_model::{Layer, Spec};

/// The shares of an LSTM's outputs that training sets to zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dropout {
    /// Before another hidden layer.
    pub between: f32,
    /// Before the output layer.
    pub last: f32,
}

impl Dropout {
    /// The share dropped from the outputs of one layer.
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
    key: u32,
    threshold: u32,
    scale: f32,
}

impl Mask {
    pub(crate) fn new(rate: f32, seed: u64, layer: usize) -> Self {
        let key = mix(mix(seed as u32) ^ mix((seed >> 32) as u32 ^ mix(layer as u32 + 1)));
        Self { key, threshold: (f64::from(rate) * f64::from(u32::MAX)) as u32, scale: 1.0 / (1.0 - rate) }
    }

    /// The key, the threshold and the bits of the scale, for a device that computes [`factor`](Self::factor) itself.
    pub fn to_words(self) -> [u32; 3] {
        [self.key, self.threshold, self.scale.to_bits()]
    }

    /// What to multiply a value by, given its `index` among the line's values: cell times depth plus feature.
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
    fn masks_drop_their_share_independently() {
        let masks = [Mask::new(0.2, 1, 0), Mask::new(0.2, 2, 0), Mask::new(0.2, 1, 1)];
        let share = |masks: &[Mask]| {
            (0..100_000).filter(|&index| masks.iter().all(|mask| mask.factor(index) == 0.0)).count() as f32 / 1e5
        };
        assert!((share(&masks[..1]) - 0.2).abs() < 0.005);
        assert!((share(&masks) - 0.008).abs() < 0.002);
    }
}
