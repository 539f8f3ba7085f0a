//! Runs that are killed, interrupted, damaged, started twice, out of disk space or memory, or not learning.

use std::fs;
use std::time::Duration;

use ocrtrain_model::Precision;
use ocrtrain_train::Checkpoint;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::{Scratch, TINY, finish, sample, wait_until};

fn with_digits(lines: u64) -> Scratch {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..lines);
    dir
}

fn train(output: &str, flags: &str) -> String {
    format!("ocrtrain train lines --net-spec {TINY} --threads 2 --output {output} {flags}")
}

/// A budget so large that no machine can use it up before a test stops the run, with a recipe that does not follow it.
const ENDLESS: &str = "--max-lines 100000000000 --batch-size 8 --weight-decay 0.1 --distortion 1 --dropout 0.2";

/// A budget that would have given the same run so far, as the rate stays at its peak for the first 40% of it.
fn final_budget(dir: &Scratch, run: &str) -> String {
    let lines = 3 * dir.checkpoint(run).unwrap().progress.lines;
    ENDLESS.replace("100000000000", &lines.to_string())
}

/// Where `part` first occurs in `bytes`.
fn find(bytes: &[u8], part: &[u8]) -> usize {
    bytes.windows(part.len()).position(|window| window == part).unwrap()
}

/// The names in a folder, without their digits.
fn file_names(dir: &Scratch, folder: &str) -> Vec<String> {
    // The name of an event file holds the time, and a resumed run leaves an empty one.
    let mut names: Vec<String> = dir.names(folder).iter().map(|name| name.replace(char::is_numeric, "")).collect();
    names.dedup();
    names
}

#[test]
fn a_run_that_is_killed_twenty_times_ends_with_the_same_bytes() {
    let dir = with_digits(60);
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let command = train("killed", &format!("{ENDLESS} --resume --checkpoint-every 0"));
    for kill in 0..20 {
        let run = dir.start(&command);
        // Every fourth kill comes while the program starts. The others are spread over the run, which spends much of
        // its time writing checkpoints.
        if kill % 4 != 0 {
            dir.wait_for_lines("killed", kill * 90 + random.random_range(0..90));
        }
        std::thread::sleep(Duration::from_micros(random.random_range(0..30_000)));
        assert_eq!(run.signal("KILL").finish().status, None, "the run had ended before kill {kill}");
        // This fails if there is a checkpoint and it cannot be read.
        dir.checkpoint("killed");
    }
    let budget = final_budget(&dir, "killed");
    let command = train("killed", &format!("{budget} --resume"));
    dir.run(&command).ok().says("resumed after");
    dir.run(&train("alone", &budget)).ok().says("begun to read");
    assert!(dir.read("killed/model.traineddata") == dir.read("alone/model.traineddata"));
    assert_eq!(file_names(&dir, "killed"), file_names(&dir, "alone"));
    let curve = |run: &str| -> Vec<_> {
        let rows = dir.rows(&format!("{run}/metrics.jsonl"));
        rows.iter().map(|row| ["lines", "loss", "cer"].map(|key| row[key].clone())).collect()
    };
    assert_eq!(curve("killed"), curve("alone"));
    // With nothing left to train, the page is made from the checkpoint alone.
    dir.run(&command).ok();
    assert!(dir.text("killed/report.html").contains("read exactly"));
}

#[test]
fn a_signal_saves_and_exports_and_changes_nothing() {
    let dir = with_digits(40);
    let mut lines = 0;
    for (signal, status, more_rows) in [("INT", 130, 1), ("TERM", 143, 5)] {
        let rows = || fs::read_to_string(dir.path("out/progress.jsonl")).map_or(0, |rows| rows.lines().count());
        let wanted = rows() + more_rows;
        let run = dir.start(&train("out", &format!("{ENDLESS} --resume")));
        wait_until(|| rows() >= wanted);
        run.signal(signal).finish().exits(status).prints("add --resume");
        let saved = dir.checkpoint("out").unwrap();
        assert!(saved.progress.lines > lines);
        lines = saved.progress.lines;
        assert!(dir.read("out/model.traineddata") == saved.best.to_traineddata(Precision::Float).unwrap());
        assert!(dir.summary("out")["stop_reason"] == "interrupted" && dir.summary("out")["lines_trained"] == lines);
        assert!(dir.text("out/report.html").contains("Interrupted"));
    }
    let budget = final_budget(&dir, "out");
    dir.run(&train("out", &format!("{budget} --resume"))).ok();
    dir.run(&train("alone", &budget)).ok();
    assert!(dir.read("out/model.traineddata") == dir.read("alone/model.traineddata"));
}

