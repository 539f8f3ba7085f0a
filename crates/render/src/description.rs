//! Font names as Pango writes them, and so as `text2image` lists them: a family, then words of style in any order.

use std::collections::BTreeSet;

/// Each word of style without its hyphen, and what we call it. The default weight, width and slant have no name.
const STYLES: &[(&str, &str)] = &[
    ("regular", ""),
    ("normal", ""),
    ("roman", ""),
    ("book", ""),
    ("italic", "italic"),
    ("oblique", "italic"),
    ("thin", "thin"),
    ("ultralight", "extralight"),
    ("extralight", "extralight"),
    ("light", "light"),
    ("semilight", "light"),
    ("demilight", "light"),
    ("medium", "medium"),
    ("semibold", "semibold"),
    ("demibold", "semibold"),
    ("demi", "semibold"),
    ("bold", "bold"),
    ("ultrabold", "extrabold"),
    ("extrabold", "extrabold"),
    ("heavy", "black"),
    ("black", "black"),
    ("ultraheavy", "black"),
    ("ultracondensed", "ultracondensed"),
    ("extracondensed", "extracondensed"),
    ("condensed", "condensed"),
    ("semicondensed", "semicondensed"),
    ("semiexpanded", "semiexpanded"),
    ("expanded", "expanded"),
    ("extraexpanded", "extraexpanded"),
    ("ultraexpanded", "ultraexpanded"),
];

/// It is equal for names that ask for the same face.
#[derive(Debug, PartialEq)]
pub(crate) struct Description {
    /// Its letters and digits, in lower case.
    family: String,
    styles: BTreeSet<&'static str>,
}

impl Description {
    pub fn of(name: &str) -> Self {
        let letters = |word: &str| word.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let mut words: Vec<String> = name.split([' ', ',']).map(letters).filter(|word| !word.is_empty()).collect();
        let mut styles = BTreeSet::new();
        // A style may be written as two words, as in `Semi Bold`.
        while let Some((length, style)) = [2, 1].into_iter().find_map(|length| last_style(&words, length)) {
            words.truncate(words.len() - length);
            styles.insert(style);
        }
        styles.remove("");
        Self { family: words.concat(), styles }
    }
}

/// The style that the last `length` words spell. The first word always belongs to the family.
fn last_style(words: &[String], length: usize) -> Option<(usize, &'static str)> {
    let spelled = words[words.len().checked_sub(length).filter(|&start| start > 0)?..].concat();
    STYLES.iter().find(|(word, _)| *word == spelled).map(|&(_, style)| (length, style))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pangos_names_and_ours_describe_the_same_faces() {
        for (pango, ours) in [
            ("DejaVu Sans Ultra-Light", "DejaVu Sans ExtraLight"),
            ("DejaVu Sans Bold Oblique Semi-Condensed", "DejaVu Sans SemiCondensed Bold Italic"),
            ("Inter Heavy", "Inter Black"),
            ("Inter Semi-Bold Italic", "Inter Semi Bold Italic"),
            ("Times New Roman, Bold", "Times New Roman Bold"),
        ] {
            assert_eq!(Description::of(pango), Description::of(ours));
        }
        assert_ne!(Description::of("Inter Semi-Bold"), Description::of("Inter Bold"));
        assert_ne!(Description::of("Inter Bold"), Description::of("Inter Bold Italic"));
    }
}
