//! Pairs images with their transcriptions.
//!
//! A group is a list of files that have the same stem, whatever its letter case. It is sorted by role.

use ocrtrain_files::Kind;

use super::names::{File, Role};
use super::source::Source;

/// Returns the group for a file that the user named: the file, and those partners from its folder's `listing` without
/// which it cannot be read.
pub(super) fn with_partners(file: File, listing: &[File]) -> Vec<File> {
    let start = listing.partition_point(|other| other.compare_stems(&file).is_lt());
    let count = listing[start..].iter().take_while(|other| other.compare_stems(&file).is_eq()).count();
    let same_stem = &listing[start..start + count];

    let is_partner = |other: &&File| match file.role {
        Role::Lstmf | Role::Layout => false,
        Role::Image(_) => matches!(other.role, Role::Text | Role::Boxes | Role::Layout | Role::PlainText),
        Role::Text | Role::Boxes | Role::PlainText => other.is_image(),
    };
    let mut group = Vec::new();
    // A partner whose stem has the same letter case is preferred.
    let preference = |other: &&File| (other.role == Role::PlainText, other.stem != file.stem);
    if let Some(partner) = same_stem.iter().filter(is_partner).min_by_key(preference) {
        group.push(partner.clone());
    }
    group.push(file);
    if let Some(text) = group.iter().find(|member| member.role == Role::Text)
        && let Some(boxes) = same_stem.iter().find(|other| other.role == Role::Boxes && other.stem == text.stem)
    {
        group.push(boxes.clone());
    }
    group.sort_by_key(|member| member.role);
    group
}

/// Adds the sources that a group makes.
///
/// A tesstrain folder has a text, a box file and an lstmf file for each image. Of those, the first that exists is read.
pub(super) fn add_sources(mut group: Vec<File>, sources: &mut Vec<Source>) {
    for layout in group.extract_if(.., |file| file.role == Role::Layout) {
        sources.push(Source::Layout { xml: layout.path, is_named: false });
    }
    let plain_texts: Vec<File> = group.extract_if(.., |file| file.role == Role::PlainText).collect();
    add_transcribed(group, &plain_texts, sources);
}

fn add_transcribed(group: Vec<File>, plain_texts: &[File], sources: &mut Vec<Source>) {
    let Some(first) = group.first() else { return };

    // Where `a.gt.txt` lies beside `A.gt.txt`, the letter case tells two lines apart.
    if group.iter().any(|file| file.role == first.role && file.stem != first.stem) {
        let (same_case, others) = group.iter().cloned().partition(|file| file.stem == first.stem);
        add_transcribed(same_case, plain_texts, sources);
        add_transcribed(others, plain_texts, sources);
        return;
    }

    let images = group.iter().filter(|file| file.is_image());
    if !first.is_image() {
        sources.push(main_source(&group));
    } else if let Some(text) = plain_texts.iter().min_by_key(|text| text.stem != first.stem) {
        sources.push(Source::LoneImage { image: first.path.clone(), text: Some(text.path.clone()) });
    } else {
        sources.extend(images.map(|image| Source::LoneImage { image: image.path.clone(), text: None }));
        return;
    }

    // The binarised and the grey version of a line are meant to lie side by side, so they are not duplicates.
    let extra_images = images.skip(1).filter(|image| !image.is_version);
    let extra_transcriptions = group[1..].iter().filter(|file| file.role == first.role && !file.is_image());
    for extra in extra_images.chain(extra_transcriptions) {
        let problem = Kind::Duplicated.problem(format!("another file is used for {}", first.stem), "remove one");
        sources.push(Source::Unusable(extra.path.clone(), problem));
    }
}

/// Returns the source that is read for a group which begins with a text, a box file or an lstmf file.
fn main_source(group: &[File]) -> Source {
    let first = &group[0];
    let find = |role: Role| group.iter().find(|file| file.role == role);
    let image = group.iter().find(|file| file.is_image()).map(|image| image.path.clone());
    match (first.role, image) {
        (Role::Text, Some(image)) => {
            let boxes = find(Role::Boxes).map(|boxes| boxes.path.as_path().into());
            Source::Pair { image, text: first.path.clone(), boxes }
        }
        (Role::Boxes, Some(image)) => Source::Page { image, boxes: first.path.clone() },
        (_, image) => match find(Role::Lstmf) {
            Some(lstmf) => Source::Lstmf { path: lstmf.path.clone(), image },
            None => {
                let remedy = format!("add {}.png or another image of that name", first.stem);
                Source::Unusable(first.path.clone(), Kind::NoPartner.problem("it has no image", remedy))
            }
        },
    }
}
