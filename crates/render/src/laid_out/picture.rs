//! Shapes that are not text: stand-ins for woodcuts, photographs and ornaments, and whatever a page lies on.

use std::f32::consts::TAU;

use ocrtrain_image::Rect;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::grey::{BLACK, GreyImage, WHITE};

/// A smooth random function of a position, from about -1 to 1.
struct Field([[f32; 3]; 5]);

impl Field {
    /// Its features are about `size` pixels across.
    fn new(size: f32, random: &mut ChaCha8Rng) -> Self {
        let frequency = TAU / size;
        Self([(); 5].map(|()| {
            [
                random.random_range(-frequency..frequency),
                random.random_range(-frequency..frequency),
                random.random_range(0.0..TAU),
            ]
        }))
    }

    fn at(&self, x: f32, y: f32) -> f32 {
        self.0.iter().map(|[across, down, phase]| (across * x + down * y + phase).sin()).sum::<f32>() / 2.5
    }
}

fn paint(image: &mut GreyImage, is_painted: impl Fn(i32, i32) -> bool, shade: impl Fn(f32, f32) -> u8) {
    for (y, row) in image.rows_mut() {
        for (x, pixel) in (0..).zip(row).filter(|(x, _)| is_painted(*x, y as i32)) {
            *pixel = shade(x as f32, y as f32);
        }
    }
}

fn contains(area: Rect, x: i32, y: i32) -> bool {
    (area.left..area.right).contains(&x) && (area.top..area.bottom).contains(&y)
}

pub(super) fn draw(image: &mut GreyImage, area: Rect, random: &mut ChaCha8Rng) {
    let coarse = Field::new(random.random_range(80.0..300.0), random);
    let fine = Field::new(random.random_range(10.0..60.0), random);
    let (density, period) = (random.random_range(4.0..25.0), random.random_range(16.0..60.0f32));
    let is_narrow = area.bottom - area.top < 60;
    let (kind, has_frame) = (if is_narrow { 3 } else { random.random_range(0..4) }, random.random_bool(0.5));
    let inked = |is_inked: bool| if is_inked { BLACK } else { WHITE };
    let shade = |x: f32, y: f32| match kind {
        _ if has_frame && !contains(area.grown(-3, -3), x as i32, y as i32) => BLACK,
        // These are a photograph, an engraving, a drawing, and an ornament that is repeated.
        0 => (130.0 + 90.0 * coarse.at(x, y) + 40.0 * fine.at(x, y)) as u8,
        1 => inked((density * coarse.at(x, y) + 3.0 * fine.at(x, y) + y).sin() > coarse.at(y, x)),
        2 => inked((density / 3.0 * coarse.at(x, y) + fine.at(x, y)).sin().abs() < 0.2),
        _ => inked(fine.at((x % period - period / 2.0).abs(), (y % period - period / 2.0).abs()).abs() < 0.3),
    };
    paint(image, |x, y| contains(area, x, y), shade);
}

/// Paints a table or a scanner's lid around the `paper`.
pub(super) fn surround(image: &mut GreyImage, paper: Rect, random: &mut ChaCha8Rng) {
    let coarse = Field::new(random.random_range(100.0..600.0), random);
    let fine = Field::new(random.random_range(4.0..40.0), random);
    let (base, roughness) = (random.random_range(0.0..200.0), random.random_range(0.0..40.0f32));
    let grain = random.random_range(0.05..1.0);
    let shade = |x: f32, y: f32| (base + roughness * (coarse.at(x, y) + fine.at(grain * x, y))) as u8;
    paint(image, |x, y| !contains(paper, x, y), shade);
}
