//! `ocrtrain render` and `ocrtrain fonts`.

use crate::support::{Scratch, count_black, repository, sample};

#[test]
fn every_word_is_set_once_over_several_pages() {
    let dir = Scratch::new();
    let text = std::fs::read_to_string(repository("langdata/eng/eng.training_text")).unwrap();
    dir.write("text", &text);
    dir.run("ocrtrain render --text text --outputbase new/eng.exp0 --page-size 1500x1200 --size 8")
        .ok()
        .prints("on 8 pages");
    let lines = dir.lines("new/eng.exp0.tif");
    assert!(lines.iter().flat_map(|line| line.text().split(' ')).eq(text.split_whitespace()));
    assert!(lines.iter().all(|line| line.size().0 <= 1310));
    assert!(lines.iter().filter(|line| line.size().0 > 1000).count() > lines.len() * 3 / 4, "lines are not filled");
}

/// What the flags of `render` can change about a page.
#[derive(Debug, PartialEq)]
struct Measures {
    /// The width of the first line.
    width: usize,
    /// The height of the first line.
    height: usize,
    /// The number of black pixels in the first line.
    ink: usize,
    /// The bottom edge of the last box.
    bottom: usize,
}

#[test]
fn each_flag_does_what_it_says() {
    let dir = Scratch::new();
    dir.write("text", "Hamburg\nHamburg\n");
    dir.write("fonts/any name.TTF", dejavu::sans::bold());
    let measure = |flags: &str| {
        dir.run(&format!(
            "ocrtrain render --text text --outputbase page --page-size 900x600 --keep-line-breaks {flags}"
        ))
        .ok();
        let image = dir.lines("page.tif")[0].image().unwrap();
        let boxes = dir.text("page.box");
        let last_box = boxes.lines().last().unwrap();
        let bottom = last_box.split(' ').nth(2).unwrap().parse().unwrap();
        Measures { width: image.width(), height: image.height(), ink: count_black(image.pixels()), bottom }
    };
    let Measures { width, height, ink, bottom } = measure("");
    assert_eq!(measure("--size 24"), measure("--resolution 600"));
    assert!(measure("--size 24").height > height * 3 / 2);
    assert!(measure("--char-spacing 0.2").width.abs_diff(width + 60) <= 1);
    assert!(measure("--exposure -2").ink < ink * 9 / 10 && measure("--exposure 2").ink > ink * 11 / 10);
    assert_eq!((measure("--leading 42").bottom, measure("--margin 50").bottom), (bottom - 30, bottom + 50));
    assert!(measure("--font 'fonts/any name.TTF'").ink > ink * 3 / 2);
    assert_eq!(measure("--fonts-dir fonts"), measure("--font 'DejaVu Sans Bold'"));
    measure("--font 'DejaVu Sans' --font 'DejaVu Serif'");
    assert_eq!(dir.lines("page.tif").len(), 4);
}

#[test]
fn a_word_longer_than_the_line_is_broken() {
    let dir = Scratch::new();
    let word = "é0123456789".repeat(40);
    dir.write("text", &word);
    dir.run("ocrtrain render --text text --outputbase page --page-size 900x2000").ok();
    assert_eq!(dir.lines("page.tif").iter().map(|line| line.text()).collect::<String>(), word);
}

#[test]
fn right_to_left_labels_are_those_of_text2image() {
    let dir = Scratch::new();
    dir.copy(&["stock/arabic.txt", "stock/arabic.tif", "stock/arabic.box"]);
    dir.run("ocrtrain render --text arabic.txt --font 'DejaVu Sans' --outputbase ours --keep-line-breaks").ok();
    assert_eq!(dir.texts("ours.tif"), dir.texts("arabic.tif"));
}

