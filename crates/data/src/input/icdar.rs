//! Pairs photographs with ICDAR's box files, which are called `NAME.txt` or `gt_NAME.txt`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_files::read_text;

use super::names::stem_of;
use super::source::Source;
use crate::manifest::parse_icdar;

const PREFIX: &str = "gt_";

/// Gives boxes to the images among `found` that have no transcription. `texts` are the text files of the same tree that
/// have no image of their name.
pub(super) fn pair(found: &mut [Source], texts: &[PathBuf]) {
    let mut by_stem = HashMap::<String, Vec<&PathBuf>>::new();
    for text in texts {
        let stem = stem_of(text).to_lowercase();
        by_stem.entry(stem.strip_prefix(PREFIX).unwrap_or(&stem).into()).or_default().push(text);
    }
    // A folder of line images is not read twice: if one `NAME.txt` in it has no boxes, the others are not tried.
    let mut plain_folders = HashSet::new();
    for source in found {
        let Source::LoneImage { image, text } = source else { continue };
        let folder = image.parent().unwrap_or(Path::new(""));
        let apart = || {
            let namesakes = by_stem.get(&stem_of(image).to_lowercase())?;
            let shared =
                |text: &&PathBuf| text.components().zip(image.components()).take_while(|(a, b)| a == b).count();
            let nearest = namesakes.iter().map(shared).max()?;
            let mut nearest = namesakes.iter().copied().filter(|text| shared(text) == nearest);
            nearest.next().filter(|_| nearest.next().is_none())
        };
        let Some(labels) = text.as_ref().or_else(apart).filter(|_| !plain_folders.contains(folder)) else { continue };
        let Ok(contents) = read_text(labels) else { continue };
        match parse_icdar(&contents) {
            Some(boxes) => *source = Source::Boxes { image: image.clone(), labels: labels.clone(), boxes },
            None if text.is_some() && !contents.trim().is_empty() => _ = plain_folders.insert(folder.to_owned()),
            None => {}
        }
    }
}
