//! `draft`, `align` and `recognize` on pages that come with their lines, for which no Tesseract is needed.

use std::fs;

use serde_json::json;

use crate::support::{Output, Scratch, finish, sample};

pub const DRAFT: &str = "draft scans --model model --output lines";

/// An untrained model in `model`, and a page with three lines in `scans`.
pub fn scratch() -> Scratch {
    let dir = Scratch::new();
    dir.pair("seed/line", (200, 30), "abc");
    dir.train("seed --output model --max-lines 0").ok();
    write_page(&dir, "scans/page one", &[10, 50, 90]);
    dir
}

/// Writes a page whose every row of pixels is different, and ALTO with a line at each of these heights.
pub fn write_page(dir: &Scratch, name: &str, tops: &[u32]) {
    let line = |top| format!(r#"<TextLine HPOS="10" VPOS="{top}" WIDTH="280" HEIGHT="24"/>"#);
    let lines: String = tops.iter().map(line).collect();
    dir.write(&format!("{name}.xml"), format!(r#"<alto><Page WIDTH="300" HEIGHT="160">{lines}</Page></alto>"#));
    let shade = |x: u32, y: u32| image::Luma([if x % 9 < 4 { y as u8 } else { 255 }]);
    image::GrayImage::from_fn(300, 160, shade).save(dir.path(&format!("{name}.png"))).unwrap();
}

pub fn without_tesseract(dir: &Scratch, arguments: &str) -> Output {
    finish(dir.command(&format!("ocrtrain {arguments}")).env("PATH", ""))
}

#[test]
fn a_draft_is_never_trained_on() {
    let dir = scratch();
    without_tesseract(&dir, DRAFT).ok().prints("3 lines on 1 page").says("1/1  scans/page one.png: 3 drafts");
    let mut expected = vec!["page one.draft.json".to_owned()];
    expected.extend((1..=3).flat_map(|line| [".png", ".pred.txt"].map(|suffix| format!("page one_00{line}{suffix}"))));
    assert_eq!(dir.names("lines"), expected);
    dir.train("lines --output run --max-lines 8").exits(1).says("it is a draft, which is never trained on");
}

#[test]
fn drafting_again_leaves_every_correction_alone_even_if_the_lines_are_cut_otherwise() {
    let dir = scratch();
    write_page(&dir, "scans/page one", &[35, 65, 95, 125]);
    without_tesseract(&dir, DRAFT).ok();
    dir.write("lines/page one_001.gt.txt", "typed");
    dir.write("lines/page one_002.pred.txt", "edited in place");
    dir.write("lines/page one_003.unusable", "");
    let settled = ["1.png", "1.gt.txt", "2.png", "2.pred.txt", "3.png"];
    let contents = || settled.map(|file| dir.read(&format!("lines/page one_00{file}")));
    let before = contents();

    write_page(&dir, "scans/page one", &[2, 36, 66, 96]);
    let summary = without_tesseract(&dir, &format!("{DRAFT} --json")).json();
    assert_eq!((&summary["untouched"], &summary["drafts"]), (&json!(3), &json!(1)));
    assert_eq!(contents(), before);
    let images: Vec<String> = dir.names("lines").into_iter().filter(|name| name.contains(".png")).collect();
    assert_eq!(images, [1, 2, 3, 5].map(|line| format!("page one_00{line}.png")));

    fs::remove_file(dir.path("lines/page one.draft.json")).unwrap();
    without_tesseract(&dir, DRAFT).ok();
    assert_eq!(contents()[..2], before[..2]);
}

#[test]
fn another_page_of_the_same_name_does_not_take_over_corrected_lines() {
    let dir = scratch();
    without_tesseract(&dir, DRAFT).ok();
    dir.write("lines/page one_001.gt.txt", "typed");
    image::GrayImage::new(300, 160).save(dir.path("scans/page one.png")).unwrap();
    without_tesseract(&dir, DRAFT).exits(1).says("corrected lines of the page that it was");
}

#[test]
fn pages_of_one_name_in_two_folders_are_told_apart() {
    let dir = scratch();
    write_page(&dir, "scans/second/page one", &[10]);
    without_tesseract(&dir, "draft scans 'scans/page one.xml' --model model --output lines")
        .ok()
        .prints("4 lines on 2");
    assert!(dir.path("lines/second_page one_001.png").exists() && dir.path("lines/scans_page one_003.png").exists());
}

#[test]
fn a_page_that_cannot_be_used_is_named_and_spoils_no_other() {
    let dir = scratch();
    write_page(&dir, "scans/torn", &[10]);
    dir.write("scans/torn.png", "not a picture");
    write_page(&dir, "scans/white", &[]);
    let output = without_tesseract(&dir, DRAFT).exits(1).prints("3 lines on 2 pages");
    output.says("scans/torn.png: cannot decode").says("white.png: no line of text was found").says("1 page could not");
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let dir = scratch();
    dir.pair("bare", (300, 100), "a");
    dir.write("cut.pdf", "%PDF-1.4\n1 0 obj");
    dir.write("junk.pdf", "%PDF-1.4\njunk\n%%EOF");
    dir.write("empty.txt", " \n");
    for (command, cause) in [
        ("draft bare.png --segmenter tesseract", "Tesseract is needed to find the lines"),
        ("draft cut.pdf", "cut.pdf: it is not a whole PDF"),
        ("draft junk.pdf", "junk.pdf: the PDF is damaged"),
        ("draft empty.txt", "it is not a page"),
        ("align scans --text empty.txt", "empty.txt: it has no text"),
    ] {
        without_tesseract(&dir, &format!("{command} --model model --output lines")).exits(1).says(cause);
        assert!(!dir.path("lines").exists());
    }
    without_tesseract(&dir, "eval model bare.png --pages").exits(1).says("Tesseract is needed to read whole pages");
}

#[test]
fn a_text_that_does_not_match_gives_no_ground_truth() {
    let dir = scratch();
    dir.write("other.txt", "It was a bright cold day in another book altogether.");
    without_tesseract(&dir, "align scans --text other.txt --model model --output lines")
        .exits(1)
        .says("no line of the");
    assert!(dir.names("lines").iter().all(|name| !name.ends_with(".gt.txt")));
}

#[test]
fn every_version_of_a_pages_record_is_read_and_a_later_one_is_refused() {
    let dir = scratch();
    write_page(&dir, "page", &[10]);
    let draft = "draft page.png --model model --output lines";
    // Version 1 cannot say whether an image is still the one that was cut, so the image stays.
    dir.write("lines/page.draft.json", sample("v1/page.draft.json"));
    dir.write("lines/page_002.png", "an image that the user may have edited");
    without_tesseract(&dir, draft).exits(1).says("it has changed");

    let record = String::from_utf8(sample("v2/page.draft.json")).unwrap();
    fs::remove_file(dir.path("lines/page_002.png")).unwrap();
    dir.write("lines/page.draft.json", &record);
    without_tesseract(&dir, draft).ok();

    dir.write("lines/page.draft.json", record.replace("\"version\":2", "\"version\":3"));
    without_tesseract(&dir, draft).exits(1).says("upgrade ocrtrain");
}

#[test]
fn every_format_of_recognize_has_the_same_text() {
    let dir = Scratch::new();
    dir.write("model/model.traineddata", sample("stock/latin-tiny-float.traineddata"));
    dir.digit_lines("digits & <co>", 0..2);
    let images = "'digits & <co>/0.png' 'digits & <co>/1.png'";
    let text = dir.run(&format!("ocrtrain recognize model {images}")).ok().out;
    dir.write("rows", dir.run(&format!("ocrtrain recognize model {images} --format json")).ok().out);
    for (row, text) in dir.rows("rows").iter().zip(text.lines()) {
        let characters = row["characters"].as_array().unwrap();
        assert_eq!(characters.iter().map(|character| character["text"].as_str().unwrap()).collect::<String>(), text);
        assert!(!text.is_empty() && row["text"] == text && row["confidence"].is_f64());
    }
    for format in ["alto", "page"] {
        dir.run(&format!("ocrtrain recognize model {images} --format {format} --output {format}")).ok();
        assert_eq!(dir.texts(format), text.lines().collect::<Vec<_>>());
    }
    dir.run(&format!("ocrtrain recognize model {images} --format page")).exits(2).says("add --output");
}
