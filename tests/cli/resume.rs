//! Resuming a run from its checkpoints, including those that earlier releases wrote.

use std::time::Duration;

use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_model::{Model, Precision};
use ocrtrain_nn::Network;
use ocrtrain_text::Codec;
use ocrtrain_train::{
    Arithmetic, Augment, Budget, Checkpoint, Error, Event, Finished, Hardware, Optimiser, ScannedLines, Trainer,
    Workload,
};

use crate::support::{Scratch, TINY, digits, sample};

#[test]
fn a_run_resumed_from_any_checkpoint_ends_with_the_same_bytes() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..25);
    let lines = dir.dataset("lines").lines;
    let model = Model::new(TINY.parse().unwrap(), Codec::from_texts(["0123456789"]), 0).unwrap();
    let source = ScannedLines::new(lines.clone(), &model);
    // This gives the latest and the best model at the end, and every checkpoint on the way.
    let finish = |run: Checkpoint| {
        let mut saved = Vec::new();
        let network = Network::new(&run.latest, Cpu::lanes(InstructionSet::available()[0], 2)).unwrap();
        let trainer = Trainer::new(Box::new(network), run, &source, &lines[..3]).unwrap();
        let save = |event: Event| -> Result<(), Error> {
            if let Event::Checkpoint(run) = event {
                saved.push(run.to_bytes()?);
            }
            Ok(())
        };
        let Finished { run, .. } = trainer.run(Duration::ZERO, save).unwrap();
        let models = [run.latest, run.best].map(|model| model.to_traineddata(Precision::Float).unwrap());
        (models, saved)
    };
    let (float32, int16) = (Arithmetic::Float32, Arithmetic::Int16);
    for (optimiser, arithmetic) in [(Optimiser::Muon, int16), (Optimiser::Muon, float32), (Optimiser::AdamW, int16)] {
        let mut recipe =
            Workload::new(model.spec().weights(12), lines.len(), Hardware::Cpu(2)).recipe(optimiser, Some(4));
        recipe.augment = Augment::Always;
        recipe.arithmetic = arithmetic;
        let budget = Budget { lines: Some(150), ..Budget::default() };
        let (whole, saved) = finish(Checkpoint::new(&model, recipe, budget).unwrap());
        assert!(saved.len() > 4);
        for bytes in saved {
            let (resumed, _) = finish(Checkpoint::from_bytes(&bytes).unwrap());
            assert!(resumed == whole, "{optimiser} in {arithmetic}");
        }
    }
}

#[test]
fn an_old_checkpoint_never_wins_silently() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..12);
    dir.train("lines --output out --max-lines 20 --seed 4 --resume").ok().says("no checkpoint to resume");
    let before = dir.read("out/checkpoint.safetensors");

    let other = "ocrtrain train lines --output out --net-spec [1,8,0,1Lfys4O1c1]";
    dir.run(other).exits(1).says("--resume").says("another --output");
    dir.run(&format!("{other} --resume")).exits(1).says("another --net-spec");
    for flag in [
        "--seed 5",
        "--learning-rate 0.1",
        "--batch-size 2",
        "--augment never",
        "--from out",
        "--optimiser adamw",
        "--weight-decay 0.5",
        "--splicing 0.1",
    ] {
        let name = flag.split(' ').next().unwrap();
        dir.run(&format!("ocrtrain train lines --output out --resume {flag}"))
            .exits(1)
            .says(&format!("another {name}"));
    }
    dir.train("lines lines/0.png --output out --resume").exits(1).says("other training or evaluation lines");
    assert!(dir.read("out/checkpoint.safetensors") == before);

    dir.run("ocrtrain train lines --output out --resume --max-lines 50")
        .ok()
        .says("resumed after 20 lines")
        .says("seed 4");
    assert_eq!(dir.summary("out")["lines_trained"], 50);
}

#[test]
fn a_model_in_the_way_is_not_replaced() {
    let dir = Scratch::new();
    dir.write("out/model.traineddata", "precious");
    dir.train("--lang eng --output out").exits(1).says("already exists");
    assert_eq!(dir.text("out/model.traineddata"), "precious");
}

#[test]
fn version_1_records_and_checkpoints_still_open() {
    let dir = Scratch::new();
    dir.copy(&["v1/lines.arrow", "v1/checkpoint.safetensors"]);
    dir.run("ocrtrain inspect lines.arrow").ok().prints("version 1").prints("lines       2\n").prints("Sample one");
    dir.run("ocrtrain inspect checkpoint.safetensors").ok().prints("version 1").prints("8 lines in 2 updates");
    dir.run("ocrtrain train lines.arrow --output . --resume --max-lines 12").ok().says("resumed after 8 lines");
}

