//! Changing a trained model's alphabet or upper layers while keeping what the rest has learnt.

use std::collections::{BTreeMap, HashMap};

use candle_core::Tensor;
use ocrtrain_text::Codec;

use crate::{Container, Error, Model, NetworkFile, Spec, read_codec};

/// How far below the output that it copies a new one starts, in nats.
const HANDICAP: f32 = 2.0;

impl Model {
    /// A float model that can also spell `texts`, which are in visual order. Old entries keep their ids and their
    /// outputs, so the dictionaries stay valid.
    ///
    /// A new character's output starts just below that of its entry in `look_alikes`, from where it learns in a fraction
    /// of the time, or else as the mean of the old outputs. Either way it beats none of them before it is trained.
    pub fn with_characters<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        look_alikes: &BTreeMap<char, char>,
    ) -> Result<Self, Error> {
        let codec = self.codec().extended(texts);
        let only_code = |codec: &Codec, character: char| {
            codec.encode(&character.to_string()).ok().filter(|codes| codes.len() == 1).map(|codes| codes[0])
        };
        let pair = |(&new, &old): (&char, &char)| only_code(&codec, new).zip(only_code(self.codec(), old));
        let sources: BTreeMap<u32, u32> = look_alikes.iter().filter_map(pair).collect();
        self.with_outputs(codec, |code| match code as usize >= self.codec().recoder().outputs() {
            true => sources.get(&code).map(|&old| (old, HANDICAP)),
            false => Some((code, 0.0)),
        })
    }

    /// A float model with another alphabet. `source` gives for each new code the old one whose output it takes over, and
    /// how far below that it starts. A code without one starts as the mean.
    fn with_outputs(&self, codec: Codec, source: impl Fn(u32) -> Option<(u32, f32)>) -> Result<Self, Error> {
        let mut weights = self.weights().to_vec();
        if let Some(output) = weights.last_mut() {
            let (old, mean) = (output.to_vec2::<f32>()?, output.mean(0)?.to_vec1::<f32>()?);
            let row = |code: u32| {
                let (row, lower) = source(code).map_or((&mean, 0.0), |(code, lower)| (&old[code as usize], lower));
                let (weights, bias) = row.split_at(row.len() - 1);
                [weights, &[bias[0] - lower]].concat()
            };
            *output = Tensor::new((0..codec.recoder().outputs() as u32).map(row).collect::<Vec<_>>(), output.device())?;
        }
        self.rebuilt(self.spec().clone(), codec, weights)
    }

    /// A float model with the alphabet and dictionaries of `starter`, whose count of lines starts again. Each entry that
    /// both alphabets spell with as many codes keeps its outputs.
    pub fn with_alphabet_of(&self, starter: Container) -> Result<Self, Error> {
        let stated = starter.network().map(NetworkFile::from_bytes).transpose()?;
        let (old, new) = (self.codec(), read_codec(&starter, stated.as_ref())?);
        let ids: HashMap<&str, usize> = old.unicharset().printable().map(|(id, text)| (text, id)).collect();
        let mut sources = HashMap::from([(new.blank(), old.blank())]);
        for (id, old_id) in new.unicharset().printable().filter_map(|(id, text)| Some((id, *ids.get(text)?))) {
            let (codes, old_codes) = (&new.recoder().sequences()[id], &old.recoder().sequences()[old_id]);
            for (&code, &old_code) in codes.iter().zip(old_codes).filter(|_| codes.len() == old_codes.len()) {
                sources.entry(code).or_insert(old_code);
            }
        }
        let mapped = self.with_outputs(new, |code| Some((*sources.get(&code)?, 0.0)))?;
        Self::from_parts(NetworkFile { iterations: 0, ..mapped.network().clone() }, starter)
    }

    /// A float model of the shape `spec`, with the weights of this one's first `kept` layers and new ones above them.
    pub fn with_top(&self, spec: Spec, kept: usize, seed: u64) -> Result<Self, Error> {
        let fresh = Self::new(spec, self.codec().clone(), seed)?.with_bottom(self.network(), kept)?;
        self.rebuilt(fresh.spec().clone(), self.codec().clone(), fresh.weights().to_vec())
    }

    /// This model with the weights of its first `kept` layers taken from another network that begins as it does.
    pub fn with_bottom(&self, other: &NetworkFile, kept: usize) -> Result<Self, Error> {
        let bottom = |spec: &Spec| spec.layers().get(..kept).map(|layers| (spec.height(), layers.to_vec()));
        let Some((_, layers)) = bottom(self.spec()).filter(|ours| Some(ours) == bottom(&other.spec).as_ref()) else {
            return Err(Error::Network(format!("{} does not begin with {kept} layers of {}", self.spec(), other.spec)));
        };
        let blocks = layers.iter().map(|layer| layer.blocks(1).len()).sum();
        self.trained([&other.weights[..blocks], &self.weights()[blocks..]].concat(), 0)
    }
}
