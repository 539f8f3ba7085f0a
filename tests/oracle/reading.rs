//! We read what Tesseract reads, and our models read well there.

use std::ops::Range;

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_data::boxes::LINE_END;
use ocrtrain_image::{Image, LINE_MARGIN, Rect};
use ocrtrain_nn::Network;
use ocrtrain_recognize::Recognizer;
use ocrtrain_render::{Document, FontLibrary, PageSize, PageStyle};
use ocrtrain_text::{ErrorCounts, Order, clean_line};

use crate::ground_truth::planted_errors_found;
use crate::support::{Scratch, repository};
use crate::{assert_cer, disagreement, installed, score, scratch};

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn stock_models_read_the_same_here_as_in_tesseract() {
    let dir = scratch();
    for (model, name, step) in [("eng", "eng", 2), ("frk", "frk", 2), ("data/models/fra-best.traineddata", "fra", 8)] {
        let file = installed(&dir, model);
        dir.run(&format!("combine_tessdata -e {file} {name}.lstm {name}.lstm-unicharset {name}.lstm-recoder")).ok();
        dir.run(&format!("combine_tessdata {name}.")).ok();
        let differing = disagreement(&dir, name, "data/fraktur/eval", step);
        assert!(differing <= 0.1, "{name}: {differing}%");
    }
}

/// Renders one line at 50 pixels to the em, and returns its image with the columns of each character.
fn line_with_boxes(text: &str) -> (Image, Vec<Range<i32>>) {
    let fonts = FontLibrary::new(&[]).unwrap().select(&["DejaVu Serif".into()]).unwrap();
    let style = PageStyle { page_size: PageSize { width: 1600, height: 300 }, ..PageStyle::default() };
    let page = Document::new(text, &fonts[0], style).unwrap().draw(0, 0).unwrap();
    let characters = page.boxes.iter().filter(|entry| entry.text != LINE_END);
    let boxes: Vec<Rect> = characters.map(|entry| entry.rect(page.image.height())).collect();

    // The line is cut out as Tesseract would cut it. The stock model reads stray marks in a wide empty margin.
    let area = boxes.iter().copied().reduce(Rect::union).unwrap().grown(LINE_MARGIN, LINE_MARGIN);
    let mut pixels = Vec::new();
    for row in page.image.pixels().chunks(page.image.width()).take(area.bottom as usize).skip(area.top as usize) {
        pixels.extend(&row[area.left as usize..area.right as usize]);
    }
    let image = Image::grey((area.right - area.left) as usize, pixels).unwrap();
    let columns = boxes.iter().map(|rect| rect.left - area.left..rect.right - area.left).collect();
    (image, columns)
}

#[test]
#[ignore = "needs Tesseract's eng"]
fn characters_are_found_where_the_renderer_drew_them() {
    const EM: f64 = 50.0;
    let text = "The brown dog jumps over 42 green boxes";
    let (image, boxes) = line_with_boxes(text);
    let dir = Scratch::new();
    let model = dir.model(&installed(&dir, "eng"));
    let mut network = Network::new(&model, Cpu::lanes(InstructionSet::available()[0], 1)).unwrap();
    let reading =
        Recognizer::on(&mut network, &model).recognize(&[image], &Default::default()).unwrap().remove(0).unwrap();
    assert_eq!(reading.text, text);
    assert_eq!(reading.characters.len(), boxes.len());
    assert!(reading.confidence > 0.8 && reading.confidence <= 1.0, "{}", reading.confidence);

    let mut total_offset = 0.0;
    for (found, drawn) in reading.characters.iter().zip(&boxes) {
        let found_middle = f64::from(found.left + found.right) / 2.0;
        let drawn_middle = f64::from(drawn.start + drawn.end) / 2.0;
        let offset = (found_middle - drawn_middle).abs();
        assert!(offset < EM / 2.0, "{found:?} was drawn at {drawn:?}");
        total_offset += offset;
    }
    let mean_offset = total_offset / boxes.len() as f64;
    assert!(mean_offset < EM / 4.0, "{mean_offset} pixels");
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn a_stock_model_exported_again_scores_the_same_with_its_dictionaries() {
    let dir = scratch();
    dir.run("ocrtrain export frk --output copy.traineddata").ok();
    assert_eq!(score(&dir, "copy.traineddata", "data/fraktur/eval"), 4.24);
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn fraktur_from_scratch_beats_stock_training_and_finds_planted_errors() {
    let dir = scratch();
    dir.run("ocrtrain train data/fraktur/train --output out --max-lines 7000").ok();
    dir.run("ocrtrain export out --int8 --output int8.traineddata").ok();
    for model in ["out/model.traineddata", "int8.traineddata"] {
        let theirs = score(&dir, model, "data/fraktur/eval");
        let ours = dir.run(&format!("ocrtrain eval {model} data/fraktur/eval --json")).json()["cer"].as_f64().unwrap();
        assert_cer(model, theirs, 2.2);
        assert!((ours - theirs).abs() <= 0.2, "{model}: {theirs}% in Tesseract, {ours}% here");
    }
    let found = planted_errors_found(&dir, "out");
    assert!(found >= 40, "the model finds only {found} of 45 planted errors");
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn the_readme_command_gives_a_model_that_reads_a_new_page() {
    let dir = scratch();
    dir.run("ocrtrain train --lang eng --preset fast --max-lines 10000 --output out").ok();
    let text = std::fs::read_to_string(repository("LICENSE")).unwrap();
    let words = text.split_whitespace().skip(300).take(400).collect::<Vec<_>>().join(" ");
    dir.write("text", &words);
    for font in ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono"] {
        dir.run(&format!("ocrtrain render --text text --font '{font}' --outputbase page --page-size 2400x3500")).ok();
        let read = dir.run("tesseract page.tif - --tessdata-dir out -l model").ok().out;
        let mut counts = ErrorCounts::default();
        counts.add(&words, &clean_line(&read, Order::Logical));
        assert_cer(font, counts.cer(), 0.3);
    }
}
