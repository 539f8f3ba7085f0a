//! What becomes of files that are in a command's way.

use std::fs;
use std::os::unix::fs::{FileTypeExt, symlink};

use crate::support::{Scratch, TINY, wait_until};

/// A folder with twelve lines in `lines`, and a run on them in `run`.
fn trained() -> Scratch {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..12);
    dir.train("lines --max-lines 8 --output run").ok();
    dir
}

/// The files in a folder that were moved aside to make way for new ones.
fn kept_in(dir: &Scratch, folder: &str) -> Vec<String> {
    dir.names(folder).into_iter().filter(|name| name.contains(".old")).collect()
}

#[test]
fn no_command_replaces_its_own_input() {
    let dir = trained();
    dir.write("m.traineddata", dir.read("run/model.traineddata"));
    symlink("m.traineddata", dir.path("link.traineddata")).unwrap();
    dir.write("page.box", "12 34");
    dir.write("out/unicharset", "12\n");
    dir.write("list", "lines/2.gt.txt");
    for (command, input) in [
        ("export m.traineddata --int8 --output m.traineddata", "m.traineddata"),
        ("export m.traineddata --int8 --output link.traineddata", "m.traineddata"),
        ("export run --output run/../run/checkpoint.safetensors", "run/checkpoint.safetensors"),
        ("export run --int8 --eval lines --output lines/0.gt.txt", "lines/0.gt.txt"),
        ("train lines --max-lines 4 --output new --contact-sheet lines/1.png", "lines/1.png"),
        ("train list --max-lines 4 --output new --contact-sheet lines/2.png", "lines/2.png"),
        ("render --text page.box --outputbase page", "page.box"),
        ("extract lines --words out/unicharset --output out", "out/unicharset"),
        ("compat unicharset_extractor --output_unicharset lines/3.gt.txt lines/3.gt.txt", "lines/3.gt.txt"),
        (
            "compat lstmtraining --stop_training --traineddata run/model.traineddata --convert_to_int \
             --continue_from m.traineddata --model_output m.traineddata",
            "m.traineddata",
        ),
    ] {
        let before = dir.read(input);
        dir.run(&format!("ocrtrain {command}")).exits(1).says("one of this command's inputs");
        assert!(dir.read(input) == before, "{command}");
    }
    assert!(!dir.path("new").exists() && !dir.path("page.tif").exists());
}

#[test]
fn a_file_of_the_users_is_kept_beside_the_new_one() {
    let dir = trained();
    dir.write("text", "12 34");
    for (command, output) in [
        ("export run --output a.traineddata", "a.traineddata"),
        ("plot run --output other/0.png", "other/0.png"),
        ("eval run lines --report a.html", "a.html"),
        ("render --text text --page-size 600x300 --outputbase a", "a.box"),
        ("render --text text --contact-sheet a.png", "a.png"),
        ("extract lines --output x", "x/unicharset"),
        ("man --output man", "man/ocrtrain.1"),
        ("compat combine_tessdata -u run/model.traineddata part", "part.lstm-unicharset"),
        ("compat unicharset_extractor --output_unicharset u text", "u"),
        ("train lines --max-lines 0 --output one", "one/summary.json"),
        ("train lines --max-lines 0 --output two", "two/metrics.jsonl"),
        ("train lines --output run --resume --name other", "run/other.traineddata"),
    ] {
        dir.write(output, "mine");
        dir.run(&format!("ocrtrain {command}")).ok().says(&format!("is kept as {output}.old"));
        assert!(dir.text(&format!("{output}.old")) == "mine" && dir.read(output) != b"mine", "{command}");
    }
}

#[test]
fn a_command_replaces_what_it_wrote_itself_until_somebody_changes_or_moves_it() {
    let dir = trained();
    dir.run("ocrtrain export run --output m.traineddata").ok();
    dir.run("ocrtrain export run --no-dictionaries --int8 --output m.traineddata").ok();
    assert_eq!(kept_in(&dir, "."), [""; 0]);

    fs::rename(dir.path("m.traineddata"), dir.path("best.traineddata")).unwrap();
    dir.run("ocrtrain export run --output best.traineddata").ok().says("kept as best.traineddata.old\n");
    dir.write("best.traineddata", "changed");
    dir.run("ocrtrain export run --output best.traineddata").ok().says("kept as best.traineddata.old2\n");

    let float = dir.read("best.traineddata");
    dir.run("ocrtrain compat combine_tessdata -c best.traineddata").ok();
    assert!(dir.read("best.traineddata.old3") == float);
}

