//! Where the result of each page or line image goes: to the caller line by line, or into files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use ocrtrain_files::Writer;
use ocrtrain_job::notice::Output;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{About, Result, fail};

use super::book::Book;
use super::config::{Format, RecognizeConfig};
use super::transcript::Transcript;
use crate::discover::stem;
use crate::page::Page;
use crate::xml_folder::{XmlFolder, path_from};

/// The pages or line images that make up one document.
struct Part {
    /// It is `None` if the document goes to the caller.
    file: Option<PathBuf>,
    /// The file that they all come from, if there is one.
    source: Option<PathBuf>,
    pages: usize,
}

struct OpenBook<'a> {
    book: Book<'a>,
    pages_left: usize,
    has_reading: bool,
    /// The file to write, and the file without a name in which the pages wait until the book is whole.
    files: Option<(PathBuf, File)>,
}

pub(super) struct Destination<'a> {
    config: &'a RecognizeConfig,
    writer: &'a Writer,
    on_line: &'a mut dyn FnMut(&str),
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    waiting: std::vec::IntoIter<Part>,
    open: Option<OpenBook<'a>>,
}

impl<'a> Destination<'a> {
    /// Refuses outputs that would take each other's place, or that of an input.
    pub fn new(
        config: &'a RecognizeConfig,
        pages: &[Page],
        writer: &'a Writer,
        on_line: &'a mut dyn FnMut(&str),
    ) -> Result<Self> {
        let is_xml = config.format.schema().is_some();
        let of_page =
            |page: &Page| (page.file().to_owned(), if is_xml { &page.name } else { page.document_name() }.to_owned());
        let inputs: Vec<(PathBuf, String)> = match config.pages {
            true => pages.iter().map(of_page).collect(),
            false => config.inputs.iter().map(|image| (image.clone(), stem(image))).collect(),
        };
        let is_one_document = config.output.is_none() || config.only_book().is_some();
        refuse_if(
            is_one_document && config.format == Format::Page && inputs.len() > 1,
            "a PAGE file holds one image; add --output DIR",
        )?;
        if let Some(folder) = config.folder().filter(|_| is_xml) {
            XmlFolder { folder, writer }
                .protect(pages, &inputs.iter().map(|(_, name)| name.clone()).collect::<Vec<_>>())?;
        }

        let mut parts = Vec::new();
        let mut names = HashSet::new();
        for group in inputs.chunk_by(|a, b| is_one_document || (config.pages && a == b)) {
            let (source, name) = &group[0];
            let name = format!("{name}.{}", config.format.extension());
            if !names.insert(name.to_lowercase()) {
                fail!("two inputs would both be written to {name}; read them into separate folders");
            }
            let file = config.only_book().map(Path::to_owned).or_else(|| Some(config.folder()?.join(name)));
            file.iter().try_for_each(|file| writer.check(file))?;
            let source = group.iter().all(|(other, _)| other == source).then(|| source.clone());
            parts.push(Part { file, source, pages: group.len() });
        }
        Ok(Self { config, writer, on_line, unfinished: Vec::new(), waiting: parts.into_iter(), open: None })
    }

    fn open_next(&mut self) -> Result<OpenBook<'a>> {
        let Some(Part { file, source, pages }) = self.waiting.next() else {
            fail!("there are more pages than were counted")
        };
        let source = source.map(|source| path_from(self.config.folder(), &source)).transpose()?.unwrap_or_default();
        let with_spool = |file: PathBuf| {
            let folder = Path::new(".").join(file.parent().unwrap_or(&file));
            let spool = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
            spool.about(format_args!("cannot write {}", file.display())).map(|spool| (file.clone(), spool))
        };
        let book = Book::new(self.config, &source, pages == 1);
        Ok(OpenBook { book, pages_left: pages, has_reading: false, files: file.map(with_spool).transpose()? })
    }

    /// Takes the next page or line image, which has no transcript if it failed. Returns the file that this completes.
    pub fn take(&mut self, page: Option<&Page>, transcript: Option<Transcript>) -> Result<Option<Output>> {
        let mut open = self.open.take().map_or_else(|| self.open_next(), Ok)?;
        open.has_reading |= transcript.is_some();
        open.pages_left -= 1;
        let (out, name): (&mut dyn io::Write, &Path) = match &mut open.files {
            Some((file, spool)) => (spool, file),
            None => (&mut self.unfinished, Path::new("the result")),
        };
        open.book.add(page, transcript, out).about(format_args!("cannot write {}", name.display()))?;
        let mut written = None;
        if open.pages_left > 0 {
            self.open = Some(open);
        } else {
            open.book.finish(out).about(format_args!("cannot write {}", name.display()))?;
            if let Some((file, mut spool)) = open.files.filter(|_| open.has_reading) {
                spool.rewind()?;
                self.writer.write_with(&file, |out| Ok(io::copy(&mut spool, out)?))?;
                written =
                    Some(if self.config.format.schema().is_some() { Output::Xml(file) } else { Output::Book(file) });
            }
        }
        self.pass_lines_on();
        Ok(written)
    }

    fn pass_lines_on(&mut self) {
        let is_last = self.open.is_none() && self.config.format != Format::Text;
        let whole = if is_last {
            self.unfinished.len()
        } else {
            self.unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)
        };
        String::from_utf8_lossy(&self.unfinished[..whole]).lines().for_each(&mut *self.on_line);
        self.unfinished.drain(..whole);
    }
}
