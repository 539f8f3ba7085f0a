//! Collects ground truth into records, which load at once: `cargo run --release --example extract -- lines/ records`

use ocrtrain::ExtractConfig;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [lines, output] = &arguments[..] else { return Err("give ground truth and a folder".into()) };

    let config = ExtractConfig::new(lines, output);
    let extracted = ocrtrain::extract(&config, |notice| eprintln!("{}", ocrtrain::describe(&notice).join("\n")))?;
    println!("{} lines with {} different characters", extracted.lines, extracted.characters);
    for file in &extracted.files {
        println!("wrote {}", file.path.display());
    }
    Ok(())
}
