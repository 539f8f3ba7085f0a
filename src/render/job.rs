//! Lays the text out in each font, and sends the result to each kind of output.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use ocrtrain_files::Writer;
use ocrtrain_image::Image;
use ocrtrain_job::compute::on_threads;
use ocrtrain_job::fallbacks::{self, Setting};
use ocrtrain_job::langdata::Text;
use ocrtrain_job::notice::{MissingFrom, Notify};
use ocrtrain_job::output::with_writer;
use ocrtrain_job::{About, Notice, Result, contact_sheet, fail, patterns};
use ocrtrain_render::{Document, Font, Repertoire};
use rayon::prelude::*;

use super::config::{RenderConfig, font_label};
use super::pages::{self, PlannedPage};
use super::{layouts, line_images};

/// About how many lines a contact sheet shows.
const SHEET_LINES: usize = 60;

/// The text in one font at one exposure.
struct Edition<'a> {
    font: &'a Font,
    exposure: i8,
    /// Its part of a file's name, such as `DejaVu_Sans.exp0`.
    label: String,
}

/// Renders a text, and returns the TIFF files. Each output is announced by a [`Notice::Wrote`] as it is finished.
pub fn render(config: &RenderConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Vec<PathBuf>> {
    on_threads(|| render_on_this_pool(config, &mut notify))
}

/// As [`render`], for a job that has its threads already.
pub fn render_on_this_pool(config: &RenderConfig, notify: Notify) -> Result<Vec<PathBuf>> {
    config.validate()?;
    if config.style.underline == 0.0 && config.style.underline_continue > 0.0 {
        notify(Notice::NoEffect { flag: "underline-continue", reason: "no word begins an underline; add --underline" });
    }
    with_writer("render", notify, |writer, notify| write_all(config, writer, notify))
}

fn write_all(config: &RenderConfig, writer: Writer, notify: Notify) -> Result<Vec<PathBuf>> {
    let text = config.text_to_set()?;
    let repertoire = Repertoire::new(&text.content);
    let fonts = choose_fonts(config, &repertoire, notify)?;
    let writer = writer.reading(&config.text).reading(&config.fonts.names).reading(&config.fonts.fallbacks);
    if let Some(folder) = &config.layouts {
        return layouts::write(config, folder, text, fonts, &writer, notify).map(|()| Vec::new());
    }
    let editions = editions(config, &fonts)?;
    let bases = match &config.outputbase {
        None => Vec::new(),
        Some(base) if config.exposures.is_none() => vec![base.clone()],
        Some(base) => editions.iter().map(|edition| base.with_added_extension(&edition.label)).collect(),
    };

    let mut typesetter = Typesetter {
        config,
        text: &text,
        repertoire: &repertoire,
        editions: &editions,
        writer: &writer,
        notify,
        next_edition: 0,
        pages_planned: 0,
        samples: Vec::new(),
    };
    let mut stream = pages::Stream::default();
    for (file, base) in bases.iter().enumerate() {
        let written = stream.write(&writer, base, file, config.style.resolution, &mut || typesetter.next_group())?;
        (typesetter.notify)(Notice::Wrote(written));
    }
    // If no pages are wanted, nothing has asked for the editions yet.
    while typesetter.next_group()?.is_some() {}

    if let Some(path) = &config.contact_sheet {
        let written = contact_sheet::write(&writer, path, &typesetter.samples)?;
        (typesetter.notify)(Notice::Wrote(written));
    }
    Ok(bases.iter().map(|base| base.with_added_extension("tif")).collect())
}

fn choose_fonts(config: &RenderConfig, repertoire: &Repertoire, notify: Notify) -> Result<Vec<Font>> {
    let mut fonts = config.fonts.choose_for(repertoire, notify)?;
    if config.fonts.is_empty() && config.layouts.is_none() {
        fonts.sort_by_cached_key(|font| repertoire.coverage(font).missing.len());
        fonts.truncate(1);
    }
    let has_patterns = !config.patterns.is_empty();
    let setting = if has_patterns { Setting::WholeLines } else { Setting::Pages };
    fallbacks::add(&config.fonts, &mut fonts, repertoire, setting, notify)?;
    if has_patterns {
        patterns::check_drawn(&fonts, repertoire)?;
    }
    Ok(fonts)
}

fn editions<'a>(config: &RenderConfig, fonts: &'a [Font]) -> Result<Vec<Edition<'a>>> {
    let labels_name_files = config.exposures.is_some() || config.line_images.is_some();
    let mut labels = HashSet::new();
    let mut editions = Vec::new();
    for font in fonts {
        for exposure in config.all_exposures() {
            let label = format!("{}.exp{exposure}", font_label(font.name()));
            if labels_name_files && !labels.insert(label.to_lowercase()) {
                fail!("two sets of files would be called {label}; give each font and exposure once");
            }
            editions.push(Edition { font, exposure, label });
        }
    }
    Ok(editions)
}

