//! Lays each word invisibly over its place in the scan.

use ocrtrain_layout::Point;
use ocrtrain_recognize::Character;
use ocrtrain_text::has_right_to_left;
use pdf_writer::types::TextRenderingMode;
use pdf_writer::{Content, Name, Str};

use super::font::{ADVANCE, Font};
use crate::placed::PlacedLine;

pub(super) const FONT: Name = Name(b"Text");
/// The size of the type, as a share of the height of a line with its margin.
const SIZE: f64 = 0.8;

/// `to_points` leads from the pixels of the scan to the coordinates of the page.
pub(super) fn lay(lines: &[PlacedLine], to_points: impl Fn(Point) -> Point, font: &mut Font, content: &mut Content) {
    content.begin_text().set_text_rendering_mode(TextRenderingMode::Invisible);
    for line in lines {
        let [start, end] = line.ends();
        let along = to_points(end) - to_points(start);
        let direction = along * along.length().recip();
        let size = SIZE * line.height() * along.length() / (end - start).length();
        if !size.is_normal() {
            continue;
        }
        content.set_font(FONT, size as f32);

        // A viewer expects glyphs as they stand from left to right, and works out the order of reading itself.
        let mut characters: Vec<&Character> = line.reading.characters.iter().collect();
        characters.sort_by_key(|character| character.left);
        for word in characters.chunk_by(|a, b| a.text != " " && b.text != " ") {
            let codes: Vec<[u8; 2]> =
                word.iter().flat_map(|character| visual(&character.text)).map(|point| font.encode(point)).collect();
            let [from, to] =
                [word[0].left, word[word.len() - 1].right].map(|column| to_points(line.on_baseline(column)));
            let natural_width = codes.len().max(1) as f64 * ADVANCE * size;
            content
                .set_text_matrix(
                    [direction.x, direction.y, -direction.y, direction.x, from.x, from.y].map(|number| number as f32),
                )
                .set_horizontal_scaling((100.0 * (to - from).length() / natural_width) as f32)
                .show(Str(codes.as_flattened()));
        }
    }
    content.end_text();
}

fn visual(character: &str) -> Vec<char> {
    if has_right_to_left(character) { character.chars().rev().collect() } else { character.chars().collect() }
}
