//! Ground truth is read however it was saved, and lines that cannot be used are named.

use std::fs;

use crate::support::{Scratch, sample};

#[test]
fn bad_lines_are_named_and_counted_and_the_run_goes_on() {
    let dir = Scratch::new();
    dir.pair("gt/good", (200, 36), "ab");
    dir.pair("gt/empty", (200, 36), " \r\n");
    dir.pair("gt/two", (200, 36), "one\ntwo");
    dir.pair("gt/narrow", (30, 36), "abcdefghijklmnopqrst");
    dir.pair("gt/corrupt", (200, 36), "ab");
    dir.write("gt/corrupt.png", &dir.read("gt/corrupt.png")[..60]);
    dir.write("gt/lonely.gt.txt", "ab");
    dir.write("gt/\u{1B}[31m.png", dir.read("gt/good.png"));
    let run = dir.run("ocrtrain train gt --output out --max-lines 2").ok();
    run.says("empty.gt.txt: the transcription is empty")
        .says("two.gt.txt: it has 2 lines of text")
        .says("narrow.png: the 30 x 36 image is too narrow for its text: it needs 20 steps, has 10")
        .says("corrupt.png: cannot decode the image")
        .says("lonely.gt.txt: it has no image")
        .says("\\u{1b}[31m.png: it has no transcription");
    assert_eq!(dir.summary("out")["skipped"], 6);

    fs::remove_file(dir.path("gt/good.png")).unwrap();
    dir.run("ocrtrain train gt --output none").exits(1).says("no usable line");
    assert!(!dir.path("none").exists());
}

#[test]
fn a_new_character_grows_a_new_alphabet_and_is_named_once_for_a_fixed_one() {
    let dir = Scratch::new();
    dir.pair("gt/plain", (200, 36), "a b");
    dir.train("gt --output base --max-lines 1").ok();
    dir.pair("gt/pound", (200, 36), "ab £");
    dir.pair("gt/pound too", (200, 36), "£ba");
    dir.train("gt --output grown --max-lines 1").ok().says("3 lines, 0 skipped");
    dir.run("ocrtrain inspect grown").ok().prints("a b £");

    dir.run("ocrtrain train gt --from base --output tuned --max-lines 1").ok().says("3 lines, 0 skipped");

    let fixed = dir.train("gt --output base --resume --max-lines 2").ok();
    assert_eq!(fixed.err.matches("'£' (U+00A3)").count(), 1);
    fixed.says("pound.png").says("pound too.png").says("1 line, 2 skipped");
}

#[test]
fn a_very_wide_line_is_trained_on() {
    let dir = Scratch::new();
    dir.pair("gt/wide", (5000, 36), &"word ".repeat(80));
    dir.run("ocrtrain train gt --output out --max-lines 2").ok().says("loss");
    assert!(dir.summary("out")["lines_trained"] == 2 && dir.summary("out")["skipped"] == 0);
}

#[test]
fn a_missing_or_meaningless_input_fails() {
    let dir = Scratch::new();
    dir.write("notes.txt", "Not a list\nof files");
    fs::create_dir(dir.path("empty")).unwrap();
    for command in ["train --output out", "extract --output out"] {
        dir.run(&format!("ocrtrain {command} nowhere")).exits(1).says("nowhere: No such file");
        dir.run(&format!("ocrtrain {command} notes.txt")).exits(1).says("notes.txt: it is not a folder");
        dir.run(&format!("ocrtrain {command} empty")).exits(1).says("no ground truth found");
    }
}

#[test]
fn a_tesstrain_folder_gives_each_line_once() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.tif", "stock/latin.box", "stock/latin.lstmf"]);
    dir.pair("deep/er/line", (200, 36), "ab");
    dir.write("deep/er/line.box", "WordStr 0 0 200 36 0 #ab\n");
    dir.run("ocrtrain extract . --output records").ok().prints("5 lines").prints("0 skipped");
}

#[test]
fn files_as_people_save_them_give_the_same_records() {
    let dir = Scratch::new();
    dir.pair("clean/a", (200, 36), "café au lait");
    dir.write("messy/My Line.v2.BIN.PNG", dir.read("clean/a.png"));
    dir.write("messy/my line.v2.GT.txt", "\u{FEFF}cafe\u{301}  au lait\r\n\r\n");
    dir.write("lists/all.txt", "\u{FEFF}../messy/My Line.v2.BIN.PNG\r\n\r\n");
    let line = |input: &str| {
        let dataset = dir.dataset(input);
        assert!(dataset.skipped.is_empty() && dataset.lines.len() == 1, "{input}: {dataset:?}");
        (dataset.lines[0].text().to_owned(), dataset.lines[0].image().unwrap())
    };
    for input in ["messy", "messy/my line.v2.GT.txt", "lists/all.txt"] {
        assert_eq!(line(input), line("clean"));
    }
}

