//! Font names as Pango writes them and as `text2image` lists them: a family, and then words of style in any order.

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

/// A parsed font name. Two names that ask for the same face have equal descriptions.
#[derive(Debug, PartialEq)]
pub(crate) struct Description {
    /// The letters and digits of the family's name, in lower case.
    family: String,
    styles: BTreeSet<&'static str>,
}

impl Description {
    pub fn of(name: &str) -> Self {
        let mut words: Vec<String> = name.split([' ', ',']).map(lowercase_alphanumerics).collect();
        words.retain(|word| !word.is_empty());
        let mut styles = BTreeSet::new();
        // A style may be written as two words, as in `Semi Bold`.
        while let Some(style) = pop_style(&mut words, 2).or_else(|| pop_style(&mut words, 1)) {
            styles.insert(style);
        }
        styles.remove("");
        Self { family: words.concat(), styles }
    }
}

/// Removes the last `count` words if they spell a style, and returns that style.
fn pop_style(words: &mut Vec<String>, count: usize) -> Option<&'static str> {
    // The first word always belongs to the family.
    if words.len() <= count {
        return None;
    }
    let start = words.len() - count;
    let spelled = words[start..].concat();
    let &(_, style) = STYLES.iter().find(|(word, _)| *word == spelled)?;
    words.truncate(start);
    Some(style)
}

/// Returns only the letters and digits of a name, in lower case.
pub(crate) fn lowercase_alphanumerics(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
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
