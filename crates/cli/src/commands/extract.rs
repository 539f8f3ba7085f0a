//! `ocrtrain extract`

use std::ffi::OsString;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, bail};
use clap::{ArgGroup, Args, FromArgMatches};
use ocrtrain_data::{Line, lstmf, records};
use ocrtrain_model::{Language, starter_with};
use ocrtrain_text::Codec;
use ocrtrain_train::hold_out_by_lot;

use super::{Orientation, Usage, between, compat::no_effect, render};
use crate::language::{self, LanguageArguments};
use crate::report::{self, count, field};
use crate::{models, output};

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

/// Collect ground truth, or pages rendered from a text, into line records, a unicharset and a starter traineddata
#[derive(Args)]
#[command(group(ArgGroup::new("material").required(true).multiple(true).args(["inputs", "lang", "text"])))]
pub struct Arguments {
    #[arg(value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// The folder to write, which train and eval then take as an input
    #[arg(long, value_name = "DIR", alias = "output_dir")]
    output: PathBuf,
    /// Also write the lines for lstmtraining and lstmeval, as lines.lstmf and the list file lstmf.list
    #[arg(long)]
    lstmf: bool,
    /// Also split the lines as train does, with this share for evaluation, and name the parts in list.train and list.eval
    #[arg(long, value_name = "SHARE", value_parser = between(0.0, 0.9))]
    held_out: Option<f64>,
    /// Add to the alphabet of this model, and keep its dictionaries
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["norm_mode", "recoder", "radical_stroke"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    orientation: Orientation,
    #[command(flatten)]
    language: LanguageArguments,
    #[command(flatten)]
    pages: PageArguments,
}

/// What `tesstrain.sh` takes, under its spellings too.
#[derive(Args, Default, PartialEq)]
#[group(skip)]
#[command(next_help_heading = "Rendered pages")]
struct PageArguments {
    /// Render this text [default, when there is no INPUT: that of --lang]
    #[arg(long, value_name = "FILE", alias = "training_text")]
    text: Option<PathBuf>,
    /// Fonts, by name or file
    #[arg(long, value_name = "NAME|FILE", num_args = 1.., visible_alias = "fontlist")]
    font: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts that suit the text are used
    #[arg(long, value_name = "DIR", alias = "fonts_dir")]
    fonts_dir: Vec<PathBuf>,
    /// Such as -1,0,1 [default: 0]
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    exposures: Option<String>,
    /// The type size [default: 12]
    #[arg(long, value_name = "POINTS", alias = "ptsize")]
    size: Option<String>,
    /// Stop after this many pages of each font
    #[arg(long, value_name = "N", alias = "maxpages")]
    max_pages: Option<String>,
    /// How printed and scanned the pages look, from 0 to 2 [default: 0.5]
    #[arg(long, value_name = "STRENGTH")]
    degrade: Option<String>,
    /// Keep the pages in the output folder, as L.FONT.expN.tif and .box
    #[arg(long, alias = "save_box_tiff")]
    save_box_tiff: bool,
    #[arg(long = "linedata_only", alias = "noextract_font_properties", hide = true, action = clap::ArgAction::Count)]
    only_for_lstm: u8,
    #[arg(long = "tessdata_dir", hide = true)]
    tessdata_dir: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let base = self.from.as_deref().map(models::load).transpose()?;
        let lists = self.language.lists(base.is_none())?;
        let lock = output::writer("extract").lock(&self.output.join(records::FILE_NAME))?;
        lock.remove_partial_files(|name| {
            [records::FILE_NAME, UNICHARSET_FILE, STARTER_FILE, COUNTS_FILE].contains(&name)
                || OPTIONAL_FILES.iter().any(|(file, _)| *file == name)
        });
        let scratch = tempfile::tempdir()?;
        let pages = self.render(if self.pages.save_box_tiff { &self.output } else { scratch.path() })?;
        let dataset = self.orientation.read_for(&self.output, &[&self.inputs[..], &pages].concat())?;
        report::account_for(&dataset)?;

        let texts: Vec<String> = dataset.lines.iter().map(Line::visual_text).collect();
        let texts = texts.iter().map(String::as_str);
        let (codec, (starter, left_out)) = match &base {
            Some(base) => {
                let mut model = base.with_characters(texts, &Default::default())?;
                let left_out = model.set_language(&lists);
                (model.codec().clone(), (model.to_starter(), left_out))
            }
            None => self.language.codec(texts).map(|codec| (codec.clone(), starter_with(&codec, &lists)))?,
        };
        self.write(&dataset.lines, dataset.skipped.len(), &codec, &starter, (&lists, &left_out))
    }