#[test]
fn line_records_of_version_2_open_and_show_an_edited_text() {
    let dir = Scratch::new();
    dir.copy(&["v2/lines.arrow"]);
    dir.run("ocrtrain inspect lines.arrow").ok().prints("version 2").prints("lines       2\n").prints("Sample one");
    let mut bytes = dir.read("lines.arrow");
    let text = bytes.windows(10).position(|window| window == b"Sample one").unwrap();
    bytes[text] = b'T';
    dir.write("lines.arrow", bytes);
    assert!(dir.dataset("lines.arrow").lines.iter().all(|line| line.text() != "Tample one"));
}

#[test]
fn a_version_1_run_on_rendered_lines_goes_on_with_the_new_renderer() {
    let dir = Scratch::new();
    dir.write("checkpoint.safetensors", sample("v1/rendered.safetensors"));
    dir.write("numbers", digits());
    dir.run("ocrtrain train --text numbers --output . --resume --max-lines 12")
        .ok()
        .says("measured afresh")
        .says("resumed after 8 lines");
    dir.run("ocrtrain inspect checkpoint.safetensors").ok().prints("version 4").prints("12 lines");
}

#[test]
fn version_2_checkpoints_still_open_with_their_starting_model() {
    let dir = Scratch::new();
    dir.copy(&["v1/lines.arrow", "v2/checkpoint.safetensors"]);
    dir.run("ocrtrain train lines.arrow --output . --resume --max-lines 12")
        .ok()
        .says("resumed after 8 lines")
        .says("2 layers frozen")
        .prints("% before");
}

#[test]
fn version_2_checkpoints_with_a_seal_and_hashes_of_pixels_still_open() {
    let dir = Scratch::new();
    dir.copy(&["v1/lines.arrow"]);
    dir.write("checkpoint.safetensors", sample("v2/sealed.safetensors"));
    dir.run("ocrtrain train lines.arrow --output . --resume --max-lines 12 --rehearsal 0").ok().says("resumed after 8");
}

#[test]
fn checkpoints_from_before_muon_go_on_with_adamw_and_their_own_recipe() {
    for name in ["v1/checkpoint.safetensors", "v2/checkpoint.safetensors"] {
        let dir = Scratch::new();
        dir.copy(&["v1/lines.arrow", name]);
        let resume = "ocrtrain train lines.arrow --output . --resume";
        dir.run(&format!("{resume} --optimiser muon")).exits(1).says("another --optimiser");
        dir.run(&format!("{resume} --max-lines 12")).ok().says("recipe      AdamW");
        // The run has been saved in the current version by now.
        let recipe = dir.checkpoint(".").unwrap().recipe;
        assert_eq!((recipe.optimiser, recipe.weight_decay), (Optimiser::AdamW, 0.02), "{name}");
        assert_eq!(recipe.arithmetic, Arithmetic::Float32, "{name}");
        assert_eq!((recipe.uneven_ink, recipe.splicing), (false, 0.0), "{name}");
    }
}

#[test]
fn a_run_resumes_in_the_arithmetic_that_it_began_in() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..12);
    for (arithmetic, other) in [("float32", "int16"), ("int16", "float32")] {
        dir.train(&format!("lines --output {arithmetic} --max-lines 20 --arithmetic {arithmetic}")).ok();
        let resume = format!("ocrtrain train lines --output {arithmetic} --resume --max-lines 30");
        dir.run(&format!("{resume} --arithmetic {other}")).exits(1).says("another --arithmetic");
        // Portable code has both.
        let mut command = dir.command(&resume);
        crate::support::finish(command.env("OCRTRAIN_SIMD", "portable")).ok().says(&format!("seed 0, {arithmetic}"));
    }
    assert!(dir.read("float32/model.traineddata") != dir.read("int16/model.traineddata"));
}

#[test]
fn version_3_checkpoints_still_open() {
    let dir = Scratch::new();
    dir.copy(&["v1/lines.arrow", "v3/checkpoint.safetensors"]);
    dir.run("ocrtrain inspect checkpoint.safetensors").ok().prints("version 3");
    dir.run("ocrtrain train lines.arrow --output . --resume --max-lines 16")
        .ok()
        .says("resumed after 8 lines")
        .says("Muon, batch size 4 then 8, learning rate 0.03, weight decay 0.3")
        .says("with uneven ink, dropout 0.3, splicing 0.5");
}

#[test]
fn the_settings_of_rendered_lines_are_read_from_versions_3_and_4() {
    let resume = "ocrtrain train --pattern '[0-9]{4}' --writing-mode vertical-upright --alphabet 0123456789 \
                  --degrade 0.3 --output . --resume --max-lines 12";
    for name in ["v3/pattern.safetensors", "v4/pattern.safetensors"] {
        let dir = Scratch::new();
        dir.write("checkpoint.safetensors", sample(name));
        dir.run(&format!("{resume} --polarity both")).exits(1).says("started with --polarity \"light\"");
        dir.run(&format!("{resume} --polarity light")).ok().says("resumed after 8 lines");
        dir.run(&format!("{resume} --polarity light")).ok().says("resumed after 12 lines");
    }
}