#[test]
fn an_export_keeps_the_model_that_its_run_started_from() {
    let dir = trained();
    dir.run("ocrtrain export run --output m.traineddata").ok();
    let start = dir.read("m.traineddata");
    dir.pair("more/a", (200, 36), "12 x");
    dir.run("ocrtrain train more --from m.traineddata --max-lines 8 --rehearsal 0 --output tuned").ok();
    dir.run("ocrtrain export tuned --output m.traineddata").ok();
    assert!(dir.read("m.traineddata.old") == start);
}

#[test]
fn a_moved_run_resumes_without_keeping_copies_and_leaves_a_persons_hidden_files() {
    let dir = trained();
    fs::rename(dir.path("run"), dir.path("moved")).unwrap();
    dir.write("moved/.model.traineddata.backup", "mine");
    dir.write("moved/.model.traineddata.x7Kq2B", "partial");
    dir.train("lines --max-lines 24 --output moved --resume").ok();
    assert_eq!(kept_in(&dir, "moved"), [""; 0]);
    let hidden: Vec<_> = dir.names("moved").into_iter().filter(|name| name.starts_with('.')).collect();
    assert_eq!(hidden, [".model.traineddata.backup"]);
}

#[test]
fn the_previous_checkpoint_alone_is_resumed_from_or_else_kept() {
    let dir = trained();
    let checkpoint = dir.read("run/checkpoint.safetensors");
    dir.write("one/checkpoint.previous.safetensors", &checkpoint);
    dir.run("ocrtrain export one --output m.traineddata").ok().says("falling back");
    dir.train("lines --max-lines 16 --output one --resume").ok().says("resumed after 8 lines");

    dir.write("two/checkpoint.previous.safetensors", &checkpoint);
    dir.train("lines --max-lines 16 --output two").ok().says("from scratch");
    assert!(dir.read("two/checkpoint.previous.safetensors.old") == checkpoint);
}

#[test]
fn pipes_devices_and_links_stay_what_they_are() {
    let dir = trained();
    let model = dir.read("run/model.traineddata");
    dir.run("mkfifo pipe").ok();
    let export = dir.start("ocrtrain export run --output pipe");
    assert!(dir.read("pipe") == model);
    export.finish().ok();
    assert!(dir.path("pipe").metadata().unwrap().file_type().is_fifo());

    fs::create_dir(dir.path("store")).unwrap();
    symlink("store/m.traineddata", dir.path("link")).unwrap();
    dir.run("ocrtrain export run --output link").ok();
    assert!(dir.path("link").is_symlink() && dir.read("store/m.traineddata") == model);
    symlink("circle", dir.path("circle")).unwrap();
    dir.run("ocrtrain export run --output circle").exits(1).says("circle");
}

#[test]
fn outputs_of_several_files_are_locked() {
    let dir = trained();
    dir.run("ocrtrain extract lines --lstmf --output x").ok();
    let lstmtraining = format!(
        "ocrtrain compat lstmtraining --traineddata x/starter.traineddata --train_listfile x/lstmf.list \
         --model_output m --net_spec {TINY} --target_error_rate -1 --max_iterations 100000000"
    );
    let first = dir.start(&lstmtraining);
    wait_until(|| dir.path("m_checkpoint").exists());
    dir.run(&lstmtraining).exits(1).says("m_checkpoint: it is in use by another run");
    drop(first);

    dir.write("text", "12 34");
    for (command, stem) in [
        ("extract lines --output x", "x/lines.arrow"),
        ("render --text text --outputbase page", "page"),
        ("render --text text --line-images l", "l/text.DejaVu_Serif.exp0"),
        ("compat combine_tessdata -c run/model.traineddata", "run/model.traineddata"),
        ("compat combine_lang_model --input_unicharset x/unicharset --lang l", "l/l.traineddata"),
    ] {
        let _lock = ocrtrain_files::Writer::new("test", drop).lock(&dir.path(stem)).unwrap();
        dir.run(&format!("ocrtrain {command}")).exits(1).says("in use by another run");
    }
}

#[test]
fn stale_files_are_named_and_partial_ones_removed() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..12);
    dir.run("ocrtrain extract lines --held-out 0.2 --output x").ok();
    dir.write("x/.lines.arrow.x7Kq2B", "partial");
    dir.run("ocrtrain extract lines --output x").ok().says("x/list.train is from an earlier call; add --held-out");
    assert!(dir.names("x").iter().all(|name| !name.starts_with('.')));

    let render = "ocrtrain render --text text --keep-line-breaks --line-images l";
    dir.write("text", "1\n2\n3\n4\n5\n");
    dir.run(render).ok();
    dir.write("text", "6\n7\n");
    dir.run(render).ok().says("left 3 more lines of another text, from l/text.DejaVu_Serif.exp0_000002.png on");
    assert_eq!(kept_in(&dir, "l"), [""; 0]);
}