    /// Runs `render`, if there is anything to render, and returns the pages.
    fn render(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let (pages, langdata) = (&self.pages, &self.language.langdata);
        if !self.inputs.is_empty() && *pages == PageArguments::default() {
            return Ok(Vec::new());
        }
        if pages.text.is_none() && langdata.lang.is_none() {
            bail!(Usage("the flags for rendered pages need a text; add --text or --lang"));
        }
        (0..pages.only_for_lstm.min(1))
            .for_each(|_| no_effect("linedata_only", "nothing is ever made for the legacy engine"));
        pages
            .tessdata_dir
            .iter()
            .for_each(|_| no_effect("tessdata_dir", "lines are cut out by their boxes, without Tesseract"));

        let flag = |name: &str, value: &dyn AsRef<std::ffi::OsStr>| {
            [format!("--{name}=").as_ref(), value.as_ref()].into_iter().collect::<OsString>()
        };
        let name = Path::new(langdata.lang.as_deref().unwrap_or("page")).file_name().unwrap_or_default();
        let mut words = vec!["extract".into(), flag("outputbase", &folder.join(name)), "--keep-line-breaks".into()];
        words.push(flag("exposures", &pages.exposures.as_deref().unwrap_or("0")));
        words.push(flag("degrade", &pages.degrade.clone().unwrap_or(render::MILD.to_string())));
        words.extend(
            pages
                .font
                .iter()
                .map(|font| flag("font", font))
                .chain(pages.fonts_dir.iter().map(|folder| flag("fonts-dir", folder))),
        );
        words.extend(
            pages
                .size
                .iter()
                .map(|size| flag("size", size))
                .chain(pages.max_pages.iter().map(|most| flag("max-pages", most))),
        );
        words.extend(self.orientation.vertical.then(|| flag("writing-mode", &"vertical")));
        words.push(pages.text.as_ref().map_or_else(|| flag("lang", &name), |text| flag("text", text)));
        let matches = render::Arguments::augment_args(clap::Command::new("extract")).get_matches_from(words);
        let mut render = render::Arguments::from_arg_matches(&matches)?;
        render.langdata = langdata.clone();
        render.write(&mut |row| if pages.save_box_tiff { report::result(row) } else { Ok(()) })
    }

    fn write(
        &self,
        lines: &[Line],
        skipped: usize,
        codec: &Codec,
        starter: &[u8],
        (lists, left_out): (&Language, &[&str]),
    ) -> Result<()> {
        let (total, characters) =
            (count(lines.len(), "line"), count(codec.unicharset().printable().count(), "character"));
        let mut rows = vec![field("extracted", format_args!("{total}, {characters}, {skipped} skipped"))];
        rows.extend(language::describe(lists, left_out).map(|row| field("dictionary", row)));
        let writer = output::writer("extract").reading(self.language.files()).reading(&self.pages.text);
        let writer = writer.reading(self.from.iter().flat_map(|name| models::files(name)));
        // Records that are among the inputs may be renewed, as the new ones have all of their lines.
        let records_writer = writer.clone();
        let writer = writer.reading_ground_truth(&self.inputs);

        let mut written = Vec::new();
        let mut path = |kind: &str, name: &str| {
            rows.push(field(kind, self.output.join(name).display()));
            written.push(name.to_owned());
            self.output.join(name)
        };
        records_writer.write_with(&path("records", records::FILE_NAME), |file| records::write(file, lines))?;
        writer.write_bytes(&path("unicharset", UNICHARSET_FILE), codec.unicharset().to_string().as_bytes())?;
        writer.write_bytes(&path("starter", STARTER_FILE), starter)?;
        let counts: String = super::check::histogram(lines)
            .iter()
            .map(|(character, count)| format!("{count:7} {character}\n"))
            .collect();
        writer.write_bytes(&path("counts", COUNTS_FILE), counts.as_bytes())?;

        // Tesseract resolves the rows of a list against its working folder.
        let row = |file: &Path| absolute(file).map(|path| [path.as_os_str().as_encoded_bytes(), b"\n"].concat());
        if self.lstmf {
            let file = path("lstmf", "lines.lstmf");
            writer.write_with(&file, |file| lstmf::write(file, lines))?;
            writer.write_bytes(&path("list", "lstmf.list"), &row(&file)?)?;
        }
        if let Some(share) = self.held_out {
            let (training, evaluation) = hold_out_by_lot(lines.to_vec(), share);
            for (part, lines) in [("train", training), ("eval", evaluation)] {
                let mut listed = path(part, &format!("{part}.arrow"));
                writer.write_with(&listed, |file| records::write(file, &lines))?;
                if self.lstmf {
                    listed = path("lstmf", &format!("{part}.lstmf"));
                    writer.write_with(&listed, |file| lstmf::write(file, &lines))?;
                }
                let list = if lines.is_empty() { Vec::new() } else { row(&listed)? };
                writer.write_bytes(&path("list", &format!("list.{part}")), &list)?;
            }
        }
        self.name_stale_files(&written);
        rows.iter().try_for_each(report::result)
    }

    fn name_stale_files(&self, written: &[String]) {
        for (name, flags) in OPTIONAL_FILES {
            let path = self.output.join(name);
            if path.exists() && !written.iter().any(|file| file == name) {
                let path = path.display();
                report::message(format_args!("warning: {path} is from an earlier call; add {flags} to renew it"));
            }
        }
    }
}
