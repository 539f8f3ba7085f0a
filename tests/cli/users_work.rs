//! What a user has made or given is never replaced or shadowed, whichever command comes next.

use crate::drafts::{DRAFT, scratch, without_tesseract, write_page};
use crate::support::{Scratch, sample};

#[test]
fn an_edited_image_outlasts_a_second_draft_even_in_a_copy_of_the_folder() {
    let dir = scratch();
    without_tesseract(&dir, DRAFT).ok();
    dir.pair("cleaned", (280, 24), "unused");
    dir.write("lines/page one_002.png", dir.read("cleaned.png"));
    for name in dir.names("lines") {
        dir.write(&format!("copy/{name}"), dir.read(&format!("lines/{name}")));
    }
    for folder in ["lines", "copy"] {
        let drafted = without_tesseract(&dir, &format!("draft scans --model model --output {folder} --json")).json();
        assert_eq!(drafted["untouched"], 1);
        assert!(dir.read(&format!("{folder}/page one_002.png")) == dir.read("cleaned.png"));
    }
}

#[test]
fn a_page_keeps_its_lines_when_a_namesake_joins_it() {
    let dir = scratch();
    without_tesseract(&dir, DRAFT).ok();
    dir.write("lines/page one_001.gt.txt", "typed");
    write_page(&dir, "scans/another volume/page one", &[20]);
    let mut other = image::open(dir.path("scans/page one.png")).unwrap();
    other.invert();
    other.save(dir.path("scans/another volume/page one.png")).unwrap();

    let drafted = without_tesseract(&dir, &format!("{DRAFT} --json")).json();
    assert!(drafted["untouched"] == 1 && drafted["drafts"] == 3, "{drafted}");
    assert_eq!(dir.dataset("lines").lines.iter().map(|line| line.text()).collect::<Vec<_>>(), ["typed"]);
    assert_eq!(dir.names("lines").iter().filter(|name| name.ends_with(".png")).count(), 4);
}

#[test]
fn a_page_is_not_replaced_by_a_line_of_the_same_name() {
    let dir = scratch();
    write_page(&dir, "scans/page one_001", &[20]);
    let page = dir.read("scans/page one_001.png");
    without_tesseract(&dir, "draft scans --model model --output scans");
    assert!(dir.read("scans/page one_001.png") == page);
}

#[test]
fn a_models_reading_neither_replaces_nor_hides_a_transcription() {
    let dir = Scratch::new();
    dir.write("model/model.traineddata", sample("stock/latin-tiny-float.traineddata"));
    dir.digit_lines("lines", 0..1);
    let truth = dir.texts("lines");
    dir.run("ocrtrain recognize model lines/0.png --format page --output lines");
    assert_eq!(dir.texts("lines"), truth);

    let alto = r#"<alto><Page><TextLine HPOS="0" VPOS="0" WIDTH="90" HEIGHT="20"><String CONTENT="typed"/></TextLine></Page></alto>"#;
    dir.pair("xml/page", (200, 30), "unused");
    std::fs::remove_file(dir.path("xml/page.gt.txt")).unwrap();
    dir.write("xml/page.xml", alto);
    dir.run("ocrtrain recognize model xml/page.png --format alto --output xml").exits(1);
    assert_eq!(dir.text("xml/page.xml"), alto);
}

#[test]
fn a_line_that_is_marked_as_unusable_is_left_out_whatever_holds_its_text() {
    let dir = Scratch::new();
    dir.pair("set/a", (200, 30), "kept");
    dir.pair("set/b", (210, 30), "marked");
    for name in ["a", "b"] {
        std::fs::rename(dir.path(&format!("set/{name}.gt.txt")), dir.path(&format!("set/{name}.txt"))).unwrap();
    }
    dir.write("rows.csv", "image,text\nset/a.png,kept\nset/b.png,marked\n");
    dir.write("set/b.unusable", "");
    for input in ["set", "rows.csv"] {
        assert_eq!(dir.dataset(input).lines.iter().map(|line| line.text()).collect::<Vec<_>>(), ["kept"], "{input}");
    }
}

#[test]
fn a_run_may_be_named_like_the_installed_model_that_it_starts_from() {
    let dir = Scratch::new();
    dir.write("tessdata/tiny.traineddata", sample("stock/latin-tiny-float.traineddata"));
    dir.digit_lines("lines", 0..4);
    for flags in ["--max-lines 8", "--max-lines 16 --resume"] {
        let mut command = dir.command(&format!("ocrtrain train lines --from tiny --output tiny {flags}"));
        crate::support::finish(command.env("TESSDATA_PREFIX", dir.path("tessdata"))).ok();
    }
    assert_eq!(dir.summary("tiny")["lines_trained"], 16);
}
