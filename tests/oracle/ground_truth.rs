//! Real and odd files, against ImageMagick and against what stock models read from our crops.

use ocrtrain_image::Image;

use crate::scratch;
use crate::support::Scratch;

/// The mean and the largest difference between our pixels and ImageMagick's.
fn difference(dir: &Scratch, file: &str, page: u32) -> (f64, u8) {
    let ours = Image::decode_page(&dir.read(file), page).unwrap_or_else(|problem| panic!("{file}: {problem}"));
    dir.run(&format!(
        "convert-im6 {file}[{page}] -colorspace sRGB -background white -alpha remove -depth 8 rgb:theirs"
    ))
    .ok();
    let theirs = dir.read("theirs");
    // Theirs has three channels, so each value of a grey image of ours stands for three of theirs.
    let repeats = 3 * ours.width() * ours.height() / ours.pixels().len();
    assert_eq!(theirs.len(), ours.pixels().len() * repeats, "{file}");
    let differences = theirs.iter().enumerate().map(|(index, value)| value.abs_diff(ours.pixels()[index / repeats]));
    let mean = differences.clone().map(f64::from).sum::<f64>() / theirs.len() as f64;
    (mean, differences.max().unwrap())
}

/// Lossless forms may differ by the rounding to 8 bits, and JPEG by its decoder.
fn assert_same_pixels(dir: &Scratch, file: &str, page: u32) {
    let (mean, largest) = difference(dir, file, page);
    assert!(if file.contains("jp") { mean < 1.5 } else { largest <= 1 }, "{file}: mean {mean}, largest {largest}");
}

#[test]
#[ignore = "needs ImageMagick and ../shared"]
fn every_odd_image_and_page_has_imagemagicks_pixels() {
    let dir = scratch();
    let files = dir.run("find data/odd/ data/pages/ -name *.tif -o -name *.png -o -name *.jpg").ok().out;
    assert_eq!(files.lines().count(), 15);
    for file in files.lines() {
        assert_same_pixels(&dir, file, 0);
    }
}

