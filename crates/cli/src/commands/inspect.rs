//! `ocrtrain inspect`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ocrtrain_data::{Dataset, Line, read_bytes, records};
use ocrtrain_model::{Container, NetworkFile, read_codec};
use ocrtrain_text::{Codec, Unicharset};
use ocrtrain_train::Checkpoint;

use crate::models;
use crate::report::{self, count, field};

const SAMPLE_LINES: usize = 5;

/// Show what a model, checkpoint, unicharset, lstmf or record file holds
#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder written by train or extract, or an installed Tesseract language
    file: PathBuf,
}

type Rows = Vec<String>;

impl Arguments {
    pub fn run(self) -> Result<()> {
        let extracted = Some(self.file.join(records::FILE_NAME)).filter(|path| path.is_file());
        let path = extracted.map_or_else(|| models::locate(&self.file), Ok)?;
        let rows = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "lstmf" => lines("Tesseract line records", &path)?,
            Some(extension) if extension == "arrow" => {
                lines(&format!("line records, version {}", records::VERSION), &path)?
            }
            _ => by_content(&read_bytes(&path)?).with_context(|| path.display().to_string())?,
        };
        [field("file", path.display())].iter().chain(&rows).try_for_each(report::result)
    }
}

fn by_content(bytes: &[u8]) -> Result<Rows> {
    if Checkpoint::is_checkpoint(bytes) {
        return Ok(checkpoint(&Checkpoint::from_bytes(bytes)?));
    }
    if let Ok(text) = ocrtrain_text::decode(bytes)
        && text.lines().next().is_some_and(|first| first.trim().parse::<usize>().is_ok())
    {
        let unicharset = Unicharset::parse(&text)?;
        return Ok(vec![
            field("kind", "unicharset"),
            field("entries", unicharset.texts().len()),
            alphabet(&unicharset),
        ]);
    }
    if let Ok(file) = NetworkFile::from_bytes(bytes) {
        return Ok([
            vec![field("kind", "Tesseract checkpoint or lstm component, without an alphabet")],
            network(&file),
        ]
        .concat());
    }
    traineddata(
        &Container::from_bytes(bytes).context("it is not a model, checkpoint, unicharset, lstmf or record file")?,
    )
}

fn traineddata(container: &Container) -> Result<Rows> {
    let file = container.network().map(NetworkFile::from_bytes).transpose()?;
    let mut rows =
        vec![field("kind", if file.is_some() { "traineddata" } else { "traineddata without an LSTM network" })];
    rows.extend(file.iter().flat_map(network));
    if container.components().any(|(name, _)| name == "lstm-unicharset") {
        rows.push(alphabet(read_codec(container, file.as_ref())?.unicharset()));
    }
    rows.extend(
        container.components().map(|(name, size)| field("component", format_args!("{name}, {}", count(size, "byte")))),
    );
    Ok(rows)
}

fn network(file: &NetworkFile) -> Rows {
    vec![
        field("network", file.spec.to_string().replace('#', &file.classes.to_string())),
        field("weights", format_args!("{}, {}", file.spec.weights(file.classes), file.precision)),
        field("trained on", count(file.iterations, "line")),
    ]
}

fn checkpoint(run: &Checkpoint) -> Rows {
    let mut rows = vec![
        field("kind", format_args!("checkpoint, version {}", run.version)),
        field("network", run.latest.spec()),
        field(
            "trained on",
            format_args!("{} in {}", count(run.progress.lines, "line"), count(run.progress.steps, "update")),
        ),
        field("seed", run.recipe.seed),
    ];
    for (name, measured) in [("latest CER", run.progress.latest), ("best CER", run.progress.best)] {
        rows.extend(measured.map(|(cer, lines)| field(name, format_args!("{cer:.2}% after {}", count(lines, "line")))));
    }
    rows.push(alphabet(run.latest.codec().unicharset()));
    rows
}

fn lines(kind: &str, path: &Path) -> Result<Rows> {
    let Dataset { lines, skipped, .. } = ocrtrain_data::read(&[path.to_owned()])?;
    if let ([], [first, ..]) = (&lines[..], &skipped[..]) {
        bail!("{first}");
    }
    let mut rows = vec![field("kind", kind), field("lines", lines.len())];
    rows.extend(skipped.iter().map(|item| field("unusable", item)));
    rows.push(alphabet(Codec::from_texts(lines.iter().map(Line::text)).unicharset()));
    let sample = |line: &Line| field("sample", format_args!("{} x {}  {}", line.size().0, line.size().1, line.text()));
    rows.extend(lines.iter().take(SAMPLE_LINES).map(sample));
    Ok(rows)
}

fn alphabet(unicharset: &Unicharset) -> String {
    let characters: Vec<&str> = unicharset.printable().map(|(_, text)| text).collect();
    field(
        "alphabet",
        format_args!("{}, with the space: {}", count(characters.len(), "character"), characters.join(" ").trim_start()),
    )
}
