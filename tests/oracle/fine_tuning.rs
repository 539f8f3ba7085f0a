//! Fine-tuning the models that Tesseract ships, judged by Tesseract.

use ocrtrain_model::{Container, Model, Precision};

use crate::support::{Scratch, digits, int8_levels};
use crate::{assert_cer, installed, score, scratch};

/// The character error rate that `ocrtrain eval` gives with these arguments.
fn cer(dir: &Scratch, arguments: &str) -> f64 {
    dir.run(&format!("ocrtrain eval {arguments} --json")).json()["cer"].as_f64().unwrap()
}

/// `OCRTRAIN_TEST_MODELS` can name other files or languages, with spaces between them.
#[test]
#[ignore = "needs Tesseract"]
fn stock_models_train_and_keep_all_else() {
    let models = std::env::var("OCRTRAIN_TEST_MODELS").unwrap_or("eng ara hin chi_sim".into());
    for name in models.split_whitespace() {
        let dir = scratch();
        dir.digit_lines("lines", 0..2);
        dir.write("lines/0.gt.txt", "12 ☃");
        let file = installed(&dir, name);
        dir.run(&format!("ocrtrain train lines --from {name} --output out --max-lines 4")).ok();
        dir.run("ocrtrain export out/checkpoint.safetensors --output stepped.traineddata").ok();
        dir.run("tesseract lines/1.png - --tessdata-dir . -l stepped --psm 13").ok();

        let old = dir.model(&file);
        let new = dir.model("stepped.traineddata");
        let others = |file: &str| {
            let container = Container::from_bytes(&dir.read(file)).unwrap();
            container
                .components()
                .filter(|(name, _)| !["config", "lstm", "lstm-unicharset", "lstm-recoder"].contains(name))
                .collect::<Vec<_>>()
        };
        assert_eq!(others(&file), others("stepped.traineddata"), "{name}");
        assert!(
            old.codec().unicharset().printable().all(|(_, text)| old.codec().encode(text) == new.codec().encode(text)),
            "{name}"
        );
        assert!(
            old.weights()[0].to_vec2::<f32>().unwrap() != new.weights()[0].to_vec2::<f32>().unwrap(),
            "{name} took no step"
        );

        dir.run(&format!("ocrtrain export {name} --float --output float.traineddata")).ok();
        let again = dir.model("float.traineddata").to_traineddata(Precision::Int8).unwrap();
        assert!(int8_levels(&Model::from_traineddata(&again).unwrap()) == int8_levels(&old), "{name}");
    }
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn a_short_run_on_greek_beats_stock_fine_tuning_in_every_mode() {
    let dir = scratch();
    dir.run("ocrtrain train data/greek/train --from grc --output out --max-lines 2500")
        .ok()
        .says("0 skipped")
        .prints("Tesseract ");
    dir.run("ocrtrain export out --int8 --output int8.traineddata").ok().prints("int8 costs");
    let raw = score(&dir, "out/model.traineddata", "data/greek/eval");
    assert_cer("Greek", raw, 3.6);
    assert!((cer(&dir, "out data/greek/eval --tesseract") - raw).abs() < 0.005);
    dir.run("ocrtrain export out --no-dictionaries --output bare.traineddata").ok();
    assert!((cer(&dir, "out data/greek/eval") - score(&dir, "bare.traineddata", "data/greek/eval")).abs() < 0.1);
    assert!(score(&dir, "int8.traineddata", "data/greek/eval") < raw + 0.3);
    for psm in [6, 7] {
        let cropped = cer(&dir, &format!("out data/greek/eval --tesseract --psm {psm}"));
        assert!(cropped <= raw + 0.3, "{cropped}% with --psm {psm}, {raw}% with 13");
    }
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn arabic_lines_come_through_layout_analysis_whole() {
    let dir = scratch();
    dir.run("ocrtrain train data/arabic/train --from ara --output out --max-lines 1500").ok();
    let cer_with = |psm: u32| cer(&dir, &format!("out data/arabic/eval --tesseract --psm {psm}"));
    let raw = cer_with(13);
    let block = cer_with(6);
    let line = cer_with(7);
    assert_cer("Arabic", raw, 5.3);
    assert!(block.max(line) <= raw + 0.3, "{raw}% with --psm 13, {block}% with 6, {line}% with 7");
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn english_survives_training_on_digits_alone() {
    let dir = scratch();
    dir.write("numbers", digits());
    dir.run("ocrtrain train --text numbers --from eng --output out --max-lines 2000").ok().prints("old domain");
    let before = cer(&dir, "eng data/pages/page-aletheia --tesseract");
    let after = cer(&dir, "out data/pages/page-aletheia --tesseract");
    assert_cer("English after digits", after, before + 0.5);
}

#[test]
#[ignore = "needs Tesseract"]
fn english_learns_a_new_sign_from_twenty_lines() {
    let dir = scratch();
    let row = |n: u32| {
        let subject = ["The gap", "Its width", "Mean error"][n as usize % 3];
        format!("{subject} is {}.{} ± 0.{} mm\n", n * 37 % 91, n % 10, n * 7 % 10)
    };
    for (name, numbers) in [("seen", 0..20), ("unseen", 20..30)] {
        dir.write("text", numbers.map(row).collect::<String>());
        dir.run(&format!("ocrtrain render --text text --keep-line-breaks --degrade --line-images {name}")).ok();
    }
    dir.run("ocrtrain train seen --from eng --output out --max-lines 1000").ok().says("'±'");
    assert!(score(&dir, "out/model.traineddata", "unseen") < 1.0 && cer(&dir, "eng unseen --tesseract") > 3.0);
}
