//! `unicharset_extractor`, `set_unicharset_properties` and `merge_unicharsets`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ocrtrain_data::boxes;
use ocrtrain_files::{Writer, read_text};
use ocrtrain_job::{About, Error, Result, fail};
use ocrtrain_text::{Order, Unicharset, Units, clean_line, script_of};

use crate::cli::terminal;

/// The entries of some unicharset files in order, with their properties set afresh.
pub fn read_unicharsets(paths: &[PathBuf]) -> Result<Unicharset> {
    let parse = |path: &PathBuf| Unicharset::parse(&read_text(path)?).about(path.display());
    let parts = paths.iter().map(parse).collect::<Result<Vec<_>>>()?;
    Ok(Unicharset::from_entries(parts.iter().flat_map(Unicharset::printable).map(|(_, text)| text)))
}

/// Tesseract's scripts change a unicharset in place. So one that was read may be the output, and is then kept beside it.
pub fn write_unicharset(writer: &Writer, path: &Path, unicharset: &Unicharset) -> Result<()> {
    writer.write_bytes(path, unicharset.to_string().as_bytes())?;
    terminal::message(format_args!("Wrote unicharset file {}", path.display()));
    Ok(())
}

/// Collect the characters of box files and texts
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Extractor {
    /// The file to write
    #[arg(long, default_value = "unicharset")]
    output_unicharset: PathBuf,
    /// What one entry of the alphabet holds
    #[arg(long, default_value = "1")]
    norm_mode: Units,
    /// Box files, which end in .box, or plain texts
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Extractor {
    pub fn run(self) -> Result<()> {
        let mut lines = Vec::new();
        for path in &self.files {
            lines.extend(read_lines(path)?);
        }
        if lines.iter().all(String::is_empty) {
            fail!("{}: there is no text", self.files[0].display());
        }
        let unicharset = Unicharset::from_entries(lines.iter().flat_map(|line| self.norm_mode.split(line)));
        let writer = terminal::writer("unicharset_extractor").reading(&self.files);
        write_unicharset(&writer, &self.output_unicharset, &unicharset)
    }
}

/// The cleaned lines of a box file or of a plain text.
fn read_lines(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("box")) {
        return Ok(text.lines().map(|line| clean_line(line, Order::Logical)).collect());
    }
    let mut lines = Vec::new();
    for entries in boxes::parse(&text).map_err(|cause| ocrtrain_files::Error::new(path, cause))? {
        let line: String = entries.iter().map(|entry| entry.text.as_str()).collect();
        lines.push(clean_line(&line, Order::Visual));
    }
    Ok(lines)
}

/// Give each entry of a unicharset its Unicode properties
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Properties {
    /// The file to read
    #[arg(long = "U", default_value = "unicharset")]
    input: PathBuf,
    /// The file to write
    #[arg(long = "O")]
    output: PathBuf,
    /// A file in which to gather the SCRIPT.xheights files of its scripts
    #[arg(long = "X")]
    xheights: Option<PathBuf>,
    /// The folder of those files
    #[arg(long)]
    script_dir: Option<PathBuf>,
}

impl Properties {
    pub fn run(self) -> Result<()> {
        let unicharset = read_unicharsets(&[self.input])?;
        let writer = terminal::writer("set_unicharset_properties");
        write_unicharset(&writer, &self.output, &unicharset)?;
        let Some(xheights) = self.xheights else {
            if self.script_dir.is_some() {
                terminal::no_effect("script_dir", "glyph metrics are for Tesseract's legacy engine");
            }
            return Ok(());
        };

        let mut gathered = String::new();
        if let Some(folder) = &self.script_dir {
            let first_characters = unicharset.printable().filter_map(|(_, text)| text.chars().next());
            let scripts: BTreeSet<&str> = first_characters.map(script_of).collect();
            for script in scripts {
                let path = folder.join(format!("{script}.xheights"));
                if path.exists() {
                    gathered += &read_text(&path)?;
                }
            }
        }
        Ok(writer.write_bytes(&xheights, gathered.as_bytes())?)
    }
}

/// Join unicharsets, keeping the ids of the first
#[derive(clap::Args)]
pub struct Merge {
    /// The files to read, then the file to write
    #[arg(required = true, num_args = 3..)]
    files: Vec<PathBuf>,
}

impl Merge {
    pub fn run(self) -> Result<()> {
        let Some((merged, inputs)) = self.files.split_last() else { return Err(Error::Usage("name the files".into())) };
        write_unicharset(&terminal::writer("merge_unicharsets"), merged, &read_unicharsets(inputs)?)
    }
}
