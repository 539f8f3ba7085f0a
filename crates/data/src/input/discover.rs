//! Finds the files behind some inputs, and pairs images with their transcriptions.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use same_file::is_same_file;
use walkdir::WalkDir;

use crate::{Error, Kind, Problem, read_text, records};

/// Where two images share a name, the earlier kind is used.
const IMAGE_TYPES: [&str; 11] =
    [".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pnm", ".pgm", ".pbm", ".ppm", ".bmp", ".webp"];
/// Marks that OCRopus puts before the type: binarised, normalised and raw.
const IMAGE_VERSIONS: [&str; 3] = [".bin", ".nrm", ".raw"];

/// Something that yields lines.
pub(super) enum Source {
    Pair {
        image: PathBuf,
        text: PathBuf,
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
    Records(PathBuf),
    Unusable(PathBuf, Problem),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Text,
    Boxes,
    Lstmf,
    /// With its rank among the types.
    Image(u8),
    Layout,
}

#[derive(Clone)]
struct File {
    path: PathBuf,
    role: Role,
    stem: Box<str>,
}

fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

impl File {
    fn recognise(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let images = IMAGE_TYPES.into_iter().zip((0..).map(Role::Image));
        let mut kinds =
            [(".gt.txt", Role::Text), (".box", Role::Boxes), (".lstmf", Role::Lstmf), (".xml", Role::Layout)]
                .into_iter()
                .chain(images);
        let (stem, role) = kinds.find_map(|(suffix, role)| Some((strip_suffix(&name, suffix)?, role)))?;
        let stem = IMAGE_VERSIONS.iter().find_map(|version| strip_suffix(stem, version)).unwrap_or(stem);
        Some(Self { path: path.to_owned(), role, stem: stem.into() })
    }

