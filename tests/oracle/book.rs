//! From the scans of a real typescript and its running text to a better model.

use std::collections::HashSet;

use ocrtrain_layout::PageLayout;
use ocrtrain_text::{ErrorCounts, Order, clean_line};
use serde_json::Value;

use crate::support::{Scratch, repository};
use crate::{FONTS, assert_cer, scratch};

const PAGE: &str = "data/book/train/pages/28_674fd_default.jpg";
const TEXT: &str = "data/book/train/text/28_674fd_default.txt";

fn transcriptions(dir: &Scratch, folder: &str) -> Vec<String> {
    let names = dir.names(folder).into_iter().filter(|name| name.ends_with(".gt.txt"));
    names.map(|name| dir.text(&format!("{folder}/{name}")).trim().to_owned()).collect()
}

/// The transcribed lines of the training pages, without the marks for underlining, insertions and deletions.
fn true_lines(dir: &Scratch) -> Vec<String> {
    let mut lines = Vec::new();
    for page in dir.names("data/book/train/pages") {
        let layout = PageLayout::open(&dir.path(&format!("data/book/alto/{page}")).with_extension("xml")).unwrap();
        let without_marks = |text: &str| clean_line(&text.replace(['_', '^', '⟦', '⟧', '~'], ""), Order::Logical);
        lines.extend(layout[0].texts().map(without_marks).filter(|text| !text.is_empty()));
    }
    lines
}

#[test]
#[ignore = "needs Tesseract and the shared data"]
fn aligned_lines_are_right_and_make_a_better_model() {
    let dir = scratch();
    dir.run("ocrtrain align data/book/train/pages --text data/book/train/text --model fra --output lines").ok();
    let truth = true_lines(&dir);
    let known: HashSet<&String> = truth.iter().collect();
    let kept = transcriptions(&dir, "lines");
    let wrong: Vec<&String> = kept.iter().filter(|line| !known.contains(line)).collect();
    assert!(100 * kept.len() >= 80 * truth.len(), "{} of {} lines were kept", kept.len(), truth.len());
    assert!(100 * wrong.len() <= 3 * kept.len(), "{wrong:#?}");

    dir.run("ocrtrain train lines --from fra --max-lines 800 --output run").ok();
    let scores = dir.run("ocrtrain eval run data/book/eval/pages --pages --compare fra --json").json();
    let before = scores["compared"][0]["cer"].as_f64().unwrap();
    assert_cer("the stock model", before, 3.4);
    assert_cer("the trained model", scores["cer"].as_f64().unwrap(), 2.3);
}

#[test]
#[ignore = "needs Tesseract and the shared data"]
fn the_error_on_a_page_is_that_of_tesseracts_own_output() {
    let dir = scratch();
    let mut expected = ErrorCounts::default();
    let printed = dir.run(&format!("tesseract {PAGE} - -l fra")).ok().out;
    expected.add(&clean_line(&dir.text(TEXT), Order::Logical), &clean_line(&printed, Order::Logical));
    for truth in [format!("--text {TEXT}"), "data/book/alto/28_674fd_default.xml --text data/book/train/text".into()] {
        assert_eq!(dir.run(&format!("ocrtrain eval fra {PAGE} {truth} --pages --json")).json()["cer"], expected.cer());
    }

    // The stock model takes most of this typewriter's full stops for commas.
    dir.write("rules", ", -> .\n");
    let gate = format!("ocrtrain eval fra {PAGE} --text {TEXT} --pages --fail-above {}", expected.cer() - 0.01);
    dir.run(&gate).exits(1).says("--fail-above");
    dir.run(&format!("{gate} --rules rules")).ok();
}

/// Two columns of a text, each as one TIFF page, and side by side as `columns.png`.
fn render_columns(dir: &Scratch) {
    let corpus = std::fs::read_to_string(repository("langdata/eng/eng.training_text")).unwrap();
    dir.write("text.txt", corpus.split_whitespace().take(150).collect::<Vec<_>>().join(" "));
    dir.run(&format!(
        "ocrtrain render --text text.txt --outputbase column --fonts-dir {FONTS} --font 'Liberation Serif' \
         --page-size 800x800 --margin 60 --resolution 200"
    ))
    .ok();
    dir.run("convert column.tif +append +repage columns.png").ok();
}

#[test]
#[ignore = "needs Tesseract, ImageMagick, libtiff and qpdf"]
fn every_kind_of_page_gives_the_printed_lines() {
    let dir = scratch();
    render_columns(&dir);
    let printed = dir.texts("column.tif");
    dir.run("tiff2pdf -o fax.pdf column.tif").ok();
    dir.run("tesseract columns.png searchable -l eng pdf hocr").ok();
    dir.run("cp columns.png boxed.png").ok();
    dir.run("mv searchable.hocr boxed.hocr").ok();
    dir.run("convert columns.png -rotate 90 -orient LeftBottom turned.tif").ok();

    for pages in ["column.tif", "columns.png", "fax.pdf", "searchable.pdf", "boxed.png", "turned.tif"] {
        let folder = format!("lines of {pages}");
        dir.run(&format!("ocrtrain align {pages} --text text.txt --model eng --output '{folder}'")).ok();
        let kept = transcriptions(&dir, &folder);
        assert!(kept.iter().all(|line| printed.contains(line)), "{pages}: {kept:#?}");
        assert!(10 * kept.len() >= 9 * printed.len(), "{pages}: {} of {}", kept.len(), printed.len());
    }

    dir.run("qpdf --encrypt secret secret 256 -- fax.pdf locked.pdf").ok();
    dir.run("ocrtrain draft locked.pdf --model eng --output refused").exits(1).says("locked.pdf: the PDF is encrypted");
    dir.run("convert -size 800x800 xc:white blank.png").ok();
    dir.run("ocrtrain align blank.png --text text.txt --model eng --output refused").exits(1).says("it may be blank");
    dir.run(&format!("ocrtrain align columns.png --text {TEXT} --model eng --output other"))
        .exits(1)
        .says("no line of");
    assert!(!dir.path("refused").exists() && transcriptions(&dir, "other").is_empty());
}

#[test]
#[ignore = "needs Tesseract and the shared data"]
fn the_least_sure_fifth_of_the_lines_holds_more_than_a_third_of_the_errors() {
    let dir = scratch();
    let lines = dir.lines("data/fraktur/eval");
    let images: Vec<&str> = lines.iter().map(|line| line.origin().path()).collect();
    let images = shlex::try_join(images).unwrap();
    dir.write("rows", dir.run(&format!("ocrtrain recognize frk --format json {images}")).ok().out);
    let confidence_and_edits = |(row, line): (Value, &ocrtrain_data::Line)| {
        let mut errors = ErrorCounts::default();
        errors.add(line.text(), row["text"].as_str().unwrap());
        (row["confidence"].as_f64().unwrap(), errors.character_edits())
    };
    let mut ranked: Vec<(f64, usize)> = dir.rows("rows").into_iter().zip(&lines).map(confidence_and_edits).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let edits = |lines: &[(f64, usize)]| lines.iter().map(|&(_, edits)| edits).sum::<usize>();
    assert!(100 * edits(&ranked[..ranked.len() / 5]) >= 35 * edits(&ranked));
}
