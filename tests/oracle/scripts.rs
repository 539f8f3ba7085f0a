//! Every kind of script and font, beside `text2image` and through Tesseract.

use std::collections::BTreeSet;

use ocrtrain_text::{ErrorCounts, Order, clean_line};

use crate::support::{Scratch, count_black, repository};
use crate::{FONTS, assert_cer, installed, score, scratch};

#[test]
#[ignore = "needs Tesseract and fonts"]
fn tesseract_makes_the_same_of_our_pages_as_of_text2images() {
    let dir = scratch();
    for (text, language, font, mode) in [
        ("langdata/eng/eng.training_text", "eng", "Noto Serif", "horizontal"),
        ("langdata/ara/ara.training_text", "ara", "DejaVu Sans", "horizontal"),
        ("langdata/ara/ara.training_text", "ara", "Noto Naskh Arabic", "horizontal"),
        ("langdata/heb/heb.training_text", "heb", "DejaVu Sans", "horizontal"),
        ("tests/samples/scripts/hin.txt", "hin", "Noto Sans Devanagari", "horizontal"),
        ("tests/samples/scripts/tha.txt", "tha", "Noto Sans Thai", "horizontal"),
        ("tests/samples/scripts/chi.txt", "chi_sim", "Noto Sans CJK SC", "horizontal"),
        ("tests/samples/scripts/chi.txt", "chi_sim_vert", "Noto Sans CJK SC", "vertical"),
        ("tests/samples/scripts/chi.txt", "chi_sim_vert", "Noto Sans CJK SC", "vertical-upright"),
    ] {
        let text = std::fs::read_to_string(repository(text)).unwrap().lines().take(16).collect::<Vec<_>>().join("\n");
        dir.write("text", &text);
        let stock = "--fontconfig_tmpdir . --degrade_image=false --rotate_image=false --xsize 3000 --ysize 1800";
        let style = format!("--font '{font}' --fonts_dir {FONTS} --writing_mode {mode}");
        dir.run(&format!("text2image --text text --outputbase theirs {style} {stock}")).ok();
        let page = "--keep-line-breaks --page-size 3000x1800 --fallback-font none";
        let style = format!("--font '{font}' --fonts-dir {FONTS} --writing-mode {mode}");
        dir.run(&format!("ocrtrain render --text text --outputbase ours {style} {page}")).ok();

        let psm = if mode == "horizontal" { 6 } else { 5 };
        let settings = format!("-l {language} --psm {psm}");
        let space = if language.starts_with("chi") { "" } else { " " };
        let cleaned = |text: &str| clean_line(text, Order::Logical).replace(' ', space);
        // This gives Tesseract's error rate on a page, and the labels of the lines that it cuts from the page.
        let through_tesseract = |name: &str| {
            dir.run(&format!("tesseract {name}.tif {name} {settings} lstm.train")).ok();
            let read = dir.run(&format!("tesseract {name}.tif - {settings}")).ok().out;
            let mut counts = ErrorCounts::default();
            counts.add(&cleaned(&text), &cleaned(&read));
            (counts.cer(), BTreeSet::from_iter(dir.texts(&format!("{name}.lstmf"))))
        };
        let (our_cer, our_labels) = through_tesseract("ours");
        let (their_cer, their_labels) = through_tesseract("theirs");
        println!("{language}, {font}, {mode}: {our_cer:.2}% against {their_cer:.2}%");
        assert!(
            our_cer <= their_cer + 1.0 && their_cer < 30.0,
            "{language} in {font}: {our_cer}% against {their_cer}%"
        );
        assert!(our_labels.len() >= 8);
        assert_eq!(our_labels, their_labels, "{language} in {font}");

        // We cut the same lines from the page as Tesseract does, and turn vertical ones the same way.
        let images = |input: &str| {
            BTreeSet::from_iter(dir.lines(input).iter().map(|line| (line.image_hash(), line.is_vertical())))
        };
        assert_eq!(images("ours.tif"), images("ours.lstmf"), "{language} in {font}");
    }
}

