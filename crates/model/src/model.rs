//! A whole recogniser: network, alphabet, and whatever else its traineddata holds.

use std::fmt;

use candle_core::{DType, Tensor};
use ocrtrain_text::{Codec, Recoder, Unicharset, is_unspaced, wire::Reader};

use crate::container::{CONFIG, LSTM, NUMBERS, PUNCTUATION, RECODER, UNICHARSET, VERSION, WORDS};
use crate::weight_block::{Rows, levels};
use crate::{Block, Container, Error, Language, NetworkFile, Spec, initialise::initialise};

/// How a traineddata stores its weights, and with that, how Tesseract computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Float weights and activations.
    Float,
    /// Eight bits for each weight and each activation between layers.
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::Float { "float" } else { "int8" })
    }
}

/// One weight matrix of an int8 model.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantised {
    /// Row after row.
    pub levels: Vec<i8>,
    /// The value of one level in each row.
    pub scales: Vec<f64>,
}

/// A model that Tesseract can run. In memory its weights are always f32.
#[derive(Clone, Debug)]
pub struct Model {
    network: NetworkFile,
    codec: Codec,
    /// Dictionaries, configuration and the legacy engine, which pass through untouched.
    pub(crate) others: Container,
}

impl Model {
    /// An untrained model.
    pub fn new(spec: Spec, codec: Codec, seed: u64) -> Result<Self, Error> {
        let (classes, blank) = (codec.recoder().outputs(), codec.blank());
        spec.check_size(classes)?;
        let weights = initialise(&spec, classes, blank as usize, seed)?;
        let (precision, scales) = (Precision::Float, vec![Vec::new(); weights.len()]);
        let network = NetworkFile { spec, classes, precision, iterations: 0, weights, scales, blank, samples: 0 };
        Ok(Self { network, others: signed_container(&codec), codec })
    }

    /// Reads a `.traineddata` file, float or int8.
    pub fn from_traineddata(bytes: &[u8]) -> Result<Self, Error> {
        let mut others = Container::from_bytes(bytes)?;
        let network = others.take(LSTM).ok_or_else(|| {
            Error::Format("it has no LSTM network: it is a starter or a model for the legacy engine".into())
        })?;
        Self::from_parts(NetworkFile::from_bytes(&network)?, others)
    }

    /// A network with the alphabet that it was trained with, and whatever else `others` holds.
    pub fn from_parts(network: NetworkFile, mut others: Container) -> Result<Self, Error> {
        others.take(LSTM);
        let codec = read_codec(&others, Some(&network))?;
        Ok(Self { network, codec, others })
    }

    /// The `.traineddata` file.
    pub fn to_traineddata(&self, precision: Precision) -> Result<Vec<u8>, Error> {
        let mut container = with_codec(self.others.clone(), &self.codec);
        container.set(LSTM, self.network.to_bytes(precision)?);
        Ok(container.to_bytes())
    }

    /// The file without the network: what `lstmtraining --traineddata` takes.
    pub fn to_starter(&self) -> Vec<u8> {
        with_codec(self.others.clone(), &self.codec).to_bytes()
    }

    /// The network without the alphabet.
    pub fn network(&self) -> &NetworkFile {
        &self.network
    }

    /// The float model that this one has become after training on `lines` more lines.
    pub fn trained(&self, weights: Vec<Tensor>, lines: u64) -> Result<Self, Error> {
        let fits = |(tensor, block): (&Tensor, Block)| {
            tensor.dtype() == DType::F32 && tensor.dims2().is_ok_and(|found| found == block.dimensions())
        };
        if weights.len() != self.blocks().len() || !weights.iter().zip(self.blocks()).all(fits) {
            return Err(Error::Format(format!("the weights do not fit the network {}", self.spec())));
        }
        let iterations = u64::from(self.network.iterations).saturating_add(lines).min(i32::MAX as u64) as u32;
        let scales = vec![Vec::new(); weights.len()];
        let network = NetworkFile { weights, scales, iterations, precision: Precision::Float, ..self.network.clone() };
        Ok(Self { network, codec: self.codec.clone(), others: self.others.clone() })
    }

