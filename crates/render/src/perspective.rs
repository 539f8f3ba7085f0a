//! A flat line as a camera sees it from one side.

use ocrtrain_image::Rect;
use rand::{Rng, RngExt};

use crate::grey::GreyImage;

/// A projective map about the middle of a line. With (x, y) measured from that middle:
///
/// ```text
/// depth = 1 + recession_x * x + recession_y * y
/// x'    = (stretch * x + shear * y) / depth
/// y'    = (slope * x + y) / depth
/// ```
pub(crate) struct Perspective {
    centre_x: f32,
    centre_y: f32,
    stretch: f32,
    shear: f32,
    slope: f32,
    recession_x: f32,
    recession_y: f32,
}

impl Perspective {
    /// Chooses a view of the line within `bounds`. At a `strength` of 1, one end may look a third taller than the other.
    pub fn random(bounds: Rect, em: f32, strength: f32, random: &mut impl Rng) -> Self {
        // The difference of two uniform numbers is most often near 0.
        let mut triangular = |limit: f32| strength * limit * (random.random::<f32>() - random.random::<f32>());
        let half_width = ((bounds.right - bounds.left) as f32 / 2.0).max(em);
        let half_height = ((bounds.bottom - bounds.top) as f32 / 2.0).max(em / 2.0);
        Self {
            centre_x: (bounds.left + bounds.right) as f32 / 2.0,
            centre_y: (bounds.top + bounds.bottom) as f32 / 2.0,
            stretch: 1.0 + triangular(0.25),
            shear: triangular(0.2),
            slope: triangular((0.25 * em / half_width).min(0.1)),
            recession_x: triangular(0.15) / half_width,
            recession_y: triangular(0.06) / half_height,
        }
    }

    /// The same view of a line that is this many times as wide, and that leans and rises by this much more.
    pub fn distorted(self, stretch: f32, shear: f32, slope: f32) -> Self {
        Self {
            stretch: stretch * self.stretch,
            shear: stretch * (self.shear + shear),
            slope: self.slope + slope,
            ..self
        }
    }

    /// Returns the rectangle in the view that encloses a rectangle of the flat line.
    pub fn moved(&self, Rect { left, top, right, bottom }: Rect) -> Rect {
        let corner = |x: i32, y: i32| {
            let x = x as f32 - self.centre_x;
            let y = y as f32 - self.centre_y;
            let depth = 1.0 + self.recession_x * x + self.recession_y * y;
            let seen_x = ((self.stretch * x + self.shear * y) / depth).floor() as i32;
            let seen_y = ((self.slope * x + y) / depth).floor() as i32;
            Rect { left: seen_x, top: seen_y, right: seen_x + 1, bottom: seen_y + 1 }
        };
        corner(left, top).union(corner(right, top)).union(corner(left, bottom)).union(corner(right, bottom))
    }

    /// Returns the part `view` of what the camera sees. `flat` shows the part `area` of the line, and has a white edge.
    pub fn apply(&self, flat: &GreyImage, area: Rect, view: Rect) -> GreyImage {
        let mut seen = GreyImage::white((view.right - view.left) as usize, (view.bottom - view.top) as usize);
        let offset_x = self.centre_x - area.left as f32;
        let offset_y = self.centre_y - area.top as f32;
        for (row_number, row) in seen.rows_mut() {
            let seen_y = (view.top as isize + row_number) as f32;
            for (column, pixel) in (view.left..).zip(row) {
                let (x, y) = self.source_of(column as f32, seen_y);
                *pixel = flat.sample(x + offset_x, y + offset_y);
            }
        }
        seen
    }

    /// Solves the map for x and y, which makes two linear equations, by Cramer's rule.
    fn source_of(&self, seen_x: f32, seen_y: f32) -> (f32, f32) {
        let a = self.stretch - self.recession_x * seen_x;
        let b = self.shear - self.recession_y * seen_x;
        let c = self.slope - self.recession_x * seen_y;
        let d = 1.0 - self.recession_y * seen_y;
        let determinant = a * d - b * c;
        ((d * seen_x - b * seen_y) / determinant, (a * seen_y - c * seen_x) / determinant)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::grey::{BLACK, WHITE};

    #[test]
    fn the_ink_stays_within_its_moved_bounds_and_fills_them() {
        let bounds = Rect { left: 10, top: -40, right: 210, bottom: 0 };
        let area = bounds.grown(2, 2);
        let mut flat = GreyImage::white(204, 44);
        for (_, row) in flat.rows_mut().skip(2).take(40) {
            row[2..202].fill(BLACK);
        }
        for seed in 0..50 {
            let perspective = Perspective::random(bounds, 40.0, 2.0, &mut ChaCha8Rng::seed_from_u64(seed));
            // Interpolation spreads the ink by a pixel of the flat line.
            let seen = perspective.apply(&flat, area, perspective.moved(bounds.grown(1, 1)).grown(1, 1));
            let edges = [seen.row(0), seen.row(isize::MAX)].concat();
            assert!(edges.iter().all(|&pixel| pixel == WHITE), "seed {seed}");
            assert!(seen.pixels.chunks(seen.width).all(|row| row[0] == WHITE && row[seen.width - 1] == WHITE));
            assert!(seen.row(6).contains(&BLACK), "seed {seed}");
        }
    }
}
