//! `compat`, on files that Tesseract's own tools wrote.

use crate::support::{Scratch, TINY, finish, number_after};

const TRAIN: &str = "ocrtrain compat lstmtraining --train_listfile list";

/// A folder with the stock Latin samples, and a `list` that names their lines.
fn with_samples() -> Scratch {
    let dir = Scratch::new();
    for name in
        ["-starter.traineddata", "-tiny-float.traineddata", "-tiny.checkpoint", ".lstmf", ".txt", ".box", ".unicharset"]
    {
        dir.copy(&[&format!("stock/latin{name}")]);
    }
    dir.write("list", "latin.lstmf\r\n");
    dir
}

#[test]
fn links_answer_to_the_tools_names_and_replace_nothing_else() {
    let dir = with_samples();
    for _ in 0..2 {
        dir.run("ocrtrain compat --link 'my bin'").ok().prints("linked 8 programs");
    }
    let mut extractor = std::process::Command::new(dir.path("my bin/unicharset_extractor"));
    finish(extractor.args(["-norm_mode=1", "--output_unicharset", "ours", "latin.box"]).current_dir(dir.path(""))).ok();
    let entries =
        |file: &str| dir.text(file).lines().map(|row| row.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>();
    assert_eq!(entries("ours"), entries("latin.unicharset"));

    dir.write("other/lstmeval", "a script");
    dir.run("ocrtrain compat --link other").exits(1).says("not a link to ocrtrain");
    assert_eq!((dir.text("other/lstmeval").as_str(), dir.path("other").read_dir().unwrap().count()), ("a script", 1));
}

#[test]
fn training_logs_and_names_files_as_scripts_expect() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..200);
    dir.run("ocrtrain extract lines --output . --lstmf --held-out 0.1").ok();
    let train = format!(
        "ocrtrain compat lstmtraining --traineddata=starter.traineddata --net_spec {TINY} --model_output out/m \
         --train_listfile list.train --eval_listfile=list.eval --learning_rate 4e-3 --debug_interval 0 --momentum 0.9"
    );
    let log = dir
        .run(&format!("{train} --max_iterations 2500"))
        .ok()
        .says("note: --momentum has no effect")
        .says("Finished!")
        .err;
    let rows: Vec<&str> = log.lines().filter(|row| row.starts_with("At iteration")).collect();
    assert!(rows.len() == 25 && rows[0].contains("/100/100, mean rms=") && !log.contains("debug_interval"), "{log}");
    assert!(number_after(rows[0], "BCER train=") > 90.0 && number_after(rows[24], "BCER train=") < 20.0, "{log}");

    let best = log.rsplit("wrote best model:").next().unwrap().split([' ', '\n']).next().unwrap();
    assert!(
        best.starts_with("out/m_")
            && best.ends_with(".checkpoint")
            && best.matches('_').count() == 3
            && dir.path(best).exists()
    );
    let stop_training = "ocrtrain compat lstmtraining --stop_training --continue_from out/m_checkpoint \
                         --traineddata starter.traineddata";
    dir.run(&format!("{stop_training} --model_output float.traineddata --convert_to_int=false")).ok();
    dir.run(&format!("{stop_training} --model_output int.traineddata --convert_to_int")).ok();
    assert!(dir.read("int.traineddata").len() < dir.read("float.traineddata").len() / 3);
    let scores = dir.run("ocrtrain compat lstmeval --model float.traineddata --eval_listfile list.eval").ok().err;
    let cer = dir.run("ocrtrain eval float.traineddata list.eval --json").json()["cer"].as_f64().unwrap();
    assert!(
        number_after(&scores, "BCER eval=") == number_after(rows[24], "BCER eval=")
            && (number_after(&scores, " CER eval=") - cer).abs() < 1e-3
    );

    let end = 15 * dir.lines("list.train").len();
    dir.run(&format!("{train} --max_iterations -15"))
        .ok()
        .says("Successfully restored")
        .says(&format!("/{end}/{end}, "));
    let run = dir.run(&format!("{train} --max_iterations 9000 --target_error_rate 50")).ok();
    assert_eq!(run.err.matches(", mean rms=").count(), 10, "it stops once its means span 1,000 lines");
    dir.run(&format!("{train} --net_spec [1,8,0,1Lfys4O1c1]")).exits(1).says("another --net_spec");
}

