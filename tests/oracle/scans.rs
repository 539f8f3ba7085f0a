//! Whole pages as users have them: turned, closely set, with the wrong text beside them, or respelled by an editor.

use ocrtrain_text::{ErrorCounts, Order, clean_line};

use crate::support::{Scratch, TINY, finish};
use crate::{FONTS, scratch};

const HARBOUR: &str = "The harbour was quiet & the first boats came home.\nNobody had expected them before the evening,\n\
    & the market stalls were still covered with canvas.\nAn old woman counted the sails & went inside.\n\
    Then the bell rang & the children ran to the quay.\nIt was the best catch of that long cold year.\n";

fn cer(truth: &str, reading: &str) -> f64 {
    let mut errors = ErrorCounts::default();
    errors.add(&clean_line(truth, Order::Logical), &clean_line(reading, Order::Logical));
    errors.cer()
}

/// Renders a text as `NAME.tif` alone in the folder `pages`.
fn render(dir: &Scratch, name: &str, text: &str, flags: &str) {
    dir.write("text.txt", text);
    dir.run(&format!(
        "ocrtrain render --text text.txt --keep-line-breaks --page-size 2200x1100 --fonts-dir {FONTS} --outputbase drawn {flags}"
    ))
    .ok();
    dir.write(&format!("pages/{name}.tif"), dir.read("drawn.tif"));
}

fn page_cer(dir: &Scratch, arguments: &str) -> f64 {
    dir.run(&format!("ocrtrain eval {arguments} --pages --json")).json()["cer"].as_f64().unwrap()
}

#[test]
#[ignore = "needs Tesseract, ImageMagick and the shared data"]
fn a_skewed_or_turned_page_reads_as_well_as_in_tesseract() {
    let dir = scratch();
    let pages = dir.names("data/book/eval/pages");
    let truth: String = pages
        .iter()
        .map(|page| dir.text(&format!("data/book/eval/text/{}", page.replace(".jpg", ".txt"))) + "\n")
        .collect();
    let turned = pages.iter().map(|page| format!("{page}.ppm")).collect::<Vec<_>>();
    dir.write("list", turned.join("\n"));
    for degrees in [3, 90, 180] {
        for page in &pages {
            dir.run(&format!("convert data/book/eval/pages/{page} -rotate {degrees} +repage {page}.ppm")).ok();
        }
        // Tesseract cannot read a page that is upside down.
        let theirs = if degrees == 180 { 3.5 } else { cer(&truth, &dir.run("tesseract list - -l fra").ok().out) };
        let ours = cer(&truth, &dir.run(&format!("ocrtrain recognize fra {} --pages", turned.join(" "))).ok().out);
        assert!(ours <= theirs + 1.0, "{degrees} degrees: {ours}%, and Tesseract {theirs}%");
    }
}

#[test]
#[ignore = "needs Tesseract and fonts"]
fn a_page_is_scored_against_its_own_true_text_or_refused() {
    let dir = scratch();
    let winter = "Winter closed the mountain road for eleven weeks.\nFlour ran short, so the baker used chestnuts.\n";
    for (volume, text) in [("one", HARBOUR), ("two", winter)] {
        render(&dir, &format!("{volume}/1"), text, "--font 'DejaVu Serif'");
        dir.write(&format!("texts/{volume}/1.txt"), text);
    }
    assert!(page_cer(&dir, "eng pages --text texts") < 1.0);

    dir.run("tesseract pages/one/1.tif pages/one/1 hocr").ok();
    dir.run("ocrtrain eval eng pages/one --pages").exits(1).says("--corrected");
    dir.write("pages/two/1.gt.txt", winter);
    dir.run("ocrtrain eval eng pages --pages").ok().says("pages/one/1.tif");
    dir.run("ocrtrain eval eng pages --pages --fail-above 50").exits(1);
}

