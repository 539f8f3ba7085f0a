//! The parts of a traineddata that describe its alphabet. A file with these but with no network is called a starter.

use ocrtrain_text::{Codec, Recoder, Unicharset, is_unspaced, wire::Reader};

use crate::container::{CONFIG, Container, RECODER, UNICHARSET, VERSION};
use crate::error::Error;
use crate::language::Language;
use crate::network_file::NetworkFile;

/// Unless this is set, Tesseract prints a space between every two characters of a script that has no spaces.
pub(crate) const KEEP_SPACES: &str = "preserve_interword_spaces";

/// Reads the alphabet of a traineddata, and checks it against the network if there is one.
pub fn read_codec(container: &Container, network: Option<&NetworkFile>) -> Result<Codec, Error> {
    let text = container.get(UNICHARSET).ok_or_else(|| Error::Format("it has no lstm-unicharset".into()))?;
    let unicharset = Unicharset::parse(&ocrtrain_text::decode(text)?)?;
    let recoder = match container.get(RECODER) {
        Some(bytes) => Recoder::read(&mut Reader::new(bytes))?,
        None => Recoder::pass_through(unicharset.texts().len()),
    };
    if let Some(network) = network
        && network.classes != recoder.outputs()
    {
        return Err(Error::Format(format!("it has {} outputs but {} codes", network.classes, recoder.outputs())));
    }
    Ok(Codec::new(unicharset, recoder, network.map(|network| network.blank))?)
}

/// Writes a starter traineddata that holds only an alphabet. This is what `lstmtraining --traineddata` takes.
pub fn starter(codec: &Codec) -> Vec<u8> {
    let (bytes, _left_out) = starter_with(codec, &Language::default());
    bytes
}

/// Writes a starter with dictionaries and configuration. Also returns the entries that the alphabet cannot spell.
pub fn starter_with<'a>(codec: &Codec, language: &'a Language) -> (Vec<u8>, Vec<&'a str>) {
    let mut container = with_codec(default_components(codec), codec);
    let left_out = language.write(&mut container, codec);
    (container.to_bytes(), left_out)
}

/// Returns what a new model holds besides its network and its alphabet.
pub(crate) fn default_components(codec: &Codec) -> Container {
    let mut container = Container::default();
    if has_unspaced_script(codec) {
        container.set(CONFIG, format!("{KEEP_SPACES} 1\n").into());
    }
    container.set(VERSION, b"ocrtrain".into());
    container
}

pub(crate) fn has_unspaced_script(codec: &Codec) -> bool {
    codec.unicharset().printable().any(|(_, text)| text.starts_with(is_unspaced))
}

pub(crate) fn with_codec(mut container: Container, codec: &Codec) -> Container {
    container.set(UNICHARSET, codec.unicharset().to_string().into());
    container.set(RECODER, codec.recoder().to_bytes());
    container
}