#[test]
fn stock_checkpoints_are_continued_with_a_new_alphabet_or_a_new_top() {
    let dir = with_samples();
    dir.write("more.txt", "±");
    for command in [
        "combine_tessdata -e latin-tiny-float.traineddata old.lstm old.lstm-unicharset",
        "unicharset_extractor --output_unicharset more more.txt",
        "merge_unicharsets more old.lstm-unicharset merged",
        "combine_lang_model --input_unicharset merged --lang new --output_dir . --words missing --pass_through_recoder",
    ] {
        dir.run(&format!("ocrtrain compat {command}")).ok();
    }
    let new = "--traineddata new/new.traineddata --max_iterations 1";
    dir.run(&format!("{TRAIN} {new} --continue_from old.lstm")).exits(1).says("--old_traineddata");
    let train_one_step = |name: &str, flags: &str| {
        dir.run(&format!("{TRAIN} {new} --model_output {name} --learning_rate 1e-9 {flags}")).ok();
        dir.run(&format!(
            "ocrtrain compat lstmtraining {new} --stop_training --continue_from {name}_checkpoint --model_output m"
        ))
        .ok();
        dir.model("m")
    };
    let old = dir.model("latin-tiny-float.traineddata");
    let close = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-6);
    let rows = |model: &ocrtrain_model::Model, block: usize| model.weights()[block].to_vec2::<f32>().unwrap();
    let mapped = train_one_step(
        "mapped",
        "--continue_from latin-tiny.checkpoint --old_traineddata latin-tiny-float.traineddata",
    );
    for text in ["T", "y", " "] {
        let from = old.codec().encode(text).unwrap()[0] as usize;
        let to = mapped.codec().encode(text).unwrap()[0] as usize;
        assert!(close(&rows(&old, 5)[from], &rows(&mapped, 5)[to]));
    }
    assert!(mapped.codec().blank() == 2 && close(&rows(&old, 5)[old.codec().blank() as usize], &rows(&mapped, 5)[2]));

    let topped = train_one_step("topped", "--continue_from old.lstm --append_index 5 --net_spec '[Lfx20 O1c111]'");
    assert!(
        topped.spec().to_string().ends_with("Lrx8 Lfx20 O1c#]")
            && close(&rows(&old, 3).concat(), &rows(&topped, 3).concat())
    );

    dir.write("theirs_checkpoint", dir.read("latin-tiny.checkpoint"));
    dir.run(&format!("{TRAIN} --traineddata latin-starter.traineddata --model_output theirs --max_iterations 30"))
        .ok()
        .says("/30/30, ");
}

#[test]
fn components_are_unpacked_and_joined_unchanged() {
    let dir = with_samples();
    let tool = |arguments: &str| dir.run(&format!("ocrtrain compat combine_tessdata {arguments}"));
    tool("-u latin-tiny-float.traineddata parts/a.").ok().prints("Wrote parts/a.lstm-word-dawg");
    tool("parts/a").ok();
    assert!(dir.read("parts/a.traineddata") == dir.read("latin-tiny-float.traineddata"));
    dir.write("b.config", "x 1\n");
    tool("-o parts/a.traineddata b.config").ok();
    tool("-c parts/a.traineddata").ok();
    tool("-dl parts/a.traineddata").ok().says("0:config:size=4, offset=192").prints("int_mode=1");
    tool("-e parts/a.traineddata a.inttemp").exits(1).says("has no \"inttemp\"");
    tool("-x parts/a.traineddata").exits(2).says("usage");
}

#[test]
fn text2image_is_render_with_other_defaults() {
    let dir = with_samples();
    let stock = "--text=latin.txt --font='DejaVu Sans,' --ptsize 32 -ptsize=10 --xsize 2000 --ysize=600 \
                 --max_pages=0 --fonts_dir=";
    dir.run(&format!(
        "ocrtrain compat text2image {stock} --outputbase a --char_spacing=0.5 --degrade_image=false --blur=false"
    ))
    .ok()
    .says("--blur has no effect");
    let ours = "ocrtrain render --text latin.txt --font 'DejaVu Sans' --keep-line-breaks";
    dir.run(&format!("{ours} --outputbase b --size 10 --page-size 2000x600 --char-spacing 0.12")).ok();
    dir.run(&format!("{ours} --outputbase c --ptsize 10 --xsize 2000 --ysize 600 --degrade_image")).ok();
    dir.run(&format!("ocrtrain compat text2image {stock} --outputbase d")).ok();
    assert!(
        dir.read("a.tif") == dir.read("b.tif")
            && dir.read("c.tif") == dir.read("d.tif")
            && dir.read("a.tif") != dir.read("d.tif")
    );

    dir.run("ocrtrain compat text2image --list_available_fonts").ok().prints("  0: DejaVu Sans\n");
    dir.write("hebrew", "אב");
    dir.run("ocrtrain compat text2image --find_fonts --text hebrew --outputbase f --render_per_font=false")
        .ok()
        .says("DejaVu Sans : 2 hits");
    assert!(dir.text("f.fontlist.txt").contains("DejaVu Sans Bold\n") && !dir.text("f.fontlist.txt").contains("Serif"));
    dir.run(&format!("ocrtrain compat text2image {stock} --outputbase e --output_word_boxes"))
        .exits(2)
        .says("legacy engine");
}

