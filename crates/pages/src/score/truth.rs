//! Finds the true text of each page, and refuses one that may be another page's or an OCR engine's.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ocrtrain_data::Finding;
use ocrtrain_files::{Kind, Origin, Problem, read_text};
use ocrtrain_job::eval_config::uncorrected_truth;
use ocrtrain_job::{Error, Result};
use ocrtrain_layout::PageLayout;

use crate::discover::{file_named, files_within, has_extension, is_layout, stem};
use crate::page::Page;

const TEXT_TYPES: [&str; 2] = ["gt.txt", "txt"];
/// A page's text is looked for in these folders, which are relative to the page's own.
const TEXT_FOLDERS: [&str; 3] = ["", "text", "../text"];
/// Comparing two texts takes quadratic time, so a text that is not divided into pages may be no longer than this.
const MAX_CHARACTERS: usize = 50_000;
/// Programs that extract text put this after each page.
const PAGE_BREAK: char = '\u{C}';

/// One page, or several in a row that share a text.
pub(super) struct Truth {
    pub pages: Vec<Page>,
    pub text: Result<String, Problem>,
    /// Whether it is from a `NAME.txt` beside the page, which is also what Tesseract calls its output.
    pub may_be_output: bool,
}

struct Finder {
    /// With `--text DIR`, its files by their names in lower case.
    given: Option<HashMap<String, Vec<PathBuf>>>,
    /// Whether XML with an engine's confidences has been corrected.
    corrected: bool,
    /// The text files that have been passed over for a page's XML.
    passed_over: Vec<Finding>,
}

/// Returns the texts in the order of the pages, and the files that were passed over. `given` is the value of `--text`.
pub(super) fn of_pages(pages: Vec<Page>, given: Option<&Path>, corrected: bool) -> Result<(Vec<Truth>, Vec<Finding>)> {
    let given = match given {
        Some(folder) if folder.is_dir() => Some(files_by_name(folder)?),
        Some(file) if is_layout(file) => {
            return Err(Error::Usage(format!("--text takes plain text; give {} in place of its page", file.display())));
        }
        Some(file) => return Ok((divided(&read_text(file)?, &pages, false), Vec::new())),
        None => None,
    };
    let mut finder = Finder { given, corrected, passed_over: Vec::new() };

    // A file of several pages may have one text for all of them.
    let mut claims = Vec::new();
    for document in pages.chunk_by(|a, b| a.file() == b.file()) {
        let whole = finder.file_for(&document[0], &stem(document[0].file()));
        let own_file =
            |page: &Page| finder.file_for(page, &page.name).or_else(|| finder.file_for(page, &numbered(page)));
        match whole {
            Some(file) if own_file(&document[0]).is_none() => claims.push((document, Some(file))),
            _ => claims.extend(document.chunks(1).map(|page| (page, own_file(&page[0])))),
        }
    }
    let mut claimants = HashMap::<PathBuf, Vec<usize>>::new();
    for claim in claims.iter().filter_map(|(_, claim)| claim.as_ref()?.as_ref().ok()) {
        claimants.entry(real(&claim.file)).or_default().push(claim.closeness);
    }

    let mut truths = Vec::new();
    for (pages, claim) in claims {
        let file = claim.map(|claim| {
            let Claim { file, closeness } = claim?;
            if claimants[&real(&file)].iter().filter(|&&other| other >= closeness).count() > 1 {
                let cause = format!("{} may be the text of another page of the same name", file.display());
                return Err(Kind::NoPartner.problem(cause, "lay the texts out in folders as the pages are"));
            }
            Ok(file)
        });
        truths.extend(finder.truths(pages, file));
    }
    Ok((truths, finder.passed_over))
}

/// A text file that has a page's name.
struct Claim {
    file: PathBuf,
    /// How many names of folders the two have in common.
    closeness: usize,
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The page's name, even if that of its folder has been put before it.
fn numbered(page: &Page) -> String {
    let name = stem(page.file());
    if page.document.pages > 1 { format!("{name}_{:04}", page.index + 1) } else { name }
}

impl Finder {
    fn file_for(&self, page: &Page, name: &str) -> Option<Result<Claim, Problem>> {
        let page_file = real(page.file());
        let claim = |file: &PathBuf| {
            let is_shared = |name: &&OsStr| page_file.iter().any(|own| own.eq_ignore_ascii_case(name));
            Claim { file: file.clone(), closeness: real(file).with_file_name("").iter().filter(is_shared).count() }
        };
        let Some(given) = &self.given else {
            let beside = TEXT_FOLDERS
                .iter()
                .find_map(|folder| file_named(&page.file().with_file_name(folder), name, &TEXT_TYPES));
            return beside.map(|file| Ok(claim(&file)));
        };
        let mut claims: Vec<Claim> = given.get(&name.to_lowercase())?.iter().map(claim).collect();
        claims.sort_by_key(|claim| (claim.closeness, is_ground_truth(&claim.file)));
        let best = claims.pop()?;
        match claims.pop().filter(|next| next.closeness == best.closeness && next.file.parent() != best.file.parent()) {
            None => Some(Ok(best)),
            Some(next) => {
                let cause = format!("its text may be {} or {}", next.file.display(), best.file.display());
                Some(Err(Kind::NoPartner.problem(cause, "lay the texts out in folders as the pages are")))
            }
        }
    }

