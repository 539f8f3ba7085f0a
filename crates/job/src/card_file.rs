//! Where a model card is kept. It is a folder's `README.md`, unless that name belongs to another text.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Writer, read_text};

use crate::error::Result;
use crate::notice::{Notice, Notify, Output};
use crate::run_files;

/// A card's last line has this, the model's name, and a checksum by which an edited card is told from one as written.
const SEAL: &str = "<!-- ocrtrain model card 1: ";

/// A model card.
pub struct Card {
    /// The model's name.
    pub name: String,
    /// The front matter and the Markdown.
    pub text: String,
}

impl Card {
    /// The card of the model with this name in a folder, as its user may have edited it.
    pub fn find(folder: &Path, name: Option<&str>) -> Option<Self> {
        let files = name.map(|name| own_path(folder, name)).into_iter().chain([folder.join(run_files::CARD)]);
        let mut cards = files.filter_map(|file| Self::read(&file));
        cards.find(|(card, _)| name.is_none_or(|name| card.name == name)).map(|(card, _)| card)
    }

    /// Also returns whether the card is unedited.
    fn read(file: &Path) -> Option<(Self, bool)> {
        let content = read_text(file).ok()?;
        let (text, rest) = content.rsplit_once(SEAL)?;
        let (seal, after) = rest.split_once(" -->")?;
        let card = Self { name: seal.rsplit_once(' ')?.0.into(), text: text.to_owned() + after.trim_start() };
        let is_unedited = card.sealed() == content;
        Some((card, is_unedited))
    }

    fn sealed(&self) -> String {
        format!("{}{SEAL}{} {:08x} -->\n", self.text, self.name, crc32fast::hash(self.text.as_bytes()))
    }

    /// Writes the card. It never replaces a `README.md` other than the same model's unedited card, and tells if it has
    /// to take another name.
    pub fn write(&self, writer: &Writer, folder: &Path, notify: Notify) -> Result<()> {
        let is_own =
            |file: &Path| Self::read(file).is_some_and(|(card, is_unedited)| is_unedited && card.name == self.name);
        let mut path = folder.join(run_files::CARD);
        if path.exists() && !is_own(&path) {
            path = own_path(folder, &self.name);
        }
        if is_own(&path) {
            writer.adopt(&path);
        }
        writer.write_bytes(&path, self.sealed().as_bytes())?;
        if !path.ends_with(run_files::CARD) {
            notify(Notice::Wrote(Output::Card(path)));
        }
        Ok(())
    }

    /// The commands by which the model with this name is used from its own folder.
    pub fn usage(name: &str) -> String {
        let file = crate::phrases::shell_quoted(format!("{name}.traineddata"));
        let tesseract = crate::phrases::tesseract_command(Path::new("."), name);
        format!("    {tesseract}\n    ocrtrain recognize {file} line.png\n")
    }

    /// The card of the same model under another name.
    #[must_use]
    pub fn renamed(self, name: &str) -> Self {
        Self { text: self.text.replace(&Self::usage(&self.name), &Self::usage(name)), name: name.into() }
    }
}

fn own_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.{}", run_files::CARD))
}
