//! A short line as a real photograph has it: in other proportions and strokes than its font's, in a frame, among small
//! words and emblems that are not part of its text, and loosely cropped.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use ocrtrain_image::{Image, Rect};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::canvas::{self, PlacedMask, Shades, ink_bounds};
use crate::error::Error;
use crate::font::Font;
use crate::glyph_cache::GlyphCache;
use crate::grey::{GreyImage, WHITE};
use crate::library::built_in_sans;
use crate::line::{Anchor, Rendered, TypesetLine};
use crate::perspective::Perspective;
use crate::photo::Camera;
use crate::raster::GlyphMask;
use crate::shape::Typesetter;
use crate::writing::Writing;

/// The size of the type, in pixels.
pub(crate) const EM: f32 = 44.0;
/// The font of small words has this number in the cache of glyphs, which no other has.
const SIGN_FONT_NUMBER: usize = usize::MAX;
const SIGN_LETTERS: &[u8] = b"ABCDEFGHIKLMNPRSTUVWkhmwut0123456789";

static SIGN_FONT: LazyLock<Option<Font>> = LazyLock::new(built_in_sans);

struct Scene<'a> {
    cache: &'a GlyphCache,
    random: &'a mut ChaCha8Rng,
    /// The bounds of the labelled text.
    bounds: Rect,
    /// The height of that text. All other lengths are given in it.
    unit: f32,
    /// The scene shows this part of the paper.
    area: Rect,
    image: GreyImage,
}

pub(crate) fn draw(
    typesetter: Typesetter,
    cache: &GlyphCache,
    text: &str,
    strength: f32,
    random: &mut ChaCha8Rng,
) -> Result<Rendered, Error> {
    let letter_spacing =
        if random.random_bool(0.6) { random.random_range(-0.06..0.1) } else { random.random_range(0.1..0.4) };
    let typesetter = Typesetter { letter_spacing, word_spacing: random.random_range(-0.15..0.2), ..typesetter };
    let mut line = TypesetLine::new(typesetter, cache, text, Anchor::LeftAt(0.0), 0.0)?;
    if random.random_bool(0.4) {
        shrink_decimals(&mut line, typesetter, cache, random)?;
    }
    if random.random() {
        let sevens = line.clusters.iter_mut().filter(|cluster| cluster.text == "7");
        sevens.flat_map(|cluster| &mut cluster.masks).for_each(unhook);
    }
    let gap = if random.random_bool(0.25) { open_gap(&mut line, random) } else { None };

    let bounds = line.bounds();
    let unit = ((bounds.bottom - bounds.top) as f32).max(EM / 2.0);
    let area = bounds.grown((4.0 * unit) as i32, (1.3 * unit) as i32);
    let mut image = restroked(canvas::draw(line.masks(), area, Shades::Grey), random);
    // Thinning would erase a decimal point, which the text would still have.
    let points = line.clusters.iter().filter(|cluster| matches!(&*cluster.text, "." | "," | ":"));
    let points = canvas::draw(points.flat_map(|cluster| &cluster.masks), area, Shades::Grey);
    image.pixels.iter_mut().zip(points.pixels).for_each(|(pixel, point)| *pixel = point.min(*pixel));
    let mut scene = Scene { cache, random, bounds, unit, area, image };
    if let Some(gap) = gap {
        scene.emblem(gap);
    }
    let face = scene.surroundings()?;
    Ok(Rendered { image: scene.photograph(face, strength)?, text: line.text() })
}

/// Many displays show the digits after the point smaller.
fn shrink_decimals(
    line: &mut TypesetLine,
    typesetter: Typesetter,
    cache: &GlyphCache,
    random: &mut ChaCha8Rng,
) -> Result<(), Error> {
    let digits = line
        .clusters
        .iter()
        .rev()
        .take_while(|cluster| cluster.text.chars().all(|digit| digit.is_ascii_digit()))
        .count();
    let first = line.clusters.len() - digits;
    if (1..=3).contains(&digits) && first > 0 && matches!(&*line.clusters[first - 1].text, "." | ",") {
        let start = line.clusters[first].span.start + EM * random.random_range(0.0..0.15);
        let decimals: String = line.clusters.drain(first..).map(|cluster| cluster.text).collect();
        let small = Typesetter { size: (EM * random.random_range(0.5..0.85)).round(), ..typesetter };
        line.clusters.extend(TypesetLine::new(small, cache, &decimals, Anchor::LeftAt(start), 0.0)?.clusters);
    }
    Ok(())
}

/// Some displays light the upper left segment of a 7 and others do not, while a font has only one form. This erases
/// what hangs from the left end of its bar.
fn unhook(seven: &mut PlacedMask) {
    let GlyphMask { bounds, ref coverage, ink: Some(ink) } = *seven.mask else { return };
    let index = |x: i32, y: i32| ((y - bounds.top) * (bounds.right - bounds.left) + x - bounds.left) as usize;
    let (width, height) = (ink.right - ink.left, ink.bottom - ink.top);
    let is_ink = |y: &i32| coverage[index(ink.left + width / 2, *y)] > u8::MAX / 2;
    let Some(below_bar) = (ink.top..ink.bottom).skip_while(|y| !is_ink(y)).find(|y| !is_ink(y)) else { return };
    let mut coverage = coverage.clone();
    for y in below_bar..ink.top + height * 11 / 20 {
        coverage[index(ink.left, y)..index(ink.left + width * 7 / 20, y)].fill(0);
    }
    seven.mask = Arc::new(GlyphMask { bounds, coverage, ink: Some(ink) });
}

