//! Finds the files behind some inputs, and pairs images with their transcriptions.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use same_file::is_same_file;

use super::names::{File, Role, is_records, listing};
use super::renewal::is_newer;
use super::walk::{self, Visit};
use crate::{Error, Kind, Problem, read_text, records};

/// What `extract` writes beside its records, with the same lines.
const EXTRACTED_LSTMF: [&str; 3] = ["lines.lstmf", "train.lstmf", "eval.lstmf"];

/// Something that yields lines.
pub(super) enum Source {
    Pair {
        image: PathBuf,
        text: PathBuf,
        boxes: Option<Box<Path>>,
    },
    Page {
        image: PathBuf,
        boxes: PathBuf,
    },
    /// XML, which in a folder need not be ground truth.
    Layout {
        xml: PathBuf,
        is_named: bool,
    },
    /// Without a transcription, unless some XML turns out to describe it.
    LoneImage(PathBuf),
    Lstmf(PathBuf),
    Records {
        path: PathBuf,
        /// The ground truth in their folder that has changed since they were written.
        newer: Vec<Source>,
    },
    Unusable(PathBuf, Problem),
    /// Nothing to read, and nothing lost, but something to warn of.
    Doubtful(PathBuf, Problem),
}

#[derive(Default)]
struct Finder {
    sources: Vec<Source>,
    /// Folders already listed, so that naming many files of one folder stays linear.
    folders: HashMap<PathBuf, Vec<File>>,
}

pub(super) fn sources(inputs: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let mut finder = Finder::default();
    for input in inputs {
        fs::metadata(input).map_err(|cause| Error::new(input, cause))?;
        if !finder.add(input)? {
            finder.add_list(input)?;
        }
    }
    Ok(finder.sources)
}

/// Whether reading these inputs would read this file.
pub(crate) fn includes(inputs: &[PathBuf], file: &Path) -> bool {
    let is_it = |path: &Path| path.file_name() == file.file_name() && is_same_file(path, file).unwrap_or(false);
    let reads_it = |source: &Source| source.files().into_iter().any(is_it);
    (is_records(file) || File::recognise(file).is_some()) && sources(inputs).is_ok_and(|all| all.iter().any(reads_it))
}

impl Source {
    fn files(&self) -> Vec<&Path> {
        match self {
            Self::Pair { image, text, boxes } => [&**image, text].into_iter().chain(boxes.as_deref()).collect(),
            Self::Page { image, boxes } => vec![image, boxes],
            Self::Records { path, newer } => newer.iter().flat_map(Self::files).chain([&**path]).collect(),
            Self::Layout { xml: path, .. } | Self::LoneImage(path) | Self::Lstmf(path) => vec![path],
            Self::Unusable(path, _) if !path.is_dir() => vec![path],
            Self::Unusable(..) | Self::Doubtful(..) => Vec::new(),
        }
    }
}