    /// Orders stems without regard to letter case. Files for which it is equal stand for the same line or page.
    fn compare(&self, other: &Self) -> Ordering {
        if self.stem.is_ascii() && other.stem.is_ascii() {
            let [ours, theirs] = [self, other].map(|file| file.stem.bytes().map(|byte| byte.to_ascii_lowercase()));
            return ours.cmp(theirs);
        }
        self.stem.to_lowercase().cmp(&other.stem.to_lowercase())
    }
}

/// The name of an image without its type, in lower case.
pub(super) fn image_stem(path: &Path) -> Option<String> {
    File::recognise(path).filter(|file| matches!(file.role, Role::Image(_))).map(|file| file.stem.to_lowercase())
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

fn is_records(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"))
}

impl Source {
    fn files(&self) -> Vec<&Path> {
        match self {
            Self::Pair { image, text: other } | Self::Page { image, boxes: other } => vec![image, other],
            Self::Layout { xml: path, .. }
            | Self::LoneImage(path)
            | Self::Lstmf(path)
            | Self::Records(path)
            | Self::Unusable(path, _) => vec![path],
        }
    }
}

impl Finder {
    /// Returns whether `path` is of a known kind.
    fn add(&mut self, path: &Path) -> Result<bool, Error> {
        if path.join(records::FILE_NAME).is_file() {
            self.sources.push(Source::Records(path.join(records::FILE_NAME)));
        } else if path.is_dir() {
            self.add_folder(path)?;
        } else if is_records(path) {
            self.sources.push(Source::Records(path.to_owned()));
        } else if let Some(file) = File::recognise(path) {
            self.add_file(file)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn add_folder(&mut self, root: &Path) -> Result<(), Error> {
        let is_visible_folder = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || entry.file_type().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        // The walk's own sorting would hold every file of a folder in memory.
        let mut folders: Vec<_> =
            WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_visible_folder).collect();
        folders.sort_by_cached_key(|entry| match entry {
            Ok(entry) => entry.path().to_owned(),
            Err(error) => error.path().unwrap_or(root).to_owned(),
        });
        for entry in folders {
            match entry {
                // Its lines were most likely extracted from the folder around it.
                Ok(entry) if entry.path().join(records::FILE_NAME).is_file() => {
                    let problem = Kind::Duplicated.problem(
                        "extracted records within another input are not read",
                        "move them, or name their folder",
                    );
                    self.sources.push(Source::Unusable(entry.into_path(), problem));
                }
                Ok(entry) => {
                    let mut files = listing(entry.path())?.into_iter().peekable();
                    while let Some(first) = files.next() {
                        let mut group = vec![first];
                        while let Some(file) = files.next_if(|file| file.compare(&group[0]).is_eq()) {
                            group.push(file);
                        }
                        self.add_group(group);
                    }
                }
                Err(error) => {
                    self.sources.push(Source::Unusable(error.path().unwrap_or(root).to_owned(), error.into()))
                }
            }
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
        let partner = namesakes.filter(is_partner).min_by_key(|other| other.stem != file.stem).cloned();
        let mut group: Vec<File> = partner.into_iter().chain([file]).collect();
        group.sort_by_key(|file| file.role);
        self.add_group(group);
        Ok(())
    }

    /// A tesstrain folder has a text, a box file and an lstmf for each image. Only the first of them is read.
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
        let mut images = group.iter().filter(|file| matches!(file.role, Role::Image(_))).map(|file| file.path.clone());
        let lstmf = group.iter().find(|file| file.role == Role::Lstmf);
        let path = group[0].path.clone();
        let stem = &group[0].stem;
        let source = match (group[0].role, images.next(), lstmf) {
            (Role::Text, Some(image), _) => Source::Pair { image, text: path },
            (Role::Boxes, Some(image), _) => Source::Page { image, boxes: path },
            (_, _, Some(lstmf)) => Source::Lstmf(lstmf.path.clone()),
            (Role::Image(_), ..) => {
                return self.sources.extend(std::iter::once(path).chain(images).map(Source::LoneImage));
            }
            _ => Source::Unusable(
                path,
                Kind::NoPartner.problem("it has no image", format!("add {stem}.png or another image of that name")),
            ),
        };
        self.sources.push(source);
        let repeated = group.iter().skip(1).filter(|file| file.role == group[0].role && file.role < Role::Image(0));
        // The binarised and the grey version of a line are meant to lie side by side.
        let is_version = |image: &PathBuf| {
            IMAGE_VERSIONS.iter().any(|version| {
                image.file_stem().is_some_and(|stem| strip_suffix(&stem.to_string_lossy(), version).is_some())
            })
        };
        for extra in images.filter(|image| !is_version(image)).chain(repeated.map(|file| file.path.clone())) {
            self.sources.push(Source::Unusable(
                extra,
                Kind::Duplicated.problem(format!("another file is used for {stem}"), "remove one"),
            ));
        }
    }

    /// Each row is a path, relative to the list or else to the working folder.
    fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        let unknown = || {
            let kinds =
                "a folder, an image, a .gt.txt, .box, .lstmf or .xml file, extracted records, or a UTF-8 list of these";
            Error::new(list, Problem::new(format!("it is not {kinds}")))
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

/// The files of a folder. Those that stand for the same line or page lie together, best first.
fn listing(folder: &Path) -> Result<Vec<File>, Error> {
    let mut files = Vec::new();
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    for entry in fs::read_dir(listed).map_err(|cause| Error::new(listed, cause))? {
        let entry = entry.map_err(|cause| Error::new(listed, cause))?;
        let is_file = |file: &File| entry.file_type().is_ok_and(|kind| kind.is_file()) || file.path.is_file();
        // macOS leaves a `._NAME` of metadata beside each file that it copies.
        let file = File::recognise(&folder.join(entry.file_name()));
        files.extend(file.filter(|file| !file.stem.starts_with("._") && is_file(file)));
    }
    files.par_sort_unstable_by(|a, b| a.compare(b).then_with(|| (a.role, &a.path).cmp(&(b.role, &b.path))));
    Ok(files)
}