#[test]
fn lstmtraining_saves_on_a_signal_too() {
    let dir = with_digits(10);
    dir.run("ocrtrain extract lines --lstmf --output x").ok();
    let run = dir.start(&format!(
        "ocrtrain compat lstmtraining --traineddata x/starter.traineddata --train_listfile x/lstmf.list \
         --net_spec {TINY} --model_output m --max_iterations 1000000 --target_error_rate -1"
    ));
    wait_until(|| dir.path("m_checkpoint").exists());
    assert!(run.signal("TERM").finish().exits(143).err.ends_with("wrote checkpoint.\n"));
}

#[test]
fn a_damaged_checkpoint_gives_way_to_the_one_before() {
    let dir = with_digits(20);
    let newest = "out/checkpoint.safetensors";
    let command = train("out", "--max-lines 200 --resume --checkpoint-every 0");
    dir.run(&command).ok();
    let model = dir.read("out/model.traineddata");
    let whole = dir.read(newest);
    let mut other_seed = whole.clone();
    let seed_key = br#"seed\":"#;
    other_seed[find(&whole, seed_key) + seed_key.len()] = b'7';
    let mut other_weight = whole.clone();
    other_weight[whole.len() / 2] ^= 1;
    for damaged in [other_seed, other_weight, whole[..whole.len() - 1].to_vec(), Vec::new()] {
        dir.write(newest, damaged);
        dir.run("ocrtrain eval out lines").ok().says("falling back");
        dir.run(&command).ok().says("checkpoint.safetensors: it is damaged").says("previous checkpoint, at 192 lines");
        assert!(dir.read("out/model.traineddata") == model);
    }
    dir.write(newest, "");
    dir.write("out/checkpoint.previous.safetensors", "");
    dir.run(&command).exits(1).says("no earlier checkpoint is whole");
    assert!(dir.read("out/model.traineddata") == model);
}

#[test]
fn no_change_to_a_checkpoints_header_goes_unnoticed() {
    let whole = <Checkpoint>::from_bytes(&sample("v2/checkpoint.safetensors")).unwrap().to_bytes().unwrap();
    let header_end = 8 + u64::from_le_bytes(whole[..8].try_into().unwrap()) as usize;
    for position in 0..header_end {
        let mut damaged = whole.clone();
        damaged[position] ^= 1;
        assert!(<Checkpoint>::from_bytes(&damaged).map_or(true, |run| run.to_bytes().unwrap() == whole), "{position}");
    }
}

#[test]
fn other_pixels_or_fonts_are_not_resumed_with() {
    let dir = with_digits(12);
    dir.run(&train("base", "--max-lines 8")).ok();
    let command = "ocrtrain train lines --from base --output out --max-lines 8 --resume";
    dir.run(command).ok();
    dir.run(&format!("{command} --font 'DejaVu Serif'")).exits(1).says("other fonts");
    let mut image = image::open(dir.path("lines/3.png")).unwrap();
    image.invert();
    image.save(dir.path("lines/3.png")).unwrap();
    dir.run(command).exits(1).says("other training or evaluation lines");
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let dir = with_digits(12);
    let first = dir.start(&train("out", "--max-lines 100000000 --checkpoint-every 1000"));
    dir.wait_for_lines("out", 0);
    for flags in ["--max-lines 8", "--max-lines 8 --resume", "--max-lines 8 --name other"] {
        dir.run(&train("out", flags)).exits(1).says("out: it is in use by another run");
    }
    // A killed run leaves no lock behind. This one has saved no work, so it need not be resumed either.
    first.signal("KILL").finish();
    dir.run(&train("out", "--max-lines 8 --seed 1")).ok();
}

#[test]
fn a_write_that_fails_leaves_the_last_checkpoint_whole() {
    let dir = with_digits(12);
    dir.run(&train("out", "--max-lines 40")).ok();
    let names = file_names(&dir, "out");
    let checkpoint = dir.read("out/checkpoint.safetensors");
    // A limit on the size of files stands in for a full disk. It counts blocks of 512 bytes.
    let limited = format!("ulimit -f {}; exec \"$0\" \"$@\"", checkpoint.len() * 3 / 4 / 512);
    let resume = dir.command(&train("out", "--max-lines 80 --resume"));
    let mut command = dir.command("sh -c");
    finish(command.arg(limited).arg(resume.get_program()).args(resume.get_args()))
        .exits(1)
        .says("safetensors: cannot write it")
        .says("the last checkpoint is whole");
    assert!(dir.read("out/checkpoint.safetensors") == checkpoint && file_names(&dir, "out") == names);
    dir.run(&train("out", "--max-lines 80 --resume")).ok().says("resumed after 40 lines");
}

