//! Writes a run's model with 8-bit weights: `cargo run --release --example export -- run small.traineddata`

use ocrtrain::{ExportConfig, Precision};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, output] = &arguments[..] else { return Err("give a model and the file to write".into()) };

    let mut config = ExportConfig::new(model, output);
    config.precision = Some(Precision::Int8);
    let exported = ocrtrain::export(&config, |notice| eprintln!("{}", ocrtrain::describe(&notice).join("\n")))?;
    println!("wrote {} bytes; {:?}", exported.bytes, exported.int8_cost);
    Ok(())
}
