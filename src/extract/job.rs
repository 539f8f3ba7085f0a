//! Gathers the lines, and makes their alphabet.

use std::collections::BTreeMap;

use ocrtrain_data::{Line, ReadingGroundTruth, Split, records};
use ocrtrain_files::Writer;
use ocrtrain_job::compute::on_threads;
use ocrtrain_job::notice::{Dictionaries, Notify};
use ocrtrain_job::output::with_writer;
use ocrtrain_job::scratch::Scratch;
use ocrtrain_job::{Notice, Result, ground_truth, models};
use ocrtrain_model::starter_with;

use super::config::ExtractConfig;
use super::files::{self, ExtractedFile, FileKind, OutputFolder};
use super::pairs;
use crate::render::render_on_this_pool;

/// What [`extract`] collected and wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Extracted {
    /// How many lines were collected.
    pub lines: usize,
    /// How many lines and files could not be used.
    pub skipped: usize,
    /// How many entries the alphabet has.
    pub characters: usize,
    /// The dictionaries that were put into the starter, if there are any.
    pub dictionaries: Option<Dictionaries>,
    /// The files that were written.
    pub files: Vec<ExtractedFile>,
}

/// Collects ground truth, or pages rendered from a text, into line records, a unicharset and a starter traineddata.
pub fn extract(config: &ExtractConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Extracted> {
    config.validate()?;
    on_threads(|| with_writer("extract", &mut notify, |writer, notify| collect(config, writer, notify)))
}

fn collect(config: &ExtractConfig, writer: Writer, notify: Notify) -> Result<Extracted> {
    let starting_model = config.from.as_deref().map(|name| models::load(name, notify)).transpose()?;
    // A model's own dictionaries give way only to a list that is named for the purpose.
    let lists = match starting_model {
        Some(_) => config.language.named_lists()?,
        None => config.language.lists(&config.langdata)?,
    };
    config.ground_truth.check_columns(&[&config.inputs])?;
    let main_folder = config.main_folder()?;
    let lock = writer.lock(&main_folder.join(records::FILE_NAME))?;
    lock.remove_partial_files(files::is_output);

    let scratch = Scratch::new()?;
    let mut inputs = config.inputs.clone();
    if let Some(pages) = config.pages_to_render() {
        let are_pages_kept = pages.save_box_tiff;
        let folder = if are_pages_kept { main_folder } else { scratch.path() };
        inputs.extend(render_on_this_pool(&config.render_config(pages, folder), &mut |notice| {
            if are_pages_kept || !matches!(notice, Notice::Wrote(_)) {
                notify(notice);
            }
        })?);
    }
    // The output does not say which split a line is in, so the test lines would end up among those to train on.
    let split = config.ground_truth.split.unwrap_or(Split::Train);
    let dataset = config.ground_truth.read_near(main_folder, &inputs, config.vertical, split)?;
    ground_truth::account_for(&dataset, notify)?;

    let texts: Vec<String> = dataset.lines.iter().map(Line::visual_text).collect();
    let texts = texts.iter().map(String::as_str);
    let (codec, starter, left_out) = match &starting_model {
        Some(model) => {
            let mut extended = model.with_characters(texts, &BTreeMap::new())?;
            let left_out = extended.set_language(&lists);
            (extended.codec().clone(), extended.to_starter(), left_out)
        }
        None => {
            let codec = config.language.codec(&config.langdata, texts)?;
            let (starter, left_out) = starter_with(&codec, &lists);
            (codec, starter, left_out)
        }
    };

    // The records come last, so that line images in their folder do not count as newer ground truth.
    let mut written = Vec::new();
    if let Some(folder) = config.line_image_folder() {
        pairs::write(&writer.clone().reading_ground_truth(&config.inputs), folder, &dataset.lines, notify)?;
        written.push(ExtractedFile { kind: FileKind::LineImages, path: folder.into() });
    }
    if let Some(folder) = &config.output {
        written.extend(OutputFolder::new(config, folder, writer).write(&dataset.lines, &codec, &starter, notify)?);
    }

    Ok(Extracted {
        lines: dataset.lines.len(),
        skipped: dataset.skipped.len(),
        characters: codec.unicharset().printable().count(),
        dictionaries: Dictionaries::of(&lists, &left_out),
        files: written,
    })
}
