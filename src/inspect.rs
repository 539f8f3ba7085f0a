//! Tells what a file holds.

use std::path::{Path, PathBuf};

use ocrtrain_data::{Dataset, Line, records};
use ocrtrain_files::read_bytes;
use ocrtrain_job::compute::on_threads;
use ocrtrain_job::{About, Result, fail, models};
use ocrtrain_model::{Container, NetworkFile, read_codec};
use ocrtrain_text::{Codec, Unicharset};
use ocrtrain_train::Checkpoint;

/// A file and what it holds.
pub struct Inspection {
    /// The file that was read.
    pub path: PathBuf,
    /// What it holds.
    pub contents: Contents,
}

/// The kinds of file that [`inspect`] knows.
pub enum Contents {
    /// Lines with their transcriptions.
    Lines {
        /// The version of our record format. Tesseract's files and kraken's have none.
        version: Option<u32>,
        /// The lines, and those that cannot be used.
        dataset: Dataset,
        /// The characters that the lines have.
        alphabet: Unicharset,
    },
    /// One of our checkpoints.
    Checkpoint(Box<Checkpoint>),
    /// An alphabet.
    Unicharset(Unicharset),
    /// Tesseract's own checkpoint, or the `lstm` component of a model. Neither has an alphabet.
    Network(NetworkFile),
    /// A model, or a starter without a network.
    Traineddata {
        /// The network, if there is one.
        network: Option<NetworkFile>,
        /// The network's alphabet, if there is one.
        alphabet: Option<Unicharset>,
        /// The name of each component, with its size in bytes.
        components: Vec<(&'static str, usize)>,
    },
}

/// Reads a file, a folder that a run or [`extract`](crate::extract::extract) wrote, or an installed language.
pub fn inspect(name: &Path) -> Result<Inspection> {
    let extracted = name.join(records::FILE_NAME);
    let path = if extracted.is_file() { extracted } else { models::locate(name)? };
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let contents = on_threads(|| match extension.to_str() {
        Some("lstmf") => read_lines(&path, None),
        Some("arrow") => read_lines(&path, records::version_of(&path)),
        _ => recognize_contents(&read_bytes(&path)?).about(path.display()),
    })?;
    Ok(Inspection { path, contents })
}

fn read_lines(path: &Path, version: Option<u32>) -> Result<Contents> {
    let dataset = ocrtrain_data::read(&[path.to_owned()])?;
    if dataset.lines.is_empty()
        && let Some(first) = dataset.skipped.first()
    {
        fail!("{first}");
    }
    let alphabet = Codec::from_texts(dataset.lines.iter().map(Line::text)).unicharset().clone();
    Ok(Contents::Lines { version, dataset, alphabet })
}

fn recognize_contents(bytes: &[u8]) -> Result<Contents> {
    if Checkpoint::is_checkpoint(bytes) {
        return Ok(Contents::Checkpoint(Box::new(Checkpoint::from_bytes(bytes)?)));
    }
    // A unicharset starts with the number of its entries.
    if let Ok(text) = ocrtrain_text::decode(bytes)
        && text.lines().next().is_some_and(|first| first.trim().parse::<usize>().is_ok())
    {
        return Ok(Contents::Unicharset(Unicharset::parse(&text)?));
    }
    if let Ok(network) = NetworkFile::from_bytes(bytes) {
        return Ok(Contents::Network(network));
    }

    let container =
        Container::from_bytes(bytes).about("it is not a model, checkpoint, unicharset, lstmf or record file")?;
    let network = container.network().map(NetworkFile::from_bytes).transpose()?;
    let components: Vec<_> = container.components().collect();
    let mut alphabet = None;
    if components.iter().any(|&(name, _)| name == "lstm-unicharset") {
        alphabet = Some(read_codec(&container, network.as_ref())?.unicharset().clone());
    }
    Ok(Contents::Traineddata { network, alphabet, components })
}
