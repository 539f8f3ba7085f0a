//! A whole model: its network, its alphabet, and whatever else its traineddata holds.

use candle_core::Tensor;
use ocrtrain_text::Codec;

use crate::container::{Container, LSTM, NUMBERS, PUNCTUATION, WORDS};
use crate::error::Error;
use crate::language::Language;
use crate::layer::Block;
use crate::network_file::NetworkFile;
use crate::spec::Spec;
use crate::starter::{default_components, read_codec, with_codec};
use crate::weight_block::Precision;

/// A model that Tesseract can run. In memory its weights are always f32.
#[derive(Clone, Debug)]
pub struct Model {
    network: NetworkFile,
    codec: Codec,
    /// The dictionaries, the configuration and the legacy engine, which training leaves as they are.
    pub(crate) others: Container,
}

impl Model {
    /// Creates an untrained model, whose initial weights depend only on `seed`.
    pub fn new(spec: Spec, codec: Codec, seed: u64) -> Result<Self, Error> {
        spec.require_sequence()?;
        let network = NetworkFile::new(spec, codec.recoder().outputs(), codec.blank(), seed)?;
        Ok(Self { network, others: default_components(&codec), codec })
    }

    /// Reads a `.traineddata` file, float or int8.
    pub fn from_traineddata(bytes: &[u8]) -> Result<Self, Error> {
        let mut others = Container::from_bytes(bytes)?;
        let network = others.take(LSTM).ok_or_else(|| {
            Error::Format("it has no LSTM network: it is a starter or a model for the legacy engine".into())
        })?;
        Self::from_parts(NetworkFile::from_bytes(&network)?, others)
    }

    /// Joins a network with the other components of a traineddata, which must include the alphabet that it was trained
    /// with.
    pub fn from_parts(network: NetworkFile, mut others: Container) -> Result<Self, Error> {
        others.take(LSTM);
        let codec = read_codec(&others, Some(&network))?;
        Ok(Self { network, codec, others })
    }

    /// Writes the `.traineddata` file.
    pub fn to_traineddata(&self, precision: Precision) -> Result<Vec<u8>, Error> {
        let mut container = with_codec(self.others.clone(), &self.codec);
        container.set(LSTM, self.network.to_bytes(precision)?);
        Ok(container.to_bytes())
    }

    /// Writes the file without the network. This is what `lstmtraining --traineddata` takes.
    pub fn to_starter(&self) -> Vec<u8> {
        with_codec(self.others.clone(), &self.codec).to_bytes()
    }

    /// The network without the alphabet.
    pub fn network(&self) -> &NetworkFile {
        &self.network
    }

    /// Returns this model with the float `weights` that it has reached by training on `lines` more lines.
    pub fn trained(&self, weights: Vec<Tensor>, lines: u64) -> Result<Self, Error> {
        let network = self.network.trained(weights, lines)?;
        Ok(Self { network, codec: self.codec.clone(), others: self.others.clone() })
    }

    /// Returns a float model with these parts, and with the dictionaries and configuration of this one.
    pub(crate) fn rebuilt(&self, spec: Spec, codec: Codec, weights: Vec<Tensor>) -> Result<Self, Error> {
        let classes = codec.recoder().outputs();
        spec.require_sequence()?;
        spec.check_size(classes)?;
        let network = NetworkFile { spec, classes, blank: codec.blank(), ..self.network.clone() };
        Self { network, codec, others: self.others.clone() }.trained(weights, 0)
    }

    /// Returns the dictionaries as lists, with the configuration.
    ///
    /// A dictionary with over five million entries is sampled evenly.
    pub fn language(&self) -> Result<Language, Error> {
        Language::read(&self.others, &self.codec)
    }

    /// Keeps Tesseract from printing numbers in Arabic-Indic digits backwards. If that changes the model, it returns a
    /// sentence that says how.
    pub fn keep_numbers_in_order(&mut self) -> Option<String> {
        let codec = self.codec.with_numbers_in_order();
        if codec.unicharset() == self.codec.unicharset() {
            return None;
        }
        self.codec = codec;
        Some("digits and punctuation have new directions, so that Tesseract prints numbers in order".into())
    }

    /// Removes the three dictionaries.
    pub fn drop_dictionaries(&mut self) {
        for slot in [WORDS, NUMBERS, PUNCTUATION] {
            self.others.take(slot);
        }
    }

    /// Replaces each dictionary for which `language` has entries, and the configuration if it has one. Returns the
    /// entries that were left out because the alphabet cannot spell them.
    pub fn set_language<'a>(&mut self, language: &'a Language) -> Vec<&'a str> {
        language.write(&mut self.others, &self.codec)
    }

    /// The layers.
    pub fn spec(&self) -> &Spec {
        &self.network.spec
    }

    /// The alphabet.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// The shape of each of the [`weights`](Self::weights).
    pub fn blocks(&self) -> Vec<Block> {
        self.network.blocks()
    }

    /// The weight matrices, from the input to the output.
    pub fn weights(&self) -> &[Tensor] {
        &self.network.weights
    }

    /// How the file stored the weights.
    pub fn precision(&self) -> Precision {
        self.network.precision
    }

    /// The seed of the noise with which Tesseract pads every line that it reads with this model.
    pub fn noise_seed(&self) -> u64 {
        u64::from(self.network.samples) * 0x1000_0001
    }
}

impl AsRef<NetworkFile> for Model {
    fn as_ref(&self) -> &NetworkFile {
        &self.network
    }
}
