//! Finding fonts by file or by name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fontdb::{Database, FaceInfo, Source, Stretch, Style, Weight};
use ocrtrain_data::read_bytes;
use skrifa::raw::model::Blob;

use crate::description::Description;
use crate::{Error, Font};

const DEFAULTS: [&str; 3] = ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono"];
const FONT_TYPES: [&str; 4] = ["ttf", "otf", "ttc", "otc"];
/// Fonts that people ask for by habit, each with free families of the same widths.
const STAND_INS: [(&str, [&str; 3]); 4] = [
    ("arial", ["Liberation Sans", "Arimo", "Nimbus Sans"]),
    ("helvetica", ["Nimbus Sans", "Liberation Sans", "FreeSans"]),
    ("times", ["Liberation Serif", "Tinos", "Nimbus Roman"]),
    ("courier", ["Liberation Mono", "Cousine", "Nimbus Mono PS"]),
];

/// A font with the other names that it answers to.
struct Listed {
    font: Font,
    postscript_name: String,
    families: Vec<String>,
    /// The words that follow the family in its name.
    style: String,
}

impl Listed {
    fn descriptions(&self) -> impl Iterator<Item = Description> {
        self.families.iter().map(|family| Description::of(&format!("{family} {}", self.style)))
    }
}

/// The embedded fonts and those in some folders. The system's fonts are searched only for a name that these lack.
pub struct FontLibrary {
    in_folders: Vec<Listed>,
    embedded: Vec<Listed>,
    system: OnceLock<Vec<Listed>>,
}

impl FontLibrary {
    /// Lists the fonts in `folders` and below.
    pub fn new(folders: &[PathBuf]) -> Result<Self, Error> {
        use dejavu::{sans, sans_mono as mono, serif};
        let (mut in_folders, mut embedded) = (Database::new(), Database::new());
        for folder in folders {
            let before = in_folders.len();
            in_folders.load_fonts_dir(folder);
            if in_folders.len() == before {
                let cause = format!("{}: it is not a folder with TrueType or OpenType fonts", folder.display());
                return Err(Error::Font(cause));
            }
        }
        let families = [
            [serif::regular(), serif::bold(), serif::italic()],
            [sans::regular(), sans::bold(), sans::oblique()],
            [mono::regular(), mono::bold(), mono::oblique()],
        ];
        for &font in families.as_flattened() {
            embedded.load_font_source(Source::Binary(Arc::new(font)));
        }
        Ok(Self { in_folders: list(in_folders), embedded: list(embedded), system: OnceLock::new() })
    }

    /// The fonts with these names or paths. With none, all fonts in the folders, or failing that a serif, a sans-serif
    /// and a monospaced default.
    pub fn select(&mut self, names: &[String]) -> Result<Vec<Font>, Error> {
        match (names, &self.in_folders[..]) {
            ([], []) => DEFAULTS.iter().map(|name| self.find(name)).collect(),
            ([], _) => Ok(self.all()),
            _ => names.iter().map(|name| self.find(name)).collect(),
        }
    }

    /// The fonts in the folders or, with no folders, the embedded ones and the system's.
    pub fn all(&self) -> Vec<Font> {
        let shelves =
            if self.in_folders.is_empty() { [&self.embedded[..], self.system()] } else { [&self.in_folders[..], &[]] };
        let mut names = HashSet::new();
        let fonts = shelves.into_iter().flatten().map(|listed| &listed.font);
        fonts.filter(|font| names.insert(simplified(&font.name))).cloned().collect()
    }

    fn system(&self) -> &[Listed] {
        self.system.get_or_init(|| {
            let mut database = Database::new();
            database.load_system_fonts();
            list(database)
        })
    }

    fn find(&self, name: &str) -> Result<Font, Error> {
        let path = Path::new(name);
        if path.is_file()
            || path.extension().is_some_and(|end| FONT_TYPES.iter().any(|kind| end.eq_ignore_ascii_case(kind)))
        {
            let face = skrifa::Font::new(read_bytes(path)?, 0).filter(|face| face.num_glyphs() > 0);
            let face = face.ok_or_else(|| Error::Font(format!("{name} is not a TrueType or OpenType font")))?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
            return Ok(Font { name, file: Some(path.into()), face, is_plain: true });
        }
        let wanted = simplified(name);
        let search = |shelf: &[Listed]| {
            let is_wanted = |name: &String| simplified(name) == wanted;
            let by_face =
                shelf.iter().find(|listed| is_wanted(&listed.font.name) || is_wanted(&listed.postscript_name));
            let of_family = shelf.iter().filter(|listed| listed.families.iter().any(is_wanted));
            by_face.or_else(|| of_family.min_by_key(|listed| listed.font.name.len())).map(|listed| listed.font.clone())
        };
        let found = search(&self.in_folders).or_else(|| search(&self.embedded)).or_else(|| search(self.system()));
        let described = Description::of(name);
        let found = found.or_else(|| {
            let mut all = self.in_folders.iter().chain(&self.embedded).chain(self.system());
            all.find(|listed| listed.descriptions().any(|own| own == described)).map(|listed| listed.font.clone())
        });
        found.ok_or_else(|| {
            let hint = self.hint(&wanted);
            Error::Font(format!(
                "no font is called {name:?}; give a font file, or a name from `ocrtrain fonts` ({hint})"
            ))
        })
    }

