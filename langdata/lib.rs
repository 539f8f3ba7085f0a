//! The training texts and word lists that are built into `ocrtrain`. The folder has the layout of Tesseract's langdata.

#![warn(missing_docs)]

/// One file of a language.
#[derive(Debug)]
#[non_exhaustive]
pub struct File {
    /// Tesseract's code for the language, such as `eng`.
    pub language: &'static str,
    /// The extension that says what the file holds, such as `training_text` or `wordlist`.
    pub extension: &'static str,
    /// The text of the file.
    pub content: &'static str,
}

macro_rules! file {
    ($language:literal, $extension:literal) => {
        File {
            language: $language,
            extension: $extension,
            content: include_str!(concat!($language, "/", $language, ".", $extension)),
        }
    };
}

/// Every built-in file.
pub static FILES: &[File] = &[
    file!("ara", "training_text"),
    file!("deu", "training_text"),
    file!("ell", "training_text"),
    file!("eng", "training_text"),
    file!("eng", "wordlist"),
    file!("eng", "numbers"),
    file!("eng", "punc"),
    file!("fra", "training_text"),
    file!("heb", "training_text"),
    file!("rus", "training_text"),
];

/// Each row has Tesseract's code for a language, and then its English names and its other codes.
const NAMES: &str = include_str!("names.csv");

/// Tesseract's code for one of its languages, from that code, an English name, or a tag such as `am` or `pt-BR`.
pub fn code_of(language: &str) -> Option<&'static str> {
    let plain = |name: &str| name.trim().to_lowercase().replace(['_', ' '], "-");
    let find = |wanted: &str| NAMES.lines().find(|row| row.split(',').any(|name| plain(name) == wanted));
    let wanted = plain(language);
    let without_region = wanted.rsplit_once('-').filter(|(_, region)| region.len() == 2);
    find(&wanted).or_else(|| find(without_region?.0))?.split(',').next()
}

/// The ISO 639-3 code of a language, or of a variant such as `jpn_vert`.
pub fn iso_code_of(language: &str) -> Option<&'static str> {
    match code_of(language.trim_end_matches("_vert"))?.split('_').next()? {
        "chi" => Some("zho"),
        "frk" => Some("deu"),
        code => Some(code),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_leads_to_its_own_language() {
        for row in NAMES.lines() {
            let code = row.split(',').next();
            assert!(row.split(',').all(|name| code_of(name) == code), "{row}");
        }
        for (name, code) in [("AMHARIC", "amh"), ("am", "amh"), ("pt_BR", "por"), ("zh-Hant-TW", "chi_tra")] {
            assert_eq!(code_of(name), Some(code));
        }
        assert_eq!([code_of("Klingon"), code_of("kor_vert")], [None, None]);
        assert_eq!(["chi_tra_vert", "frk", "srp_latn"].map(iso_code_of), ["zho", "deu", "srp"].map(Some));
    }
}
