use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const LINES: [&str; 6] = [
    "The harbour lay silent under a low grey sky,",
    "and the fishermen mended their nets with-",
    "out a word. Only the gulls went on with a",
    "well-known quarrel above the market hall,",
    "which nobody had swept since the morning",
    "before.",
];
const TEXT: &str = "The harbour lay silent under a low grey sky, and the fishermen mended their nets without a word. \
                    Only the gulls went on with a well-known quarrel above the market hall, which nobody had swept \
                    since the morning before.";

fn aligned(contents: &str, readings: &[&str]) -> Vec<Result<String, Mismatch>> {
    matched(contents, readings).1.lines.into_iter().map(|line| Ok(line?.text)).collect()
}

fn matched(contents: &str, readings: &[&str]) -> (RunningText, AlignedPage) {
    let mut text = RunningText::default();
    text.add("book", contents);
    let keyed = |reading: &&str| reading.chars().map(|character| (character, 0.99)).collect();
    let text = text.indexed();
    let page = AlignedPage::of_characters(&text, "page", readings.iter().map(keyed).collect());
    (text, page)
}

fn kept(lines: &[&str]) -> Vec<Result<String, Mismatch>> {
    lines.iter().map(|&line| Ok(line.to_owned())).collect()
}

/// Aligns the lines with one of them read otherwise, and returns what becomes of that one.
fn misread(index: usize, reading: &str) -> Result<String, Mismatch> {
    let mut readings = LINES;
    readings[index] = reading;
    aligned(TEXT, &readings).swap_remove(index)
}

#[test]
fn a_broken_word_is_transcribed_as_it_is_printed() {
    assert_eq!(aligned(TEXT, &LINES), kept(&LINES));
    assert_eq!(aligned(&LINES.join("\n"), &LINES), kept(&LINES));
    assert_eq!(aligned(&LINES.join(" "), &LINES), kept(&LINES));
}

#[test]
fn a_word_may_be_broken_after_its_first_letter() {
    let lines = ["The gulls went on with their quarrel a-", "bove the empty market hall of the town."];
    assert_eq!(aligned(&lines.concat().replace('-', ""), &lines), kept(&lines));
}

#[test]
fn the_texts_own_hyphenation_is_undone() {
    let text =
        TEXT.replace("fishermen", "fisher-\nmen").replace("well-", "well-\n").replace("market", "mar\u{AD}\nket");
    assert_eq!(aligned(&text, &LINES), kept(&LINES));
}

#[test]
fn misread_letters_are_corrected() {
    assert_eq!(misread(0, "Tbe harbour Iay si1ent under a lowgrey sky ."), Ok(LINES[0].into()));
    assert_eq!(misread(5, "betore,"), Ok(LINES[5].into()));
}

#[test]
fn a_word_that_only_one_side_has_leaves_a_draft() {
    assert_eq!(misread(0, "The harbour lay silent under low grey sky,"), Err(Mismatch::Differs));
    assert_eq!(misread(0, "The harbour lay so silent under a low grey sky,"), Err(Mismatch::Differs));
    assert_eq!(misread(0, "The harbour lay silent under a low pink sky,"), Err(Mismatch::Differs));
    assert_eq!(misread(0, "THE HARBOUR lay silent under a low grey sky,"), Err(Mismatch::Differs));
    assert!(misread(3, "15 well-known quarrel above the market hall,").is_err());
}

#[test]
fn an_end_that_was_not_read_leaves_a_draft() {
    assert_eq!(misread(3, "well-known quarrel above the market hall"), Err(Mismatch::UnsureEnd));
    assert_eq!(misread(2, "out a word. Only the gulls went on with"), Err(Mismatch::UnsureEnd));
    assert_eq!(misread(1, "and the fishermen mended their nets with"), Err(Mismatch::UnsureEnd));
}

#[test]
fn headers_and_missing_passages_do_not_disturb_the_rest() {
    let readings = ["12 A WINTER ON THE COAST", LINES[3], LINES[4], LINES[5], "12", LINES[0]];
    let lost = || Err(Mismatch::NotFound);
    let expected = [vec![lost()], kept(&LINES[3..]), vec![lost()], kept(&LINES[..1])].concat();
    assert_eq!(aligned(TEXT, &readings), expected);
}

#[test]
fn a_refrain_is_kept_each_time() {
    let refrain = "and the river runs down to the sea";
    let lines = ["My father was a miller in the valley", refrain, "My mother kept the bees upon the hill", refrain];
    assert_eq!(aligned(&lines.join(" "), &lines), kept(&lines));
}

#[test]
fn another_book_gives_nothing_even_where_it_has_the_same_phrase() {
    let other = "We had not met since the morning before. The harbour master, a well-known man, lay ill in the hall.";
    assert!(aligned(other, &LINES).iter().all(Result::is_err));
}

