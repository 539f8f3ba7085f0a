//! Patterns, polarity, limited alphabets, fallback fonts and photographs.

use ocrtrain_files::Kind;

use crate::support::Scratch;

fn alphabet(dir: &Scratch, run: &str) -> String {
    let model = dir.model(&format!("{run}/model.traineddata"));
    model.codec().unicharset().printable().map(|(_, text)| text).collect()
}

fn score(dir: &Scratch, arguments: &str, field: &str) -> f64 {
    dir.run(&format!("ocrtrain eval {arguments} --json")).json()[field].as_f64().unwrap()
}

#[test]
fn a_pattern_teaches_both_polarities_and_eval_counts_and_gates_the_result() {
    let dir = Scratch::new();
    let text = r"--pattern '[0-3]{3}' --font 'DejaVu Sans Bold' --degrade 0.3";
    dir.train(&format!("{text} --polarity both --max-lines 4000 --output run")).ok().says("tessedit_do_invert 0");
    assert_eq!(alphabet(&dir, "run"), " 0123");
    assert_eq!(dir.model("run/model.traineddata").invert_threshold(), 0.0);
    for ink in ["dark", "light"] {
        dir.run(&format!("ocrtrain render {text} --lines 40 --seed 5 --polarity {ink} --line-images {ink}")).ok();
        assert!(score(&dir, &format!("run {ink}"), "exact") >= 85.0, "{ink}");
    }

    // The same images with another convention for one digit.
    for name in dir.names("dark").iter().filter(|name| name.ends_with(".gt.txt")) {
        dir.write(&format!("dark/{name}"), dir.text(&format!("dark/{name}")).replace('0', "O"));
    }
    dir.write("rules", "0 -> O\n");
    assert!(score(&dir, "run dark", "exact_lines") < 30.0 && score(&dir, "run dark --rules rules", "exact") >= 85.0);
    dir.run("ocrtrain eval run dark --fail-above 10").exits(1).prints("exactly right").says("above the 10%");
    dir.run("ocrtrain eval run dark --fail-above 10 --rules rules").ok();
    dir.run("ocrtrain eval run dark --fail-above nan").exits(2);
}

#[test]
fn ground_truth_of_one_polarity_teaches_the_other_too() {
    let dir = Scratch::new();
    let render = r"ocrtrain render --pattern '[0-3]{3}' --font 'DejaVu Sans Bold' --degrade 0.3";
    dir.run(&format!("{render} --lines 150 --polarity light --line-images light")).ok();
    dir.run(&format!("{render} --lines 40 --seed 5 --line-images dark")).ok();
    let run = dir.train("light --polarity both --max-lines 4000 --output run").ok();
    assert!(!run.err.contains(Kind::Inverted.name()), "{}", run.err);
    assert!(score(&dir, "run dark", "exact") >= 80.0);
}

#[test]
fn a_useless_pattern_is_refused_before_anything_is_written() {
    let dir = Scratch::new();
    for (flags, expected) in [
        ("--pattern '[0-9'", "--pattern '[0-9': it is not a regular expression"),
        ("--pattern '()'", "only the empty string"),
        ("--pattern '[0-9]+'", "no bound on its length"),
        ("--pattern a --text a.txt", "cannot be used with --text"),
    ] {
        dir.train(&format!("{flags} --output run")).exits(2).says(expected);
        dir.run(&format!("ocrtrain render {flags} --line-images run")).exits(2).says(expected);
    }
    dir.train("--pattern '[0-9]:' --alphabet 0123456789 --output run").exits(2).says("':' (U+003A), which is not in");
    dir.train("--pattern '1一' --output run").exits(1).says("cannot draw '一'");
    assert!(!dir.path("run").exists());
}

#[test]
fn kept_lines_are_trained_and_evaluated_on_as_they_stand() {
    let dir = Scratch::new();
    let rows: Vec<String> = (100..160).map(|number| format!("AB {number}")).collect();
    dir.write("plates.txt", rows.join("\r\n\r\n"));
    dir.train("--text plates.txt --keep-line-breaks --max-lines 8 --output run").ok().prints("--psm 13");
    let evaluated = dir.texts("run/evaluation.arrow");
    // Of every tenth row, the last stays in training for its 9. The other five are drawn in three fonts.
    assert!(evaluated.len() == 15 && evaluated.iter().all(|text| rows.contains(text)), "{evaluated:?}");
    dir.train("--text plates.txt --resume --max-lines 16 --output run").exits(1).says("--keep-line-breaks");
}

