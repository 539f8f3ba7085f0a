//! Stock Tesseract uses the folders and the narrow models that we make.

use crate::scratch;
use crate::support::Scratch;

/// Renders `line.png` and its transcription.
fn render(dir: &Scratch, text: &str) {
    dir.write("text", text);
    dir.run("ocrtrain render --text text --box-padding 20 --line-images lines").ok();
    dir.write("line.png", dir.read(&format!("lines/{}", dir.names("lines")[1])));
}

#[test]
#[ignore = "needs Tesseract"]
fn the_printed_commands_make_every_kind_of_output() {
    let dir = scratch();
    render(&dir, "In 1947 all was well\n");
    let trained = dir.run("ocrtrain train lines --from eng --rehearsal 0 --max-lines 0 --output 'my run'").ok().out;
    let exported = dir.run("ocrtrain export 'my run' --int8 --tessdata tessdata --name own").ok().out;
    for (printed, base) in [(trained, "trained"), (exported, "exported")] {
        let command = &printed[printed.rfind("tesseract IMAGE -").unwrap()..];
        let command = command.trim().replace("IMAGE -", &format!("line.png {base}"));
        let run = dir.run(&format!("{command} txt hocr alto tsv pdf makebox lstmbox wordstrbox unlv")).ok();
        assert!(!run.err.contains("read_params_file"), "{}", run.err);
        assert!(dir.read(&format!("{base}.pdf")).starts_with(b"%PDF"));
        for extension in ["txt", "hocr", "xml", "tsv", "unlv"] {
            assert!(dir.text(&format!("{base}.{extension}")).contains("1947"), "{extension}");
        }
    }
    assert!(dir.path("tessdata/pdf.ttf").is_file());
}

#[test]
#[ignore = "needs Tesseract"]
fn tesseract_obeys_a_stored_setting_and_a_limited_alphabet() {
    let dir = scratch();
    render(&dir, "1947 all was well\n");
    let read =
        |folder: &str| dir.run(&format!("tesseract line.png - --tessdata-dir {folder} -l model --psm 13")).ok().out;
    dir.run("ocrtrain export eng --tessdata set --name model --set tessedit_char_blacklist=4 --set no_such=1")
        .ok()
        .says("has no variable no_such");
    assert!(read("set").contains("all was well") && !read("set").contains('4'));

    // With no training at all, the outputs that are kept still mean what they did.
    dir.pair("gt/line", (200, 36), "1");
    dir.run("ocrtrain train gt --from eng --alphabet 0123456789awls --max-lines 0 --output limited").ok();
    assert!(read("limited").starts_with("1947 all was w") && !read("limited").contains('e'), "{}", read("limited"));
}
