//! What a run and `eval` show: metrics, the page's content, and models side by side.

use crate::support::Scratch;

#[test]
fn a_run_keeps_its_curves_and_models_are_compared_on_the_same_lines() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..100);
    dir.digit_lines("unseen", 500..540);
    dir.train("lines --output good --max-lines 3000").ok().prints("good/report.html");
    dir.train("lines --output poor --max-lines 300").ok();

    let evaluations = dir.rows("good/metrics.jsonl");
    let progress = dir.rows("good/progress.jsonl");
    assert!(evaluations.len() == 3 && evaluations[2]["lines"] == 3000 && evaluations[2]["wer"].is_f64());
    let [first, .., last] = &progress[..] else { panic!() };
    assert!(last["lines"] == 3000 && last["lines_per_second"].as_f64() > Some(0.0));
    assert!(["loss", "learning_rate"].iter().all(|key| last[key].as_f64() < first[key].as_f64()));
    let page = dir.text("poor/report.html");
    assert_eq!(page.matches("<polyline").count(), 3);
    assert_eq!(dir.summary("poor")["eval_lines"], page.matches("src=\"data:image/png").count());
    for part in ["Finished", "Most frequent confusions", "Error by character", "<mark", "cpu (", "batch size 4 then 8"]
    {
        assert!(page.contains(part), "{part}");
    }

    let compare = "ocrtrain eval good unseen --compare poor --compare good/model.traineddata --report page.html";
    let scores = dir.run(&format!("{compare} --json")).json();
    let number = |pointer: &str| scores.pointer(pointer).unwrap().as_f64().unwrap();
    assert!((number("/cer_interval/0")..=number("/cer_interval/1")).contains(&number("/cer")));
    assert_eq!(scores["compared"][0]["cer"], dir.run("ocrtrain eval poor unseen --json").json()["cer"]);
    assert_eq!(number("/compared/0/difference"), number("/compared/0/cer") - number("/cer"));
    assert!(number("/compared/0/difference_interval/0") > 0.0 && number("/compared/1/difference_interval/1") == 0.0);
    dir.run(compare).ok().prints("): worse\n").prints("): no clear difference\n");
    assert!(dir.text("page.html").contains("The errors of <bdi>poor"));

    dir.run("ocrtrain eval poor unseen --report good/model.traineddata").exits(1).says("is not a web page");
}

#[test]
fn of_very_many_held_out_lines_a_thousand_are_read() {
    let dir = Scratch::new();
    for line in 0..1100 {
        dir.pair(&format!("lines/{line}"), (20 + line % 50, 16 + line / 50), "a");
    }
    dir.run("ocrtrain extract lines --output records").ok();
    let inputs = "records ".repeat(10);
    dir.train(&format!("{inputs} --output some --max-lines 8")).ok().says("1000 of the 1070 held-out lines");
    dir.train(&format!("{inputs} --output all --max-lines 8 --held-out 0.1")).ok();
    assert_eq!([&dir.summary("some")["eval_lines"], &dir.summary("all")["eval_lines"]], [1000, 1070]);
}

#[cfg(unix)]
#[test]
fn escape_codes_in_labels_and_names_never_reach_the_terminal() {
    let dir = Scratch::new();
    dir.pair("lines/name\u{1b}[2J\u{9b}2J", (200, 30), "plain");
    dir.pair("lines/label", (200, 30), "a\u{1b}]0;title\u{7}b");
    let run = dir.train("lines --output out --max-lines 4").ok();
    let others = ["eval out lines", "eval out lines --json", "check lines --model out", "check lines --json"];
    let mut printed = vec![run.out + &run.err, dir.text("out/train.log"), dir.text("out/report.html")];
    for command in others {
        let output = dir.run(&format!("ocrtrain {command}"));
        if command.ends_with("--json") {
            serde_json::from_str::<serde_json::Value>(&output.out).unwrap();
        }
        printed.push(output.out + &output.err);
    }
    for text in printed {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n') && text.contains("u{1b}"), "{text}");
    }
}