/// Lays out only a few editions at a time, so that memory does not grow with their number.
struct Typesetter<'a, 'n> {
    config: &'a RenderConfig,
    text: &'a Text,
    repertoire: &'a Repertoire,
    editions: &'a [Edition<'a>],
    writer: &'a Writer,
    notify: Notify<'n>,
    next_edition: usize,
    pages_planned: usize,
    /// The lines of the contact sheet so far.
    samples: Vec<Image>,
}

impl<'a> Typesetter<'a, '_> {
    /// Lays out one edition for each thread, writes their line images, and returns the pages that are to be drawn.
    ///
    /// It returns `None` when all editions are done.
    fn next_group(&mut self) -> Result<Option<Vec<PlannedPage<'a>>>> {
        let first = self.next_edition;
        let Some(group) = self.editions[first..].chunks(rayon::current_num_threads()).next() else { return Ok(None) };
        self.next_edition += group.len();

        let text = self.text;
        let repertoire = self.repertoire;
        let mut shared_style = self.config.style;
        shared_style.keep_line_breaks |= !self.config.patterns.is_empty();
        let lay_out = |edition: &Edition<'a>| {
            let mut style = shared_style;
            style.exposure = edition.exposure;
            Document::with_repertoire(&text.content, repertoire, edition.font, style)
        };
        let documents: Result<Vec<_>, _> = group.par_iter().map(lay_out).collect();
        let documents = documents.about(format_args!("cannot render {}", text.name))?;

        let mut pages = Vec::new();
        for (offset, document) in documents.into_iter().enumerate() {
            let index = first + offset;
            self.tell_what_is_left_out(&document, index);
            if let Some(folder) = &self.config.line_images {
                let stem = folder.join(self.config.line_image_stem());
                line_images::write(self.writer, &stem, &self.editions[index].label, &document, self.notify)?;
            }
            if self.config.contact_sheet.is_some() {
                self.take_samples(&document, index)?;
            }
            if self.config.outputbase.is_some() {
                pages.extend(self.plan_pages(document, index));
            }
        }
        Ok(Some(pages))
    }

    fn tell_what_is_left_out(&mut self, document: &Document, index: usize) {
        let edition = &self.editions[index];
        // Every exposure of a font leaves out the same.
        if edition.exposure != self.editions[0].exposure {
            return;
        }
        let font = edition.font.name();
        let words: Vec<_> = document.left_out().cloned().collect();
        if !words.is_empty() {
            (self.notify)(Notice::WordsLeftOut { words, missing_from: MissingFrom::Font(font.into()) });
        }
        if document.lines_beyond_limit() > 0 {
            (self.notify)(Notice::LinesBeyondLastPage { font: font.into(), lines: document.lines_beyond_limit() });
        }
    }

    /// Draws this edition's share of the contact sheet. Each edition shows other lines of the text.
    fn take_samples(&mut self, document: &Document, index: usize) -> Result<()> {
        let share = SHEET_LINES.div_ceil(self.editions.len()).min(document.lines());
        for offset in 0..share {
            let line = (index * share + offset) % document.lines();
            self.samples.push(document.draw_line(line)?.image);
        }
        Ok(())
    }

    /// Without a list of exposures, all editions follow each other in one file. With one, each has its own.
    fn plan_pages(&mut self, document: Document<'a>, index: usize) -> Vec<PlannedPage<'a>> {
        let shares_a_file = self.config.exposures.is_none();
        let file = if shares_a_file { 0 } else { index };
        let first_number = if shares_a_file { self.pages_planned } else { 0 };
        self.pages_planned += document.pages();
        let document = Arc::new(document);
        let plan = |page| PlannedPage { document: document.clone(), page, file, number: first_number + page };
        (0..document.pages()).map(plan).collect()
    }
}
