//! `ocrtrain render`

mod flags;
mod pages;
mod stock;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use ocrtrain_data::{Image, Writer};
use ocrtrain_render::{Document, Font, Repertoire};
use rayon::prelude::*;

use crate::output;
use crate::report::{self, count};
pub use flags::Arguments;
use pages::Sheet;
pub use stock::MILD;

/// About how many lines a contact sheet shows.
const SHEET_LINES: usize = 60;

/// The text in one font at one exposure.
struct Job<'a> {
    font: &'a Font,
    exposure: i8,
    /// Such as `DejaVu_Sans.exp0`.
    label: String,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        self.write(&mut report::result).map(drop)
    }

    /// Returns the TIFF files. `announce` is given a row for each.
    pub fn write(&self, announce: &mut dyn FnMut(String) -> Result<()>) -> Result<Vec<PathBuf>> {
        self.note_inert_flags();
        let (name, text) = self.langdata.text(self.text.as_deref())?.context("give --text")?;
        let fonts = self.choose_fonts(&text)?;
        let jobs = self.jobs(&fonts)?;
        let bases = self.bases(&jobs)?;
        let writer = output::writer("render").reading(&self.text).reading(&self.fonts.names);

        // Only a few documents and pages exist at a time, so memory does not grow with their number.
        let (threads, mut samples, mut pages_so_far) = (rayon::current_num_threads(), Vec::new(), 0);
        let mut prepare = |(group, jobs): (usize, &[_])| -> Result<Vec<_>> {
            let documents = jobs.par_iter().map(|job: &Job| Document::new(&text, job.font, self.style(job.exposure)));
            let documents =
                documents.collect::<Result<Vec<_>, _>>().with_context(|| format!("cannot render {name}"))?;
            let mut pages = Vec::new();
            for ((document, job), index) in documents.into_iter().map(Arc::new).zip(jobs).zip(group * threads..) {
                self.account_for(&document, job);
                self.write_lines(&writer, &document, job)?;
                samples.extend(self.samples(&document, index, fonts.len() * self.exposures().len())?);
                let (file, first) = if self.exposures.is_some() { (index, 0) } else { (0, pages_so_far) };
                let drawn = if bases.is_empty() { 0 } else { document.pages() };
                pages.extend((0..drawn).map(|index| Sheet {
                    document: document.clone(),
                    index,
                    file,
                    number: first + index,
                }));
                pages_so_far += drawn;
            }
            Ok(pages)
        };
        let mut pages = pages::draw(jobs.chunks(threads).enumerate().map(&mut prepare)).peekable();
        for (file, base) in bases.iter().enumerate() {
            announce(pages::write(&writer, base, file, self.resolution, &mut pages)?)?;
        }
        // With no files to write, this is what makes the line images.
        pages.collect::<Result<Vec<_>>>()?;
        if let Some(path) = &self.contact_sheet {
            announce(super::write_contact_sheet(&writer, path, &samples)?)?;
        }
        Ok(bases.iter().map(|base| base.with_added_extension("tif")).collect())
    }

    fn choose_fonts(&self, text: &str) -> Result<Vec<Font>> {
        let mut fonts = self.fonts.choose(text, &mut report::message)?;
        if self.fonts.is_empty() {
            let repertoire = Repertoire::new(text);
            fonts.sort_by_cached_key(|font| repertoire.coverage(font).missing.len());
            fonts.truncate(1);
        }
        Ok(fonts)
    }

    fn exposures(&self) -> Vec<i8> {
        self.exposures.clone().map_or(vec![self.exposure], |list| list.0)
    }

    fn jobs<'a>(&self, fonts: &'a [Font]) -> Result<Vec<Job<'a>>> {
        let job =
            |font: &'a Font, exposure: i8| Job { font, exposure, label: format!("{}.exp{exposure}", file_name(font)) };
        let jobs: Vec<Job> = fonts
            .iter()
            .flat_map(|font| self.exposures().into_iter().map(move |exposure| job(font, exposure)))
            .collect();
        let (mut labels, has_own_files) = (HashSet::new(), self.exposures.is_some() || self.line_images.is_some());
        match jobs.iter().find(|job| has_own_files && !labels.insert(job.label.to_lowercase())) {
            Some(job) => {
                Err(anyhow!("two sets of files would be called {}; give each font and exposure once", job.label))
            }
            None => Ok(jobs),
        }
    }

    /// The path of each TIFF and box file, without its extension.
    fn bases(&self, jobs: &[Job]) -> Result<Vec<PathBuf>> {
        let Some(base) = &self.outputbase else { return Ok(Vec::new()) };
        let names_a_file = !base.to_string_lossy().ends_with(std::path::is_separator) && base.file_name().is_some();
        ensure!(names_a_file, "--outputbase needs a name after its folder, such as out/page");
        Ok(match self.exposures {
            Some(_) => jobs.iter().map(|job| base.with_added_extension(&job.label)).collect(),
            None => vec![base.clone()],
        })
    }

    /// Says what of the text is missing, once for each font.
    fn account_for(&self, document: &Document, job: &Job) {
        if job.exposure == self.exposures()[0] {
            let font = job.font.name();
            report::left_out_rows(document.left_out(), &format!("{font} has no")).iter().for_each(report::message);
            if let beyond @ 1.. = document.lines_beyond_limit() {
                report::message(format_args!("left out the last {} in {font}, for --max-pages", count(beyond, "line")));
            }
        }
    }

    fn write_lines(&self, writer: &Writer, document: &Document, job: &Job) -> Result<()> {
        let Some(folder) = &self.line_images else { return Ok(()) };
        let name =
            self.outputbase.as_deref().and_then(Path::file_name).or(self.text.as_deref().and_then(Path::file_stem));
        let name = name.or(self.langdata.lang.as_ref().map(AsRef::as_ref)).unwrap_or_default();
        let base = folder.join(name);
        let path =
            |line: usize, extension: &str| base.with_added_extension(format!("{}_{line:06}.{extension}", job.label));
        let _lock = writer.lock(&base.with_added_extension(&job.label))?;
        (0..document.lines()).into_par_iter().try_for_each(|line| -> Result<()> {
            let image = document.draw_line(line)?.image.to_png().map_err(|problem| anyhow!("{problem}"))?;
            let text = format!("{}\n", document.text(line).unwrap_or_default());
            writer.write_bytes(&path(line, "png"), &image)?;
            Ok(writer.write_bytes(&path(line, "gt.txt"), text.as_bytes())?)
        })?;
        if let stale @ 1.. = (document.lines()..).take_while(|&line| path(line, "png").exists()).count() {
            report::message(format_args!(
                "warning: an earlier call left {} of another text, from {} on; remove what you do not want to train on",
                count(stale, "more line"),
                path(document.lines(), "png").display()
            ));
        }
        let pattern = base.with_added_extension(format!("{}_*.png", job.label));
        report::result(format_args!(
            "wrote {} and their .gt.txt: {}",
            pattern.display(),
            count(document.lines(), "line")
        ))
    }

    /// This job's share of the contact sheet.
    fn samples(&self, document: &Document, index: usize, jobs: usize) -> Result<Vec<Image>> {
        let wanted = if self.contact_sheet.is_some() { SHEET_LINES.div_ceil(jobs).min(document.lines()) } else { 0 };
        (0..wanted).map(|line| Ok(document.draw_line((index * wanted + line) % document.lines())?.image)).collect()
    }
}

/// A font's name as Tesseract's scripts put it in file names.
pub fn file_name(font: &Font) -> String {
    font.name().replace(',', "").replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}
