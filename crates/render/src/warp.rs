//! A slight rotation, and the waves of a page that does not lie flat.
//!
//! Each row is first shifted sideways, and each column is then shifted up or down. For small angles, two such shears
//! make a rotation.
//!
//! The general warp of `imageproc` 0.27 is not used, because it takes 34 times as long on a line and 11 times as long
//! on a page.

use std::f32::consts::TAU;

use ocrtrain_image::Rect;
use rand::{Rng, RngExt};

use crate::grey::{GreyImage, lerp_rows};

/// Columns are shifted in strips of this width, so that whole vectors of pixels can be moved at once.
const STRIP: usize = 16;

pub(crate) struct Warp {
    centre_x: f32,
    centre_y: f32,
    slope: f32,
    /// The amplitude and the wavelength of the waves are in pixels.
    amplitude: f32,
    wavelength: f32,
    phase: f32,
}

impl Warp {
    /// Chooses a rotation about the centre of `area`, and waves whose length suits type of `em` pixels.
    pub fn random(area: Rect, em: f32, max_slope: f32, max_amplitude: f32, random: &mut impl Rng) -> Self {
        // The difference of two uniform numbers is most often near 0.
        let mut triangular = |limit: f32| limit * (random.random::<f32>() - random.random::<f32>());
        Self {
            centre_x: (area.left + area.right) as f32 / 2.0,
            centre_y: (area.top + area.bottom) as f32 / 2.0,
            slope: triangular(max_slope),
            amplitude: triangular(max_amplitude),
            wavelength: em * random.random_range(10.0..50.0),
            phase: random.random_range(0.0..TAU),
        }
    }

    /// Returns how far row `y` is shifted to the right.
    fn row_shift(&self, y: f32) -> f32 {
        -self.slope * (y - self.centre_y)
    }

    /// Returns how far column `x` is shifted down.
    fn column_shift(&self, x: f32) -> f32 {
        self.slope * (x - self.centre_x) + self.amplitude * (TAU * x / self.wavelength + self.phase).sin()
    }

    /// Returns the rectangle around the warped corners of `rect`, which should be small beside a wave.
    pub fn moved(&self, Rect { left, top, right, bottom }: Rect) -> Rect {
        let corner = |x: i32, y: i32| {
            let x = x as f32 + self.row_shift(y as f32);
            let y = y as f32 + self.column_shift(x);
            Rect { left: x.floor() as i32, top: y.floor() as i32, right: x.ceil() as i32, bottom: y.ceil() as i32 }
        };
        corner(left, top).union(corner(right, top)).union(corner(left, bottom)).union(corner(right, bottom))
    }

    /// Returns the part `area` of the warped image. `draw` must draw any part of the flat image that it is asked for.
    pub fn apply(&self, area: Rect, draw: impl FnOnce(Rect) -> GreyImage) -> GreyImage {
        // The flat image needs margins as wide as the greatest shifts, and a little more for interpolation.
        let farthest = |from: i32, to: i32, centre: f32| (from as f32 - centre).abs().max((to as f32 - centre).abs());
        let max_column_shift = self.slope.abs() * farthest(area.left, area.right, self.centre_x) + self.amplitude.abs();
        let margin_y = max_column_shift as i32 + 2;
        let max_row_shift = self.slope.abs() * farthest(area.top - margin_y, area.bottom + margin_y, self.centre_y);
        let margin_x = max_row_shift as i32 + 2;
        let source = area.grown(margin_x, margin_y);
        let flat = draw(source);
        let flat_height = flat.height();
        let width = (area.right - area.left) as usize;

        let mut sheared = GreyImage::white(width, flat_height);
        for (y, out) in sheared.rows_mut() {
            let start = margin_x as f32 - self.row_shift((source.top as isize + y) as f32);
            let row = flat.row(y);
            lerp_rows(out, &row[start as usize..], &row[start as usize + 1..], start.fract());
        }

        // For each strip, this is the position in `sheared` that moves to the top row.
        let strip_middles = (0..width).step_by(STRIP).map(|x| area.left as f32 + (x + STRIP / 2) as f32);
        let strip_tops: Vec<f32> = strip_middles.map(|x| (margin_y as f32 - self.column_shift(x)).max(0.0)).collect();
        let rows: Vec<&[u8]> = (0..flat_height as isize + 2).map(|y| sheared.row(y)).collect();
        let mut warped = GreyImage::white(width, (area.bottom - area.top) as usize);
        for (y, out) in warped.rows_mut() {
            for (strip, (out, &top)) in out.chunks_mut(STRIP).zip(&strip_tops).enumerate() {
                let x = strip * STRIP;
                let whole_rows = top as usize;
                let above = (y as usize + whole_rows).min(flat_height);
                lerp_rows(out, &rows[above][x..], &rows[above + 1][x..], top - whole_rows as f32);
            }
        }
        warped
    }
}
