//! The built-in line finder beside Tesseract's, and the files of a book in the programs that read them.

use ocrtrain_text::{ErrorCounts, Order, clean_line};

use crate::support::{Scratch, finish, repository};
use crate::{FONTS, assert_cer, scratch};

const PAGE: &str = "data/book/train/pages/28_674fd_default.jpg";

/// It ignores spaces, which Chinese does not have and `pdftotext` has to guess.
fn cer(truth: &str, reading: &str) -> f64 {
    let letters = |text: &str| clean_line(text, Order::Logical).replace(' ', "");
    let mut counts = ErrorCounts::default();
    counts.add(&letters(truth), &letters(reading));
    counts.cer()
}

/// Renders a text as two columns in `page.png`, and returns it.
fn two_columns(dir: &Scratch, text: &str, font: &str, is_right_to_left: bool) -> String {
    let style = format!("--font '{font}' --fonts-dir {FONTS} --page-size 1100x1000 --margin 60 --max-pages 2");
    dir.write("text", text.repeat(4));
    dir.run(&format!("ocrtrain render --text text --outputbase columns {style}")).ok();
    let order = if is_right_to_left { "-reverse" } else { "" };
    dir.run(&format!("convert columns.tif {order} +append +repage page.png")).ok();
    let lines = dir.lines("columns.tif");
    lines.iter().map(|line| ocrtrain_text::reorder(&line.visual_text()) + "\n").collect()
}

#[test]
#[ignore = "needs Tesseract, fonts, ImageMagick and poppler"]
fn two_columns_read_in_order_in_every_script_and_so_does_their_pdf() {
    for (file, language, font) in [
        ("langdata/ara/ara.training_text", "ara", "Noto Naskh Arabic"),
        ("tests/samples/scripts/hin.txt", "hin", "Noto Sans Devanagari"),
        ("tests/samples/scripts/grc.txt", "grc", "Noto Serif"),
        ("tests/samples/scripts/chi.txt", "chi_sim", "Noto Sans CJK SC"),
    ] {
        let dir = scratch();
        let text: String = std::fs::read_to_string(repository(file)).unwrap().chars().take(2000).collect();
        let truth = two_columns(&dir, &text, font, language == "ara");
        let theirs = dir.run(&format!("tesseract page.png - -l {language}")).ok().out;
        let ours = dir.run(&format!("ocrtrain recognize {language} page.png --pages")).ok().out;
        assert_cer(language, cer(&truth, &ours), cer(&truth, &theirs) + 1.0);

        dir.run(&format!("ocrtrain recognize {language} page.png --pages --format pdf --output book.pdf")).ok();
        let extracted = dir.run("pdftotext book.pdf -").ok().out;
        let words: Vec<&str> = ours.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).collect();
        let found = words.iter().filter(|word| extracted.contains(*word)).count();
        assert!(!words.is_empty() && 100 * found >= 95 * words.len(), "{language}: {ours}\n{extracted}");
    }
}

#[test]
#[ignore = "needs Tesseract's models, ImageMagick, libtiff, poppler, qpdf and the shared data"]
fn a_searchable_pdf_keeps_the_scans_pictures_and_has_the_text() {
    let dir = scratch();
    dir.run(&format!("convert {PAGE} {PAGE} -compress none scan.tif")).ok();
    dir.run("tiff2pdf -j -q 90 -o scan.pdf scan.tif").ok();
    let pictures = |pdf: &str| {
        dir.run(&format!("pdfimages -all {pdf} {pdf}")).ok();
        dir.read(&format!("{pdf}-000.jpg"))
    };
    let text = dir.run("ocrtrain recognize fra scan.pdf --pages").ok().out;
    assert_eq!(text.matches('\u{C}').count(), 1);
    dir.run("ocrtrain recognize fra scan.pdf --pages --format pdf --output book.pdf").ok();
    dir.run("qpdf --check book.pdf").ok();
    assert!(pictures("book.pdf") == pictures("scan.pdf"));
    assert_cer("pdftotext", cer(&text, &dir.run("pdftotext -raw book.pdf -").ok().out), 0.1);

    dir.run(&format!("ocrtrain recognize fra {PAGE} --pages --format pdf --output page.pdf")).ok();
    assert!(pictures("page.pdf") == dir.read(PAGE));
}

#[test]
#[ignore = "needs Tesseract's models, xmllint and the shared data"]
fn xml_follows_its_schema_and_given_xml_keeps_all_but_its_text() {
    let dir = scratch();
    dir.write(
        "catalog.xml",
        r#"<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
           <uri name="http://www.loc.gov/standards/xlink/xlink.xsd" uri="data/schemas/xlink.xsd"/></catalog>"#,
    );
    dir.write("scans/page.jpg", dir.read(PAGE));
    for (format, schema) in [("alto", "alto-4-4.xsd"), ("page", "pagecontent-2019.xsd")] {
        dir.run(&format!("ocrtrain segment scans --format {format} --output {format}-lines")).ok();
        let read = format!("ocrtrain recognize fra --pages --format {format} --output {format}");
        dir.run(&format!("{read}-read scans")).ok();
        dir.run(&format!("{read}-filled {format}-lines/page.xml")).ok();
        let files = ["lines", "read", "filled"].map(|step| format!("{format}-{step}/page.xml"));
        let xmllint = format!("xmllint --noout --nonet --schema data/schemas/{schema} {}", files.join(" "));
        finish(dir.command(&xmllint).env("XML_CATALOG_FILES", "catalog.xml")).ok();

        let [given, read, filled] =
            files.map(|file| ocrtrain_layout::PageLayout::open(&dir.path(&file)).unwrap().remove(0));
        let shapes = |layout: &ocrtrain_layout::PageLayout| -> Vec<String> {
            layout.ordered_lines().map(|line| format!("{} {:?} {:?}", line.id, line.baseline, line.outline)).collect()
        };
        assert_eq!(shapes(&filled), shapes(&given));
        assert!(read.text().len() > 500);
        assert_cer(format, cer(&read.text(), &filled.text()), 1.5);
    }
    dir.run("ocrtrain recognize fra scans --pages --format hocr --output hocr").ok();
    dir.run("xmllint --noout --nonet hocr/page.hocr").ok();
}

#[test]
#[ignore = "needs the shared data"]
fn the_network_is_chosen_by_the_material() {
    let dir = scratch();
    for (set, preset) in [("hand", "best"), ("fraktur", "balanced"), ("arabic", "balanced"), ("layout", "balanced")] {
        let flags = format!("--max-lines 1 --held-out 0.005 --output {set}");
        dir.run(&format!("ocrtrain train data/{set}/train {flags}")).ok().says(&format!("{preset}, chosen"));
    }
}