impl Finder {
    /// Returns whether `path` is of a known kind.
    fn add(&mut self, path: &Path) -> Result<bool, Error> {
        if path.join(records::FILE_NAME).is_file() {
            self.add_extracted(path)?;
        } else if path.is_dir() {
            self.add_folder(path)?;
        } else if is_records(path) {
            self.sources.push(Source::Records { path: path.to_owned(), newer: Vec::new() });
        } else if let Some(file) = File::recognise(path) {
            self.add_file(file)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Files that are older than the records are in them, or were left out on purpose.
    fn add_extracted(&mut self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(records::FILE_NAME);
        let written = path.metadata().and_then(|metadata| metadata.modified()).map_err(|it| Error::new(&path, it))?;
        let mut within = Self::default();
        within.add_folder(folder)?;
        let is_new = |file: &Path| is_newer(file, written);
        let is_in_new_folder = |file: &Path| file.ancestors().skip(1).take_while(|it| *it != folder).any(is_new);
        let mut newer = within.sources;
        newer.retain(|source| {
            !matches!(source, Source::LoneImage(_))
                && source.files().into_iter().any(|file| is_new(file) || is_in_new_folder(file))
        });
        self.sources.push(Source::Records { path, newer });
        Ok(())
    }

    fn add_folder(&mut self, root: &Path) -> Result<(), Error> {
        for (folder, visit) in walk::folders(root) {
            match visit {
                Visit::First => self.add_files_of(&folder)?,
                Visit::Again => {
                    let cause = "it leads to a folder that is read under another name";
                    self.sources.push(Source::Doubtful(folder, Kind::Duplicated.problem(cause, "remove the link")));
                }
                Visit::Failed(problem) => self.sources.push(Source::Unusable(folder, problem)),
            }
        }
        Ok(())
    }

    fn add_files_of(&mut self, folder: &Path) -> Result<(), Error> {
        let mut files = listing(folder)?;
        // Their lines were most likely extracted from the folder around them.
        if folder.join(records::FILE_NAME).is_file() {
            let problem = Kind::Duplicated
                .problem("extracted records within another input are not read", "move them, or name their folder");
            self.sources.push(Source::Unusable(folder.to_owned(), problem));
            files.retain(|file| !EXTRACTED_LSTMF.iter().any(|name| file.path.ends_with(name)));
        }
        let mut files = files.into_iter().peekable();
        while let Some(first) = files.next() {
            let mut group = vec![first];
            while let Some(file) = files.next_if(|file| file.compare(&group[0]).is_eq()) {
                group.push(file);
            }
            self.add_group(group);
        }
        Ok(())
    }

    /// Adds a file that was named, with the partner that it needs.
    fn add_file(&mut self, file: File) -> Result<(), Error> {
        if file.role == Role::Layout {
            self.sources.push(Source::Layout { xml: file.path, is_named: true });
            return Ok(());
        }
        let folder = file.path.parent().unwrap_or(Path::new("")).to_owned();
        if !self.folders.contains_key(&folder) {
            self.folders.insert(folder.clone(), listing(&folder)?);
        }
        let is_partner = |other: &&File| match file.role {
            Role::Lstmf | Role::Layout => false,
            Role::Image(_) => matches!(other.role, Role::Text | Role::Boxes | Role::Layout),
            Role::Text | Role::Boxes => matches!(other.role, Role::Image(_)),
        };
        let files = &self.folders[&folder];
        let from_here = files[files.partition_point(|other| other.compare(&file).is_lt())..].iter();
        let namesakes = from_here.take_while(|other| other.compare(&file).is_eq());
        let partner = namesakes.clone().filter(is_partner).min_by_key(|other| other.stem != file.stem);
        let mut group: Vec<File> = partner.into_iter().chain([&file]).cloned().collect();
        if let Some(text) = group.iter().find(|member| member.role == Role::Text) {
            let boxes = namesakes.clone().find(|other| other.role == Role::Boxes && other.stem == text.stem);
            group.extend(boxes.cloned());
        }
        group.sort_by_key(|file| file.role);
        self.add_group(group);
        Ok(())
    }

    /// A tesstrain folder has a text, a box file and an lstmf for each image. The text is read, or else the next.
    fn add_group(&mut self, mut group: Vec<File>) {
        let layouts = group.extract_if(.., |file| file.role == Role::Layout);
        self.sources.extend(layouts.map(|file| Source::Layout { xml: file.path, is_named: false }));
        if group.is_empty() {
            return;
        }
        let transcriptions = || group.iter().filter(|file| file.role == group[0].role);
        if transcriptions().any(|file| file.stem != group[0].stem) {
            // `a.gt.txt` beside `A.gt.txt`: here letter case tells lines apart.
            let (same, others) = group.iter().cloned().partition(|file| file.stem == group[0].stem);
            return [same, others].into_iter().for_each(|group| self.add_group(group));
        }
        let mut images = group.iter().filter(|file| matches!(file.role, Role::Image(_)));
        let boxes = group.iter().find(|file| file.role == Role::Boxes).map(|file| file.path.as_path().into());
        let lstmf = group.iter().find(|file| file.role == Role::Lstmf);
        let path = group[0].path.clone();
        let stem = &group[0].stem;
        let source = match (group[0].role, images.next().map(|image| image.path.clone()), lstmf) {
            (Role::Text, Some(image), _) => Source::Pair { image, text: path, boxes },
            (Role::Boxes, Some(image), _) => Source::Page { image, boxes: path },
            (_, _, Some(lstmf)) => Source::Lstmf(lstmf.path.clone()),
            (Role::Image(_), ..) => {
                return self.sources.extend(
                    std::iter::once(path).chain(images.map(|image| image.path.clone())).map(Source::LoneImage),
                );
            }
            _ => Source::Unusable(
                path,
                Kind::NoPartner.problem("it has no image", format!("add {stem}.png or another image of that name")),
            ),
        };
        self.sources.push(source);
        let repeated = group.iter().skip(1).filter(|file| file.role == group[0].role && file.role < Role::Image(0));
        // The binarised and the grey version of a line are meant to lie side by side.
        for extra in images.filter(|image| !image.is_version).chain(repeated) {
            self.sources.push(Source::Unusable(
                extra.path.clone(),
                Kind::Duplicated.problem(format!("another file is used for {stem}"), "remove one"),
            ));
        }
    }

    /// Each row is a path, relative to the list or else to the working folder.
    fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        let unknown = || {
            let kinds =
                "a folder, an image, a .gt.txt, .box, .lstmf or .xml file, extracted records, or a UTF-8 list of these";
            let is_hocr = list.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hocr"));
            let description = if is_hocr {
                "hOCR is not read; convert it to PAGE or ALTO".into()
            } else {
                format!("it is not {kinds}")
            };
            Error::new(list, Problem::new(description))
        };
        let text = read_text(list).map_err(|_| unknown())?;
        let rows = text.lines().map(|row| row.trim().trim_matches('"')).filter(|row| !row.is_empty());
        // A list that was written on Windows has backslashes.
        let resolve = |row: &str| {
            let spellings = [row.to_owned(), row.replace('\\', "/")].into_iter();
            spellings
                .flat_map(|row| [list.with_file_name(&row), row.into()])
                .find(|path| path.exists())
                .unwrap_or(row.into())
        };
        let paths: Vec<PathBuf> = rows.map(resolve).collect();
        if !paths.iter().any(|path| path.is_dir() || path.is_file() || File::recognise(path).is_some()) {
            return Err(unknown());
        }
        for path in paths {
            if !path.exists() || !self.add(&path)? {
                let cause = if path.exists() { "is not ground truth" } else { "does not exist" };
                self.sources.push(Source::Unusable(
                    path,
                    Problem::new(format!("it is listed in {} but {cause}; correct the list", list.display())),
                ));
            }
        }
        Ok(())
    }
}
