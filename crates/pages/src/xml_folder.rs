//! The folder into which a file of ALTO or PAGE is written for each page.

use std::collections::HashSet;
use std::path::{Path, PathBuf, absolute};

use ocrtrain_files::{InFile, Writer, read_within};
use ocrtrain_job::{Result, fail};
use ocrtrain_layout::{MAX_BYTES, PageLayout, Schema, decode};

use crate::discover::has_extension;
use crate::page::{Page, Scan};

pub(crate) struct XmlFolder<'a> {
    pub folder: &'a Path,
    pub writer: &'a Writer,
}

impl XmlFolder<'_> {
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.xml"))
    }

    /// Refuses to replace XML that gives one of the `pages` its lines, or that holds a transcription.
    pub fn protect(&self, pages: &[Page], names: &[String]) -> Result<()> {
        let layout_files = pages.iter().filter_map(|page| page.document.layout_file.as_ref()?.canonicalize().ok());
        let inputs: HashSet<PathBuf> = layout_files.collect();
        for path in names.iter().map(|name| self.file(name)) {
            let is_reading = |pages: Vec<PageLayout>| pages.iter().all(|page| page.has_confidences);
            let is_precious =
                |file: PathBuf| inputs.contains(&file) || !PageLayout::open(&file).map_or(true, is_reading);
            if !self.writer.has_written(&path) && path.canonicalize().is_ok_and(is_precious) {
                fail!(
                    "{}: it is one of this command's inputs, or ground truth; choose another --output",
                    path.display()
                );
            }
        }
        Ok(())
    }

    /// The name by which a file in the folder leads to the image of a page.
    ///
    /// Other programs open only a file that is one image and needs no turning, so any other page gets `NAME.png`.
    pub fn image_name(&self, page: &Page, scan: &Scan) -> Result<String> {
        if page.document.pages == 1 && scan.number_in_file == Some(0) {
            return path_from(Some(self.folder), page.file());
        }
        let is_taken =
            self.folder.join(format!("{}.png", page.name)).canonicalize().ok() == page.file().canonicalize().ok();
        let name = format!("{}{}.png", page.name, if is_taken { "-turned" } else { "" });
        self.writer.write_bytes(&self.folder.join(&name), &scan.image.to_png().in_file(page.file())?)?;
        Ok(name)
    }
}

/// The path that leads to `file` from `folder`, or from anywhere.
pub(crate) fn path_from(folder: Option<&Path>, file: &Path) -> Result<String> {
    // A path that goes up from a folder starts from where that really is, and not from a link to it.
    let real = |folder: &Path| -> Result<PathBuf> {
        let folder = absolute(Path::new(".").join(folder))?;
        let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&folder);
        Ok(existing.canonicalize()?.join(folder.strip_prefix(existing).unwrap_or(Path::new(""))))
    };
    let file = real(file.parent().unwrap_or(file))?.join(file.file_name().unwrap_or_default());
    let relative = folder.map(real).transpose()?.and_then(|folder| pathdiff::diff_paths(&file, folder));
    Ok(relative.unwrap_or(file).to_string_lossy().into())
}

/// The file that gave a page its lines, with the readings of `layout` in place of its text. If that file is of another
/// schema, the layout is converted.
pub(crate) fn filled_in(page: &Page, layout: &PageLayout, size: (usize, usize), schema: Schema) -> Result<String> {
    if let (Some(path), Some(given)) = (&page.document.layout_file, page.layout()?)
        && has_extension(path, "xml")
    {
        let source = decode(&read_within(path, MAX_BYTES)?).in_file(path)?;
        if let Some(document) = layout.fill_in(&source, schema, given.scale(size).in_file(path)?).in_file(path)? {
            return Ok(document);
        }
    }
    Ok(layout.to_xml(schema))
}