#[test]
#[ignore = "needs ImageMagick, tiffcp and ../shared"]
fn every_form_of_image_has_imagemagicks_pixels() {
    let dir = scratch();
    dir.run("convert-im6 rose: -resize 101x67! colour.png").ok();
    dir.run("convert-im6 colour.png ( -size 101x67 gradient: ) -alpha off -compose copy_opacity -composite clear.png")
        .ok();
    let forms = [
        ("colour.png -monochrome", "bits.png bits.pbm bits.bmp"),
        ("colour.png -monochrome -depth 1 -compress none -define quantum:polarity=min-is-white", "white.tif"),
        ("colour.png -monochrome -depth 1 -compress none -define quantum:polarity=min-is-black", "black.tif"),
        ("colour.png -colorspace gray -depth 8", "grey.png grey.tif grey.pgm grey.jpg"),
        ("colour.png -colorspace gray -depth 4", "grey4.png grey4.tif"),
        ("colour.png -colorspace gray -depth 16 -define png:bit-depth=16", "grey16.png grey16.tif grey16.pgm"),
        ("colour.png -compress none", "rgb.tif rgb.ppm rgb.bmp rgb.jpg"),
        ("colour.png -depth 16 -define tiff:endian=msb", "rgb16.tif"),
        ("colour.png -colors 200 -type palette", "palette.png palette.tif palette.bmp"),
        ("colour.png -colors 16 -type palette -depth 4 -define tiff:endian=msb", "palette4.tif"),
        ("colour.png -colorspace cmyk", "cmyk.tif"),
        ("clear.png -depth 8 -define webp:lossless=true", "rgba.png rgba.tif rgba.webp"),
        ("clear.png -depth 8 -define tiff:alpha=associated", "premultiplied.tif"),
        ("clear.png -colorspace gray -depth 8", "grey-alpha.png grey-alpha.tif"),
    ];
    for (recipe, files) in forms {
        for file in files.split(' ') {
            dir.run(&format!("convert-im6 {recipe} {file}")).ok();
            assert_same_pixels(&dir, file, 0);
        }
    }
    let codings = ["none", "lzw", "packbits", "zip", "g3", "g3:2d", "g3:2d:fill", "g4", "g4 -t -w 32 -l 32"];
    for polarity in ["white", "black"] {
        for coding in codings {
            for order in ["msb2lsb", "lsb2msb"] {
                let file = format!("{polarity}-{order}-{}.tif", coding.replace([' ', ':'], ""));
                dir.run(&format!("tiffcp -r 20 -f {order} -c {coding} {polarity}.tif {file}")).ok();
                assert_same_pixels(&dir, &file, 0);
            }
        }
    }
    for (arguments, file, page) in [
        ("-r 16 -c jpeg rgb.tif", "ycbcr-jpeg.tif", 0),
        ("-r 16 -c jpeg:r rgb.tif", "rgb-jpeg.tif", 0),
        ("-r 16 -c jpeg grey.tif", "grey-jpeg.tif", 0),
        ("-r 16 -c zstd:2 rgb.tif", "zstd.tif", 0),
        ("-t -c lzma:2 grey16.tif", "lzma.tif", 0),
        ("-8 -B -c lzma palette.tif", "big-lzma.tif", 0),
        ("-p separate -c lzw rgb.tif", "planes.tif", 0),
        ("-p separate rgba.tif", "alpha-planes.tif", 0),
        ("-8 palette.tif", "big.tif", 0),
        ("black.tif rgb.tif palette.tif", "pages.tif", 2),
    ] {
        dir.run(&format!("tiffcp {arguments} {file}")).ok();
        assert_same_pixels(&dir, file, page);
    }

    let decode = |file: &str| Image::decode(&dir.read(file)).unwrap();
    for orientation in 1..=8 {
        dir.run(&format!("tiffset -s 274 {orientation} rgb.tif")).ok();
        dir.run("convert-im6 rgb.tif -auto-orient PNG24:shown.png").ok();
        assert!(decode("rgb.tif") == decode("shown.png"), "orientation {orientation}");
    }
    dir.run("tiffset -s 254 1 black.tif").ok();
    dir.run("tiffcp black.tif grey.tif thumbnail-first.tif").ok();
    assert!(decode("thumbnail-first.tif") == decode("grey.tif"));
    dir.run("convert-im6 clear.png -colorspace gray -depth 8 -define tiff:alpha=unspecified extra.tif").ok();
    assert!(decode("extra.tif") == decode("grey.tif"));
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn every_page_gives_its_lines_and_stock_models_can_read_them() {
    let dir = scratch();
    for (folder, lines, most_wrong) in
        [("page-aletheia", 106, 3.0), ("page-ocrd", 50, 5.0), ("alto-escriptorium-print", 45, 8.0)]
    {
        let scores = dir.run(&format!("ocrtrain eval eng data/pages/{folder} --json")).json();
        assert!(
            scores["lines"] == lines && scores["skipped"] == 0 && scores["cer"].as_f64().unwrap() < most_wrong,
            "{folder}: {scores}"
        );
    }
    let report = dir.run("ocrtrain check data/pages/page-transkribus --json").json();
    let reversed =
        report["problems"].as_array().unwrap().iter().filter(|problem| problem["kind"] == "reversed").count();
    assert!(report["lines"] == 26 && reversed >= 20, "{reversed}");
    dir.run("ocrtrain extract data/pages/page-transkribus --output x").ok();
    assert!(dir.dataset("x").lines[3].text().starts_with("في الأرض سبيل"));
}

#[test]
#[ignore = "needs ../shared"]
fn one_line_as_text_box_file_and_lstmf_has_the_same_labels() {
    let dir = scratch();
    let labels = |extension: &str| {
        let file = format!("data/odd/f242780f-d98f-4995-8252-b91f5edc8799.{extension}");
        dir.dataset(&file).lines[0].visual_text()
    };
    assert!(labels("gt.txt") == labels("box") && labels("box") == labels("lstmf"));
    for file in
        ["ben.Kalpurush.exp0.000001.box", "trainingtimesline.tif", "00001.gt.txt", "deu.Arial_Unicode_MS.exp0.lstmf"]
    {
        dir.run(&format!("ocrtrain check data/odd/{file}")).ok();
    }
    for file in ["ara.unicharset", "eng.unicharset"] {
        dir.run(&format!("ocrtrain inspect data/odd/{file}")).ok();
    }
    assert!(ocrtrain_data::boxes::parse(&dir.text("data/odd/trainingtimes.box")).is_ok_and(|lines| !lines.is_empty()));
}

#[test]
#[ignore = "needs Tesseract and ../shared"]
fn a_model_spots_labels_in_visual_order() {
    let dir = scratch();
    let lines = dir.dataset("data/arabic/eval").lines;
    for (index, line) in lines.iter().take(40).enumerate() {
        dir.write(&format!("gt/{index}.png"), line.image().unwrap().to_png().unwrap());
        let text = if index % 2 == 0 { line.text().to_owned() } else { line.visual_text() };
        dir.write(&format!("gt/{index}.gt.txt"), text);
    }
    let report = dir.run("ocrtrain check gt --model ara --json").json();
    let mut flagged = Vec::new();
    for problem in report["problems"].as_array().unwrap() {
        if problem["kind"] == "reversed" {
            let index = problem["file"].as_str().unwrap().trim_matches(|c: char| !c.is_numeric());
            flagged.push(index.parse::<usize>().unwrap());
        }
    }
    assert!(flagged.len() >= 18 && flagged.iter().all(|index| index % 2 == 1), "{flagged:?}");
}

/// Spoils 45 labels of the Fraktur evaluation lines, and counts those that `check` puts among its first 60 suspects.
pub fn planted_errors_found(dir: &Scratch, model: &str) -> usize {
    let lines = dir.dataset("data/fraktur/eval").lines;
    let mut texts: Vec<String> = lines.iter().map(|line| line.text().to_owned()).collect();
    let spoiled: Vec<usize> = (0..45).map(|index| (index * 37 + 5) % lines.len()).collect();
    // Thirty lines swap their labels in pairs, and the other fifteen each get a word of the next line.
    for pair in spoiled[..30].chunks(2) {
        texts.swap(pair[0], pair[1]);
    }
    for &index in &spoiled[30..] {
        let mut words: Vec<&str> = texts[index].split(' ').collect();
        let middle = words.len() / 2;
        words[middle] = lines[index + 1].text().split(' ').find(|&word| word != words[middle]).unwrap();
        texts[index] = words.join(" ");
    }
    for (index, (line, text)) in lines.iter().zip(texts).enumerate() {
        dir.write(&format!("spoiled/{index}.png"), line.image().unwrap().to_png().unwrap());
        dir.write(&format!("spoiled/{index}.gt.txt"), text);
    }
    let output = dir.run(&format!("ocrtrain check spoiled --model {model} --top 60 --json"));
    let report: serde_json::Value = serde_json::from_str(&output.out).unwrap();
    let is_spoiled =
        |suspect: &&serde_json::Value| spoiled.iter().any(|index| suspect["file"] == format!("spoiled/{index}.png"));
    report["suspects"].as_array().unwrap().iter().filter(is_spoiled).count()
}
