//! Rendered pages agree with their boxes.

use ocrtrain_render::{Document, FontLibrary, PageSize, PageStyle, RenderedPage, Writing};
use ocrtrain_text::{Order, clean_line, reorder};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;
use crate::support::count_black;

/// A pattern for words with ligatures, stacked and stray marks, overhanging letters, joined and right-to-left scripts.
const WORD: &str = concat!(
    "(ffi|[a-zJQfjÅ_(),\u{301}\u{323}\u{308}]){1,7}",
    "|[\u{628}-\u{63A}\u{644}\u{627}\u{64E}\u{651}]{1,6}",
    "|[א-ת\u{5B8}]{1,5}",
    "|[0-9]{1,4}",
);

fn style() -> impl Strategy<Value = PageStyle> {
    let writing = select(&[Writing::Horizontal, Writing::Vertical, Writing::VerticalUpright][..]);
    (4f32..16.0, -3i8..=5, -0.1f32..0.4, 0f32..1.0, 0u32..60, writing).prop_map(
        |(size, exposure, spacing, underline, margin, writing)| PageStyle {
            page_size: PageSize { width: 700, height: 500 },
            margin,
            size,
            exposure,
            character_spacing: spacing,
            underline,
            underline_continue: underline,
            writing,
            ..PageStyle::default()
        },
    )
}

/// The number of black pixels on a page, and the number of those that lie outside every box.
fn ink(RenderedPage { image, boxes }: &RenderedPage) -> (usize, usize) {
    // Painting the boxes white leaves the ink that lies outside them.
    let mut pixels = image.pixels().to_vec();
    for rect in boxes.iter().map(|entry| entry.rect(image.height())) {
        for row in pixels.chunks_mut(image.width()).take(rect.bottom as usize).skip(rect.top as usize) {
            row[rect.left as usize..rect.right as usize].fill(255);
        }
    }
    (count_black(image.pixels()), count_black(&pixels))
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_ink_pixel_of_a_clean_page_lies_in_a_box(words in vec(WORD, 1..25), style in style(), is_bold: bool) {
        let font = if is_bold { "DejaVu Sans Bold" } else { "DejaVu Sans" };
        let fonts = FontLibrary::new(&[]).unwrap().select(&[font.into()]).unwrap();
        let text = format!("H {}", words.join(" "));
        let document = Document::new(&text, &fonts[0], style).unwrap();
        let pages: Vec<RenderedPage> = (0..document.pages()).map(|page| document.draw(page, 0).unwrap()).collect();
        prop_assert!(pages.iter().map(ink).any(|(all, _)| all > 0));
        prop_assert!(pages.iter().map(ink).all(|(_, outside)| outside == 0));

        let lines: Vec<&str> = (0..).map_while(|line| document.text(line)).collect();
        prop_assert_eq!(lines.concat().replace(' ', ""), clean_line(&text, Order::Logical).replace(' ', ""));
        let labels: String = pages.iter().flat_map(|page| &page.boxes).map(|entry| entry.text.as_str()).collect();
        prop_assert_eq!(labels, lines.iter().map(|line| reorder(line) + "\t").collect::<String>());
    }

    #[test]
    fn boxes_follow_the_ink_of_a_degraded_page(seed: u64) {
        let fonts = FontLibrary::new(&[]).unwrap().select(&[]).unwrap();
let style = PageStyle { page_size: PageSize { width: 1400, height: 500 }, degradation: 1.0, seed, ..PageStyle::default() };
        let page = Document::new(&"Pack my box. ".repeat(30), &fonts[0], style).unwrap().draw(0, 0).unwrap();
        let (all, outside) = ink(&page);
        prop_assert!(all > 10_000 && outside < all / 20, "{} of {}", outside, all);
    }
}
