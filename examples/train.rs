//! Fine-tunes a model on ground truth: `cargo run --release --example train -- eng lines/ run 2000`

use ocrtrain::{Event, Run, TrainConfig};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, lines, output, budget] = &arguments[..] else {
        return Err("give a model, ground truth, a folder and a number of lines".into());
    };

    let mut config = TrainConfig::new(lines, output).from_model(model);
    config.max_lines = Some(budget.parse()?);
    let summary = Run::new(config)?.train(|event| {
        if let Event::Evaluated { progress, cer, .. } = event {
            println!("CER {cer:.2}% after {} lines", progress.lines);
        }
    })?;
    println!("wrote {}", summary.model.display());
    Ok(())
}
