//! `render`.

use crate::support::{Scratch, repository, sample};

fn lines(dir: &Scratch, base: &str) -> Vec<ocrtrain_data::Line> {
    let dataset = ocrtrain_data::read(&[dir.path(&format!("{base}.tif"))]).unwrap();
    assert_eq!(dataset.skipped, []);
    dataset.lines
}

#[test]
fn every_word_is_set_once_over_several_pages() {
    let dir = Scratch::new();
    let text = std::fs::read_to_string(repository("langdata/eng/eng.training_text")).unwrap();
    dir.write("text", &text);
    dir.run("ocrtrain render --text text --outputbase new/eng.exp0 --page-size 1500x1200 --size 8")
        .ok()
        .prints("on 7 pages");
    let lines = lines(&dir, "new/eng.exp0");
    assert!(lines.iter().flat_map(|line| line.text().split(' ')).eq(text.split_whitespace()));
    assert!(lines.iter().all(|line| line.size().0 <= 1310));
    assert!(lines.iter().filter(|line| line.size().0 > 1000).count() > lines.len() * 3 / 4, "lines are not filled");
}

#[test]
fn each_flag_does_what_it_says() {
    let dir = Scratch::new();
    dir.write("text", "Hamburg\nHamburg\n");
    dir.write("fonts/any name.TTF", dejavu::sans::bold());
    // The first line's width, height and ink, and the bottom edge of the last box.
    let measure = |flags: &str| {
        dir.run(&format!(
            "ocrtrain render --text text --outputbase page --page-size 900x600 --keep-line-breaks {flags}"
        ))
        .ok();
        let image = lines(&dir, "page")[0].image().unwrap();
        let bottom = dir.text("page.box").lines().last().unwrap().split(' ').nth(2).unwrap().parse().unwrap();
        [image.width(), image.height(), image.pixels().iter().filter(|&&pixel| pixel == 0).count(), bottom]
    };
    let [width, height, ink, bottom] = measure("");
    assert_eq!(measure("--size 24"), measure("--resolution 600"));
    assert!(measure("--size 24")[1] > height * 3 / 2);
    assert!(measure("--char-spacing 0.2")[0].abs_diff(width + 60) <= 1);
    assert!(measure("--exposure -2")[2] < ink * 9 / 10 && measure("--exposure 2")[2] > ink * 11 / 10);
    assert_eq!((measure("--leading 42")[3], measure("--margin 50")[3]), (bottom - 30, bottom + 50));
    assert!(measure("--font 'fonts/any name.TTF'")[2] > ink * 3 / 2);
    assert_eq!(measure("--fonts-dir fonts"), measure("--font 'DejaVu Sans Bold'"));
    measure("--font 'DejaVu Sans' --font 'DejaVu Serif'");
    assert_eq!(lines(&dir, "page").len(), 4);
}

#[test]
fn a_word_longer_than_the_line_is_broken() {
    let dir = Scratch::new();
    let word = "é0123456789".repeat(40);
    dir.write("text", &word);
    dir.run("ocrtrain render --text text --outputbase page --page-size 900x2000").ok();
    assert_eq!(lines(&dir, "page").iter().map(|line| line.text()).collect::<String>(), word);
}

#[test]
fn right_to_left_labels_are_those_of_text2image() {
    let dir = Scratch::new();
    dir.copy(&["stock/arabic.txt", "stock/arabic.tif", "stock/arabic.box"]);
    dir.run("ocrtrain render --text arabic.txt --font 'DejaVu Sans' --outputbase ours --keep-line-breaks").ok();
    let texts = |base| lines(&dir, base).iter().map(|line| line.text().to_owned()).collect::<Vec<_>>();
    assert_eq!(texts("ours"), texts("arabic"));
}

#[test]
fn missing_glyphs_are_named_and_fail_if_nothing_is_left() {
    let dir = Scratch::new();
    dir.write("mixed", "keep 漢字 this");
    dir.run("ocrtrain render --text mixed --outputbase page").ok().says("'漢' (U+6F22): 漢字");
    assert_eq!(lines(&dir, "page")[0].text(), "keep this");

    dir.write(
        "hindi",
        sample("stock/hindi.txt").into_iter().filter(|byte| !byte.is_ascii_graphic()).collect::<Vec<_>>(),
    );
    dir.write("blank", "\n \n");
    dir.write("fake.ttf", "not a font");
    for (flags, cause) in [
        ("--text hindi", "DejaVu Serif can draw none of its words"),
        ("--text blank", "no text"),
        ("--text missing", "missing: No such file"),
        ("--text mixed --font 'No Such Face'", "no font is called"),
        ("--text mixed --font fake.ttf", "not a TrueType"),
        ("--text mixed --page-size 200x200", "no room"),
        ("--text mixed --page-size 90000x90000", "sides of up to"),
    ] {
        dir.run(&format!("ocrtrain render --outputbase failed {flags}")).exits(1).says(cause);
    }
    assert!(!dir.path("failed.tif").exists() && !dir.path("failed.box").exists());
}
