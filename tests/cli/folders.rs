//! Folders in which several files describe the same lines.

use ocrtrain_files::Kind;

use crate::support::Scratch;

#[test]
fn a_box_file_beside_a_transcription_says_where_the_text_is() {
    let dir = Scratch::new();
    let render = |text: &str| {
        dir.write("text", text);
        dir.run("ocrtrain render --text text --keep-line-breaks --page-size 1800x600 --outputbase lines/a").ok();
        dir.write("lines/a.gt.txt", text);
    };
    let hashes = |input: &str| dir.lines(input).iter().map(|line| line.image_hash()).collect::<Vec<_>>();
    for text in ["12 34\n56 78\n", "12 34\n"] {
        render(text);
        assert_eq!(dir.texts("lines"), text.lines().collect::<Vec<_>>());
        for input in ["lines", "lines/a.tif", "lines/a.gt.txt"] {
            assert!(hashes(input) == hashes("lines/a.box") && dir.warnings(input).is_empty(), "{input}");
        }
    }
    dir.write("lines/a.gt.txt", "12 35");
    assert!(dir.texts("lines") == ["12 35"] && dir.warnings("lines") == [Kind::Conflicting]);

    // These are boxes as tesstrain writes them, from before the image was enlarged and the text corrected.
    dir.write("lines/a.box", "1 0 0 450 150 0\n\t 0 0 450 150 0\n");
    assert!(dir.lines("lines")[0].size() == (1800, 600) && dir.warnings("lines").is_empty());
}

#[test]
fn boxes_without_spaces_are_warned_of() {
    let dir = Scratch::new();
    dir.write("text", "two words\n");
    dir.run("ocrtrain render --text text --page-size 900x400 --outputbase a").ok();
    assert_eq!(dir.warnings("a.box"), []);
    let boxes = dir.text("a.box");
    dir.write("a.box", boxes.lines().filter(|row| !row.starts_with(' ')).collect::<Vec<_>>().join("\n"));
    dir.run("ocrtrain extract a.box --output out").ok().says("warning: a.box: it has no spaces");
}

#[test]
fn the_plain_image_is_preferred_and_an_unread_kind_of_text_is_named() {
    let dir = Scratch::new();
    dir.pair("a", (200, 36), "12");
    dir.pair("b", (300, 36), "34");
    dir.write("a.bin.png", dir.read("b.png"));
    std::fs::rename(dir.path("b.gt.txt"), dir.path("b.hocr")).unwrap();
    let dataset = dir.dataset("");
    assert!(dataset.lines[0].size() == (200, 36) && dataset.skipped[0].to_string().contains("is hOCR"));
}

#[test]
fn records_do_not_hide_lines_that_were_added_or_corrected_since() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..4);
    dir.digit_lines("elsewhere", 4..6);
    let extract = |inputs: &str| dir.run(&format!("ocrtrain extract {inputs} --lstmf --output lines")).ok();
    extract("lines elsewhere");
    assert!(dir.lines("lines").len() == 6 && dir.warnings("lines").is_empty());

    dir.digit_lines("lines/more", 6..8);
    dir.write("lines/0.gt.txt", "corrected");
    let texts = dir.texts("lines");
    assert!(texts.len() == 8 && texts.contains(&"corrected".into()) && dir.warnings("lines") == [Kind::Conflicting]);
    extract("lines").says("3 lines came from the newer files");
    assert!(dir.texts("lines") == texts && dir.warnings("lines").is_empty());
    assert_eq!(dir.dataset("").lines.len(), 8, "within another input, the files are read and the records are not");
}

#[cfg(unix)]
#[test]
fn a_folder_is_read_once_and_by_its_own_path_however_many_links_lead_to_it() {
    let dir = Scratch::new();
    for from in 0..12 {
        dir.write(&format!("all/{from}/notes"), "");
        for to in 0..12 {
            std::os::unix::fs::symlink(format!("../{to}"), dir.path(&format!("all/{from}/to {to}"))).unwrap();
        }
    }
    dir.pair("all/9/a", (200, 36), "12");
    dir.pair("outside/b", (300, 36), "34");
    std::os::unix::fs::symlink("../outside", dir.path("all/in")).unwrap();
    let lines = dir.lines("all");
    assert!(lines.len() == 2 && lines[0].origin().path().ends_with("all/9/a.png"));
}

#[test]
fn a_huge_image_is_refused_unread() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata"]);
    std::fs::File::create(dir.path("huge.png")).unwrap().set_len(801 << 20).unwrap();
    dir.run("ocrtrain recognize latin-tiny-int.traineddata huge.png").exits(1).says("the limit for such a file");
}
