//! A slight rotation, and the waves of a page that does not lie flat.
//!
//! Each row first slides sideways and each column then slides up or down, which for small angles is a rotation.

use std::f32::consts::TAU;

use ocrtrain_data::Rect;
use rand::{Rng, RngExt};

use crate::plane::{Plane, mix};

/// Columns slide in strips of this width.
const STRIP: usize = 16;

pub(crate) struct Warp {
    centre: (f32, f32),
    slope: f32,
    /// Of the waves, in pixels.
    depth: f32,
    length: f32,
    phase: f32,
}

impl Warp {
    /// Turns `area` about its centre by up to `slope`, with waves of up to `depth` pixels that suit type of `em` pixels.
    pub fn random(area: Rect, em: f32, slope: f32, depth: f32, random: &mut impl Rng) -> Self {
        let mut small = |limit: f32| limit * (random.random::<f32>() - random.random::<f32>());
        Self {
            centre: ((area.left + area.right) as f32 / 2.0, (area.top + area.bottom) as f32 / 2.0),
            slope: small(slope),
            depth: small(depth),
            length: em * random.random_range(10.0..50.0),
            phase: random.random_range(0.0..TAU),
        }
    }

    fn rightwards(&self, y: f32) -> f32 {
        -self.slope * (y - self.centre.1)
    }

    fn downwards(&self, x: f32) -> f32 {
        self.slope * (x - self.centre.0) + self.depth * (TAU * x / self.length + self.phase).sin()
    }

    /// Around the place to which a small rectangle moves.
    pub fn moved(&self, Rect { left, top, right, bottom }: Rect) -> Rect {
        let corner = |(x, y): (i32, i32)| {
            let x = x as f32 + self.rightwards(y as f32);
            let y = y as f32 + self.downwards(x);
            Rect { left: x.floor() as i32, top: y.floor() as i32, right: x.ceil() as i32, bottom: y.ceil() as i32 }
        };
        [(right, top), (left, bottom), (right, bottom)].into_iter().map(corner).fold(corner((left, top)), Rect::union)
    }

    /// The part `area` of the warped picture. `draw` gives any part of the flat one.
    pub fn apply(&self, area: Rect, draw: impl FnOnce(Rect) -> Plane) -> Plane {
        let farthest = |from: i32, to: i32, centre: f32| (from as f32 - centre).abs().max((to as f32 - centre).abs());
        let down = (self.slope.abs() * farthest(area.left, area.right, self.centre.0) + self.depth.abs()) as i32 + 2;
        let across = (self.slope.abs() * farthest(area.top - down, area.bottom + down, self.centre.1)) as i32 + 2;
        let source = area.grown(across, down);
        let (flat, width) = (draw(source), (area.right - area.left) as usize);

        let mut slid = Plane::white(width, flat.height());
        for (y, out) in slid.rows_mut() {
            let start = across as f32 - self.rightwards((source.top as isize + y) as f32);
            mix(out, &flat.row(y)[start as usize..], &flat.row(y)[start as usize + 1..], start.fract());
        }
        let middles = (0..width).step_by(STRIP).map(|x| area.left as f32 + (x + STRIP / 2) as f32);
        let starts: Vec<f32> = middles.map(|x| (down as f32 - self.downwards(x)).max(0.0)).collect();
        let mut warped = Plane::white(width, (area.bottom - area.top) as usize);
        let rows: Vec<&[u8]> = (0..flat.height() as isize + 2).map(|y| slid.row(y)).collect();
        for (y, out) in warped.rows_mut() {
            for ((out, start), x) in out.chunks_mut(STRIP).zip(&starts).zip((0..).step_by(STRIP)) {
                let above = (y as usize + *start as usize).min(flat.height());
                mix(out, &rows[above][x..], &rows[above + 1][x..], start - *start as usize as f32);
            }
        }
        warped
    }
}
