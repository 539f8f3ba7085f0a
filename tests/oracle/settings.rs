//! Tesseract prints what a model reads, whatever settings the model inherited, and we read as those settings say.

use crate::support::Scratch;
use crate::{disagreement, installed, scratch};

/// Renders each line of a text into the folder `lines`.
fn render(dir: &Scratch, text: &str, flags: &str) {
    dir.write("text", text);
    dir.run(&format!("ocrtrain render --text text --keep-line-breaks --box-padding 6 --line-images lines {flags}"))
        .ok();
}

/// What Tesseract prints for the first line with the model in `out`.
fn first_reading(dir: &Scratch) -> String {
    let image = dir.names("lines").into_iter().find(|name| name.ends_with(".png")).unwrap();
    dir.run(&format!("tesseract lines/{image} - --tessdata-dir out -l model --psm 13")).ok().out.trim().into()
}

/// Writes `m.traineddata`, which is an installed model with this configuration.
fn configure(dir: &Scratch, language: &str, config: &str) {
    dir.write("m.traineddata", dir.read(&installed(dir, language)));
    dir.write("m.config", config);
    dir.run("ocrtrain compat combine_tessdata -o m.traineddata m.config").ok();
}

#[test]
#[ignore = "needs Tesseract"]
fn arabic_indic_numbers_come_out_in_order() {
    let dir = scratch();
    render(&dir, "في سنة ١٩٥٠م نحو ٤٥٪ من ١٢ ٣٤\n", "--font 'DejaVu Sans'");
    let network = "--net-spec '[1,32,0,1 Ct3,3,8 Mp2,2 S16,1 Lbx32 O1c1]' --augment never";
    dir.run(&format!("ocrtrain train lines {network} --max-lines 1600 --output out")).ok();
    assert_eq!(first_reading(&dir), dir.texts("lines")[0]);
}

#[test]
#[ignore = "needs Tesseract"]
fn inherited_settings_do_not_defeat_fine_tuning() {
    let dir = scratch();
    render(&dir, "In 1947 all was well\n", "");
    configure(&dir, "eng", "tessedit_char_blacklist 1|\ntessedit_load_sublangs uzb_cyrl\n");
    dir.run("ocrtrain train lines --from m.traineddata --rehearsal 0 --max-lines 0 --output out")
        .ok()
        .says(r#"took "1" off tessedit_char_blacklist"#);
    assert_eq!(first_reading(&dir), "In 1947 all was well");
    assert_eq!(dir.model("out/model.traineddata").language().unwrap().config.unwrap(), "tessedit_char_blacklist |\n");
}

#[test]
#[ignore = "needs Tesseract and fonts"]
fn chinese_gains_no_spaces_and_a_run_says_why_if_it_does() {
    let dir = scratch();
    render(&dir, "今天我们一起去学校读书\n", "--font 'Noto Sans CJK SC' --fonts-dir /usr/share/fonts");
    configure(&dir, "chi_sim", "# nothing\n");
    let train = "ocrtrain train lines --from m.traineddata --rehearsal 0 --max-lines 0";
    assert!(!dir.run(&format!("{train} --output out")).ok().err.contains("worse"));
    assert_eq!(first_reading(&dir), "今天我们一起去学校读书");

    dir.write("spaced", "preserve_interword_spaces 0\n");
    dir.run(&format!("{train} --tesseract-config spaced --output other")).ok().says("it adds or drops spaces");
}

#[test]
#[ignore = "needs Tesseract and ImageMagick"]
fn recognize_follows_a_models_settings_as_tesseract_does() {
    let dir = scratch();
    render(&dir, "In 1947 all was well\nsome 30 boats came home\nand 12 more the next day\n", "");
    let first = format!("lines/{}", dir.names("lines")[1]);
    dir.run(&format!("convert-im6 {first} -negate {first}")).ok();
    let recognize = || dir.run(&format!("ocrtrain recognize m.traineddata {first}")).ok().out;
    for config in ["tessedit_char_blacklist 4w", "tessedit_char_whitelist 0123456789 al", "tessedit_do_invert 0"] {
        configure(&dir, "eng", config);
        dir.run("ocrtrain export m.traineddata --no-dictionaries --output plain.traineddata").ok();
        assert_eq!(disagreement(&dir, "plain", "lines", 1), 0.0, "{config}");
        assert!(config.contains("invert") || !recognize().contains('w'), "{config}");
    }
}