    fn truths(&mut self, pages: &[Page], file: Option<Result<PathBuf, Problem>>) -> Vec<Truth> {
        let refused = |problem| vec![Truth { pages: pages.to_vec(), text: Err(problem), may_be_output: false }];
        let file = match file.transpose() {
            Ok(file) => file,
            Err(problem) => return refused(problem),
        };
        let first = &pages[0];
        let is_beside =
            |file: &PathBuf| self.given.is_none() && !is_ground_truth(file) && file.parent() == first.file().parent();
        let may_be_output = file.as_ref().is_some_and(is_beside);
        let layout = first.layout().ok().flatten().filter(|layout| !layout.text().is_empty());
        let is_transcribed = layout.is_some_and(|layout| self.corrected || !layout.has_confidences);

        if let Some(file) = file {
            let text = match read_text(&file) {
                Ok(text) => text,
                Err(error) => return refused(Problem::new(error.to_string())),
            };
            let is_same_text = |layout: &PageLayout| layout.text().split_whitespace().eq(text.split_whitespace());
            if may_be_output && !is_transcribed && layout.is_some_and(is_same_text) {
                return refused(is_output());
            }
            if !(may_be_output && is_transcribed) {
                return divided(&text, pages, may_be_output && !self.corrected);
            }
            if !layout.is_some_and(is_same_text) {
                let problem =
                    Kind::Conflicting.problem("the page's XML is used in its place", "to use it, call it NAME.gt.txt");
                self.passed_over.push(Finding { origin: Origin::file(&file), problem });
            }
        }
        pages
            .iter()
            .map(|page| Truth { pages: vec![page.clone()], text: self.text_of_layout(page), may_be_output: false })
            .collect()
    }

    fn text_of_layout(&self, page: &Page) -> Result<String, Problem> {
        let layout = page.layout().map_err(|error| Problem::new(error.to_string()))?;
        let Some(layout) = layout.filter(|layout| !layout.text().is_empty()) else {
            let remedy = format!("put {}.txt or its PAGE or ALTO file beside it, or give --text", numbered(page));
            return Err(Kind::NoPartner.problem("it has no text", remedy));
        };
        if layout.has_confidences && !self.corrected {
            return Err(uncorrected_truth());
        }
        layout.check_text()?;
        checked(&layout.text())
    }
}

pub(super) fn is_output() -> Problem {
    Kind::Uncorrected
        .problem("its .txt file is what an OCR engine has read", "transcribe it, or add --corrected if it is right")
}

fn is_ground_truth(file: &Path) -> bool {
    stem(file).to_lowercase().ends_with(".gt")
}

fn files_by_name(folder: &Path) -> Result<HashMap<String, Vec<PathBuf>>> {
    let mut by_name = HashMap::<String, Vec<PathBuf>>::new();
    for file in files_within(folder, |file| has_extension(file, "txt"))? {
        by_name.entry(stem(&file).to_lowercase().trim_end_matches(".gt").into()).or_default().push(file);
    }
    Ok(by_name)
}

/// Divides a text among its pages if it has a page break for each.
fn divided(text: &str, pages: &[Page], may_be_output: bool) -> Vec<Truth> {
    let mut parts: Vec<&str> = text.split(PAGE_BREAK).collect();
    if parts.len() == pages.len() + 1 && parts[pages.len()].trim().is_empty() {
        parts.pop();
    }
    let truth = |(pages, text): (&[Page], &str)| Truth { pages: pages.to_vec(), text: checked(text), may_be_output };
    if parts.len() == pages.len() {
        pages.chunks(1).zip(parts).map(truth).collect()
    } else {
        vec![truth((pages, text))]
    }
}

fn checked(text: &str) -> Result<String, Problem> {
    if text.trim().is_empty() {
        return Err(Kind::Empty.problem("its text is empty", "transcribe it, or leave the page out if it is blank"));
    }
    if text.chars().count() > MAX_CHARACTERS {
        let cause = format!("more than {MAX_CHARACTERS} characters would be compared at once");
        return Err(
            Kind::Undecodable.problem(cause, "give each page its own text file, or put a form feed after each page")
        );
    }
    Ok(text.into())
}
