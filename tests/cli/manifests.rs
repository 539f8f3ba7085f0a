//! Data sets in the forms that other trainers use, and character rules.

use std::fs;

use ocrtrain_files::Kind;

use crate::support::{Scratch, sample};

const TEXTS: [&str; 4] = ["007", "He said, \"no\"; so", "\"Größe\"", "1,5 | 2"];

/// Writes `set/img/0.png` and so on, with no transcriptions, and the same lines as pairs in `pairs`.
fn images(dir: &Scratch) {
    for (index, text) in TEXTS.iter().enumerate() {
        dir.pair(&format!("pairs/{index}"), (300 + 10 * index as u32, 36), text);
        dir.write(&format!("set/img/{index}.png"), dir.read(&format!("pairs/{index}.png")));
    }
}

fn rows(row: impl Fn(String, &str) -> String) -> String {
    TEXTS.iter().enumerate().map(|(index, text)| row(format!("img/{index}.png"), text) + "\n").collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn content(dir: &Scratch, input: &str) -> Vec<(String, u64)> {
    dir.lines(input).iter().map(|line| (line.text().to_owned(), line.image_hash())).collect()
}

#[test]
fn every_kind_of_manifest_gives_the_lines_and_the_score_of_the_folder() {
    let dir = Scratch::new();
    images(&dir);
    let json = |image, text: &str| serde_json::json!({ "id": 1, "file_name": image, "text": text }).to_string();
    let csv = rows(|image, text| format!("{image},{}", quoted(text)));
    let manifests = [
        ("plain.csv", format!("file_name,text\n{csv}")),
        ("headless.csv", csv.clone()),
        ("easyocr.csv", "filename,words\n".to_owned() + &rows(|image, text| format!("{image},{}", quoted(text)))),
        ("paddle.txt", rows(|image, text| format!("{image}\t{text}"))),
        (
            "sheet.tsv",
            "Image\tLabel\n".to_owned() + &rows(|image, text| format!("{}\t{}", quoted(&image), quoted(text))),
        ),
        ("typed.csv", "image, text\n".to_owned() + &rows(|image, text| format!("{image}, {}", quoted(text)))),
        ("metadata.jsonl", rows(json)),
        (
            "excel.csv",
            "\u{FEFF}sep=;\r\nMeters;;;\r\n;;;\r\nText;Notes;File Name;\r\n".to_owned()
                + &rows(|image, text| {
                    format!("{};x;{};\r", quoted(text), image.replace("/", "\\").replace("png", "PNG"))
                }),
        ),
    ];
    dir.train("pairs --output run --max-lines 1").ok();
    let score = |input: &str| dir.run(&format!("ocrtrain eval run {input} --json --top 0")).json();
    for (name, text) in manifests {
        let path = format!("set/{name}");
        dir.write(&path, text);
        assert_eq!(content(&dir, &path), content(&dir, "pairs"), "{name}");
        assert_eq!(score(&path), score("pairs"), "{name}");
    }
    assert_eq!(content(&dir, "set"), content(&dir, "pairs"));
}

#[test]
fn easyocr_quotes_nothing_and_a_stray_quotation_mark_swallows_no_row() {
    let dir = Scratch::new();
    images(&dir);
    dir.write(
        "set/labels.csv",
        "filename,words\nimg/0.png,\"Well, she\nimg/1.png,a,b,\nimg/2.png,said\"\nimg/3.png,5\" disk",
    );
    assert_eq!(dir.texts("set"), ["\"Well, she", "a,b,", "said\"", "5\" disk"]);
}

#[test]
fn a_folder_with_pairs_and_a_manifest_gives_each_line_once() {
    let dir = Scratch::new();
    images(&dir);
    dir.write("set/metadata.csv", "file_name,text\n".to_owned() + &rows(|image, _| format!("{image},listed")));
    dir.write("set/img/0.gt.txt", "own");
    assert_eq!(dir.texts("set"), ["own", "listed", "listed", "listed"]);
}

#[test]
fn every_bad_row_is_named_with_its_line() {
    let dir = Scratch::new();
    images(&dir);
    let rows =
        "file,text\nimg/0.png,a\n\nimg/gone.png,b\nimg/1.png,\nimg/2.png\nimg/3.png,c,d\nimg/3.png,\"e\nf\"\n,g\n";
    dir.write("set/rows.csv", rows);
    dir.run("ocrtrain extract set/rows.csv --output out")
        .ok()
        .prints("1 line, 2 characters, 6 skipped")
        .says("rows.csv, text line 4: there is no image set/img/gone.png")
        .says("text line 5: the transcription is empty")
        .says("text line 6: the row lacks its image or its text")
        .says("text line 7: the row has 3 fields")
        .says("text line 8: the row has several lines")
        .says("text line 10: the row names no image");

    let objects = "{\"image\": \"img/0.png\", \"label\": 42}\n{\"image\": \"img/1.png\", \"label\": 1.50}\n{\"ima\n";
    dir.write("set/rows.jsonl", objects);
    let dataset = dir.dataset("set/rows.jsonl");
    assert_eq!((dataset.lines[0].text(), dataset.skipped.len()), ("42", 2));
}

#[test]
fn json_lines_need_not_begin_with_a_whole_row_but_cannot_be_an_array() {
    let dir = Scratch::new();
    images(&dir);
    let whole = r#"{"image": "img/1.png", "text": "b"}"#;
    dir.write("set/rows.jsonl", format!("// meters\n{{\"image\": \"img/0.png\"}}\n{whole}\n"));
    let dataset = dir.dataset("set/rows.jsonl");
    assert_eq!((dataset.lines[0].text(), dataset.skipped.len()), ("b", 2));

    dir.write("set/rows.json", format!("[\n{whole}\n]"));
    dir.run("ocrtrain extract set/rows.json --output out").exits(1).says("save it as JSON Lines");
}

#[test]
fn an_ambiguous_header_is_refused_until_a_flag_settles_it() {
    let dir = Scratch::new();
    images(&dir);
    dir.write("set/both.csv", "scan,crop,text,label\nimg/0.png,img/1.png,first,second\n");
    dir.run("ocrtrain check set/both.csv")
        .exits(1)
        .says("\"scan\", \"crop\" may hold the images")
        .says("--image-column");
    dir.run("ocrtrain check set/both.csv --image-column crop").exits(1).says("choose one with --text-column");
    dir.run("ocrtrain check set/both.csv --image-column 2 --text-column nope").exits(1).says("no column \"nope\"");
    dir.run("ocrtrain extract set/both.csv --image-column 2 --text-column LABEL --line-images out").ok();
    assert_eq!(dir.text("out/1.gt.txt"), "second\n");
    dir.run("ocrtrain check pairs --text-column label").exits(2).says("no input is one");
}

#[test]
fn a_plain_text_file_is_a_transcription_only_where_there_is_no_other() {
    let dir = Scratch::new();
    for name in ["own", "plain", "drafted"] {
        dir.pair(&format!("gt/{name}"), (200, 36), name);
    }
    dir.write("gt/own.txt", "an OCR result");
    dir.write("gt/lost.txt", "its image is gone");
    fs::rename(dir.path("gt/plain.gt.txt"), dir.path("gt/Plain.TXT")).unwrap();
    fs::rename(dir.path("gt/drafted.gt.txt"), dir.path("gt/drafted.pred.txt")).unwrap();
    let dataset = dir.dataset("gt");
    assert_eq!(dataset.lines.iter().map(|line| line.text()).collect::<Vec<_>>(), ["own", "plain"]);
    assert!(dataset.skipped.len() == 1 && dataset.skipped[0].origin.path().ends_with("drafted.png"));
    assert_eq!(dir.warnings("gt"), [Kind::NoPartner]);
    for named in ["gt/plain.png", "gt/Plain.TXT"] {
        assert_eq!(dir.texts(named), ["plain"]);
    }
}

#[test]
fn a_file_that_kraken_wrote_gives_its_lines() {
    let dir = Scratch::new();
    dir.write("kraken.arrow", sample("kraken/lines.arrow"));
    dir.copy(&["kraken/0.png", "kraken/0.gt.txt", "kraken/1.png", "kraken/1.gt.txt"]);
    assert_eq!(content(&dir, "kraken.arrow"), content(&dir, ""));
    assert_eq!(dir.texts("kraken.arrow").len(), 2);
}

#[test]
fn extract_writes_any_input_as_pairs_with_distinct_names() {
    let dir = Scratch::new();
    images(&dir);
    dir.write("set/rows.txt", rows(|image, text| format!("{image}\t{text}")));
    dir.copy(&["stock/arabic.tif", "stock/arabic.box"]);
    dir.run("ocrtrain extract set/rows.txt pairs arabic.box --line-images out").ok().prints("10 lines");
    let visual = |inputs: &[&str]| {
        let lines = inputs.iter().flat_map(|input| dir.lines(input));
        let mut lines: Vec<_> = lines.map(|line| (line.visual_text(), line.image_hash())).collect();
        lines.sort();
        lines
    };
    assert_eq!(visual(&["out"]), visual(&["set/rows.txt", "pairs", "arabic.box"]));
    assert_eq!(dir.names("out").len(), 20);

    dir.run("ocrtrain extract pairs --output both --line-images").ok().prints("records");
    assert_eq!(content(&dir, "both"), content(&dir, "pairs"));
    dir.run("ocrtrain extract pairs --line-images pairs").exits(1).says("one of this command's inputs");
    dir.run("ocrtrain extract pairs --line-images more --lstmf").exits(2).says("add --output");
}

#[test]
fn rules_join_conventions_that_check_points_out() {
    let dir = Scratch::new();
    for (index, text) in ["it's", "he's", "it’s", "daſ", "¬"].iter().enumerate() {
        dir.pair(&format!("gt/{index}"), (200 + index as u32, 36), text);
    }
    dir.run("ocrtrain check gt").ok().prints("a file with the line: ’ -> '");
    dir.write("rules.txt", "\u{FEFF}’ -> '\r\nſ\ts\r\n¬ ->\r\n");
    let checked = dir.run("ocrtrain check gt --rules rules.txt").exits(1).prints("after the character rules");
    assert!(!checked.out.contains("look alike"), "{}", checked.out);

    dir.train("gt --rules rules.txt --output run --max-lines 1").ok();
    let model = dir.model("run/model.traineddata");
    assert!(model.codec().encode("it's das").is_ok() && model.codec().encode("ſ").is_err());
    dir.write("bad.txt", "a b\nc\n");
    dir.run("ocrtrain eval run gt --rules bad.txt").exits(1).says("bad.txt: line 2");
}

#[test]
fn lists_maps_and_rows_with_spaces_give_the_same_lines() {
    let dir = Scratch::new();
    images(&dir);
    let expected = content(&dir, "pairs");
    let map: serde_json::Map<_, _> =
        TEXTS.iter().enumerate().map(|(index, &text)| (format!("img/{index}.png"), text.into())).collect();
    dir.write("set/labels.json", serde_json::to_string(&map).unwrap());
    dir.write("set/spaced.txt", rows(|image, text| format!("{image} {text}")));
    dir.write("list.txt", "pairs/0.png\r\npairs/1.png\r\n\r\npairs/2.png\r\npairs/3.png");
    for manifest in ["set/labels.json", "set/spaced.txt", "list.txt"] {
        assert_eq!(content(&dir, manifest), expected, "{manifest}");
    }
}

#[test]
fn the_test_split_of_a_manifest_is_not_trained_on() {
    let dir = Scratch::new();
    images(&dir);
    dir.write("set/rows.csv", "image,text,Split\nimg/0.png,a,train\nimg/1.png,b,Train\nimg/2.png,x,test\n");
    dir.train("set/rows.csv --output run --max-lines 0").ok();
    dir.train("set/rows.csv --split all --output all --max-lines 0").ok();
    let alphabet_size =
        |run: &str| dir.model(&format!("{run}/model.traineddata")).codec().unicharset().printable().count();
    assert_eq!(alphabet_size("run") + 1, alphabet_size("all"));
    assert_eq!(dir.run("ocrtrain check set/rows.csv --split train --json").json()["lines"], 2);
    assert_eq!(dir.run("ocrtrain eval run set/rows.csv --json").json()["lines"], 1);
}
