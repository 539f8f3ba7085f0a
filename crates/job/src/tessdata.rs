//! What a folder needs beside a model, so that Tesseract can write each of its outputs with `--tessdata-dir`.

use std::fs;
use std::path::Path;

use ocrtrain_files::Writer;

use crate::error::Result;
use crate::tesseract;

/// The invisible font of a searchable PDF.
const PDF_FONT: &str = "pdf.ttf";
/// Each word that names an output on Tesseract's command line is a file in `configs`, which turns a variable on.
const OUTPUTS: [(&str, &str); 12] = [
    ("alto", "tessedit_create_alto"),
    ("get.images", "tessedit_write_images"),
    ("hocr", "tessedit_create_hocr"),
    ("lstm.train", "tessedit_train_line_recognizer"),
    ("lstmbox", "tessedit_create_lstmbox"),
    ("makebox", "tessedit_create_boxfile"),
    ("page", "tessedit_create_page_xml"),
    ("pdf", "tessedit_create_pdf"),
    ("tsv", "tessedit_create_tsv"),
    ("txt", "tessedit_create_txt"),
    ("unlv", "tessedit_write_unlv"),
    ("wordstrbox", "tessedit_create_wordstrbox"),
];

/// Adds the files that `folder` lacks, and changes none that it has. Returns whether it has the font for PDFs, which
/// can only be copied from an installed Tesseract.
pub fn complete(writer: &Writer, folder: &Path) -> Result<bool> {
    for (name, variable) in OUTPUTS {
        let path = folder.join("configs").join(name);
        if !path.exists() {
            writer.write_bytes(&path, format!("{variable} 1\n").as_bytes())?;
        }
    }
    let font = folder.join(PDF_FONT);
    if !font.exists()
        && let Some(installed) = tesseract::tessdata_folder()
        && let Ok(bytes) = fs::read(installed.join(PDF_FONT))
    {
        writer.write_bytes(&font, &bytes)?;
    }
    Ok(font.exists())
}
