//! Tesseract's programs take our files, and we take theirs.

use crate::support::{TINY, digits, number_after, repository};
use crate::{disagreement, score, scratch};

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn tesseract_runs_every_kind_of_layer_as_we_do() {
    let dir = scratch();
    dir.write("numbers", digits());
    dir.digit_lines("lines", 0..25);
    let specs = [
        TINY,
        "[1,20,0,1Ct3,3,8Mp2,2Cr3,5,12Mp2,1Lbys12Lrx24Cs1,1,24O1c1]",
        "[1,16,0,1S2,2Cl3,1,6Lry8Lbx6S4,1Lfx20O1c1]",
        "[1,20,0,1Ct3,3,8Mp2,2Cp3,3,12Mp2,1S5,1Lbx24O1c1]",
        "[1,1,0,16Lbx24S1,2O1c1]",
    ];
    for (index, spec) in specs.into_iter().enumerate() {
        dir.run(&format!(
            "ocrtrain train --text numbers --output {index} --net-spec {spec} --max-lines 4000 --learning-rate 0.005"
        ))
        .ok();
        for precision in ["float", "int8"] {
            dir.run(&format!("ocrtrain export {index} --{precision} --output {precision}.traineddata")).ok();
            let differing = disagreement(&dir, precision, "lines", 1);
            // Int8 cuts `Cr` and `Cl` off at 1. Such a model mostly guesses, and Tesseract then prunes paths that we
            // keep.
            let guesses = precision == "int8" && (spec.contains("Cr") || spec.contains("Cl"));
            let limit = if guesses { 3.0 } else { 0.2 };
            assert!(differing <= limit, "{spec} as {precision}: {differing}%");
        }
    }
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn tesseract_cuts_our_pages_into_the_lines_that_we_do() {
    let dir = scratch();
    dir.write("text", std::fs::read(repository("langdata/eng/eng.training_text")).unwrap());
    dir.run("ocrtrain render --text text --outputbase page --page-size 2400x3000").ok().prints("on 4 pages");
    dir.run("tesseract page.tif page --psm 6 lstm.train").ok();
    let lines = |file: &str| {
        let lines = dir.dataset(file).lines;
        let mut lines: Vec<_> = lines.iter().map(|line| (line.text().to_owned(), line.size())).collect();
        lines.sort();
        lines
    };
    assert!(lines("page.box").len() > 100);
    assert_eq!(lines("page.lstmf"), lines("page.box"));
    dir.train("page.lstmf --output out --max-lines 8").ok().says("0 skipped");
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn the_stock_trainer_takes_our_records_starter_and_model() {
    let dir = scratch();
    dir.digit_lines("lines", 0..200);
    dir.run("ocrtrain extract lines --output x --lstmf").ok();
    let stock = "lstmtraining --traineddata x/starter.traineddata --train_listfile x/lstmf.list --max_iterations 200";
    dir.run(&format!("{stock} --net_spec {TINY} --model_output fresh"))
        .ok()
        .says("/200/200, ")
        .says("skip ratio=0.000");

    dir.train("x --output ours --max-lines 5000").ok();
    let report = dir.run("lstmeval --model ours/model.traineddata --eval_listfile x/lstmf.list --verbosity 0").ok();
    let report = report.out + &report.err;
    let error = number_after(&report, "BCER eval=");
    assert!(error < 5.0, "{report}");

    // Tesseract continues our model, and we continue what it makes of it.
    dir.run("combine_tessdata -e ours/model.traineddata ours.lstm").ok();
    dir.run(&format!("{stock} --max_iterations 5100 --continue_from ours.lstm --model_output more")).ok();
    dir.run(&format!("{stock} --stop_training --continue_from more_checkpoint --model_output theirs.traineddata")).ok();
    assert!(score(&dir, "theirs.traineddata", "lines") < 20.0);
    assert!(disagreement(&dir, "theirs", "lines", 4) <= 0.2);
    dir.run("ocrtrain train x --from theirs.traineddata --output again --max-lines 8").ok();
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn we_take_a_page_from_text2image() {
    let dir = scratch();
    dir.copy(&["stock/latin.txt"]);
    dir.write("fonts/serif.ttf", dejavu::serif::regular());
    dir.run(
        "text2image --text latin.txt --outputbase page --font 'DejaVu Serif' --fonts_dir fonts --fontconfig_tmpdir .",
    )
    .ok();
    let scores = dir.run("ocrtrain eval eng page.tif --json").json();
    assert!(scores["lines"] == 4 && scores["cer"].as_f64().unwrap() < 2.0, "{scores}");
}