/// Moves the end of the line away from its start, and returns the range of x between them.
fn open_gap(line: &mut TypesetLine, random: &mut ChaCha8Rng) -> Option<Range<i32>> {
    let at = random.random_range(0..line.clusters.len().clamp(1, 4));
    let left = ink_bounds(line.clusters.iter().take(at).flat_map(|cluster| &cluster.masks))?.right + 2;
    let width = (EM * random.random_range(0.3..0.65)) as i32;
    for mask in line.clusters.iter_mut().skip(at).flat_map(|cluster| &mut cluster.masks) {
        mask.x += width;
    }
    Some(left..left + width - 2)
}

/// Makes upright and level strokes thinner or thicker by a few pixels each, unless too little ink would be left.
fn restroked(image: GreyImage, random: &mut ChaCha8Rng) -> GreyImage {
    let ink = |image: &GreyImage| image.pixels.iter().map(|&pixel| usize::from(WHITE - pixel)).sum::<usize>();
    let change = random.random_range(-3..=2i32);
    let mut changed = image.clone();
    for step in [1, image.width] {
        let change = change + random.random_range(-1..=1);
        for _ in 0..change.abs() {
            let pairs = changed.pixels.iter().zip(&changed.pixels[step..]);
            let shifted = pairs.map(|(&a, &b)| if change < 0 { a.max(b) } else { a.min(b) });
            let next =
                GreyImage { width: image.width, pixels: shifted.chain(std::iter::repeat_n(WHITE, step)).collect() };
            if 4 * ink(&next) < ink(&image) || 3 * ink(&next) < 2 * ink(&changed) {
                break;
            }
            changed = next;
        }
    }
    changed
}

