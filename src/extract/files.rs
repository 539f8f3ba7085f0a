//! The files of a folder of extracted lines.

use std::path::{Path, PathBuf, absolute};

use ocrtrain_data::{Line, ReadingGroundTruth, lstmf, records};
use ocrtrain_files::Writer;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Notice, Result, models};
use ocrtrain_text::Codec;
use ocrtrain_train::hold_out_by_lot;

use super::config::ExtractConfig;

const UNICHARSET_FILE: &str = "unicharset";
const STARTER_FILE: &str = "starter.traineddata";
const COUNTS_FILE: &str = "charfreq";
/// The files that only some flags ask for, each with those flags.
const OPTIONAL_FILES: [(&str, &str); 8] = [
    ("lines.lstmf", "--lstmf"),
    ("lstmf.list", "--lstmf"),
    ("train.arrow", "--held-out"),
    ("eval.arrow", "--held-out"),
    ("list.train", "--held-out"),
    ("list.eval", "--held-out"),
    ("train.lstmf", "--held-out and --lstmf"),
    ("eval.lstmf", "--held-out and --lstmf"),
];

/// A file that has been written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtractedFile {
    /// What it holds.
    pub kind: FileKind,
    /// Where it is.
    pub path: PathBuf,
}

/// What an [`ExtractedFile`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// All lines, as our records.
    Records,
    /// The lines to train on, as our records.
    TrainingRecords,
    /// The lines that are held out, as our records.
    EvaluationRecords,
    /// Lines in Tesseract's format.
    Lstmf,
    /// A list that names one of those files.
    List,
    /// The alphabet.
    Unicharset,
    /// A traineddata with the alphabet and the dictionaries, but no network.
    Starter,
    /// How often each character occurs.
    CharacterCounts,
    /// A folder of line images with their `.gt.txt` files.
    LineImages,
}

/// Whether extracting ever writes a file of this name.
pub(super) fn is_output(name: &str) -> bool {
    [records::FILE_NAME, UNICHARSET_FILE, STARTER_FILE, COUNTS_FILE].contains(&name)
        || OPTIONAL_FILES.iter().any(|&(optional, _)| optional == name)
}

pub(super) struct OutputFolder<'a> {
    config: &'a ExtractConfig,
    folder: &'a Path,
    writer: Writer,
    /// This one may replace records that are among the inputs, as the new records have all of their lines.
    records_writer: Writer,
    written: Vec<ExtractedFile>,
}

impl<'a> OutputFolder<'a> {
    pub fn new(config: &'a ExtractConfig, folder: &'a Path, writer: Writer) -> Self {
        let mut records_writer = writer.reading(config.language.files()).reading(&config.ground_truth.rules);
        records_writer = records_writer.reading(&config.pages.text);
        if let Some(model) = &config.from {
            records_writer = records_writer.reading(models::files(model));
        }
        let writer = records_writer.clone().reading_ground_truth(&config.inputs);
        Self { config, folder, writer, records_writer, written: Vec::new() }
    }

    /// Writes every file that the settings ask for, and returns them in order.
    pub fn write(
        mut self,
        lines: &[Line],
        codec: &Codec,
        starter: &[u8],
        notify: Notify,
    ) -> Result<Vec<ExtractedFile>> {
        let path = self.add(FileKind::Records, records::FILE_NAME);
        self.records_writer.write_with(&path, |file| records::write(file, lines))?;
        self.write_bytes(FileKind::Unicharset, UNICHARSET_FILE, codec.unicharset().to_string().as_bytes())?;
        self.write_bytes(FileKind::Starter, STARTER_FILE, starter)?;
        let counts = ocrtrain_check::character_counts(lines);
        let table: String = counts.iter().map(|(character, count)| format!("{count:7} {character}\n")).collect();
        self.write_bytes(FileKind::CharacterCounts, COUNTS_FILE, table.as_bytes())?;

        if self.config.lstmf {
            let path = self.write_lstmf("lines.lstmf", lines)?;
            self.write_bytes(FileKind::List, "lstmf.list", &list_entry(&path)?)?;
        }
        if let Some(fraction) = self.config.held_out {
            let (training, evaluation) = hold_out_by_lot(lines.to_vec(), fraction);
            self.write_part(FileKind::TrainingRecords, "train", &training)?;
            self.write_part(FileKind::EvaluationRecords, "eval", &evaluation)?;
        }

        for (name, flags) in OPTIONAL_FILES {
            let path = self.folder.join(name);
            if path.exists() && !self.written.iter().any(|file| file.path == path) {
                notify(Notice::StaleFile { path, flags });
            }
        }
        Ok(self.written)
    }

    /// Writes one side of the split, and the list that names it.
    fn write_part(&mut self, kind: FileKind, part: &str, lines: &[Line]) -> Result<()> {
        let mut listed = self.add(kind, &format!("{part}.arrow"));
        self.writer.write_with(&listed, |file| records::write(file, lines))?;
        if self.config.lstmf {
            listed = self.write_lstmf(&format!("{part}.lstmf"), lines)?;
        }
        let list = if lines.is_empty() { Vec::new() } else { list_entry(&listed)? };
        self.write_bytes(FileKind::List, &format!("list.{part}"), &list)
    }

    fn write_lstmf(&mut self, name: &str, lines: &[Line]) -> Result<PathBuf> {
        let path = self.add(FileKind::Lstmf, name);
        self.writer.write_with(&path, |file| lstmf::write(file, lines))?;
        Ok(path)
    }

    fn write_bytes(&mut self, kind: FileKind, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.add(kind, name);
        Ok(self.writer.write_bytes(&path, bytes)?)
    }

    /// Counts a file as written, and returns its path.
    fn add(&mut self, kind: FileKind, name: &str) -> PathBuf {
        let path = self.folder.join(name);
        self.written.push(ExtractedFile { kind, path: path.clone() });
        path
    }
}

/// A line of a list file. The path is absolute, because Tesseract resolves it against its own working folder.
fn list_entry(file: &Path) -> Result<Vec<u8>> {
    Ok([absolute(file)?.as_os_str().as_encoded_bytes(), b"\n"].concat())
}