#[test]
fn an_alphabet_limits_a_new_model_and_a_fine_tuned_one() {
    let dir = Scratch::new();
    dir.pair("gt/digits", (200, 36), "12 3");
    dir.pair("gt/letters", (201, 36), "1a");
    dir.train("gt --max-lines 1 --output all").ok();
    let limited = dir.train("gt --alphabet 0123 --max-lines 1 --output new").ok();
    limited.says("letters.png: 'a' (U+0061) is not in --alphabet").says("1 skipped");
    assert_eq!(alphabet(&dir, "new"), " 123");

    dir.pair("more/line", (200, 36), "14");
    let tune = "ocrtrain train more --from all --alphabet 124 --output tuned";
    dir.run(&format!("{tune} --max-lines 2")).ok();
    dir.run(&format!("{tune} --max-lines 4 --resume")).ok();
    assert_eq!(alphabet(&dir, "tuned"), " 124");
    assert_eq!(dir.summary("tuned")["new_characters"], serde_json::json!(["4"]));
}

#[test]
fn a_character_that_the_font_lacks_is_set_in_another_and_counted() {
    let dir = Scratch::new();
    dir.write("text", "one שלום two\n");
    let render = "ocrtrain render --text text --font 'DejaVu Serif'";
    dir.run(&format!("{render} --fallback-font none --line-images without")).ok().says("left out 1 word");
    dir.run("ocrtrain compat text2image --text text --font 'DejaVu Serif' --outputbase page").ok().says("left out");
    dir.run(&format!("{render} --line-images with"))
        .ok()
        .says("DejaVu Sans draws 'ו' 'ל' 'ם' 'ש' for DejaVu Serif: 4 times, or 40.00% of the text");
    assert_eq!(dir.texts("with"), ["one שלום two"]);

    // In training, a character needs only one font that has it.
    dir.train("--text text --font 'DejaVu Serif' --max-lines 8 --output one").ok().says("4 times");
    let shared = dir.train("--text text --font 'DejaVu Serif' --font 'DejaVu Sans' --max-lines 8 --output two").ok();
    assert!(!shared.err.contains("fallback") && alphabet(&dir, "one") == alphabet(&dir, "two"), "{}", shared.err);

    // The glyphs are those of the other font, and not whatever has their numbers in the first.
    dir.write("word", "aשלום\n");
    let ink_at_the_left = |font: &str, folder: &str| {
        let flags = format!("--font '{font}' --fallback-font 'DejaVu Sans' --line-images {folder}");
        dir.run(&format!("ocrtrain render --text word {flags}")).ok();
        let image = dir.lines(folder)[0].image().unwrap();
        let left_halves = image.pixels().chunks(image.width()).flat_map(|row| &row[..80]);
        left_halves.map(|&shade| f64::from(255 - shade)).sum::<f64>()
    };
    let ratio = ink_at_the_left("DejaVu Serif", "borrowed") / ink_at_the_left("DejaVu Sans", "own");
    assert!((0.9..1.1).contains(&ratio), "{ratio}");

    dir.train("--pattern '[0-9]ש' --font 'DejaVu Serif' --max-lines 8 --output run").ok().says("50.00% of the text");
}

#[test]
fn photographs_are_in_colour_and_the_same_for_a_seed() {
    let dir = Scratch::new();
    let render = "ocrtrain render --pattern '[A-Z]{2} [0-9]{4}' --lines 30 --capture photo";
    for folder in ["first", "second"] {
        dir.run(&format!("{render} --degrade 2 --line-images {folder}")).ok();
    }
    for (first, second) in dir.lines("first").iter().zip(dir.lines("second")) {
        let image = first.image().unwrap();
        assert_eq!(image.pixels().len(), 3 * image.width() * image.height());
        assert_eq!(image, second.image().unwrap());
    }
    dir.run(&format!("{render} --outputbase page")).exits(2).says("pages are always scans");
}
