//! Trains on rendered English, and stops from another thread after ten seconds. Each further call goes on from there:
//! `cargo run --release --example stop -- run`

use std::thread;
use std::time::Duration;

use ocrtrain::{Run, TrainConfig};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let output = std::env::args().nth(1).ok_or("give a folder")?;
    let mut config = TrainConfig::for_language("eng", output);
    config.resume = true;

    let run = Run::new(config)?;
    let handle = run.stop_handle();
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(10));
        handle.stop();
    });
    let summary = run.train(|_| {})?;
    println!("{:?} after {} lines", summary.stop_reason, summary.lines_trained);
    Ok(())
}