    /// A float model with these parts, and the dictionaries and configuration of this one.
    pub(crate) fn rebuilt(&self, spec: Spec, codec: Codec, weights: Vec<Tensor>) -> Result<Self, Error> {
        let classes = codec.recoder().outputs();
        spec.check_size(classes)?;
        let network = NetworkFile { spec, classes, blank: codec.blank(), ..self.network.clone() };
        Self { network, codec, others: self.others.clone() }.trained(weights, 0)
    }

    /// The dictionaries as lists, and the configuration. Of one with over five million entries, it is an even sample.
    pub fn language(&self) -> Result<Language, Error> {
        Language::read(&self.others, &self.codec)
    }

    /// Keeps Tesseract from printing numbers in Arabic-Indic digits backwards. Returns the change, if any, in words.
    pub fn keep_numbers_in_order(&mut self) -> Option<String> {
        let codec = self.codec.with_numbers_in_order();
        (codec.unicharset() != self.codec.unicharset()).then(|| {
            self.codec = codec;
            "Arabic-Indic digits are marked as European ones, so that Tesseract prints numbers in order".into()
        })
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

    /// The shape of each of [`weights`](Self::weights).
    pub fn blocks(&self) -> Vec<Block> {
        self.spec().blocks(self.network.classes)
    }

    /// The weight matrices, from the input to the output.
    pub fn weights(&self) -> &[Tensor] {
        &self.network.weights
    }

    /// For an int8 model, each of [`weights`](Self::weights) as the file stored it.
    pub fn quantised(&self) -> Result<Option<Vec<Quantised>>, Error> {
        if self.precision() == Precision::Float {
            return Ok(None);
        }
        let quantise = |Rows { values, scales }| Quantised { levels: levels(&values, &scales).collect(), scales };
        Ok(Some(self.network.rows()?.into_iter().map(quantise).collect()))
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

/// The alphabet of a traineddata, checked against its network if it has one.
pub fn read_codec(container: &Container, network: Option<&NetworkFile>) -> Result<Codec, Error> {
    let text = container.get(UNICHARSET).ok_or_else(|| Error::Format("it has no lstm-unicharset".into()))?;
    let unicharset = Unicharset::parse(&ocrtrain_text::decode(text)?)?;
    let recoder = match container.get(RECODER) {
        Some(bytes) => Recoder::read(&mut Reader::new(bytes))?,
        None => Recoder::pass_through(unicharset.texts().len()),
    };
    if let Some(NetworkFile { classes, .. }) = network.filter(|network| network.classes != recoder.outputs()) {
        return Err(Error::Format(format!("it has {classes} outputs but {} codes", recoder.outputs())));
    }
    Ok(Codec::new(unicharset, recoder, network.map(|network| network.blank))?)
}

/// A starter traineddata, which holds only an alphabet: what `lstmtraining --traineddata` takes.
pub fn starter(codec: &Codec) -> Vec<u8> {
    starter_with(codec, &Language::default()).0
}

/// A starter with dictionaries and configuration, and the entries that the alphabet cannot spell.
pub fn starter_with<'a>(codec: &Codec, language: &'a Language) -> (Vec<u8>, Vec<&'a str>) {
    let mut container = with_codec(signed_container(codec), codec);
    let left_out = language.write(&mut container, codec);
    (container.to_bytes(), left_out)
}

/// What a new model holds besides its network and alphabet.
fn signed_container(codec: &Codec) -> Container {
    let mut container = Container::default();
    if codec.unicharset().printable().any(|(_, text)| text.starts_with(is_unspaced)) {
        // Without this, Tesseract prints a space between every two characters of such a script.
        container.set(CONFIG, b"preserve_interword_spaces 1\n".into());
    }
    container.set(VERSION, b"ocrtrain".into());
    container
}

fn with_codec(mut container: Container, codec: &Codec) -> Container {
    container.set(UNICHARSET, codec.unicharset().to_string().into());
    container.set(RECODER, codec.recoder().to_bytes());
    container
}
