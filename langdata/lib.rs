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