/// Trains on 3,000 words of a stock dictionary, and returns Tesseract's CER on lines of 300 others. `decorate`
/// may add to each word, and is given its index.
fn cer_on_unseen_words(
    dir: &Scratch,
    language: &str,
    font: &str,
    flags: &str,
    decorate: fn(usize, &str) -> String,
) -> f64 {
    let mut words = dir.model(&installed(dir, language)).language().unwrap().words;
    words.retain(|word| {
        word.chars().all(|c| !c.is_ascii() && (c.is_alphabetic() || c == '्')) && (2..9).contains(&word.chars().count())
    });
    words.sort_by_cached_key(|word| crc32fast::hash(word.as_bytes()));
    let (seen, others) = words.split_at(3000);
    let alphabet: BTreeSet<char> = seen.iter().flat_map(|word| word.chars()).collect();
    let unseen = others.iter().filter(|word| word.chars().all(|character| alphabet.contains(&character))).take(300);
    let as_text = |words: Vec<&String>| {
        let words: Vec<String> = words.iter().enumerate().map(|(index, word)| decorate(index, word)).collect();
        words.chunks(5).map(|line| line.join(" ") + "\n").collect::<String>()
    };
    dir.write("seen", as_text(seen.iter().collect()));
    dir.write("unseen", as_text(unseen.collect()));

    let font = format!("--font '{font}' --fonts-dir {FONTS}");
    dir.run(&format!("ocrtrain train --text seen {font} --preset fast --output {language} {flags}")).ok();
    dir.run(&format!("ocrtrain render --text unseen {font} --keep-line-breaks --line-images {language}-lines")).ok();
    let cer = score(dir, &format!("{language}/model.traineddata"), &format!("{language}-lines"));
    assert!(language != "kor" || alphabet.len() >= 300);
    cer
}

#[test]
#[ignore = "needs Tesseract and fonts"]
fn small_models_print_unseen_words_in_logical_order() {
    let dir = scratch();
    let with_numbers_and_brackets = |index: usize, word: &str| match index % 10 {
        2 => format!("({word})"),
        6 => format!("{word} {}", index * 7919 % 10_007),
        _ => word.into(),
    };
    let arabic = cer_on_unseen_words(
        &dir,
        "ara",
        "DejaVu Sans",
        "--max-lines 4000 --recoder pass-through",
        with_numbers_and_brackets,
    );
    let lines = dir.run("ocrtrain eval ara/model.traineddata ara-lines --tesseract --top 60 --json").json();
    let brackets = |text: &serde_json::Value| text.as_str().unwrap().matches(['(', ')']).collect::<String>();
    let worst = lines["worst"].as_array().unwrap();
    let with_wrong_brackets = worst.iter().filter(|line| brackets(&line["truth"]) != brackets(&line["reading"]));
    assert!(with_wrong_brackets.count() < 3);

    let plain = |_: usize, word: &str| word.to_owned();
    let hindi = cer_on_unseen_words(&dir, "hin", "Noto Sans Devanagari", "--max-lines 8000 --norm-mode 2", plain);
    let korean = cer_on_unseen_words(&dir, "kor", "Noto Sans CJK KR", "--max-lines 6000", plain);
    assert_cer("Arabic", arabic, 1.0);
    assert_cer("Hindi", hindi, 1.6);
    assert_cer("Korean", korean, 0.6);
}

#[test]
#[ignore = "needs fonts"]
fn named_instances_and_members_of_collections_are_fonts_of_their_own() {
    let dir = scratch();
    dir.write("latin", "Hamburg");
    dir.write("han", "直骨");
    let ink = |text: &str, font: &str| {
        dir.run(&format!(
            "ocrtrain render --text {text} --font '{font}' --fonts-dir {FONTS} --outputbase page --page-size 600x300"
        ))
        .ok();
        count_black(dir.lines("page.tif")[0].image().unwrap().pixels())
    };
    let weights = ["Inter Light", "Inter", "Inter SemiBold", "Inter Black"].map(|font| ink("latin", font));
    assert!(weights.is_sorted_by(|a, b| a < b), "{weights:?}");
    assert_ne!(ink("han", "Noto Sans CJK SC"), ink("han", "Noto Sans CJK JP"));
}

#[test]
#[ignore = "needs fonts"]
fn symbol_fonts_are_passed_over_and_a_missing_font_has_stand_ins() {
    let dir = scratch();
    dir.write("text", "plain words");
    dir.run(&format!("ocrtrain render --text text --fonts-dir {FONTS}/opentype/urw-base35 --contact-sheet sheet.png"))
        .ok()
        .says("drawing symbols for letters: D050000L, Standard Symbols PS\n");
    dir.run(&format!(
        "ocrtrain render --text text --fonts-dir {FONTS}/truetype/liberation --font Arial --outputbase page"
    ))
    .exits(1)
    .says("near matches: Liberation Sans");
}
