//! A file, or a few files that belong together, from which lines can be read.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Origin, Problem};

use crate::manifest::Numbered;

pub(super) enum Source {
    /// An image with its `.gt.txt`, and perhaps with a box file too.
    Pair { image: PathBuf, text: PathBuf, boxes: Option<Box<Path>> },
    /// An image with only a box file.
    Page { image: PathBuf, boxes: PathBuf },
    /// An XML file. One that was only found in a folder, and not named by the user, need not be ground truth.
    Layout { xml: PathBuf, is_named: bool },
    /// An image without a transcription of the usual kinds. Some XML file may yet turn out to describe it.
    LoneImage {
        image: PathBuf,
        /// The `NAME.txt` beside it, which is otherwise its transcription.
        text: Option<PathBuf>,
    },
    /// An image with its text from a manifest.
    Row {
        image: PathBuf,
        text: String,
        row: Origin,
        /// Why it is not read, if it belongs to another split.
        set_aside: Option<Box<Problem>>,
    },
    /// A photograph with the boxes of its lines, from the file `labels`.
    Boxes { image: PathBuf, labels: PathBuf, boxes: Vec<Numbered> },
    /// A row of a manifest that is reported as skipped.
    UnusableRow(Origin, Problem),
    Lstmf {
        path: PathBuf,
        /// The image of the same name, which is not read.
        image: Option<PathBuf>,
    },
    Records {
        path: PathBuf,
        /// The ground truth in their folder that has changed since they were written.
        newer: Vec<Source>,
    },
    /// A file or folder that is reported as skipped.
    Unusable(PathBuf, Problem),
    /// A path that is not read and is reported with a warning, because no line is lost with it.
    Warning(PathBuf, Problem),
}

impl Source {
    pub fn is_from_a_manifest(&self) -> bool {
        matches!(self, Self::Row { .. } | Self::UnusableRow(..))
    }

    /// The file whose name a mark must have to keep this source from being read.
    pub fn subject(&self) -> Option<&Path> {
        match self {
            Self::Pair { image, .. } | Self::Page { image, .. } | Self::LoneImage { image, .. } => Some(image),
            Self::Row { image, .. } | Self::Boxes { image, .. } => Some(image),
            Self::Layout { xml: path, .. } | Self::Lstmf { path, .. } | Self::Unusable(path, _) => Some(path),
            Self::UnusableRow(..) | Self::Records { .. } | Self::Warning(..) => None,
        }
    }

    /// Returns the files that belong to this source.
    pub fn files(&self) -> Vec<&Path> {
        match self {
            Self::Pair { image, text, boxes: Some(boxes) } => vec![image, text, boxes],
            Self::Pair { image, text, boxes: None } => vec![image, text],
            Self::Page { image, boxes } | Self::Boxes { image, labels: boxes, .. } => vec![image, boxes],
            Self::LoneImage { image, text: Some(text) } => vec![image, text],
            Self::LoneImage { image, text: None } => vec![image],
            Self::Row { image, row, .. } => vec![image, Path::new(row.path())],
            Self::Records { path, newer } => {
                let mut files: Vec<&Path> = newer.iter().flat_map(Self::files).collect();
                files.push(path);
                files
            }
            Self::Layout { xml: path, .. } | Self::Lstmf { path, .. } => vec![path],
            Self::Unusable(path, _) if !path.is_dir() => vec![path],
            Self::Unusable(..) | Self::UnusableRow(..) | Self::Warning(..) => Vec::new(),
        }
    }
}