#[test]
fn one_extract_does_what_tesstrain_sh_does() {
    let dir = Scratch::new();
    dir.write("langdata/abc/abc.training_text", "first line\nsecond line\n");
    dir.write("langdata/abc/abc.wordlist", "nice\n");
    let command = "ocrtrain extract --lang abc --langdata_dir langdata --fontlist 'DejaVu Sans' 'DejaVu Serif Bold' \
                   --exposures '-1 0' --linedata_only";
    dir.run(&format!("{command} --output_dir kept --save_box_tiff --lstmf")).ok().prints("8 lines").prints("1 word");
    assert_eq!(dir.texts("kept/abc.DejaVu_Serif_Bold.exp-1.tif"), ["first line", "second line"]);
    dir.run(&format!("{command} --output plain")).ok();
    assert!(dir.lines("plain").len() == 8 && !dir.path("plain/abc.DejaVu_Sans.exp0.tif").exists());
}

#[test]
fn the_manual_and_completions_know_the_flags() {
    let dir = Scratch::new();
    dir.write("script", dir.run("ocrtrain completions bash").ok().prints("--rehearsal").out);
    dir.run("bash -n script").ok();
    dir.run("ocrtrain man").ok().prints(".TH ocrtrain 1");
    dir.run("ocrtrain man --output man1").ok();
    assert!(dir.text("man1/ocrtrain-train.1").contains("\\-\\-rehearsal"));
}

#[test]
fn append_index_counts_layers_as_the_network_was_given() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.lstmf", "stock/latin-tiny-int.traineddata"]);
    let train = |flags: &str| {
        let inputs = "--traineddata latin-tiny-int.traineddata --train_listfile latin.lstmf --max_iterations 1";
        dir.run(&format!("ocrtrain compat lstmtraining {inputs} {flags}")).ok()
    };
    for (name, start, index) in [("flat", "1,1,0,48", 1), ("stacked", "1,48,0,1 S48,1", 2)] {
        train(&format!("--net_spec '[{start} Lbx6 Lfx5 O1c1]' --model_output {name}"));
        let top = format!("--append_index {index} --net_spec '[Lfx7 O1c1]' --model_output new-{name}");
        train(&format!("--continue_from {name}_checkpoint {top}")).says("S48,1 Lbx6 Lfx7 O1c#]");
    }
}

#[test]
fn flags_and_output_that_scripts_rely_on_are_there() {
    let dir = Scratch::new();
    dir.copy(&["stock/latin.lstmf", "stock/latin-tiny-int.traineddata"]);
    let compat = |command: &str| dir.run(&format!("ocrtrain compat {command}")).ok();
    compat("combine_tessdata -d latin-tiny-int.traineddata").prints("17:lstm:").says("17:lstm:");
    dir.run("ocrtrain extract latin.lstmf --output x").ok();
    compat("combine_tessdata -l x/starter.traineddata").says("no LSTM network");
    compat("lstmeval --model latin-tiny-int.traineddata --eval_listfile latin.lstmf --verbosity 3")
        .says("\nLine BCER=");

    dir.write("text", "a\nb\n");
    let text2image = "text2image --text text --outputbase page --xsize 600 --ysize 400 --degrade_image=false";
    compat(&format!("{text2image} --strip_unrenderable_words=false")).says("has no effect");
    compat(&format!("{text2image} --underline_continuation_prob=0.5")).says("has no effect");
    // The bottom edge of the box of `b`, which is on the second line.
    let bottom = |leading: i32| -> i32 {
        compat(&format!("{text2image} --leading={leading}"));
        let boxes = dir.text("page.box");
        let row = boxes.lines().find(|row| row.starts_with('b')).unwrap();
        row.split(' ').nth(2).unwrap().parse().unwrap()
    };
    assert_eq!(bottom(-5) - bottom(0), 5);
}
