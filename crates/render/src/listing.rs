//! Lists the faces in a font database, and gives each one a name.

use std::path::PathBuf;

use fontdb::{Database, FaceInfo, Source, Stretch, Style, Weight};
use skrifa::raw::model::Blob;

use crate::font::Font;

/// The names of the weights from 100 to 900.
const WEIGHT_NAMES: [&str; 9] =
    ["Thin", "ExtraLight", "Light", "Book", "Medium", "SemiBold", "Bold", "ExtraBold", "Black"];

/// A font with the other names by which it can be asked for.
pub(crate) struct ListedFont {
    pub font: Font,
    pub postscript_name: String,
    pub families: Vec<String>,
    /// The words that follow the family in its name.
    pub style: String,
}

impl ListedFont {
    fn new(info: &FaceInfo, face: skrifa::Font, style: String, postscript_name: String) -> Self {
        let families: Vec<String> = info.families.iter().map(|(family, _language)| family.clone()).collect();
        let family = families.first().unwrap_or(&info.post_script_name);
        let is_regular = style.is_empty() || style == "Regular";
        let name = if is_regular { family.clone() } else { format!("{family} {style}") };
        let mut font = Font::new(name, file_of(info), face);
        font.is_regular = is_regular;
        Self { font, postscript_name, families, style }
    }
}

/// Lists every face and every named instance, sorted by name. Files are mapped, so only the parts that are used are
/// read.
pub(crate) fn list(mut database: Database) -> Vec<ListedFont> {
    let faces: Vec<FaceInfo> = database.faces().cloned().collect();
    let mut listed = Vec::new();
    for info in faces {
        #[allow(unsafe_code)]
        // SAFETY: a mapped file must not be rewritten in place. Font files are installed by renaming, and every text
        // renderer maps them on the same terms.
        let Some((bytes, index)) = (unsafe { database.make_shared_face_data(info.id) }) else { continue };
        let Some(face) = skrifa::Font::new(Blob::from(bytes), index) else { continue };
        let name_by_id = |id| Some(face.names().get(id)?.english_or_first()?.name().to_string());
        for instance in face.named_instances().iter() {
            let Some(style) = name_by_id(instance.subfamily_name()) else { continue };
            let postscript_name = instance.postscript_name().and_then(name_by_id).unwrap_or_default();
            let instance_face = face.instance_builder().named_instance(instance.index()).build();
            listed.push(ListedFont::new(&info, instance_face, style, postscript_name));
        }
        listed.push(ListedFont::new(&info, face.clone(), style_of(&info), info.post_script_name.clone()));
    }
    listed.sort_by(|a, b| a.font.name().cmp(b.font.name()).then_with(|| a.font.file().cmp(&b.font.file())));
    listed
}

fn file_of(face: &FaceInfo) -> Option<PathBuf> {
    match &face.source {
        Source::File(path) | Source::SharedFile(path, _) => Some(path.clone()),
        Source::Binary(_) => None,
    }
}

/// Names the width, the weight and the slant of a face, where they are not the normal ones.
fn style_of(face: &FaceInfo) -> String {
    let mut words = Vec::new();
    if face.stretch != Stretch::Normal {
        words.push(format!("{:?}", face.stretch));
    }
    if face.weight != Weight::NORMAL {
        let hundreds = usize::from(face.weight.0 / 100).clamp(1, WEIGHT_NAMES.len());
        words.push(WEIGHT_NAMES[hundreds - 1].into());
    }
    if face.style != Style::Normal {
        words.push("Italic".into());
    }
    words.join(" ")
}
