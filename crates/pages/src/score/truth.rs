//! Finds the true text of each page.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ocrtrain_data::read_text;
use ocrtrain_run::{Result, fail};

use crate::discover::{file_named, files_within, has_extension, stem};
use crate::page::Page;

const TEXT_TYPES: [&str; 2] = ["gt.txt", "txt"];
/// A page's text is looked for in these folders, which are relative to the page's own.
const TEXT_FOLDERS: [&str; 3] = ["", "text", "../text"];
/// Comparing two texts takes quadratic time, so a text that is not divided into pages may be no longer than this.
const MAX_CHARACTERS: usize = 50_000;
/// Programs that extract text put this after each page.
const PAGE_BREAK: char = '\u{C}';

/// The text of one page, or of several in a row.
pub(super) struct Truth {
    pub text: String,
    pub pages: usize,
}

/// Returns the texts in the order of the pages. `given` is the value of `--text`.
pub(super) fn of_pages(pages: &[Page], given: Option<&Path>) -> Result<Vec<Truth>> {
    let named_files = match given {
        Some(folder) if folder.is_dir() => Some(files_by_name(folder)?),
        Some(file) => return divided(file, pages.len()),
        None => None,
    };
    let find = |page: &Page, name: &str| match &named_files {
        Some(files) => files.get(&name.to_lowercase()).cloned(),
        None => TEXT_FOLDERS.iter().find_map(|folder| file_named(&page.file.with_file_name(folder), name, &TEXT_TYPES)),
    };

    let mut truths = Vec::new();
    for document in pages.chunk_by(|a, b| a.file == b.file) {
        let first = &document[0];
        if find(first, &first.name).is_none()
            && let Some(file) = find(first, &stem(&first.file))
        {
            truths.extend(divided(&file, document.len())?);
            continue;
        }
        for page in document {
            if let Some(file) = find(page, &page.name) {
                truths.extend(divided(&file, 1)?);
            } else if let Some(layout) = page.layout()? {
                truths.push(checked(&page.file, layout.texts().collect::<Vec<_>>().join("\n"), 1)?);
            } else {
                let name = &page.name;
                fail!("{page}: it has no text; put {name}.txt or its PAGE or ALTO file beside it, or give --text");
            }
        }
    }
    Ok(truths)
}

fn files_by_name(folder: &Path) -> Result<HashMap<String, PathBuf>> {
    let name = |file: &Path| stem(file).to_lowercase().trim_end_matches(".gt").to_owned();
    let files = files_within(folder, |file| has_extension(file, "txt"))?;
    Ok(files.into_iter().rev().map(|file| (name(&file), file)).collect())
}

/// The text of a file for so many pages. It is divided among them if it has a page break for each.
fn divided(file: &Path, pages: usize) -> Result<Vec<Truth>> {
    let text = read_text(file)?;
    let mut parts: Vec<&str> = text.split(PAGE_BREAK).collect();
    if parts.len() == pages + 1 && parts[pages].trim().is_empty() {
        parts.pop();
    }
    if parts.len() != pages {
        return Ok(vec![checked(file, text, pages)?]);
    }
    parts.into_iter().map(|part| checked(file, part.into(), 1)).collect()
}

fn checked(file: &Path, text: String, pages: usize) -> Result<Truth> {
    if text.chars().count() > MAX_CHARACTERS {
        fail!(
            "{}: more than {MAX_CHARACTERS} characters would be compared at once; give each page its own text file, or \
             put a form feed after each page",
            file.display()
        );
    }
    Ok(Truth { text, pages })
}
