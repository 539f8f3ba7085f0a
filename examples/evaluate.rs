//! Scores a model on ground truth: `cargo run --release --example evaluate -- eng lines/`

use ocrtrain::Model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, lines] = &arguments[..] else { return Err("give a model and ground truth".into()) };

    let evaluation = Model::load(model)?.evaluate(lines)?;
    println!("CER {:.2}% on {} lines, {} skipped", evaluation.errors.cer(), evaluation.lines, evaluation.skipped.len());
    for (confusion, times) in evaluation.confusions().iter().take(5) {
        println!("{:?} was read as {:?} {times} times", confusion.truth, confusion.reading);
    }
    Ok(())
}
