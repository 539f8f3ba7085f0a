//! Vertical, right-to-left and combining text, from rendering to reading.

use crate::support::{Scratch, digits};

#[test]
fn a_vertical_line_is_turned_when_it_is_said_to_be_one() {
    let dir = Scratch::new();
    dir.pair("tall/line", (120, 3200), "一二三四五六七八九十");
    dir.train("tall --output out").exits(1).says("looks vertical").says("--vertical");
    dir.train("tall --vertical --output out --max-lines 4").ok().says("1 line, 0 skipped");
    dir.run("ocrtrain extract tall --vertical --output records").ok();
    for line in [&dir.lines("records")[0], &dir.lines("records")[0].as_vertical().unwrap()] {
        assert!(line.is_vertical() && line.size() == (3200, 120));
    }
}

#[test]
fn a_model_trained_on_vertical_lines_reads_a_vertical_page() {
    let dir = Scratch::new();
    dir.write("numbers", digits());
    dir.write("unseen", "90817 26354 40\n5511 7038\n");
    let style = "--font 'DejaVu Sans' --writing-mode vertical-upright";
    dir.train(&format!("--text numbers {style} --degrade 0 --output out --max-lines 2500 --learning-rate 0.006")).ok();
    let outputs = "--outputbase page --page-size 400x1200 --line-images flat";
    dir.run(&format!("ocrtrain render --text unseen {style} --keep-line-breaks {outputs}")).ok();
    assert!(dir.lines("page.tif").iter().all(|line| line.is_vertical() && line.size().0 > 10 * line.size().1));
    assert!(dir.run("ocrtrain eval out page.tif --json").json()["cer"].as_f64().unwrap() < 10.0);

    let flat = "flat/page.DejaVu_Sans.exp0_000001.png";
    image::open(dir.path(flat)).unwrap().rotate90().save(dir.path("standing.png")).unwrap();
    let read = |arguments: &str| dir.run(&format!("ocrtrain recognize out {arguments}")).ok().out;
    assert!(read(flat) == read("standing.png --vertical") && read(flat) != read("standing.png"));
}

#[test]
fn unusual_clusters_are_kept_exactly_in_every_mode() {
    let dir = Scratch::new();
    let texts = ["ଦ୍ୱୈତ", "q\u{323}\u{307}", "ि का"];
    for (index, text) in texts.iter().enumerate() {
        dir.pair(&format!("lines/{index}"), (300, 36), text);
    }
    dir.pair("boxed", (300, 36), "");
    std::fs::remove_file(dir.path("boxed.gt.txt")).unwrap();
    dir.write("boxed.box", "क 4 4 90 30 0\nि 90 4 150 30 0\n  150 4 170 30 0\nी 170 4 290 30 0\n");
    for (mode, entries) in [(1, 6), (2, 12), (3, 12)] {
        dir.run(&format!("ocrtrain extract lines --norm-mode {mode} --output {mode}"))
            .ok()
            .prints(&format!("3 lines, {entries} characters"));
        assert_eq!(dir.texts(&mode.to_string()), texts);
        dir.train(&format!("lines boxed.png --norm-mode {mode} --output run{mode} --max-lines 4"))
            .ok()
            .says("4 lines, 0 skipped");
    }
    assert_eq!(dir.texts("boxed.png"), ["कि ी"]);

    dir.write("text", texts[1]);
    dir.run("ocrtrain render --text text --outputbase page --page-size 600x300").ok();
    assert!(dir.text("page.box").starts_with("q\u{323}\u{307} "));
}

#[test]
fn the_default_fonts_draw_all_of_every_built_in_text() {
    let dir = Scratch::new();
    for (language, sample) in
        [("ara", "ضظغ٧؟"), ("deu", "äÖß„"), ("ell", "ξΨϋά"), ("fra", "çœÉ«"), ("heb", "ףץ₪"), ("rus", "ёЩъ№")]
    {
        let run =
            dir.train(&format!("--lang {language} --output {language} --max-lines 8")).ok().says("held-out lines");
        assert!(!run.err.contains("left out"), "{}", run.err);
        assert!(dir.model(&format!("{language}/model.traineddata")).codec().encode(sample).is_ok(), "{language}");
    }
}
