//! PAGE XML and ALTO, and holding out whole pages.

use std::collections::HashSet;

use image::{GrayImage, ImageEncoder, Luma, imageops};
use ocrtrain_data::{Dataset, Line};
use ocrtrain_files::Kind;

use crate::support::{Scratch, digits};

/// A 200 x 100 page with a bar from (20, 30) to (180, 40), and a blot above it.
fn draw_page(dir: &Scratch, name: &str) {
    let is_bar = |x: u32, y: u32| (20..180).contains(&x) && (30..40).contains(&y);
    let is_blot = |x: u32, y: u32| (25..40).contains(&x) && (12..16).contains(&y);
    let is_ink = |x, y| is_bar(x, y) || is_blot(x, y);
    // This makes the folders above the file.
    dir.write(name, "");
    GrayImage::from_fn(200, 100, |x, y| Luma([if is_ink(x, y) { 0 } else { 230 }])).save(dir.path(name)).unwrap();
}

/// A PAGE document for the page of [`draw_page`], with these elements in its one region.
fn page_xml(image: &str, lines: &str) -> String {
    let namespace = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15";
    let page = format!(
        r#"<Page imageFilename="{image}" imageWidth="200" imageHeight="100"><TextRegion>{lines}</TextRegion></Page>"#
    );
    format!("<?xml version=\"1.0\"?>\n<PcGts xmlns=\"{namespace}\">{page}</PcGts>")
}