impl Scene<'_> {
    /// A random length in pixels, from a range in heights of the text.
    fn length(&mut self, range: Range<f32>) -> i32 {
        (self.unit * self.random.random_range(range)).round() as i32
    }

    fn paint(&mut self, part: Rect, shade: impl Fn(i32, i32) -> Option<u8>) {
        let area = self.area;
        for y in part.top.max(area.top)..part.bottom.min(area.bottom) {
            for x in part.left.max(area.left)..part.right.min(area.right) {
                let pixel =
                    &mut self.image.pixels[(y - area.top) as usize * self.image.width + (x - area.left) as usize];
                *pixel = shade(x, y).unwrap_or(*pixel);
            }
        }
    }

    /// Paints one or two round seals or a coat of arms, in patches of grey.
    fn emblem(&mut self, span: Range<i32>) {
        let radius = ((span.end - span.start) / 2).min(self.length(0.18..0.3)).max(2);
        let middle = (self.bounds.top + self.bounds.bottom) / 2;
        let rows = if self.random.random() {
            vec![middle + self.length(-0.3..0.3)]
        } else {
            vec![middle - radius - 1, middle + radius + 1]
        };
        for centre_y in rows {
            let centre_x = (span.start + span.end) / 2;
            let shades: [u8; 7] = std::array::from_fn(|_| self.random.random_range(30..220));
            let shade = |x: i32, y: i32| {
                let (x, y) = (x - centre_x, y - centre_y);
                (x * x + y * y <= radius * radius)
                    .then(|| shades[(x.abs() / 3 + 3 * (y + radius) / 4) as usize % shades.len()])
            };
            self.paint(
                Rect { left: centre_x, top: centre_y, right: centre_x, bottom: centre_y }.grown(radius, radius),
                shade,
            );
        }
    }

    /// Writes a few small letters with this shade, and returns their bounds. `place` gives their top left corner from
    /// their width and height.
    fn sign(
        &mut self,
        letters: Range<usize>,
        height: Range<f32>,
        shade: u8,
        place: impl FnOnce(i32, i32) -> (i32, i32),
    ) -> Result<Rect, Error> {
        let font = SIGN_FONT.as_ref().ok_or(Error::Empty)?;
        let count = self.random.random_range(letters);
        let text: String =
            (0..count).filter_map(|_| SIGN_LETTERS.choose(self.random)).map(|&letter| char::from(letter)).collect();
        // A capital is about three quarters of the type's size.
        let size = (self.length(height) as f32 / 0.73).round().max(4.0);
        let typesetter =
            Typesetter { font_number: SIGN_FONT_NUMBER, ..Typesetter::new(font, size, Writing::Horizontal) };
        let line = TypesetLine::new(typesetter, self.cache, &text, Anchor::LeftAt(0.0), 0.0)?;
        let ink = line.bounds();
        let (left, top) = place(ink.right - ink.left, ink.bottom - ink.top);
        let masks: Vec<PlacedMask> = line.masks().map(|mask| mask.moved(left - ink.left, top - ink.top)).collect();
        let part = Rect { left, top, right: left + ink.right - ink.left, bottom: top + ink.bottom - ink.top };
        let drawn = canvas::draw(&masks, part, Shades::Grey);
        let lightest = self.random.random_range(130..240);
        self.paint(part, |x, y| {
            (drawn.pixels[(y - top) as usize * drawn.width + (x - left) as usize] < lightest).then_some(shade)
        });
        Ok(part)
    }

    /// Draws what stands around the text, and returns the face of the display or the plate that holds it all.
    fn surroundings(&mut self) -> Result<Rect, Error> {
        let bounds = self.bounds;
        let mut face = bounds;
        for is_above in [true, true, false, false] {
            if self.random.random_bool(0.18) {
                let (x, gap) = (self.random.random_range(bounds.left..=bounds.right), self.length(0.06..0.25));
                let place = |width: i32, height: i32| {
                    (x - width / 2, if is_above { bounds.top - gap - height } else { bounds.bottom + gap })
                };
                face = face.union(self.sign(1..6, 0.15..0.4, 0, place)?);
            }
        }
        for is_before in [true, false] {
            if self.random.random_bool(0.25) {
                let (drop, gap) = (self.length(-0.6..0.2), self.length(0.1..0.5));
                let place = |width: i32, height: i32| {
                    (
                        if is_before { bounds.left - gap - width } else { bounds.right + gap },
                        bounds.bottom - height + drop,
                    )
                };
                face = face.union(self.sign(2..4, 0.18..0.4, 0, place)?);
            }
        }
        // A display leaves room for the digits that it does not need.
        let blank = if self.random.random_bool(0.2) { self.length(0.0..2.0) } else { 0 };
        face = Rect {
            left: face.left - blank - self.length(0.05..0.5),
            top: face.top - self.length(0.05..0.3),
            right: face.right + self.length(0.05..0.5),
            bottom: face.bottom + self.length(0.05..0.3),
        };
        if self.random.random_bool(0.25) {
            let band = Rect { left: face.left - self.length(0.4..0.7), right: face.left, ..face };
            let (shade, is_dark) = (self.random.random_range(0..150), self.random.random_bool(0.7));
            if is_dark {
                self.paint(band, |_, _| Some(shade));
            }
            self.emblem(band.left..band.right);
            self.sign(1..3, 0.18..0.3, if is_dark { WHITE } else { 0 }, |width, height| {
                ((band.left + band.right - width) / 2, bounds.bottom - height)
            })?;
            face = face.union(band);
        }
        if self.random.random_bool(0.7) {
            let [rim, beyond] = [self.random.random_range(0..120), self.random.random()];
            let width = if self.random.random() { self.length(0.03..0.15) } else { self.length(0.15..2.0) };
            let is_within =
                |part: Rect, x, y| (part.left..part.right).contains(&x) && (part.top..part.bottom).contains(&y);
            self.paint(self.area, |x, y| {
                (!is_within(face, x, y)).then(|| if is_within(face.grown(width, width), x, y) { rim } else { beyond })
            });
        }
        Ok(face)
    }

    fn photograph(self, face: Rect, strength: f32) -> Result<Image, Error> {
        let stretch = self.random.random_range(-0.75..1.25f32).exp2();
        let shear = if self.random.random() { self.random.random_range(-0.3..0.1) } else { 0.0 };
        let slope = self.random.random_range(-1.0..1.0f32).powi(3) * 0.7 * self.unit
            / (self.bounds.right - self.bounds.left).max(EM as i32) as f32;
        let perspective = Perspective::random(self.bounds, EM, strength, self.random).distorted(stretch, shear, slope);
        let (text, face) = (perspective.moved(self.bounds), perspective.moved(face));
        // Each edge of the crop lies somewhere between the text and a little beyond the face.
        let beyond = 0.15 * self.unit;
        let mut margin =
            |text: i32, face: i32| (((text - face).abs() as f32 + beyond) * self.random.random::<f32>().sqrt()) as i32;
        let view = Rect {
            left: text.left - margin(text.left, face.left),
            top: text.top - margin(text.top, face.top),
            right: text.right + margin(text.right, face.right),
            bottom: text.bottom + margin(text.bottom, face.bottom),
        };
        Camera { em: EM, strength, random: self.random }.photograph(perspective.apply(&self.image, self.area, view))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seven_loses_its_hook_and_keeps_its_bar_and_its_stem() {
        let coverage = |rows: [&str; 6]| rows.concat().bytes().map(|cell| if cell == b'#' { 255 } else { 0 }).collect();
        let bounds = Rect { left: 2, top: -6, right: 8, bottom: 0 };
        let hooked = coverage(["######", "#....#", "#....#", ".....#", ".....#", ".....#"]);
        let mut seven =
            PlacedMask { mask: Arc::new(GlyphMask { bounds, coverage: hooked, ink: Some(bounds) }), x: 0, y: 0 };
        unhook(&mut seven);
        let plain: Vec<u8> = coverage(["######", ".....#", ".....#", ".....#", ".....#", ".....#"]);
        assert_eq!(seven.mask.coverage, plain);
    }
}
