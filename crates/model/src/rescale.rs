//! Scales down the outputs of a layer that has no bound on them, as Tesseract's int8 cuts every output off at 1.

use candle_core::{IndexOp, Tensor};

use crate::error::Error;
use crate::layer::{Activation, Block, Layer};
use crate::model::Model;

impl Model {
    /// The indices of the layers whose outputs can exceed 1.
    pub fn unbounded_layers(&self) -> Vec<usize> {
        let is_unbounded = |layer: &Layer| {
            matches!(layer, Layer::Convolution { activation: Activation::Relu | Activation::Linear, .. })
        };
        self.spec()
            .layers()
            .iter()
            .enumerate()
            .filter(|(_, layer)| is_unbounded(layer))
            .map(|(index, _)| index)
            .collect()
    }

    /// Divides the outputs of each [unbounded layer](Self::unbounded_layers) by its factor, and multiplies the weights
    /// that take them by the same.
    ///
    /// That changes nothing in floats, except that the noise with which a following convolution is padded weighs more.
    /// So the best factor is not the largest that an output reaches, and has to be measured.
    pub fn with_outputs_divided(&self, factors: &[f64]) -> Result<Self, Error> {
        let (layers, blocks) = (self.spec().layers(), self.blocks());
        let mut weights = self.weights().to_vec();
        for (layer, &factor) in self.unbounded_layers().into_iter().zip(factors) {
            let own: usize = layers[..layer].iter().map(|layer| layer.block_count()).sum();
            weights[own] = (&weights[own] / factor)?;
            let takers =
                layers[layer + 1..].iter().map(|layer| layer.block_count()).find(|&count| count > 0).unwrap_or(1);
            for block in own + 1..=own + takers {
                let (Block::Dense { inputs, .. } | Block::Lstm { inputs, .. }) = blocks[block];
                let parts = [(weights[block].i((.., ..inputs))? * factor)?, weights[block].i((.., inputs..))?];
                weights[block] = Tensor::cat(&parts, 1)?.contiguous()?;
            }
        }
        self.trained(weights, 0)
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::Codec;

    use super::*;

    #[test]
    fn what_one_layer_loses_its_takers_make_up_for_and_their_biases_stay() {
        let spec = "[1,8,0,1 Ct3,3,4 Cr3,3,4 Mp2,2 S4,1 Lbx8 O1c#]".parse().unwrap();
        let model = Model::new(spec, Codec::from_texts(["ab"]), 0).unwrap();
        let model =
            model.trained(model.weights().iter().map(|weights| weights.ones_like().unwrap()).collect(), 0).unwrap();
        assert_eq!(model.unbounded_layers(), [1]);
        let first_and_last = |weights: &Tensor| {
            let row: Vec<f32> = weights.i(0).unwrap().to_vec1().unwrap();
            [row[0], row[row.len() - 1]]
        };
        let divided: Vec<_> =
            model.with_outputs_divided(&[4.0]).unwrap().weights().iter().map(first_and_last).collect();
        assert_eq!(divided, [[1.0, 1.0], [0.25, 0.25], [4.0, 1.0], [4.0, 1.0], [1.0, 1.0]]);
    }
}
