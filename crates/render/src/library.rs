//! Finds fonts by file or by name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fontdb::{Database, Source};
use ocrtrain_files::read_bytes;

use crate::description::{Description, lowercase_alphanumerics};
use crate::error::Error;
use crate::font::Font;
use crate::listing::{ListedFont, list};

const DEFAULTS: [&str; 3] = ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono"];
const FIRST_FALLBACK: &str = "DejaVu Sans";
const FONT_EXTENSIONS: [&str; 4] = ["ttf", "otf", "ttc", "otc"];
/// Fonts that people often ask for but may not have, each with free families whose letters have the same widths.
const SUBSTITUTES: [(&str, [&str; 3]); 4] = [
    ("arial", ["Liberation Sans", "Arimo", "Nimbus Sans"]),
    ("helvetica", ["Nimbus Sans", "Liberation Sans", "FreeSans"]),
    ("times", ["Liberation Serif", "Tinos", "Nimbus Roman"]),
    ("courier", ["Liberation Mono", "Cousine", "Nimbus Mono PS"]),
];
/// A name is suggested in place of an unknown one if their Jaro-Winkler similarity is above this.
const MIN_SIMILARITY: f64 = 0.85;
const MAX_SUGGESTIONS: usize = 5;

/// The embedded fonts and those in some folders. The system's fonts are searched only for a name that these lack.
pub struct FontLibrary {
    in_folders: Vec<ListedFont>,
    embedded: Vec<ListedFont>,
    system: OnceLock<Vec<ListedFont>>,
}

impl FontLibrary {
    /// Lists the fonts in `folders` and below them. It fails if one of the folders has no fonts.
    pub fn new(folders: &[PathBuf]) -> Result<Self, Error> {
        let mut in_folders = Database::new();
        for folder in folders {
            let count_before = in_folders.len();
            in_folders.load_fonts_dir(folder);
            if in_folders.len() == count_before {
                let cause = format!("{}: it is not a folder with TrueType or OpenType fonts", folder.display());
                return Err(Error::Font(cause));
            }
        }
        Ok(Self { in_folders: list(in_folders), embedded: list(embedded_fonts()), system: OnceLock::new() })
    }

    /// Returns the fonts that have these names or paths.
    ///
    /// With no names it returns all fonts in the folders. With no folders either, it returns a serif, a sans-serif and
    /// a monospaced default.
    pub fn select(&mut self, names: &[String]) -> Result<Vec<Font>, Error> {
        if !names.is_empty() {
            names.iter().map(|name| self.find(name)).collect()
        } else if !self.in_folders.is_empty() {
            Ok(self.all())
        } else {
            DEFAULTS.iter().map(|name| self.find(name)).collect()
        }
    }

    /// Returns the fonts in the folders or, if there are no folders, the embedded ones and the system's. Of fonts with
    /// the same name, only the first is returned.
    pub fn all(&self) -> Vec<Font> {
        let listed: Vec<&ListedFont> = if self.in_folders.is_empty() {
            self.embedded.iter().chain(self.system()).collect()
        } else {
            self.in_folders.iter().collect()
        };
        let mut names = HashSet::new();
        let fonts = listed.into_iter().map(|listed| &listed.font);
        fonts.filter(|font| names.insert(simplified(font.name()))).cloned().collect()
    }

    /// Yields the fonts that may stand in for another: the built-in DejaVu Sans, and then the regular faces of the
    /// system in order of name. The system is searched only if those are asked for.
    pub fn fallbacks(&self) -> impl Iterator<Item = Font> {
        let built_in = find_by_name(&self.embedded, &simplified(FIRST_FALLBACK));
        let installed = std::iter::once_with(|| {
            let mut regular: Vec<&ListedFont> = self.system().iter().filter(|listed| listed.font.is_regular).collect();
            regular.sort_by_key(|listed| listed.font.name());
            regular
        });
        let fonts = built_in.into_iter().chain(installed.flatten()).map(|listed| &listed.font);
        fonts.filter(|font| !font.is_symbolic()).cloned()
    }

    fn system(&self) -> &[ListedFont] {
        self.system.get_or_init(|| {
            let mut database = Database::new();
            database.load_system_fonts();
            list(database)
        })
    }

