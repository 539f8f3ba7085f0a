//! Sets a text as scanned-looking pages with boxes: `cargo run --release --example render -- text.txt out/page`

use ocrtrain::RenderConfig;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [text, outputbase] = &arguments[..] else { return Err("give a text and the base of the outputs".into()) };

    let mut config = RenderConfig::new(text, outputbase);
    config.fonts.names = vec!["DejaVu Serif".into()];
    config.style.degradation = 1.0;
    ocrtrain::render(&config, |notice| println!("{}", ocrtrain::describe(&notice).join("\n")))?;
    Ok(())
}