#[test]
fn every_way_of_saving_a_list_or_a_box_file_gives_the_same_lines() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.tif", "stock/latin.box", "stock/latin.lstmf"]);
    let texts = |input: &str| -> Vec<_> {
        dir.lines(input).iter().map(|line| (line.text().to_owned(), line.image_hash())).collect()
    };
    for (file, clean) in [("latin.box", dir.text("latin.box")), ("all.list", "latin.lstmf\n./latin.tif\n".into())] {
        dir.write(file, &clean);
        let expected = texts(file);
        let utf16 = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let variants = [
            format!("\u{FEFF}{clean}"),
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \n\n"),
            clean.trim_end().into(),
        ];
        for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            dir.write(file, bytes);
            assert_eq!(texts(file), expected, "{file}");
        }
    }
    let boxes = String::from_utf8(sample("stock/latin.box")).unwrap();
    let rows = boxes.lines().filter(|row| !row.starts_with('\t'));
    let without_line_ends: String = rows.map(|row| format!("{row}\n")).collect();
    let expected = texts("latin.box");
    dir.write("latin.box", without_line_ends);
    assert_eq!(texts("latin.box"), expected);
}

#[test]
fn a_list_names_its_missing_file_and_finds_the_others_from_either_folder() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.lstmf"]);
    dir.pair("lists/sub/my line", (200, 36), "ab");
    dir.write("lists/train.txt", "latin.lstmf\nsub\\my line.png\ngone.lstmf\n");
    dir.run("ocrtrain extract lists/train.txt --output out")
        .ok()
        .prints("5 lines")
        .says("gone.lstmf: it is listed in lists/train.txt but does not exist");
}

#[test]
fn every_image_type_is_paired_in_any_letter_case() {
    let dir = Scratch::new();
    dir.pair("line", (200, 36), "ab");
    let image = image::open(dir.path("line.png")).unwrap();
    let extensions = ["jpg", "JPEG", "PNG", "pgm", "pnm", "bmp", "webp", "nrm.png", "raw.png"];
    for (index, extension) in extensions.into_iter().enumerate() {
        dir.write(&format!("gt/x.{index}.gt.txt"), "ab");
        image.save(dir.path(&format!("gt/X.{index}.{extension}"))).unwrap();
    }
    dir.run("ocrtrain extract gt --output out").ok().prints("9 lines").prints("0 skipped");
}

#[test]
fn faint_and_tiny_lines_are_cut_by_their_boxes() {
    let dir = Scratch::new();
    image::GrayImage::from_fn(200, 100, |x, _| image::Luma([if x % 9 < 3 { 250 } else { 255 }]))
        .save(dir.path("page.png"))
        .unwrap();
    dir.write(
        "page.box",
        "WordStr 10 60 190 90 0 #faint\n\t 0 0 1 1 0\n. 10 10 13 13 0\n\t 0 0 1 1 0\nx 10 10 20 20 7\n",
    );
    dir.run("ocrtrain extract page.box --output out")
        .ok()
        .prints("2 lines")
        .says("text line 3: cannot decode the image: it has no page 7");
}

#[test]
#[cfg(target_os = "linux")]
fn input_past_a_limit_is_refused_within_200_megabytes() {
    let dir = Scratch::new();
    for name in ["huge-pnm", "huge-text", "long-text"] {
        dir.pair(&format!("gt/{name}"), (200, 36), "ab");
    }
    dir.pair("gt/wide", (40_000, 36), "ab");
    dir.write("gt/huge-pnm.png", "P5 60000 60000 255 ");
    dir.write("gt/long-text.gt.txt", "a".repeat(2001));
    dir.write("gt/huge.lstmf", [&u32::MAX.to_le_bytes()[..], &[1], &u32::MAX.to_le_bytes()].concat());
    dir.write("gt/deep.xml", "<a>".repeat(50_000) + &"</a>".repeat(50_000));
    for file in ["gt/huge-text.gt.txt", "gt/huge.xml"] {
        fs::File::create(dir.path(file)).unwrap().set_len(8 << 30).unwrap();
    }
    let limited =
        format!("sh -c 'ulimit -d 200000; exec \"$0\" check gt --threads 2' '{}'", env!("CARGO_BIN_EXE_ocrtrain"));
    let run = dir.run(&limited).exits(1).prints("7 undecodable");
    run.prints("60000 x 60000, and the limit")
        .prints("2001 characters")
        .prints("40000 pixels wide")
        .prints("nested more than 100")
        .prints("8589934592 bytes");
}