    fn hint(&self, wanted: &str) -> String {
        let stand_ins = STAND_INS.iter().find(|(habit, _)| wanted.starts_with(habit)).map(|(_, free)| free);
        let likeness = |name: &str| match stand_ins {
            Some(free) if free.contains(&name) => 1.0,
            _ => strsim::jaro_winkler(&simplified(name), wanted),
        };
        let listed = self.in_folders.iter().chain(&self.embedded).chain(self.system());
        let mut near: Vec<&str> =
            listed.map(|listed| listed.font.name()).filter(|name| likeness(name) > 0.85).collect();
        near.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)).then(a.cmp(b)));
        near.dedup();
        near.truncate(5);
        match near.is_empty() {
            true => format!("built in: {}", DEFAULTS.join(", ")),
            false => format!("near matches: {}", near.join(", ")),
        }
    }
}

/// Every face and named instance, by name. Files are mapped, so only the parts that are used are read.
fn list(mut database: Database) -> Vec<Listed> {
    let mut listed = Vec::new();
    for info in database.faces().cloned().collect::<Vec<_>>() {
        #[allow(unsafe_code)]
        // SAFETY: a mapped file must not be rewritten in place. Font files are installed by renaming, and every text
        // renderer maps them on the same terms.
        let Some((bytes, index)) = (unsafe { database.make_shared_face_data(info.id) }) else { continue };
        let Some(face) = skrifa::Font::new(Blob::from(bytes), index) else { continue };
        let file = match &info.source {
            Source::File(path) | Source::SharedFile(path, _) => Some(path.clone()),
            Source::Binary(_) => None,
        };
        let families: Vec<String> = info.families.iter().map(|(family, _)| family.clone()).collect();
        let family = families.first().unwrap_or(&info.post_script_name);
        let mut add = |style: String, face: skrifa::Font, postscript_name: String| {
            let is_plain = style.is_empty() || style == "Regular";
            let name = if is_plain { family.clone() } else { format!("{family} {style}") };
            let font = Font { name, file: file.clone(), face, is_plain };
            listed.push(Listed { font, postscript_name, families: families.clone(), style });
        };
        let text = |id| Some(face.names().get(id)?.english_or_first()?.name().to_string());
        for instance in face.named_instances().iter() {
            if let Some(style) = text(instance.subfamily_name()) {
                let varied = face.instance_builder().named_instance(instance.index()).build();
                add(style, varied, instance.postscript_name().and_then(text).unwrap_or_default());
            }
        }
        add(style_of(&info), face.clone(), info.post_script_name.clone());
    }
    listed.sort_by(|a, b| (&a.font.name, &a.font.file).cmp(&(&b.font.name, &b.font.file)));
    listed
}

fn style_of(face: &FaceInfo) -> String {
    let weights = ["Thin", "ExtraLight", "Light", "Book", "Medium", "SemiBold", "Bold", "ExtraBold", "Black"];
    let parts = [
        (face.stretch != Stretch::Normal).then(|| format!("{:?}", face.stretch)),
        (face.weight != Weight::NORMAL).then(|| weights[usize::from(face.weight.0 / 100).clamp(1, 9) - 1].into()),
        (face.style != Style::Normal).then(|| "Italic".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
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
        let library = FontLibrary::new(&[]).unwrap();
        for (asked, found) in [
            ("dejavu sans", "DejaVu Sans"),
            ("DejaVuSerif-Bold", "DejaVu Serif Bold"),
            ("DejaVu Sans Mono Oblique", "DejaVu Sans Mono Italic"),
            ("DejaVu Serif, Regular", "DejaVu Serif"),
            ("DejaVu Sans, Normal Oblique", "DejaVu Sans Italic"),
        ] {
            assert_eq!(library.find(asked).unwrap().name(), found);
        }
        let message = library.find("DejaVu Serf").err().unwrap().to_string();
        assert!(message.contains("near matches: DejaVu Serif,"), "{message}");
    }
}