    /// Yields the fonts from all three places, in the order of preference.
    fn everywhere(&self) -> impl Iterator<Item = &ListedFont> {
        self.in_folders.iter().chain(&self.embedded).chain(self.system())
    }

    fn find(&self, name: &str) -> Result<Font, Error> {
        let path = Path::new(name);
        let extension = path.extension().unwrap_or_default();
        if path.is_file() || FONT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            return open(path);
        }

        let wanted = simplified(name);
        let found = find_by_name(&self.in_folders, &wanted)
            .or_else(|| find_by_name(&self.embedded, &wanted))
            .or_else(|| find_by_name(self.system(), &wanted))
            .or_else(|| self.find_by_description(&Description::of(name)));
        match found {
            Some(listed) => Ok(listed.font.clone()),
            None => Err(Error::Font(format!(
                "no font is called {name:?}; give a font file, or a name from `ocrtrain fonts` ({})",
                self.suggestions(&wanted)
            ))),
        }
    }

    fn find_by_description(&self, wanted: &Description) -> Option<&ListedFont> {
        self.everywhere().find(|ListedFont { families, style, .. }| {
            families.iter().any(|family| Description::of(&format!("{family} {style}")) == *wanted)
        })
    }

    /// Lists the fonts that may have been meant by the simplified name `wanted`.
    fn suggestions(&self, wanted: &str) -> String {
        let substitutes = SUBSTITUTES.iter().find(|(original, _)| wanted.starts_with(original)).map(|(_, free)| free);
        let similarity = |name: &str| match substitutes {
            Some(free) if free.contains(&name) => 1.0,
            _ => strsim::jaro_winkler(&simplified(name), wanted),
        };
        let mut near: Vec<&str> = self.everywhere().map(|listed| listed.font.name()).collect();
        near.retain(|name| similarity(name) > MIN_SIMILARITY);
        near.sort_by(|a, b| similarity(b).total_cmp(&similarity(a)).then(a.cmp(b)));
        near.dedup();
        near.truncate(MAX_SUGGESTIONS);
        if near.is_empty() {
            format!("built in: {}", DEFAULTS.join(", "))
        } else {
            format!("near matches: {}", near.join(", "))
        }
    }
}

fn embedded_fonts() -> Database {
    use dejavu::{sans, sans_mono, serif};
    let families = [
        [serif::regular(), serif::bold(), serif::italic()],
        [sans::regular(), sans::bold(), sans::oblique()],
        [sans_mono::regular(), sans_mono::bold(), sans_mono::oblique()],
    ];
    let mut database = Database::new();
    for &font in families.as_flattened() {
        database.load_font_source(Source::Binary(Arc::new(font)));
    }
    database
}

/// Opens the first face of a font file.
fn open(path: &Path) -> Result<Font, Error> {
    match skrifa::Font::new(read_bytes(path)?, 0) {
        Some(face) if face.num_glyphs() > 0 => {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            Ok(Font::new(name.into(), Some(path.into()), face))
        }
        _ => Err(Error::Font(format!("{} is not a TrueType or OpenType font", path.display()))),
    }
}

/// Finds the face that has the simplified name `wanted`. If that is only the name of a family, it returns the member
/// with the shortest name, which is the plainest.
fn find_by_name<'a>(fonts: &'a [ListedFont], wanted: &str) -> Option<&'a ListedFont> {
    let is_wanted = |name: &str| simplified(name) == wanted;
    if let Some(face) = fonts.iter().find(|listed| is_wanted(listed.font.name()) || is_wanted(&listed.postscript_name))
    {
        return Some(face);
    }
    let family = fonts.iter().filter(|listed| listed.families.iter().any(|family| is_wanted(family)));
    family.min_by_key(|listed| listed.font.name().len())
}

/// Removes the differences between names that people do not intend: case, spacing, punctuation and synonyms.
fn simplified(name: &str) -> String {
    lowercase_alphanumerics(name).replace("oblique", "italic").trim_end_matches("regular").into()
}

/// The built-in DejaVu Sans, which is the same on every machine.
pub(crate) fn built_in_sans() -> Option<Font> {
    find_by_name(&list(embedded_fonts()), &simplified(FIRST_FALLBACK)).map(|listed| listed.font.clone())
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