#[test]
fn a_script_without_spaces_gets_none_from_line_breaks() {
    let lines = ["春天来了，河边的柳树都发了新芽，", "孩子们在草地上放风筝，老人坐在桥", "头晒太阳。"];
    assert_eq!(
        aligned("春天来了，河边的柳\n树都发了新芽，孩子们在草地上放风筝，\n老人坐在桥头晒太阳。", &lines),
        kept(&lines)
    );
}

#[test]
fn markup_never_reaches_a_transcription() {
    let marked =
        TEXT.replace("silent", "_silent_").replace("low grey", "**low grey**").replace("market", "mar\u{200B}ket");
    assert_eq!(aligned(&marked, &LINES), kept(&LINES));
    for note in ["¹", "*", "†", "[2]"] {
        assert!(aligned(&TEXT.replace("gulls", &format!("gulls{note}")), &LINES)[2].is_err(), "{note}");
    }
}

const OLD_FRENCH: [&str; 5] = [
    "Le roy vint au chasteau & parla longuement",
    "aux dames & aux seigneurs qui sont avec luy",
    "dans la grande salle ou le feu brusle tout",
    "le jour & la nuit, car il dit que pour moy",
    "rien ne vaut le repos apres une longue route",
];

/// The substitutions in a modernised text, and what becomes of its lines.
fn modernised(readings: &[&str], keep: &[&str]) -> (Vec<String>, Vec<Result<String, Mismatch>>) {
    respelled(&OLD_FRENCH.join(" ").replace('&', "et").replace("y ", "i "), readings, keep)
}

fn respelled(contents: &str, readings: &[&str], keep: &[&str]) -> (Vec<String>, Vec<Result<String, Mismatch>>) {
    let (text, mut page) = matched(contents, readings);
    let keep: Vec<String> = keep.iter().map(|&form| form.into()).collect();
    let substitutions = Substitutions::find(page.evidence(), "abcdefghijklmnopqrstuvwxyz&.,", &keep);
    page.allow_for(&text, &substitutions);
    let listed =
        substitutions.listed().into_iter().map(|found| format!("{} {} {}", found.count, found.page, found.text));
    (listed.collect(), page.lines.into_iter().map(|line| Ok(substitutions.apply(&line?)?.0)).collect())
}

#[test]
fn a_substitution_that_recurs_leaves_drafts_until_a_form_is_chosen() {
    let (listed, lines) = modernised(&OLD_FRENCH, &[]);
    assert_eq!(listed, ["3 & et", "3 -y -i"]);
    assert_eq!(lines.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, false, true, false, true]);
    assert_eq!(modernised(&OLD_FRENCH, &["page"]).1, kept(&OLD_FRENCH));
    assert_eq!(modernised(&OLD_FRENCH, &["text"]).1[0].as_deref(), Ok("Le roi vint au chasteau et parla longuement"));
    assert_eq!(
        modernised(&OLD_FRENCH, &["text", "&"]).1[0].as_deref(),
        Ok("Le roi vint au chasteau & parla longuement")
    );
}

#[test]
fn a_form_that_is_much_longer_than_the_printed_one_is_found_too() {
    let lines = [&OLD_FRENCH[..], &["& le lendemain il reprit son chemin vers la mer"]].concat();
    assert_eq!(
        respelled(&lines.join(" ").replace('&', "and"), &lines, &["page"]),
        (vec!["3 & and".into()], kept(&lines))
    );
}

#[test]
fn a_letter_that_is_misread_now_and_then_is_no_substitution() {
    let readings =
        OLD_FRENCH.map(|line| line.replace("jour", "jeur").replace("route", "reute").replace("sont", "sent"));
    assert_eq!(modernised(&readings.each_ref().map(String::as_str), &[]).0, ["3 & et", "3 -y -i"]);
}

#[test]
fn full_stops_that_are_read_as_commas_are_no_substitution() {
    let lines = OLD_FRENCH.map(|line| line.replace(" le ", ". le ").replace(" au", ". au"));
    let readings = lines.each_ref().map(|line| line.replace('.', ","));
    let found = respelled(&lines.join(" "), &readings.each_ref().map(String::as_str), &[]);
    assert_eq!(found, (Vec::new(), kept(&lines.each_ref().map(String::as_str))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn line_breaks_anywhere_and_lines_in_any_order_give_the_same(
        width in 7usize..90,
        lines in Just(LINES.to_vec()).prop_shuffle(),
    ) {
        let characters: Vec<char> = TEXT.chars().collect();
        let rows: Vec<String> = characters.chunks(width).map(String::from_iter).collect();
        prop_assert_eq!(aligned(&rows.join("\n"), &lines), kept(&lines));
    }

    #[test]
    fn whatever_is_kept_has_only_characters_of_the_text(
        text in "[ab .\n\u{301}é-]{0,120}",
        readings in prop::collection::vec("[ab .é-]{0,40}", 0..6),
    ) {
        let readings: Vec<&str> = readings.iter().map(String::as_str).collect();
        for line in aligned(&text, &readings).into_iter().flatten() {
            prop_assert!(!line.is_empty() && line.chars().all(|c| "ab .\u{301}éá-".contains(c)), "{line:?}");
        }
    }
}