#[test]
fn ten_lines_stop_on_held_out_error_and_export_the_best() {
    let dir = with_digits(10);
    dir.run(&train("out", "")).ok().prints("CER had stopped improving").prints("1 held-out line");
    let summary = dir.summary("out");
    assert!(summary["stop_reason"] == "no_improvement" && summary["lines_trained"].as_u64() < Some(50_000));
    let rates: Vec<f64> = dir.rows("out/metrics.jsonl").iter().map(|row| row["cer"].as_f64().unwrap()).collect();
    let exported = dir.run("ocrtrain eval out/model.traineddata out/evaluation.arrow --json").json();
    // The last weights are kept if they are about as good as the best.
    let candidates = [rates.iter().copied().fold(f64::MAX, f64::min), *rates.last().unwrap()];
    assert!(candidates.contains(&exported["cer"].as_f64().unwrap()), "{exported} {rates:?}");
    assert_eq!(exported["cer"], summary["eval_cer"]);
}

#[test]
fn a_run_that_is_not_learning_says_so_as_it_goes_and_at_its_end() {
    let dir = Scratch::new();
    for line in 0..12 {
        dir.pair(&format!("lines/{line}"), (40 + line, 16), &line.to_string());
    }
    let said = dir.run(&train("out", "--max-lines 11000 --learning-rate 1e-9")).ok().err;
    let [_, early, last] = said.split("the model is not learning").collect::<Vec<_>>()[..] else { panic!("{said}") };
    assert!(early.contains("11000 lines, ") && last.contains("the learning rate is too low"), "{said}");
    assert!(dir.text("out/report.html").contains("the learning rate is too low"));
}

#[test]
fn a_loss_that_is_not_a_number_ends_the_run_with_its_weights_untouched() {
    let dir = with_digits(12);
    dir.run(&train("base", "--max-lines 0")).ok();
    let model = dir.model("base/model.traineddata");
    let mut weights = model.weights().to_vec();
    // The logits overflow, though every weight is a number.
    *weights.last_mut().unwrap() = weights.last().unwrap().affine(0.0, 3e38).unwrap();
    dir.write("huge.traineddata", model.trained(weights, 0).unwrap().to_traineddata(Precision::Float).unwrap());
    dir.run("ocrtrain train lines --from huge.traineddata --output out --max-lines 500 --checkpoint-every 0")
        .exits(1)
        .says("left out an update")
        .says("training diverged");
    let values = |model: &ocrtrain_model::Model| -> Vec<Vec<Vec<f32>>> {
        model.weights().iter().map(|block| block.to_vec2().unwrap()).collect()
    };
    let saved = dir.checkpoint("out").unwrap();
    assert!(saved.progress.lines > 0 && values(&saved.latest) == values(&dir.model("huge.traineddata")));
}

#[test]
fn a_damaged_record_is_named_and_the_run_goes_on() {
    let dir = with_digits(20);
    dir.run("ocrtrain extract lines --output x").ok();
    let (training, held_out) = ocrtrain_train::hold_out_by_lot(dir.lines("x"), 0.3);
    let mut records = dir.read("x/lines.arrow");
    for line in [&training[0], &held_out[0]] {
        let start = find(&records, line.png());
        records[start + 60..][..8].copy_from_slice(b"XXXXXXXX");
    }
    let start = find(&records, training[1].text().as_bytes());
    records[start] = 7;
    dir.write("x/lines.arrow", records);

    let run = dir.train("x --held-out 0.3 --max-lines 64 --output out").ok().says("of block 1 is damaged");
    assert_eq!(run.err.matches("its copy in the line records is damaged").count(), 2, "{}", run.err);
    assert!(dir.summary("out")["skipped"] == 3 && dir.text("out/skipped.txt").lines().count() == 3);
    dir.train("x --held-out 0.3 --max-lines 96 --output out --resume").ok();
}

#[test]
fn a_network_that_does_not_fit_in_memory_is_refused() {
    let dir = with_digits(4);
    for layers in ["Mp3,3Lfys8Lfx4900", &format!("{}Lfys8", "Ct1,1,500".repeat(8))] {
        let train = format!("train lines --net-spec [1,64,0,1{layers}O1c1] --output out --max-lines 4");
        let program = env!("CARGO_BIN_EXE_ocrtrain");
        let run = dir.run(&format!(r#"sh -c 'ulimit -v 1500000; exec "$0" "$@"' '{program}' {train}"#));
        run.exits(1).says("MB of memory").says("choose a smaller network");
    }
}

#[test]
fn a_resumed_run_notices_other_system_fonts() {
    let dir = with_digits(12);
    dir.run(&train("base", "--max-lines 8")).ok();
    let command = "ocrtrain train lines --from base --rehearsal 0.2 --output out --max-lines 8 --resume";
    dir.run(command).ok();
    assert!(!dir.run(command).ok().err.contains("fonts on this machine"));
    dir.write("fonts/new.ttf", dejavu::serif_condensed::bold());
    dir.write("fonts.conf", format!("<fontconfig><dir>{}</dir></fontconfig>", dir.path("fonts").display()));
    let with_new_font = finish(dir.command(command).env("FONTCONFIG_FILE", dir.path("fonts.conf")));
    with_new_font.ok().says("the fonts on this machine have changed");
}
