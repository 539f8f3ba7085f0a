//! Finds the files behind some inputs, and pairs images with their transcriptions.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Error, Problem, read_text, records};

/// Where two images share a name, the earlier kind is used.
const IMAGE_TYPES: [&str; 11] =
    [".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pnm", ".pgm", ".pbm", ".ppm", ".bmp", ".webp"];
/// Marks that OCRopus puts before the type: binarised, normalised and raw.
const IMAGE_VERSIONS: [&str; 3] = [".bin", ".nrm", ".raw"];

/// Something that yields lines.
pub(super) enum Source {
    Pair { image: PathBuf, text: PathBuf },
    Page { image: PathBuf, boxes: PathBuf },
    Lstmf(PathBuf),
    Records(PathBuf),
    Unusable(PathBuf, Problem),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Text,
    Boxes,
    Lstmf,
    /// With its rank among the types.
    Image(usize),
}

#[derive(Clone)]
struct File {
    path: PathBuf,
    kind: Kind,
    stem: String,
}

fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

impl File {
    fn recognise(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let images = IMAGE_TYPES.into_iter().zip((0..).map(Kind::Image));
        let mut kinds =
            [(".gt.txt", Kind::Text), (".box", Kind::Boxes), (".lstmf", Kind::Lstmf)].into_iter().chain(images);
        let (stem, kind) = kinds.find_map(|(suffix, kind)| Some((strip_suffix(&name, suffix)?, kind)))?;
        let stem = IMAGE_VERSIONS.iter().find_map(|version| strip_suffix(stem, version)).unwrap_or(stem);
        Some(Self { path: path.to_owned(), kind, stem: stem.to_owned() })
    }
}

/// The files of one folder that stand for the same line or page, best first.
type Groups = BTreeMap<String, Vec<File>>;

#[derive(Default)]
struct Finder {
    sources: Vec<Source>,
    /// Folders already listed, so that naming many files of one folder stays linear.
    folders: HashMap<PathBuf, Groups>,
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

impl Finder {
    /// Returns whether `path` is of a known kind.
    fn add(&mut self, path: &Path) -> Result<bool, Error> {
        if path.join(records::FILE_NAME).is_file() {
            self.sources.push(Source::Records(path.join(records::FILE_NAME)));
        } else if path.is_dir() {
            self.add_folder(path)?;
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow")) {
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
        for entry in
            WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible_folder)
        {
            match entry {
                // Its lines were most likely extracted from the folder around it.
                Ok(entry) if entry.path().join(records::FILE_NAME).is_file() => {
                    let problem =
                        Problem::new("extracted records are read only when their folder is named as an input");
                    self.sources.push(Source::Unusable(entry.into_path(), problem));
                }
                Ok(entry) => groups(entry.path())?.into_values().for_each(|group| self.add_group(group)),
                Err(error) => {
                    self.sources.push(Source::Unusable(error.path().unwrap_or(root).to_owned(), error.into()))
                }
            }
        }
        Ok(())
    }

    /// Adds a file that was named, with the partner that it needs.
    fn add_file(&mut self, file: File) -> Result<(), Error> {
        let folder = file.path.parent().unwrap_or(Path::new("")).to_owned();
        if !self.folders.contains_key(&folder) {
            self.folders.insert(folder.clone(), groups(&folder)?);
        }
        let is_partner = |other: &&File| match file.kind {
            Kind::Lstmf => false,
            Kind::Image(_) => matches!(other.kind, Kind::Text | Kind::Boxes),
            Kind::Text | Kind::Boxes => matches!(other.kind, Kind::Image(_)),
        };
        let namesakes = self.folders[&folder].get(&file.stem.to_lowercase()).into_iter().flatten();
        let partner = namesakes.filter(is_partner).min_by_key(|other| other.stem != file.stem).cloned();
        let mut group: Vec<File> = partner.into_iter().chain([file]).collect();
        group.sort_by_key(|file| file.kind);
        self.add_group(group);
        Ok(())
    }

    /// A tesstrain folder has a text, a box file and an lstmf for each image. Only the first of them is read.
    fn add_group(&mut self, group: Vec<File>) {
        let transcriptions = || group.iter().filter(|file| file.kind == group[0].kind);
        if transcriptions().any(|file| file.stem != group[0].stem) {
            // `a.gt.txt` beside `A.gt.txt`: here letter case tells lines apart.
            let (same, others) = group.iter().cloned().partition(|file| file.stem == group[0].stem);
            return [same, others].into_iter().for_each(|group| self.add_group(group));
        }
        let mut images = group.iter().filter(|file| matches!(file.kind, Kind::Image(_))).map(|file| file.path.clone());
        let lstmf = group.iter().find(|file| file.kind == Kind::Lstmf);
        let path = group[0].path.clone();
        let stem = &group[0].stem;
        let source = match (group[0].kind, images.next(), lstmf) {
            (Kind::Text, Some(image), _) => Source::Pair { image, text: path },
            (Kind::Boxes, Some(image), _) => Source::Page { image, boxes: path },
            (_, _, Some(lstmf)) => Source::Lstmf(lstmf.path.clone()),
            (Kind::Image(_), ..) => {
                Source::Unusable(path, Problem(format!("it has no transcription; add {stem}.gt.txt or {stem}.box")))
            }
            _ => Source::Unusable(
                path,
                Problem(format!("it has no image; add {stem}.png or another image of that name")),
            ),
        };
        self.sources.push(source);
        let repeated = group.iter().skip(1).filter(|file| file.kind == group[0].kind && file.kind < Kind::Image(0));
        for extra in images.chain(repeated.map(|file| file.path.clone())) {
            self.sources.push(Source::Unusable(extra, Problem(format!("another file is used for {stem}; remove one"))));
        }
    }

    /// Each row is a path, relative to the list or else to the working folder.
    fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        let unknown = || {
            let kinds =
                "a folder, an image, a .gt.txt, .box or .lstmf file, extracted records, or a UTF-8 list of these";
            Error::new(list, Problem(format!("it is not {kinds}")))
        };
        let text = read_text(list).map_err(|_| unknown())?;
        let rows = text.lines().map(str::trim).filter(|row| !row.is_empty());
        let resolve = |row: &str| Some(list.with_file_name(row)).filter(|path| path.exists()).unwrap_or(row.into());
        let paths: Vec<PathBuf> = rows.map(resolve).collect();
        if !paths.iter().any(|path| path.is_dir() || path.is_file() || File::recognise(path).is_some()) {
            return Err(unknown());
        }
        for path in paths {
            if !path.exists() || !self.add(&path)? {
                let cause = if path.exists() { "is not ground truth" } else { "does not exist" };
                self.sources
                    .push(Source::Unusable(path, Problem(format!("it is listed in {} but {cause}", list.display()))));
            }
        }
        Ok(())
    }
}

fn groups(folder: &Path) -> Result<Groups, Error> {
    let mut groups = Groups::new();
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    for entry in fs::read_dir(listed).map_err(|cause| Error::new(listed, cause))? {
        let path = folder.join(entry.map_err(|cause| Error::new(listed, cause))?.file_name());
        // macOS leaves a `._NAME` of metadata beside each file that it copies.
        if let Some(file) = File::recognise(&path).filter(|file| !file.stem.starts_with("._") && path.is_file()) {
            groups.entry(file.stem.to_lowercase()).or_default().push(file);
        }
    }
    groups.values_mut().for_each(|group| group.sort_by(|a, b| (a.kind, &a.path).cmp(&(b.kind, &b.path))));
    Ok(groups)
}
