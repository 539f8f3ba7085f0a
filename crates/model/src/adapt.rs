//! Changing a trained model's alphabet or upper layers while keeping what the rest has learnt.

use candle_core::Tensor;

use crate::{Error, Model, Spec, initialise::initialise};

impl Model {
    /// A float model that can also spell `texts`, which are in visual order.
    ///
    /// Old entries keep their ids and their outputs, so the dictionaries stay valid. A new output starts as the mean of
    /// the old ones, and so never beats the best of them before it is trained.
    pub fn with_characters<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let (codec, mut weights) = (self.codec().extended(texts), self.weights().to_vec());
        let added = codec.recoder().outputs() - self.codec().recoder().outputs();
        if let Some(output) = weights.last_mut().filter(|_| added > 0) {
            *output = Tensor::cat(&[output.clone(), output.mean_keepdim(0)?.repeat((added, 1))?], 0)?;
        }
        self.rebuilt(self.spec().clone(), codec, weights)
    }

    /// A float model of the shape `spec`, with the weights of this one's first `kept` layers and new ones above them.
    pub fn with_top(&self, spec: Spec, kept: usize, seed: u64) -> Result<Self, Error> {
        let bottom = |spec: &Spec| spec.layers().get(..kept).map(|layers| (spec.height(), layers.to_vec()));
        if bottom(&spec).is_none() || bottom(&spec) != bottom(self.spec()) {
            return Err(Error::Network(format!("{spec} does not begin with {kept} layers of {}", self.spec())));
        }
        let codec = self.codec().clone();
        spec.check_size(codec.recoder().outputs())?;
        let mut weights = initialise(&spec, codec.recoder().outputs(), codec.blank() as usize, seed)?;
        let blocks = spec.layers()[..kept].iter().map(|layer| layer.blocks(1).len()).sum();
        weights[..blocks].clone_from_slice(&self.weights()[..blocks]);
        self.rebuilt(spec, codec, weights)
    }
}
