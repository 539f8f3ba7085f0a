//! `combine_lang_model`

use std::path::{Path, PathBuf};

use ocrtrain_files::read_text;
use ocrtrain_job::Result;
use ocrtrain_job::language::{parse_patterns, parse_words, read_radicals};
use ocrtrain_job::notice::Dictionaries;
use ocrtrain_model::{Container, Language, starter_with};
use ocrtrain_text::{Codec, Recoding};

use super::alphabets::{read_unicharsets, write_unicharset};
use crate::cli::terminal;

/// Make a starter traineddata, as OUTPUT_DIR/LANG/LANG.traineddata
#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub struct Arguments {
    /// The alphabet
    #[arg(long)]
    input_unicharset: PathBuf,
    /// The folder that holds radical-stroke.txt and LANG/LANG.config, if there are any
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
    /// Text to add to the version that the model states
    #[arg(long)]
    version_str: Option<String>,
    /// The punctuation is that of a right-to-left language
    #[arg(long)]
    lang_is_rtl: bool,
    /// Give each entry one output
    #[arg(long)]
    pass_through_recoder: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let lists = self.read_lists()?;
        let radicals = read_radicals(self.in_script_dir(Path::new("radical-stroke.txt")).as_deref())?;
        let recoding = if self.pass_through_recoder { Recoding::PassThrough } else { Recoding::Compressed(&radicals) };
        let codec = Codec::from_unicharset(read_unicharsets(std::slice::from_ref(&self.input_unicharset))?, recoding);

        let (starter, left_out) = starter_with(&codec, &lists);
        if let Some(dictionaries) = Dictionaries::of(&lists, &left_out) {
            terminal::message(dictionaries);
        }
        let mut starter = Container::from_bytes(&starter)?;
        if let Some(version) = &self.version_str {
            starter.replace("version", format!("ocrtrain:{version}").into())?;
        }

        let path = |extension: &str| self.output_dir.join(self.language_file(extension));
        let writer =
            terminal::writer("combine_lang_model").reading(&self.words).reading(&self.puncs).reading(&self.numbers);
        let _lock = writer.lock(&path("traineddata"))?;
        write_unicharset(&writer, &path("unicharset"), codec.unicharset())?;
        let table_path = path(&format!("charset_size={}.txt", codec.recoder().outputs()));
        writer.write_bytes(&table_path, code_table(&codec).as_bytes())?;
        writer.write_bytes(&path("traineddata"), &starter.to_bytes())?;
        terminal::message(format_args!("Created {}", path("traineddata").display()));
        Ok(())
    }

    fn read_lists(&self) -> Result<Language> {
        // tesstrain names all three lists, whether or not there are any.
        let read = |path: &Option<PathBuf>| -> Result<String> {
            let Some(path) = path else { return Ok(String::new()) };
            if !path.exists() {
                terminal::message(format_args!("note: there is no {}; going on without it", path.display()));
                return Ok(String::new());
            }
            Ok(read_text(path)?)
        };
        let mut lists = Language {
            words: parse_words(&read(&self.words)?),
            numbers: parse_patterns(&read(&self.numbers)?),
            punctuation: parse_patterns(&read(&self.puncs)?),
            is_right_to_left: Some(self.lang_is_rtl),
            ..Language::default()
        };
        if let Some(path) = self.in_script_dir(&self.language_file("config")) {
            lists.config = Some(read_text(&path)?);
        }
        Ok(lists)
    }

    /// `LANG/LANG.extension`
    fn language_file(&self, extension: &str) -> PathBuf {
        Path::new(&self.lang).join(&self.lang).with_added_extension(extension)
    }

    /// The path of a file in `--script_dir`, if it is there.
    fn in_script_dir(&self, name: &Path) -> Option<PathBuf> {
        let path = self.script_dir.as_ref()?.join(name);
        if path.exists() { Some(path) } else { None }
    }
}

/// The outputs that spell each entry of the alphabet, in the form in which Tesseract lists them.
fn code_table(codec: &Codec) -> String {
    let mut table = String::new();
    for (id, entry) in codec.unicharset().printable() {
        let codes: Vec<String> = codec.recoder().sequences()[id].iter().map(u32::to_string).collect();
        table += &format!("{}\t{entry}\n", codes.join(","));
    }
    table + &format!("{}\t<nul>\n", codec.blank())
}
