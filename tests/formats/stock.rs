//! Files that Tesseract's own tools wrote.

use std::collections::{BTreeMap, BTreeSet};

use ocrtrain_model::{Container, Model, Precision, read_codec};
use ocrtrain_text::{Codec, Unicharset, Units, reorder};

use crate::support::{int8_levels, repository, sample};

fn text(name: &str) -> String {
    String::from_utf8(sample(name)).unwrap()
}

/// The lines of a stock sample, sorted by their text.
fn read(name: &str) -> Vec<ocrtrain_data::Line> {
    let dataset = ocrtrain_data::read(&[repository("tests/samples/stock").join(name)]).unwrap();
    assert_eq!(dataset.skipped, []);
    let mut lines = dataset.lines;
    lines.sort_by_key(|line| line.text().to_owned());
    lines
}

#[test]
fn lines_cut_by_their_boxes_are_those_that_tesseract_cut() {
    for script in ["latin", "arabic"] {
        let ours = read(&format!("{script}.box"));
        let theirs = read(&format!("{script}.lstmf"));
        let mut expected: Vec<String> = text(&format!("stock/{script}.txt")).lines().map(reorder).collect();
        expected.sort();
        assert!(
            ours.iter().map(|line| line.text()).eq(&expected) && theirs.iter().map(|line| line.text()).eq(&expected)
        );
        assert!(ours.iter().zip(&theirs).all(|(ours, theirs)| ours.image() == theirs.image()), "{script}");
    }
    let mut hindi: Vec<String> = text("stock/hindi.txt").lines().map(String::from).collect();
    hindi.sort();
    assert!(read("hindi.tif").iter().map(|line| line.text()).eq(&hindi));
}

#[test]
fn unicharset_properties_are_those_of_unicharset_extractor() {
    // For each character, this gives its flags, script, other case, direction, mirror and folded form.
    let describe = |file: &str, radix| -> BTreeMap<String, [String; 6]> {
        let rows: Vec<Vec<&str>> = file.lines().skip(1).map(|row| row.split([' ', '\t']).collect()).collect();
        let named = |id: &str| rows[id.parse::<usize>().unwrap()][0];
        let entry = |row: &Vec<&str>| {
            let flags = u8::from_str_radix(row[1], radix).unwrap().to_string();
            (row[0].into(), [&flags, row[3], named(row[4]), row[5], named(row[6]), row[7]].map(String::from))
        };
        rows[3..].iter().map(entry).collect()
    };
    for script in ["latin", "arabic"] {
        let ours = Unicharset::from_texts([text(&format!("stock/{script}.txt")).as_str()]).to_string();
        // The stock tool writes the flags in decimal, though Tesseract reads them as hexadecimal.
        assert_eq!(describe(&ours, 16), describe(&text(&format!("stock/{script}.unicharset")), 10));
    }
}

#[test]
fn the_recoder_is_that_of_combine_lang_model() {
    let starter = |name| read_codec(&Container::from_bytes(&sample(name)).unwrap(), None).unwrap();
    let theirs = starter("stock/latin-starter.traineddata");
    let ours = Codec::from_texts([text("stock/latin.txt").as_str()]);
    assert_eq!((ours.recoder(), ours.blank()), (theirs.recoder(), theirs.blank()));
    assert_eq!(starter("stock/arabic-starter.traineddata").blank(), 2);
}

#[test]
fn quantising_gives_the_levels_that_lstmtraining_gives() {
    let float = Model::from_traineddata(&sample("stock/latin-tiny-float.traineddata")).unwrap();
    let int8 = Model::from_traineddata(&sample("stock/latin-tiny-int.traineddata")).unwrap();
    let convert =
        |model: &Model, precision| Model::from_traineddata(&model.to_traineddata(precision).unwrap()).unwrap();

    assert_eq!(int8_levels(&convert(&float, Precision::Int8)), int8_levels(&int8));
    assert_eq!(int8_levels(&convert(&convert(&int8, Precision::Float), Precision::Int8)), int8_levels(&int8));
    assert_eq!(convert(&int8, Precision::Int8).network().quantised().unwrap(), int8.network().quantised().unwrap());
}

#[test]
fn a_stock_model_keeps_its_dictionaries() {
    let stock = sample("stock/latin-tiny-float.traineddata");
    let rewritten = Model::from_traineddata(&stock).unwrap().to_traineddata(Precision::Float).unwrap();
    let before = Container::from_bytes(&stock).unwrap();
    let after = Container::from_bytes(&rewritten).unwrap();
    let others = |container: &Container| container.components().filter(|&(name, _)| name != "lstm").collect::<Vec<_>>();
    assert!(others(&before).iter().any(|&(name, _)| name == "lstm-word-dawg"));
    assert_eq!(others(&before), others(&after));
}

#[test]
fn dictionaries_hold_the_lists_that_combine_lang_model_was_given() {
    let language = Model::from_traineddata(&sample("stock/latin-tiny-float.traineddata")).unwrap().language().unwrap();
    for (found, list) in [(language.words, "words"), (language.numbers, "numbers"), (language.punctuation, "puncs")] {
        let given = text(&format!("stock/latin.{list}"));
        assert_eq!(BTreeSet::from_iter(found), given.lines().map(String::from).collect(), "{list}");
    }
}

#[test]
fn split_graphemes_are_those_of_unicharset_extractor() {
    let ours = Unicharset::from_units(text("stock/hindi.txt").lines(), Units::Glyphs);
    let theirs = Unicharset::parse(&text("stock/hindi.unicharset")).unwrap();
    assert_eq!(BTreeSet::from_iter(ours.texts()), BTreeSet::from_iter(theirs.texts()));
}
