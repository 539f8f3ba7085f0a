//! Dictionaries, recoders and Tesseract's langdata.

use crate::support::{Scratch, TINY, finish};

fn sorted(mut list: Vec<String>) -> Vec<String> {
    list.sort();
    list
}

#[test]
fn langdata_is_taken_as_it_is() {
    let dir = Scratch::new();
    dir.write("langdata/xyz/xyz.training_text", "\u{FEFF}the cat (sat) on 12.3 mats\r\n");
    dir.write("langdata/xyz/xyz.wordlist", "\u{FEFF}cats\r\n\r\nzèbre\r\nthen\r\n");
    dir.write("langdata/xyz/xyz.numbers", " . \r\n  \r\n\r\n");
    dir.write("langdata/xyz/xyz.punc", " \n( )\n");
    dir.write("langdata/xyz/xyz.config", "tessedit_do_invert 0\n");
    dir.write("langdata/xyz/desired_characters", "unused");
    dir.train("--lang xyz --langdata-dir langdata --output out --max-lines 8")
        .ok()
        .says("left out 1 that the alphabet cannot spell, such as [\"zèbre\"]");
    let language = dir.model("out/model.traineddata").language().unwrap();
    assert_eq!(
        [language.words, language.numbers, language.punctuation].map(sorted),
        [["cats", "then"], ["  ", " . "], [" ", "( )"]]
    );
    assert_eq!(language.config.unwrap(), "tessedit_do_invert 0\n");
    dir.train("--lang abc --langdata-dir langdata --output other").exits(1).says("langdata/abc: no such folder");
}

#[test]
fn a_named_list_replaces_a_dictionary_and_langdata_does_not() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin-tiny-int.traineddata", "stock/latin.lstmf"]);
    dir.write("words", "ferry\n");
    dir.write("empty", "\n");
    let before = dir.model("latin-tiny-int.traineddata").language().unwrap();
    let from = "--from latin-tiny-int.traineddata --max-lines 4";
    dir.run(&format!("ocrtrain train --lang eng {from} --output kept")).ok();
    assert_eq!(dir.model("kept/model.traineddata").language().unwrap(), before);
    dir.run(&format!("ocrtrain train latin.lstmf {from} --words words --output replaced")).ok();
    let after = dir.model("replaced/model.traineddata").language().unwrap();
    assert!(after.words == ["ferry"] && after.numbers == before.numbers);
    dir.run("ocrtrain export replaced --no-dictionaries --output bare").ok();
    assert_eq!(dir.model("bare").language().unwrap(), Default::default());
    dir.train("latin.lstmf --words empty --output none").exits(1).says("empty: the list is empty");
}

#[test]
fn the_recoder_is_chosen_by_flags() {
    let dir = Scratch::new();
    dir.pair("lines/a", (400, 36), "가각간나낙난다닥단 一丁七");
    dir.write("radicals", "19968 1 2\r\n19969 1 3\r\n");
    // The number of codes of a Hangul syllable, of a Han character in the table, and of one that is not in it.
    let codes = |name: &str, flags: &str| {
        dir.train(&format!("lines --output {name} --max-lines 4 {flags}")).ok();
        let model = dir.model(&format!("{name}/model.traineddata"));
        assert_eq!(model.language().unwrap().config.unwrap(), "preserve_interword_spaces 1\n");
        ["간", "丁", "七"].map(|text| model.codec().encode(text).unwrap().len())
    };
    assert_eq!(codes("default", ""), [3, 1, 1]);
    assert_eq!(codes("han", "--radical-stroke radicals"), [3, 2, 1]);
    assert_eq!(codes("plain", "--recoder pass-through"), [1, 1, 1]);
    dir.train("lines --output bad --radical-stroke lines/a.gt.txt").exits(1).says("a.gt.txt: row 1");
}

#[test]
fn text_full_of_dots_or_accents_tells_tesseract_to_keep_them_with_their_lines() {
    let dir = Scratch::new();
    let config = |name: &str, text: &str, flags: &str| {
        dir.pair("lines/a", (400, 36), text);
        dir.run(&format!("ocrtrain train lines --output {name} --max-lines 0 {flags}")).ok();
        dir.model(&format!("{name}/model.traineddata")).language().unwrap().config.unwrap_or_default()
    };
    assert_eq!(config("french", "un café sans sucre", "--preset fast"), "");
    assert_eq!(config("greek", "ὅσην αὐτῶν", "--from french"), "textord_initialx_ile 0.95\n");
    assert!(config("arabic", "كتب 1", "--from french").ends_with("\ntextord_single_height_mode 1\n"));
    assert_eq!(config("named", "كتب 1", "--from french --min-line-size 2"), "textord_min_linesize 2\n");
    assert_eq!(config("kept", "ὅσην αὐτῶν", "--from named"), "textord_min_linesize 2\n");
}

#[test]
fn a_languages_text_gets_a_whole_alphabet_and_a_text_alone_does_not() {
    let dir = Scratch::new();
    dir.write("text.txt", "мова має літери");
    let train = |flags: &str| {
        let words = format!("ocrtrain train --net-spec {TINY} --text text.txt {flags}");
        finish(dir.command(&words).env("TESSDATA_PREFIX", dir.path("none"))).ok()
    };
    train("--lang Ukrainian --output whole --max-lines 8");
    train("--lang uk --output whole --max-lines 16 --resume");
    train("--output plain --max-lines 8");
    let spells =
        |run: &str| dir.model(&format!("{run}/model.traineddata")).codec().encode("Має (2026), ЛІТЕРИ?").is_ok();
    assert_eq!([spells("whole"), spells("plain")], [true, false]);
    assert!(dir.text("whole/README.md").contains("language: [\"ukr\"]"));
}

#[test]
fn a_language_without_a_source_names_the_package_and_the_other_ways() {
    let dir = Scratch::new();
    let train = |language: &str| {
        let words = format!("ocrtrain train --lang {language} --output run");
        finish(dir.command(&words).env("TESSDATA_PREFIX", dir.path("none")))
            .exits(1)
            .says("--text FILE or --langdata-dir")
    };
    train("sr-Latn").says("the package tesseract-ocr-srp-latn");
    train("Klingon").says("is not a language of Tesseract's");
}