/// An ALTO document for the same page, whose coordinates have `scale` units to the pixel.
fn alto(unit: &str, scale: u32, line: &str) -> String {
    let description = format!("<MeasurementUnit>{unit}</MeasurementUnit><fileName>page.png</fileName>");
    let page = format!(r#"<Page WIDTH="{}" HEIGHT="{}">{line}</Page>"#, 200 * scale, 100 * scale);
    format!("<alto><Description>{description}</Description><Layout>{page}</Layout></alto>")
}

/// An outline around the bar.
const BOX: &str = r#"<Coords points="10,25 190,25 190,45 10,45"/>"#;
const TEXT: &str = "<TextEquiv><Unicode>a &amp; b-</Unicode></TextEquiv>";

#[track_caller]
fn only_line(dir: &Scratch, input: &str) -> Line {
    let mut dataset = dir.dataset(input);
    assert!(dataset.skipped.is_empty() && dataset.lines.len() == 1, "{input}: {:?}", dataset.skipped);
    dataset.lines.remove(0)
}

/// The number of dark pixels in a line.
fn ink(line: &Line) -> usize {
    line.image().unwrap().pixels().iter().filter(|&&pixel| pixel < 115).count()
}

#[test]
fn every_version_of_both_formats_gives_the_same_line() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let plain = page_xml("page.png", &format!("<TextLine>{BOX}{TEXT}</TextLine>"));
    let points =
        [(10, 25), (190, 25), (190, 45), (10, 45)].map(|(x, y)| format!(r#"<Point x="{x}" y="{y}"/>"#)).concat();
    let words = ["a", "&amp;", "b-"]
        .map(|word| format!("<Word><TextEquiv><Unicode>{word}</Unicode></TextEquiv></Word>"))
        .concat();
    let strings =
        r#"<String CONTENT="a"/><SP/><String CONTENT="&amp;"/><SP/><String CONTENT="b"/><HYP CONTENT="&#173;"/>"#;
    let polygon = r#"<Shape><Polygon POINTS="10 25 190 25 190 45 10 45"/></Shape>"#;
    let utf16 = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    let with_prefix = plain
        .replace("</", "<//")
        .replace('<', "<pc:")
        .replace("<pc://", "</pc:")
        .replace("<pc:?", "<?")
        .replace("xmlns", "xmlns:pc");
    let page_line = |content: String| page_xml("page.png", &format!("<TextLine>{content}</TextLine>")).into_bytes();
    let alto_line = |unit: &str, scale: u32, attributes: &str, content: &str| {
        alto(unit, scale, &format!("<TextLine {attributes}>{content}</TextLine>")).into_bytes()
    };
    for document in [
        plain.clone().into_bytes(),
        utf16(&plain.replace('\n', "\r\n")),
        with_prefix.into_bytes(),
        page_line(format!("<Coords>{points}</Coords>{}", TEXT.replace("Unicode", "PlainText"))),
        page_line(format!(r#"{BOX}<Baseline points="190,40 10,40"/>{words}"#)),
        page_line(format!(r#"{BOX}<TextEquiv index="2"><Unicode>no</Unicode></TextEquiv>{TEXT}"#)),
        alto_line("pixel", 1, r#"HPOS="10" VPOS="25.0" WIDTH="180" HEIGHT="20" BASELINE="40""#, strings),
        alto_line("mm10", 2, r#"HPOS="20" VPOS="50" WIDTH="360" HEIGHT="40""#, strings),
        alto_line("pixel", 1, r#"BASELINE="10 40 190 40""#, &format!("{polygon}{strings}")),
    ] {
        dir.write("page.xml", &document);
        let line = only_line(&dir, "");
        assert_eq!(
            (line.text(), line.size(), ink(&line)),
            ("a & b-", (188, 28), 1600),
            "{}",
            String::from_utf8_lossy(&document)
        );
    }
}

#[test]
fn the_page_image_is_found_however_it_is_named() {
    let dir = Scratch::new();
    draw_page(&dir, "book/Scan 1.png");
    dir.write("book/mets.xml", "<mets/>");
    for (xml, image) in [
        ("book/a.xml", "scan 1.PNG"),
        ("book/a.xml", "book/Scan 1.png"),
        ("book/a.xml", "Scan 1.tif"),
        ("book/page/a.xml", "Scan 1.png"),
        ("book/page/a.xml", r"C:\scans\Scan 1.png"),
        ("book/alto/scan 1.XML", ""),
    ] {
        dir.write(xml, page_xml(image, &format!("<TextLine>{BOX}{TEXT}</TextLine>")));
        assert_eq!(only_line(&dir, "book"), only_line(&dir, xml));
        std::fs::remove_file(dir.path(xml)).unwrap();
    }
    dir.write("book/a.xml", page_xml("elsewhere.png", ""));
    dir.run("ocrtrain check book book/mets.xml")
        .exits(1)
        .prints("\"elsewhere.png\" was not found")
        .prints("neither PAGE nor ALTO");
}

#[test]
fn what_lies_outside_the_outline_becomes_paper() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    // The outline has a notch where the blot is.
    let outline = r#"<Coords points="10,25 100,25 100,5 190,5 190,45 10,45"/>"#;
    dir.write("page.xml", page_xml("page.png", &format!("<TextLine>{outline}{TEXT}</TextLine>")));
    let line = only_line(&dir, "page.png");
    assert_eq!((line.size(), ink(&line)), ((188, 48), 1600));
    assert!(line.image().unwrap().pixels().iter().all(|pixel| [0, 230].contains(pixel)));
}

#[test]
fn a_bent_line_is_straightened_along_its_baseline() {
    let dir = Scratch::new();
    let baseline = |x: u32| if x < 100 { 30 + x / 2 } else { 80 - (x - 100) / 4 };
    let is_ink = |x, y| (20..180).contains(&x) && (baseline(x) - 8..baseline(x)).contains(&y);
    GrayImage::from_fn(200, 100, |x, y| Luma([if is_ink(x, y) { 0 } else { 255 }])).save(dir.path("page.png")).unwrap();
    let shapes =
        r#"<Coords points="10,20 100,65 190,42 190,62 100,85 10,40"/><Baseline points="10,35 100,80 190,57"/>"#;
    dir.write("page.xml", page_xml("page.png", &format!("<TextLine>{shapes}{TEXT}</TextLine>")));
    let image = only_line(&dir, "").image().unwrap();
    let inked = |row: &&[u8]| row.iter().any(|&pixel| pixel < 128);
    assert!(image.height() < 32 && (8..=11).contains(&image.pixels().chunks(image.width()).filter(inked).count()));
}

#[test]
fn every_line_of_a_page_is_used_or_accounted_for() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let outside = r#"<Coords points="500,500 600,500 600,600"/>"#;
    let lines = [format!("{BOX}{TEXT}"), BOX.into(), TEXT.into(), format!("{outside}{TEXT}")]
        .map(|line| format!("<TextLine>{line}</TextLine>"));
    dir.write("page.xml", page_xml("page.png", &lines.concat()));
    dir.write("twin.xml", page_xml("page.png", &lines[0]));
    let run = dir.run("ocrtrain extract . --output out").ok().prints("1 line, 5 characters, 4 skipped");
    run.says("text line 2: the transcription is empty")
        .says("line 3: it has no valid outline")
        .says("line 4: its outline is empty or lies outside")
        .says("already read");

    dir.write("page.xml", page_xml("page.png", &lines[0]).replace("imageWidth=\"200\"", "imageWidth=\"100\""));
    dir.run("ocrtrain extract page.xml --output out").exits(1).says("page of 100 x 100, but the image is 200 x 100");
}

#[test]
fn pages_and_copies_stay_on_one_side_of_the_split() {
    let dir = Scratch::new();
    dir.write("text", digits());
    for (name, height, pages) in [("small", 420, 12), ("large", 1800, 2), ("single", 4000, 1)] {
        let render = format!("ocrtrain render --text text --outputbase {name} --page-size 1200x{height}");
        dir.run(&render).ok();
        let mut lines = dir.dataset(&format!("{name}.tif")).lines;
        let page_numbers = |lines: &[Line]| lines.iter().map(|line| line.origin().page()).collect::<HashSet<_>>();
        assert_eq!(page_numbers(&lines).len().min(pages), pages, "{name}");
        lines.extend(lines.clone());
        let (training, held_out) = ocrtrain_train::hold_out_by_lot(lines, 0.1);
        assert!(!held_out.is_empty() && held_out.len() < training.len(), "{name}");
        assert!(pages == 1 || page_numbers(&training).is_disjoint(&page_numbers(&held_out)), "{name}");
        assert!(held_out.iter().all(|held| training.iter().all(|line| line.image_hash() != held.image_hash())));
    }
}

#[test]
fn altos_spaces_and_hyphens_are_as_printed() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    for (parts, expected) in [
        ("le _ XIX e _ siècle ,", "le XIXe siècle,"),
        ("no marked spaces", "no marked spaces"),
        ("漢 字 in", "漢字 in"),
        ("the _ har- HYP-", "the har-"),
        ("der _ Ha⸗ HYP\u{AD}", "der Ha⸗"),
        ("the _ har\u{AD} _ HYP¬", "the har¬"),
    ] {
        let element = |part: &str| match part.strip_prefix("HYP") {
            Some(hyphen) => format!(r#"<HYP CONTENT="{hyphen}"/>"#),
            None if part == "_" => "<SP/>".into(),
            None => format!(r#"<String CONTENT="{part}"/>"#),
        };
        let strings: String = parts.split(' ').map(element).collect();
        let line = format!(r#"<TextLine HPOS="10" VPOS="25" WIDTH="180" HEIGHT="20">{strings}</TextLine>"#);
        dir.write("page.xml", alto("pixel", 1, &line));
        assert_eq!(only_line(&dir, "").text(), expected);
    }
}

#[test]
fn an_engines_output_is_not_taken_for_truth_in_silence() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let reading =
        |attributes: &str, text: &str| format!("<TextEquiv {attributes}><Unicode>{text}</Unicode></TextEquiv>");
    let write = |lines: &[String]| {
        let lines: String = lines.iter().map(|line| format!("<TextLine>{BOX}{line}</TextLine>")).collect();
        dir.write("page.xml", page_xml("page.png", &lines));
    };
    let corrected = reading("", "") + &reading("index='1' conf='0.6'", "wr0ng") + &reading("index='0'", "right");
    write(&[corrected, reading("index='1'", "wr0ng"), reading("index='0'", "") + &reading("index='1'", "wr0ng")]);
    let Dataset { lines, skipped, warnings } = dir.dataset("");
    assert!(lines.len() == 1 && lines[0].text() == "right" && warnings.is_empty());
    assert_eq!(skipped.iter().map(|found| found.problem.kind()).collect::<Vec<_>>(), [Kind::Uncorrected, Kind::Empty]);

    write(&[reading("index='1'", "counted from one")]);
    assert!(only_line(&dir, "").text() == "counted from one" && dir.warnings("").is_empty());
    write(&[reading("conf='0.8'", "unsure")]);
    dir.run("ocrtrain extract page.xml --output out").ok().says("warning: page.xml: its text has an OCR engine's");
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let document = page_xml("page.png", &format!("<TextLine>{BOX}{}</TextLine>", TEXT.replace("a &amp; b-", "ä")));
    let in_one_byte = |label: &str| -> Vec<u8> {
        document.replace("?>", &format!(" encoding='{label}'?>")).chars().map(|character| character as u8).collect()
    };
    for (label, expected) in [("ISO-8859-1", "ä"), ("windows-1251", "д")] {
        dir.write("page.xml", in_one_byte(label));
        assert_eq!(only_line(&dir, "").text(), expected);
    }
    dir.write("page.xml", in_one_byte("UTF-8"));
    dir.run("ocrtrain check page.xml").exits(1).prints("not text in the encoding that it declares");
}

#[test]
fn an_image_is_found_in_a_folder_of_images_but_never_in_another_book() {
    let dir = Scratch::new();
    let document = page_xml("1.tif", &format!("<TextLine>{BOX}{TEXT}</TextLine>"));
    dir.write("book/alto/1.xml", &document);
    draw_page(&dir, "book/other book/1.png");
    dir.write("book/other book/page/1.xml", &document);
    dir.run("ocrtrain check book/alto").exits(1).prints("was not found");
    draw_page(&dir, "book/images/1.png");
    only_line(&dir, "book/alto");
    draw_page(&dir, "book/thumbnails/1.png");
    dir.run("ocrtrain check book/alto").exits(1).prints("its page image could be");
}

/// The blot lies above the left end of the bar, so a line that includes it shows which way up it is.
#[test]
fn a_turned_line_is_cut_upright_however_its_file_says_so() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let page = image::open(dir.path("page.png")).unwrap().into_luma8();
    let write = |(width, height): (u32, u32), attribute: &str, shapes: &str| {
        let document = page_xml("page.png", &format!("<TextLine>{shapes}{TEXT}</TextLine>"));
        let document = document.replace(r#""200" imageHeight="100""#, &format!("'{width}' imageHeight='{height}'"));
        dir.write("page.xml", document.replace("<TextRegion", &format!("<TextRegion {attribute}")));
    };
    let assert_upright = |case: &str| {
        let image = only_line(&dir, "").image().unwrap();
        let is_ink = |x: usize, y: usize| image.pixels()[y * image.width() + x] < 115;
        assert!((image.width(), image.height()) == (188, 48) && is_ink(25, 13) && !is_ink(160, 13), "{case}");
    };
    let coords = |left, top, right, bottom| {
        format!("<Coords points='{left},{top} {right},{top} {right},{bottom} {left},{bottom}'/>")
    };
    let upside_down = coords(10, 55, 190, 95);
    let leftwards = upside_down.clone() + "<Baseline points='190,60 10,60'/>";
    let rightwards = upside_down.clone() + "<Baseline points='10,60 190,60'/>";
    for (turned, attribute, shapes) in [
        (imageops::rotate180(&page), "orientation='180'", &upside_down),
        (imageops::rotate180(&page), "orientation='90' readingOrientation='90'", &rightwards),
        (imageops::rotate180(&page), "", &leftwards),
        (imageops::rotate270(&page), "orientation='90'", &coords(5, 10, 45, 190)),
        (imageops::rotate90(&page), "orientation='-90'", &coords(55, 10, 95, 190)),
    ] {
        turned.save(dir.path("page.png")).unwrap();
        write(turned.dimensions(), attribute, shapes);
        assert_upright(&format!("{attribute} {shapes}"));
    }

    write((200, 100), "", &coords(10, 5, 190, 45));
    for (stored, tag, warnings) in [
        (imageops::rotate270(&page), 6, &[][..]),
        (imageops::rotate180(&page), 3, &[Kind::Orientation]),
        // The coordinates fit only the pixels as they are stored.
        (page.clone(), 8, &[]),
    ] {
        let mut png = Vec::new();
        let mut encoder = image::codecs::png::PngEncoder::new(&mut png);
        // The EXIF block has one entry, which is the orientation.
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[tag], &[0; 7]].concat();
        encoder.set_exif_metadata(exif).unwrap();
        stored.write_with_encoder(encoder).unwrap();
        dir.write("page.png", png);
        assert_upright(&format!("EXIF {tag}"));
        assert_eq!(dir.warnings(""), warnings);
    }
}

#[test]
fn a_column_that_its_baseline_has_turned_is_not_turned_again() {
    let dir = Scratch::new();
    draw_page(&dir, "page.png");
    let shapes = "<Coords points='10,5 60,5 60,45 10,45'/><Baseline points='35,5 35,45'/>";
    dir.write("page.xml", page_xml("page.png", &format!("<TextLine>{shapes}{TEXT}</TextLine>")));
    dir.run("ocrtrain extract page.xml --vertical --output out").ok();
    let line = only_line(&dir, "out");
    assert!(line.is_vertical() && line.image_hash() == only_line(&dir, "page.xml").image_hash());
}

#[test]
fn the_labels_of_text_detectors_give_the_same_line_as_page_xml() {
    let dir = Scratch::new();
    let paddle = r####"[{"transcription": "a, b", "points": [[10,25],[190,25],[190,45],[10,45]], "difficult": false},
                     {"transcription": "###", "points": [[20,8],[45,8],[45,20],[20,20]]}]"####
        .replace('\n', "");
    let icdar = "\u{FEFF}10,25,190,25,190,45,10,45,a, b\r\n\r\n20,8,45,8,45,20,20,20,###\r\n";
    for (image, labels, text) in [
        ("paddle/page.png", "paddle/Label.txt", format!("paddle/page.png\t{paddle}\r\n")),
        ("beside/page.png", "beside/page.txt", icdar.into()),
        ("apart/images/page.png", "apart/gt/gt_page.txt", icdar.into()),
    ] {
        draw_page(&dir, image);
        dir.write(labels, text);
        let lines = dir.dataset(image.split('/').next().unwrap()).lines;
        let found: Vec<_> = lines.iter().map(|line| (line.text(), line.size(), ink(line))).collect();
        assert_eq!(found, [("a, b", (188, 28), 1600)], "{labels}");
    }
}
