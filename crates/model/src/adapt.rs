//! Changes a trained model's alphabet or upper layers, and keeps what the rest of it has learnt.

use std::collections::{BTreeMap, HashMap};

use candle_core::Tensor;
use ocrtrain_text::Codec;

use crate::container::Container;
use crate::error::Error;
use crate::model::Model;
use crate::network_file::NetworkFile;
use crate::spec::Spec;
use crate::starter::read_codec;

/// A new output that copies an old one starts with a bias that is this much lower, in nats.
const LOOK_ALIKE_PENALTY: f32 = 2.0;

/// Where the weights of one row of a new output layer come from.
#[derive(Clone, Copy)]
enum RowSource {
    /// The row of this old code, unchanged.
    Same(u32),
    /// The row of this old code, with its bias lowered by [`LOOK_ALIKE_PENALTY`].
    LookAlike(u32),
    /// The mean of all old rows.
    Mean,
}

impl Model {
    /// Returns a float model that can also spell `texts`, which are in visual order. Old entries keep their ids and
    /// their outputs, so the dictionaries stay valid.
    ///
    /// If `look_alikes` maps a new character to an old one, the new output starts just below the old one's, from where
    /// it is learnt much sooner. Otherwise it starts as the mean of the old outputs. In both cases it never wins before
    /// it has been trained.
    pub fn with_characters<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
        look_alikes: &BTreeMap<char, char>,
    ) -> Result<Self, Error> {
        let codec = self.codec().extended(texts);
        let mut look_alike_codes = HashMap::new();
        for (&new, &old) in look_alikes {
            if let Some(new_code) = single_code(&codec, new)
                && let Some(old_code) = single_code(self.codec(), old)
            {
                look_alike_codes.insert(new_code, old_code);
            }
        }
        let old_outputs = self.codec().recoder().outputs();
        self.with_output_layer(codec, |code| {
            if (code as usize) < old_outputs {
                RowSource::Same(code)
            } else {
                look_alike_codes.get(&code).map_or(RowSource::Mean, |&old| RowSource::LookAlike(old))
            }
        })
    }

    /// Returns a float model that can print only the space and the characters that are `allowed`. The outputs of the
    /// others are removed, and so are the words in the dictionaries that have them.
    pub fn with_only(&self, allowed: impl Fn(char) -> bool) -> Result<Self, Error> {
        let mut language = self.language()?;
        language.config = None;
        let (codec, old_codes) = self.codec().restricted(|entry| entry.chars().all(&allowed));
        let mut model = self.with_output_layer(codec, |code| RowSource::Same(old_codes[code as usize]))?;
        model.drop_dictionaries();
        model.set_language(&language);
        Ok(model)
    }

    /// Returns a float model with another alphabet. `source` says how the output of each new code starts.
    fn with_output_layer(&self, codec: Codec, source: impl Fn(u32) -> RowSource) -> Result<Self, Error> {
        let mut weights = self.weights().to_vec();
        if let Some(output_layer) = weights.last_mut() {
            let old_rows = output_layer.to_vec2::<f32>()?;
            let mean_row = output_layer.mean(0)?.to_vec1::<f32>()?;
            let new_row = |code: u32| match source(code) {
                RowSource::Same(old) => old_rows[old as usize].clone(),
                RowSource::LookAlike(old) => {
                    let mut row = old_rows[old as usize].clone();
                    let bias = row.len() - 1;
                    row[bias] -= LOOK_ALIKE_PENALTY;
                    row
                }
                RowSource::Mean => mean_row.clone(),
            };
            let new_rows: Vec<Vec<f32>> = (0..codec.recoder().outputs() as u32).map(new_row).collect();
            *output_layer = Tensor::new(new_rows, output_layer.device())?;
        }
        self.rebuilt(self.spec().clone(), codec, weights)
    }

    /// Returns a float model with the alphabet and dictionaries of `starter`. Its count of lines starts again at 0.
    ///
    /// An entry keeps its outputs if both alphabets spell it with the same number of codes.
    pub fn with_alphabet_of(&self, starter: Container) -> Result<Self, Error> {
        let starter_network = match starter.network() {
            Some(bytes) => Some(NetworkFile::from_bytes(bytes)?),
            None => None,
        };
        let codec = read_codec(&starter, starter_network.as_ref())?;
        let old_codes = corresponding_codes(&codec, self.codec());
        let source = |code| old_codes.get(&code).map_or(RowSource::Mean, |&old| RowSource::Same(old));
        let adapted = self.with_output_layer(codec, source)?;
        Self::from_parts(NetworkFile { iterations: 0, ..adapted.network().clone() }, starter)
    }

    /// Returns a float model of the shape `spec`. Its first `kept` layers have this model's weights, and the rest are
    /// new.
    pub fn with_top(&self, spec: Spec, kept: usize, seed: u64) -> Result<Self, Error> {
        let fresh = Self::new(spec, self.codec().clone(), seed)?.with_bottom(self.network(), kept)?;
        self.rebuilt(fresh.spec().clone(), self.codec().clone(), fresh.weights().to_vec())
    }

    /// Returns this model with the weights of its first `kept` layers taken from `other`, which must begin with the
    /// same layers.
    pub fn with_bottom(&self, other: &NetworkFile, kept: usize) -> Result<Self, Error> {
        let ours = self.spec().layers().get(..kept);
        let theirs = other.spec.layers().get(..kept);
        if ours.is_none() || ours != theirs || self.spec().height() != other.spec.height() {
            return Err(Error::Network(format!("{} does not begin with {kept} layers of {}", self.spec(), other.spec)));
        }
        let kept_blocks = self.spec().layers()[..kept].iter().map(|layer| layer.block_count()).sum();
        self.trained([&other.weights[..kept_blocks], &self.weights()[kept_blocks..]].concat(), 0)
    }
}

/// Returns the code of a character, if the alphabet spells it with exactly one.
fn single_code(codec: &Codec, character: char) -> Option<u32> {
    match codec.encode(&character.to_string()).as_deref() {
        Ok(&[code]) => Some(code),
        _ => None,
    }
}

/// Maps the codes of the `new` alphabet to those that have the same place in the same entry of the `old` one.
fn corresponding_codes(new: &Codec, old: &Codec) -> HashMap<u32, u32> {
    let old_ids: HashMap<&str, usize> = old.unicharset().printable().map(|(id, text)| (text, id)).collect();
    let mut corresponding = HashMap::from([(new.blank(), old.blank())]);
    for (new_id, text) in new.unicharset().printable() {
        let Some(&old_id) = old_ids.get(text) else { continue };
        let new_codes = &new.recoder().sequences()[new_id];
        let old_codes = &old.recoder().sequences()[old_id];
        if new_codes.len() == old_codes.len() {
            for (&new_code, &old_code) in new_codes.iter().zip(old_codes) {
                corresponding.entry(new_code).or_insert(old_code);
            }
        }
    }
    corresponding
}
