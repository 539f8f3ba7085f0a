//! `unicharset_extractor`, `set_unicharset_properties`, `merge_unicharsets` and `combine_lang_model`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ocrtrain_data::{Writer, boxes, read_text};
use ocrtrain_model::{Container, Language, starter_with};
use ocrtrain_text::{Codec, Order, Recoding, Unicharset, Units, clean_line, script_of};

use super::no_effect;
use crate::language::{self, NormMode};
use crate::{output, report};

/// The entries of some unicharset files in order, with their properties set afresh.
fn read(paths: &[PathBuf]) -> Result<Unicharset> {
    let parse = |path: &PathBuf| Unicharset::parse(&read_text(path)?).with_context(|| path.display().to_string());
    let parts = paths.iter().map(parse).collect::<Result<Vec<_>>>()?;
    Ok(Unicharset::from_entries(parts.iter().flat_map(Unicharset::printable).map(|(_, text)| text)))
}

/// Tesseract's scripts change a unicharset in place, so one that was read is kept, and not refused, as an output.
fn write(writer: &Writer, path: &Path, unicharset: &Unicharset) -> Result<()> {
    writer.write_bytes(path, unicharset.to_string().as_bytes())?;
    report::message(format_args!("Wrote unicharset file {}", path.display()));
    Ok(())
}

/// Collect the characters of box files and texts
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Extractor {
    /// The file to write
    #[arg(long, default_value = "unicharset")]
    output_unicharset: PathBuf,
    /// What an entry holds
    #[arg(long, default_value = "1")]
    norm_mode: NormMode,
    /// Box files, which end in .box, or plain texts
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Extractor {
    pub fn run(self) -> Result<()> {
        let mut lines = Vec::new();
        for path in &self.files {
            let text = read_text(path)?;
            if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("box")) {
                let boxed = boxes::parse(&text).map_err(|cause| ocrtrain_data::Error::new(path, cause))?;
                let joined = boxed.iter().map(|line| line.iter().map(|entry| entry.text.as_str()).collect::<String>());
                lines.extend(joined.map(|line| clean_line(&line, Order::Visual)));
            } else {
                lines.extend(text.lines().map(|line| clean_line(line, Order::Logical)));
            }
        }
        ensure!(lines.iter().any(|line| !line.is_empty()), "{}: there is no text", self.files[0].display());
        let units = Units::from(self.norm_mode);
        let unicharset = Unicharset::from_entries(lines.iter().flat_map(|line| units.split(line)));
        write(&output::writer("unicharset_extractor").reading(&self.files), &self.output_unicharset, &unicharset)
    }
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
        let unicharset = read(&[self.input])?;
        let writer = output::writer("set_unicharset_properties");
        write(&writer, &self.output, &unicharset)?;
        let Some(xheights) = self.xheights else {
            self.script_dir.inspect(|_| no_effect("script_dir", "glyph metrics are for Tesseract's legacy engine"));
            return Ok(());
        };
        let scripts: BTreeSet<&str> =
            unicharset.printable().filter_map(|(_, text)| text.chars().next()).map(script_of).collect();
        let files =
            scripts.iter().filter_map(|script| Some(self.script_dir.as_ref()?.join(format!("{script}.xheights"))));
        let gathered: String =
            files.filter(|path| path.exists()).map(|path| read_text(&path)).collect::<Result<_, _>>()?;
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
        let (merged, inputs) = self.files.split_last().context("name the files")?;
        write(&output::writer("merge_unicharsets"), merged, &read(inputs)?)
    }
}

/// Make a starter traineddata, as OUTPUT_DIR/LANG/LANG.traineddata
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Combine {
    /// The alphabet
    #[arg(long)]
    input_unicharset: PathBuf,
    /// Where radical-stroke.txt and LANG/LANG.config are, if there are any
    #[arg(long)]
    script_dir: Option<PathBuf>,
    /// A word list
    #[arg(long)]
    words: Option<PathBuf>,
    /// Punctuation patterns
    #[arg(long)]
    puncs: Option<PathBuf>,
    /// Number patterns
    #[arg(long)]
    numbers: Option<PathBuf>,
    /// The folder in which to make the folder LANG
    #[arg(long, default_value = ".")]
    output_dir: PathBuf,
    /// The model's name
    #[arg(long)]
    lang: String,
    /// Added to the version that the model states
    #[arg(long)]
    version_str: Option<String>,
    /// The punctuation is that of a right-to-left language
    #[arg(long)]
    lang_is_rtl: bool,
    /// Give each entry one output
    #[arg(long)]
    pass_through_recoder: bool,
}

impl Combine {
    pub fn run(self) -> Result<()> {
        let in_scripts =
            |name: PathBuf| self.script_dir.as_ref().map(|folder| folder.join(name)).filter(|path| path.exists());
        // tesstrain names all three lists, whether or not there are any.
        let list = |path: &Option<PathBuf>, parse: fn(&str) -> Vec<String>| match path {
            Some(path) if path.exists() => read_text(path).map(|text| parse(&text)),
            _ => {
                path.iter().for_each(|path| {
                    report::message(format_args!("note: there is no {}; going on without it", path.display()))
                });
                Ok(Vec::new())
            }
        };
        let mut lists = Language::default();
        (lists.words, lists.numbers) = (list(&self.words, language::words)?, list(&self.numbers, language::patterns)?);
        (lists.punctuation, lists.is_right_to_left) = (list(&self.puncs, language::patterns)?, Some(self.lang_is_rtl));
        let named = |extension: &str| Path::new(&self.lang).join(&self.lang).with_added_extension(extension);
        lists.config = in_scripts(named("config")).map(|path| read_text(&path)).transpose()?;

        let radicals = language::radicals(in_scripts("radical-stroke.txt".into()).as_deref())?;
        let recoding = if self.pass_through_recoder { Recoding::PassThrough } else { Recoding::Compressed(&radicals) };
        let codec = Codec::from_unicharset(read(std::slice::from_ref(&self.input_unicharset))?, recoding);
        let (starter, left_out) = starter_with(&codec, &lists);
        language::describe(&lists, &left_out).iter().for_each(report::message);
        let mut starter = Container::from_bytes(&starter)?;
        if let Some(version) = &self.version_str {
            starter.replace("version", format!("ocrtrain:{version}").into())?;
        }

        let path = |extension: &str| self.output_dir.join(named(extension));
        let codes = |codes: &[u32]| codes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let entries = codec
            .unicharset()
            .printable()
            .map(|(id, text)| format!("{}\t{text}\n", codes(&codec.recoder().sequences()[id])));
        let table = entries.collect::<String>() + &format!("{}\t<nul>\n", codec.blank());
        let writer = output::writer("combine_lang_model")
            .reading([&self.words, &self.puncs, &self.numbers].into_iter().flatten());
        let _lock = writer.lock(&path("traineddata"))?;
        write(&writer, &path("unicharset"), codec.unicharset())?;
        writer.write_bytes(&path(&format!("charset_size={}.txt", codec.recoder().outputs())), table.as_bytes())?;
        writer.write_bytes(&path("traineddata"), &starter.to_bytes())?;
        report::message(format_args!("Created {}", path("traineddata").display()));
        Ok(())
    }
}