#[test]
fn missing_glyphs_are_named_and_fail_if_nothing_is_left() {
    let dir = Scratch::new();
    dir.write("mixed", "keep 漢字 this");
    dir.run("ocrtrain render --text mixed --outputbase page").ok().says("'漢' (U+6F22): 漢").says("(U+5B57): 字");
    assert_eq!(dir.lines("page.tif")[0].text(), "keep this");

    let mut hindi = sample("stock/hindi.txt");
    hindi.retain(|byte| !byte.is_ascii_graphic());
    dir.write("hindi", hindi);
    dir.write("blank", "\n \n");
    dir.write("fake.ttf", "not a font");
    for (flags, cause) in [
        ("--text hindi", "can draw none of its words"),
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

#[test]
fn each_font_and_exposure_gets_the_files_that_it_would_alone() {
    let dir = Scratch::new();
    dir.write("text", "One line of words. ".repeat(60));
    let common = "ocrtrain render --text text --page-size 900x700 --degrade --underline 0.2";
    dir.run(&format!(
        "{common} --outputbase out/eng --font 'DejaVu Sans Bold' --font 'DejaVu Serif' --exposures -1,0,1"
    ))
    .ok();
    assert_eq!(dir.path("out").read_dir().unwrap().count(), 12);
    dir.run(&format!("{common} --outputbase alone --font 'DejaVu Sans Bold' --exposure -1")).ok();
    for extension in ["tif", "box"] {
        assert!(
            dir.read(&format!("out/eng.DejaVu_Sans_Bold.exp-1.{extension}")) == dir.read(&format!("alone.{extension}"))
        );
    }
    assert_eq!(dir.texts("out/eng.DejaVu_Serif.exp1.tif").join(" "), dir.text("text").trim());
    dir.run(&format!("{common} --outputbase other --font 'DejaVu Sans Bold' --exposure -1 --seed 1")).ok();
    assert!(dir.read("other.tif") != dir.read("alone.tif"));
    dir.run(&format!("{common} --outputbase twice --exposures '0 0'")).exits(1).says("each font and exposure once");
}

#[test]
fn line_images_keep_the_lines_of_the_text_in_logical_order() {
    let dir = Scratch::new();
    let rows = ["first line", "שורה (שנייה) 12", "third"];
    dir.write("my text.txt", format!("\u{FEFF}{}\r\n", rows.join("\r\n\r\n")));
    for (folder, flags) in [("clean", ""), ("worn", "--degrade 2 --contact-sheet sheet.png")] {
        dir.run(&format!("ocrtrain render --text 'my text.txt' --keep-line-breaks --line-images {folder} {flags}"))
            .ok();
        assert_eq!(dir.texts(folder), rows);
    }
    let name = "my text.DejaVu_Sans.exp0_000001.png";
    assert!(dir.read(&format!("clean/{name}")) != dir.read(&format!("worn/{name}")));
    assert_eq!(image::open(dir.path("sheet.png")).unwrap().width(), 1600);
}

/// The size of a line, and its longest horizontal run of ink.
#[derive(Debug, PartialEq)]
struct LineShape {
    width: usize,
    height: usize,
    stroke: usize,
}

#[test]
fn underlines_padding_and_the_page_limit_take_effect() {
    let dir = Scratch::new();
    dir.write("text", "ace ace\n\n".repeat(20));
    let render = |flags: &str| {
        dir.run(&format!("ocrtrain render --text text --outputbase page --page-size 900x600 {flags}")).ok()
    };
    let measure = |flags: &str| {
        render(flags);
        let image = dir.lines("page.tif")[0].image().unwrap();
        let runs = image.pixels().chunk_by(|a, b| a == b).filter(|run| run[0] == 0);
        let stroke = runs.map(<[u8]>::len).max().unwrap();
        LineShape { width: image.width(), height: image.height(), stroke }
    };
    let LineShape { width, height, stroke } = measure("");
    assert_eq!(measure("--box-padding 3"), LineShape { width: width + 6, height: height + 6, stroke });
    assert!((2 * stroke..width / 2).contains(&measure("--underline 1").stroke));
    assert!(measure("--underline 1 --underline-continue 1").stroke > width - 10);
    render("--max-pages 2").prints("10 lines on 2 pages").says("left out the last 10 lines");
}

#[test]
fn fonts_are_listed_and_ranked_by_what_they_lack() {
    let dir = Scratch::new();
    dir.write("fonts/a.ttf", dejavu::serif::regular());
    dir.write("fonts/deeper/b.TTF", dejavu::sans::regular());
    dir.write("text", "abc אבג");
    dir.run("ocrtrain fonts").ok().prints("DejaVu Sans Mono Italic  built in");
    let ranking = dir.run("ocrtrain fonts --fonts-dir fonts --text text --json").json();
    assert_eq!([&ranking[0]["name"], &ranking[1]["name"]], ["DejaVu Sans", "DejaVu Serif"]);
    assert_eq!([&ranking[0]["coverage"], &ranking[1]["coverage"]], [100.0, 50.0]);
    dir.run("ocrtrain fonts --fonts-dir fonts --text text").ok().prints("lacks 'א' (U+05D0)");
    dir.run("ocrtrain render --text text --fonts-dir fonts --outputbase page")
        .ok()
        .says("much of the text: DejaVu Serif");
}
