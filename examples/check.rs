//! Lists what is wrong with ground truth: `cargo run --release --example check -- lines/`

use ocrtrain::CheckConfig;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let lines = std::env::args().nth(1).ok_or("give ground truth")?;

    let report = ocrtrain::check(&CheckConfig::new(lines), |_| {})?;
    for finding in report.unusable.iter().chain(&report.warnings) {
        println!("{finding}");
    }
    println!("{} lines can be trained on, and {} cannot", report.lines, report.unusable.len());
    Ok(())
}
