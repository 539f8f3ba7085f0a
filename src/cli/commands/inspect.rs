//! `ocrtrain inspect`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_data::Dataset;
use ocrtrain_job::phrases::count;
use ocrtrain_model::NetworkFile;
use ocrtrain_text::Unicharset;
use ocrtrain_train::Checkpoint;

use crate::cli::terminal::field;
use crate::inspect::{Contents, inspect};

const SAMPLE_LINES: usize = 5;

/// Show what a model, checkpoint, unicharset, lstmf or record file holds
#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder written by train or extract, or an installed Tesseract language
    file: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let inspection = inspect(&self.file)?;
        field("file", inspection.path.display());
        match &inspection.contents {
            Contents::Lines { version, dataset, alphabet } => print_lines(*version, dataset, alphabet),
            Contents::Checkpoint(checkpoint) => print_checkpoint(checkpoint),
            Contents::Unicharset(unicharset) => {
                field("kind", "unicharset");
                field("entries", unicharset.texts().len());
                print_alphabet(unicharset);
            }
            Contents::Network(network) => {
                field("kind", "Tesseract checkpoint or lstm component, without an alphabet");
                print_network(network);
            }
            Contents::Traineddata { network, alphabet, components } => {
                field("kind", if network.is_some() { "traineddata" } else { "traineddata without an LSTM network" });
                if let Some(network) = network {
                    print_network(network);
                }
                if let Some(alphabet) = alphabet {
                    print_alphabet(alphabet);
                }
                for &(name, size) in components {
                    field("component", format_args!("{name}, {}", count(size, "byte")));
                }
            }
        }
        Ok(())
    }
}

fn print_network(file: &NetworkFile) {
    field("network", file.spec().to_string().replace('#', &file.classes().to_string()));
    field("weights", format_args!("{}, {}", file.spec().weights(file.classes()), file.precision()));
    field("trained on", count(file.iterations, "line"));
}

fn print_checkpoint(checkpoint: &Checkpoint) {
    let progress = &checkpoint.progress;
    field("kind", format_args!("checkpoint, version {}", checkpoint.version));
    field("network", checkpoint.latest.spec());
    field("trained on", format_args!("{} in {}", count(progress.lines, "line"), count(progress.steps, "update")));
    field("seed", checkpoint.recipe.seed);
    for (name, measured) in [("latest CER", progress.latest), ("best CER", progress.best)] {
        if let Some((cer, lines)) = measured {
            field(name, format_args!("{cer:.2}% after {}", count(lines, "line")));
        }
    }
    print_alphabet(checkpoint.latest.codec().unicharset());
}

fn print_lines(version: Option<u32>, dataset: &Dataset, alphabet: &Unicharset) {
    match version {
        Some(version) => field("kind", format_args!("line records, version {version}")),
        None => field("kind", "line records of Tesseract or kraken"),
    }
    field("lines", dataset.lines.len());
    for finding in &dataset.skipped {
        field("unusable", finding);
    }
    print_alphabet(alphabet);
    for line in dataset.lines.iter().take(SAMPLE_LINES) {
        let (width, height) = line.size();
        field("sample", format_args!("{width} x {height}  {}", line.text()));
    }
}

fn print_alphabet(unicharset: &Unicharset) {
    let entries: Vec<&str> = unicharset.printable().map(|(_, text)| text).collect();
    let number = count(entries.len(), "character");
    field("alphabet", format_args!("{number}, with the space: {}", entries.join(" ").trim_start()));
}
