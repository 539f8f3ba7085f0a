//! Reads a line image, and shows where each character is: `cargo run --release --example recognize -- eng line.png`

use ocrtrain::Model;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((model, images)) = arguments.split_first() else { return Err("give a model and line images".into()) };

    for reading in Model::load(model)?.recognize_files(images)? {
        let reading = reading?;
        println!("{} ({:.2})", reading.text, reading.confidence);
        for character in &reading.characters {
            println!(
                "  {:?} from x = {} to {} ({:.2})",
                character.text, character.left, character.right, character.confidence
            );
        }
    }
    Ok(())
}