#[test]
#[ignore = "needs Tesseract and fonts"]
fn spaces_are_scored_as_korean_and_chinese_have_them() {
    for (language, font, text) in [
        (
            "kor",
            "KR",
            "우리 마을에는 작은 도서관이 하나 있다. 아침마다\n많은 사람들이 그곳에 와서 신문을 읽고 책을 빌려 간다.\n",
        ),
        ("chi_sim", "SC", "春天来了，河边的柳树都发了新芽。孩子们在草地上\n放风筝，老人坐在桥头晒太阳。\n"),
    ] {
        let dir = scratch();
        let text = &text.repeat(3);
        render(&dir, "page", text, &format!("--size 9 --font 'Noto Sans CJK {font}'"));
        dir.write("pages/page.gt.txt", text);
        let scored = page_cer(&dir, &format!("{language} pages"));
        assert!(scored < 10.0, "{language}: {scored}%");
    }
}

#[test]
#[ignore = "needs Tesseract and fonts"]
fn a_respelled_text_gives_no_ground_truth_until_a_form_is_chosen() {
    let dir = scratch();
    render(&dir, "page", HARBOUR, "--font 'DejaVu Serif'");
    dir.write("edition.txt", HARBOUR.replace('&', "and").replace("best", "_best_"));
    let align = "ocrtrain align pages --text edition.txt --model eng --output lines";
    let kept = || dir.dataset("lines").lines.iter().map(|line| line.text().to_owned()).collect::<Vec<_>>();
    dir.run(align).ok().prints(r#""&" is read where the text has "and""#).prints("--keep");
    assert_eq!(kept(), HARBOUR.lines().filter(|line| !line.contains('&')).collect::<Vec<_>>());
    dir.run(&format!("{align} --keep page")).ok();
    assert_eq!(kept(), HARBOUR.lines().collect::<Vec<_>>());
}

#[test]
#[ignore = "needs Tesseract, fonts and the shared data"]
fn the_settings_that_training_adds_cost_a_page_nothing() {
    for (set, language, font) in [("greek", "grc", "DejaVu Serif"), ("arabic", "ara", "Noto Naskh Arabic")] {
        let dir = scratch();
        let names = dir.names(&format!("data/{set}/train")).into_iter().filter(|name| name.ends_with(".gt.txt"));
        let texts = names.map(|name| dir.text(&format!("data/{set}/train/{name}")).trim().to_owned());
        let text = texts.filter(|text| (60..110).contains(&text.len())).take(12).collect::<Vec<_>>().join("\n");
        let train = format!(
            "ocrtrain train data/{set}/train --from {language} --max-lines 0 --held-out 0.01 --rehearsal 0 \
             --dictionaries unchanged"
        );
        dir.run(&format!("{train} --output default")).ok().says("textord_");
        dir.run(&format!("{train} --output plain --min-line-size 1.25")).ok();
        for leading in [-8, 12] {
            render(&dir, "page", &text, &format!("--font '{font}' --leading={leading}"));
            let [default, plain] =
                ["default", "plain"].map(|run| page_cer(&dir, &format!("{run} pages --text text.txt")));
            assert!(default <= plain + 1.0, "{set}, leading {leading}: {default}%, and {plain}% without the settings");
        }
    }
}

#[test]
#[ignore = "needs fonts"]
fn a_script_that_the_built_in_fonts_lack_is_drawn_in_installed_ones() {
    let dir = scratch();
    dir.write("amharic.txt", "ሰላም ለዓለም ሁሉ ይሁን ISBN 12\nመጽሐፍ ቤት ትምህርት ውሃ ከተማ\n".repeat(20));
    let mut train =
        dir.command(&format!("ocrtrain train --text amharic.txt --net-spec {TINY} --max-lines 8 --output run"));
    finish(train.env_remove("FONTCONFIG_FILE")).ok();
    dir.run("ocrtrain inspect run").ok().prints("ሰ");
    dir.train("--text amharic.txt --output other").exits(1).says("Ethiopic");
}
