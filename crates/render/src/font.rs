//! Finding fonts by file or by name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fontdb::{Database, FaceInfo, Source, Stretch, Style, Weight};
use ocrtrain_data::read_bytes;

use crate::Error;

const DEFAULTS: [&str; 3] = ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono"];
const FONT_TYPES: [&str; 4] = ["ttf", "otf", "ttc", "otc"];

fn embedded() -> [&'static [u8]; 9] {
    use dejavu::{sans, sans_mono as mono, serif};
    [
        serif::regular,
        serif::bold,
        serif::italic,
        sans::regular,
        sans::bold,
        sans::oblique,
        mono::regular,
        mono::bold,
        mono::oblique,
    ]
    .map(|font| font())
}

/// One face of a font.
#[derive(Clone)]
pub struct Font {
    name: String,
    pub(crate) face: skrifa::Font,
}

impl Font {
    /// Its family and style, or its file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first character of `word` that this font has no glyph for. Joiners only steer shaping, and need none.
    pub(crate) fn lacks(&self, word: &str) -> Option<char> {
        let charmap = self.face.charmap();
        let is_drawn = |c: char| !c.is_control() && charmap.map_unicode(c).is_some_and(|glyph| glyph.to_u32() != 0);
        word.chars().find(|&c| !matches!(c, '\u{200C}' | '\u{200D}') && !is_drawn(c))
    }
}

/// The embedded fonts and those in some folders. The system's fonts are searched only for a name that these lack.
pub struct FontLibrary {
    database: Database,
    in_folders: Vec<fontdb::ID>,
    has_system_fonts: bool,
}

impl FontLibrary {
    /// Lists the fonts in `folders` and below.
    pub fn new(folders: &[PathBuf]) -> Result<Self, Error> {
        let mut database = Database::new();
        for folder in folders {
            let before = database.len();
            database.load_fonts_dir(folder);
            if database.len() == before {
                return Err(Error::Font(format!(
                    "{}: it is not a folder with TrueType or OpenType fonts",
                    folder.display()
                )));
            }
        }
        let mut faces: Vec<&FaceInfo> = database.faces().collect();
        faces.sort_by_key(|face| &face.post_script_name);
        let in_folders = faces.into_iter().map(|face| face.id).collect();
        for font in embedded() {
            database.load_font_source(Source::Binary(Arc::new(font)));
        }
        Ok(Self { database, in_folders, has_system_fonts: false })
    }

    /// The fonts with these names or paths. With none, all fonts in the folders, or failing that a serif, a sans-serif
    /// and a monospaced default.
    pub fn select(&mut self, names: &[String]) -> Result<Vec<Font>, Error> {
        match (names, &self.in_folders[..]) {
            ([], []) => DEFAULTS.iter().map(|name| self.find(name)).collect(),
            ([], faces) => faces.iter().filter_map(|&id| self.database.face(id)).map(|face| self.load(face)).collect(),
            _ => names.iter().map(|name| self.find(name)).collect(),
        }
    }

    fn find(&mut self, name: &str) -> Result<Font, Error> {
        let path = Path::new(name);
        if path.is_file()
            || path.extension().is_some_and(|end| FONT_TYPES.iter().any(|kind| end.eq_ignore_ascii_case(kind)))
        {
            return open(path.file_stem().unwrap_or_default().to_string_lossy().into(), read_bytes(path)?, 0);
        }
        let wanted = simplified(name);
        let by_face = |face: &&FaceInfo| {
            [full_name(face), face.post_script_name.clone()].iter().any(|name| simplified(name) == wanted)
        };
        let by_family = |face: &&FaceInfo| face.families.iter().any(|(family, _)| simplified(family) == wanted);
        let found = self
            .database
            .faces()
            .find(by_face)
            .or_else(|| self.database.faces().filter(by_family).min_by_key(|face| full_name(face).len()));
        if let Some(face) = found {
            return self.load(face);
        }
        if !std::mem::replace(&mut self.has_system_fonts, true) {
            self.database.load_system_fonts();
            return self.find(name);
        }
        let likeness = |name: &String| strsim::jaro_winkler(&simplified(name), &wanted);
        let mut near: Vec<String> = self.database.faces().map(full_name).filter(|name| likeness(name) > 0.85).collect();
        near.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)).then(a.cmp(b)));
        near.dedup();
        near.truncate(5);
        let hint = if near.is_empty() {
            format!("built in: {}", DEFAULTS.join(", "))
        } else {
            format!("near matches: {}", near.join(", "))
        };
        Err(Error::Font(format!("no font is called {name:?}; give a font file or another name ({hint})")))
    }

    fn load(&self, face: &FaceInfo) -> Result<Font, Error> {
        let bytes = self.database.with_face_data(face.id, |bytes, _| bytes.to_vec());
        open(full_name(face), bytes.unwrap_or_default(), face.index)
    }
}

fn open(name: String, bytes: Vec<u8>, index: u32) -> Result<Font, Error> {
    match skrifa::Font::new(bytes, index).filter(|face| face.num_glyphs() > 0) {
        Some(face) => Ok(Font { name, face }),
        None => Err(Error::Font(format!("{name} is not a TrueType or OpenType font"))),
    }
}

fn full_name(face: &FaceInfo) -> String {
    let mut name = face.families.first().map_or(&face.post_script_name, |(family, _)| family).clone();
    if face.stretch != Stretch::Normal {
        name += &format!(" {:?}", face.stretch);
    }
    if face.weight != Weight::NORMAL {
        let weights = ["Thin", "ExtraLight", "Light", "Book", "Medium", "SemiBold", "Bold", "ExtraBold", "Black"];
        name += &format!(" {}", weights[usize::from(face.weight.0 / 100).clamp(1, 9) - 1]);
    }
    if face.style != Style::Normal {
        name += " Italic";
    }
    name
}

/// A name without the differences that people do not mean: case, spacing, punctuation and synonyms.
fn simplified(name: &str) -> String {
    let letters = name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    letters.replace("oblique", "italic").trim_end_matches("regular").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_loosely_and_near_misses_listed() {
        let mut library = FontLibrary::new(&[]).unwrap();
        for (asked, found) in [
            ("dejavu sans", "DejaVu Sans"),
            ("DejaVuSerif-Bold", "DejaVu Serif Bold"),
            ("DejaVu Sans Mono Oblique", "DejaVu Sans Mono Italic"),
            ("DejaVu Serif, Regular", "DejaVu Serif"),
        ] {
            assert_eq!(library.find(asked).unwrap().name(), found);
        }
        let message = library.find("DejaVu Serf").err().unwrap().to_string();
        assert!(message.contains("near matches: DejaVu Serif,"), "{message}");
    }
}
