//! What is written reads back the same.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::path::Path;

use ocrtrain_data::boxes::{self, Entry, LINE_END};
use ocrtrain_data::{Line, lstmf, records};
use ocrtrain_files::Origin;
use ocrtrain_image::tiff::{FaxPage, FaxWriter};
use ocrtrain_image::{Image, Rect, Scaled};
use ocrtrain_model::{Language, Model, Precision, Spec};
use ocrtrain_render::{Document, FontLibrary, PageSize, PageStyle};
use ocrtrain_text::wire::Reader;
use ocrtrain_text::{Codec, Order, Radicals, Recoder, Recoding, Unicharset, Units};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use crate::seeded;
use crate::support::{Scratch, TINY};

/// A pattern for one small layer in VGSL.
const LAYER: &str = "(C[tsrl][135],[135],[1-9]|(Mp|S)[12],[12]|L[frb](x|y|ys)[1-9]) ";

fn image() -> impl Strategy<Value = Image> {
    (1..70usize, 1..40usize).prop_flat_map(|(width, height)| {
        vec(any::<u8>(), width * height).prop_map(move |pixels| Image::grey(width, pixels).unwrap())
    })
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let order = prop::sample::select(&[Order::Logical, Order::Visual][..]);
    let text = "[a-zé漢]{1,5}( [!-~]{1,5}){0,3}";
    let line = (image(), text, order).prop_map(|(image, text, order)| {
        let origin = Origin::file(Path::new("a b.png"));
        Line::new(&image, &text, order, origin).unwrap()
    });
    vec(line, 1..5)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn alphabets(text in "[^\\s\\p{C}\u{640}]{1,30}( \\w{1,4})?") {
        let codec = Codec::from_texts([text.as_str()]);
        let unicharset = Unicharset::parse(&codec.unicharset().to_string()).unwrap();
        let recoder = Recoder::read(&mut Reader::new(&codec.recoder().to_bytes())).unwrap();
        prop_assert_eq!(&unicharset, codec.unicharset());
        let again = Codec::new(unicharset, recoder, None).unwrap();
        let codes = codec.encode(&text).unwrap();
        let spelled: String = codes.iter().map(|&code| again.text_of(&[code]).unwrap()).collect();
        prop_assert_eq!(spelled, text);
    }

    #[test]
    fn every_alphabet_spells_its_own_text_with_codes_of_its_own(
        text in "[a-cक-घ्ािೆ್ನ가-갛一-丆\u{301}\u{200D} ]{1,40}",
        is_compressed: bool,
    ) {
        let radicals = Radicals::parse("19968 1\n19969 1\n19970 1 2\n19971 0 2").unwrap();
        let recoding = if is_compressed { Recoding::Compressed(&radicals) } else { Recoding::PassThrough };
        for units in [Units::Graphemes, Units::Glyphs, Units::CodePoints] {
            let first_half = &text[..text.floor_char_boundary(text.len() / 2)];
            let codec = Codec::from_units([first_half], units, recoding).extended([&*text]);
            let entries: Vec<&str> = codec.unicharset().texts().collect();
            prop_assert_eq!(&codec.ids(&text).unwrap().iter().map(|&id| entries[id]).collect::<String>(), &text);
            for entry in entries[3..].iter().filter(|entry| codec.ids(entry).unwrap().len() == 1) {
                prop_assert_eq!(codec.text_of(&codec.encode(entry).unwrap()), Some(*entry));
            }
        }
    }

    #[test]
    fn dictionaries(words in btree_set("[a-d]{1,6}|[א-ג(]{1,4}", 1..60), patterns in btree_set("[ (.]{1,4}", 1..9)) {
        let mut model = Model::new(TINY.parse().unwrap(), Codec::from_texts(["abcd.()אבג"]), 0).unwrap();
let language = Language { words: Vec::from_iter(words.clone()), punctuation: Vec::from_iter(patterns.clone()), ..Language::default() };
        prop_assert!(model.set_language(&language).is_empty());
        let bytes = model.to_traineddata(Precision::Int8).unwrap();
        let read = Model::from_traineddata(&bytes).unwrap().language().unwrap();
        prop_assert_eq!((BTreeSet::from_iter(read.words), BTreeSet::from_iter(read.punctuation)), (words, patterns));
    }

    #[test]
    fn networks(layers in vec(LAYER, 0..6), seed: u64) {
        let spec = format!("[1,32,0,1 {}O1c#]", layers.concat()).parse::<Spec>();
        prop_assume!(spec.is_ok());
        let spec = spec.unwrap();
        prop_assert_eq!(&spec.to_string().parse::<Spec>().unwrap(), &spec);
        let model = Model::new(spec, Codec::from_texts(["abc"]), seed).unwrap();
        for precision in [Precision::Float, Precision::Int8] {
            let bytes = model.to_traineddata(precision).unwrap();
            let read = Model::from_traineddata(&bytes).unwrap();
            prop_assert_eq!((read.spec(), read.precision()), (model.spec(), precision));
            prop_assert!(read.to_traineddata(precision).unwrap() == bytes);
        }
    }

    #[test]
    fn line_records(lines in lines()) {
        let dir = Scratch::new();
        let mut bytes = Vec::new();
        records::write(&mut bytes, &lines).unwrap();
        dir.write(records::FILE_NAME, bytes);
        prop_assert_eq!(dir.dataset("").lines, lines);
    }

    #[test]
    fn lstmf_files(lines in lines()) {
        let mut bytes = Vec::new();
        lstmf::write(&mut bytes, &lines).unwrap();
        let contents = |lines: &[Line]| {
            let mut contents: Vec<_> = lines.iter().map(|line| (line.visual_text(), line.image_hash())).collect();
            contents.sort();
            contents
        };
        prop_assert_eq!(contents(&lstmf::parse(bytes, lines[0].origin()).unwrap().lines), contents(&lines));
    }

    #[test]
    fn box_files(lines in vec(vec(("[!-~ſ]{1,3}| ", any::<[i16; 4]>()), 1..5), 1..4)) {
        let entry = |text: &str, edges: [i16; 4]| {
            let [left, top, right, bottom] = edges.map(i32::from);
            Entry::new(text, Rect { left, top, right, bottom }, 3, 100)
        };
        let lines: Vec<Vec<Entry>> =
            lines.iter().map(|line| line.iter().map(|(text, edges)| entry(text, *edges)).collect()).collect();
        let end = entry(LINE_END, [0; 4]);
        let mut file = String::new();
        for line in &lines {
            for entry in line.iter().chain([&end]) {
                file += &format!("{entry}\n");
            }
        }
        prop_assert_eq!(boxes::parse(&file).unwrap(), lines);
    }

    #[test]
    fn fax_pages(image in image()) {
        let mut file = Cursor::new(Vec::new());
        FaxWriter::new(&mut file, 300).unwrap().add(&FaxPage::new(&image)).unwrap();
        let binary = image.pixels().iter().map(|&pixel| if pixel < 128 { 0 } else { 255 }).collect();
        prop_assert_eq!(Image::decode(file.get_ref()).unwrap(), Image::grey(image.width(), binary).unwrap());
    }

    #[test]
    fn every_ink_pixel_of_a_page_lies_in_a_box(
        text in "[!-~éſ]{1,9}( [!-~]{1,9}){0,9}",
        exposure in -3..=3i8,
        font in 0..3usize,
    ) {
let style = PageStyle { page_size: PageSize { width: 400, height: 500 }, margin: 10, size: 7.0, exposure, ..PageStyle::default() };
        let fonts = FontLibrary::new(&[]).unwrap().select(&[]).unwrap();
        let page = Document::new(&text, &fonts[font], style).unwrap().draw(0, 0).unwrap();
        for (index, _) in (0..).zip(page.image.pixels()).filter(|&(_, &pixel)| pixel == 0) {
            let x = index % 400;
            let y = index / 400;
            let holds = |rect: Rect| (rect.left..rect.right).contains(&x) && (rect.top..rect.bottom).contains(&y);
            prop_assert!(page.boxes.iter().any(|entry| holds(entry.rect(500))));
        }
    }
}

#[test]
fn a_scaled_line_has_the_size_that_width_of_predicts() {
    for width in [1, 2, 3, 7, 16, 33, 101] {
        for height in 1..=130 {
            for target in [1, 8, 36] {
                let scaled = Scaled::new(&Image::grey(width, vec![200; width * height]).unwrap(), target).unwrap();
                let size = (scaled.image().width(), scaled.image().height());
                assert_eq!(size, (Scaled::width_of((width, height), target).unwrap(), target), "{width} x {height}");
            }
        }
    }
}
