//! Alphabets, recoders and dictionaries, beside those of Tesseract's tools.

use std::collections::BTreeSet;

use ocrtrain_model::{Container, read_codec};
use ocrtrain_text::{Order, clean_line};

use crate::support::{TINY, finish, repository, sample};
use crate::{installed, scratch};

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn starters_match_those_of_combine_lang_model() {
    let dir = scratch();
    let some_words = |language: &str| {
        let words = dir.model(&installed(&dir, language)).language().unwrap().words;
        words.iter().step_by(words.len() / 1500).map(|word| clean_line(word, Order::Logical) + "\n").collect::<String>()
    };
    dir.write("punc", " \n( )\n .\n");
    dir.write("numbers", " \n . \n");
    let hindi = String::from_utf8(sample("scripts/hin.txt")).unwrap().replace(' ', "\n");
    for (name, words, mode, flags) in [
        ("cjk", some_words("chi_sim") + &some_words("kor"), 3, ""),
        ("hin", hindi, 1, ""),
        ("ara", some_words("ara"), 3, "--lang_is_rtl"),
    ] {
        dir.write("words", &words);
        let all_words: Vec<&str> = words.lines().chain(["(.)"]).collect();
        for (index, line) in all_words.chunks(100).enumerate() {
            dir.pair(&format!("{name}-lines/{index}"), (40, 36), &line.join(" "));
        }
        let lists = "--words words --numbers numbers";
        dir.run(&format!(
            "ocrtrain extract {name}-lines --output ours --norm-mode {mode} \
             --radical-stroke data/models/radical-stroke.txt {lists} --punctuation punc"
        ))
        .ok();
        dir.run(&format!(
            "combine_lang_model --input_unicharset ours/unicharset --script_dir data/models --output_dir . \
             --lang {name} {lists} --puncs punc {flags}"
        ))
        .ok();
        let unpack = |file: &str| {
            dir.run(&format!("combine_tessdata -u {file} part.")).ok();
            let listed = ["word", "number", "punc"].map(|kind| {
                dir.run(&format!("dawg2wordlist part.lstm-unicharset part.lstm-{kind}-dawg listed")).ok();
                BTreeSet::from_iter(dir.text("listed").lines().map(String::from))
            });
            let codec = read_codec(&Container::from_bytes(&dir.read(file)).unwrap(), None).unwrap();
            (codec.recoder().clone(), listed)
        };
        let (our_recoder, our_lists) = unpack("ours/starter.traineddata");
        let (their_recoder, their_lists) = unpack(&format!("{name}/{name}.traineddata"));
        assert!(our_recoder == their_recoder, "the recoder of {name}");
        assert!(our_lists == their_lists && our_lists[0].len() > 50, "the dictionaries of {name}");
    }
}

#[test]
#[ignore = "needs Tesseract"]
fn each_mode_finds_the_entries_that_unicharset_extractor_does() {
    let dir = scratch();
    for script in ["hin", "tha", "chi"] {
        let text = std::fs::read_to_string(repository(&format!("tests/samples/scripts/{script}.txt"))).unwrap();
        dir.pair(&format!("{script}/line"), (40, 36), &text.replace('\n', " "));
        for mode in 1..=3 {
            dir.run(&format!("ocrtrain extract {script} --output ours --norm-mode {mode}")).ok();
            dir.run(&format!(
                "unicharset_extractor --norm_mode {mode} --output_unicharset theirs {script}/line.gt.txt"
            ))
            .ok();
            let entries = |file: &str| {
                BTreeSet::from_iter(dir.text(file).lines().filter_map(|row| Some(row.split_once(' ')?.0.to_owned())))
            };
            assert_eq!(entries("ours/unicharset"), entries("theirs"), "{script} in mode {mode}");
        }
    }
}

#[test]
#[ignore = "needs Tesseract's amh and the Noto fonts"]
fn a_language_starts_from_its_installed_model_and_the_installed_fonts() {
    let dir = scratch();
    let train = format!("ocrtrain train --lang Amharic --net-spec {TINY} --max-lines 16 --output run");
    dir.run(&train).exits(1).says("Ethiopic letters").says("fonts-noto-core");
    finish(dir.command(&train).env_remove("FONTCONFIG_FILE")).ok().says("the installed amh model").says("Ethiopic");

    let model = dir.model("run/model.traineddata");
    assert!(model.codec().encode("ሰላም፣ ዓለም። (1984)").is_ok());
    assert!(model.language().unwrap().words.contains(&"ሰላም".into()));
}
