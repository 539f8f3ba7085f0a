//! One line set in type, and its image as a line finder would cut it from a page.

use std::ops::Range;

use ocrtrain_data::{Image, Rect};
use rand::{Rng, RngExt};

use crate::degrade::{Scan, Wear};
use crate::glyph::{GlyphCache, Stamp, ink, print};
use crate::{Error, shape::Pen, warp::Warp};

/// A line image with its text in visual order.
pub struct Rendered {
    /// Grey, or black and white. A vertical line lies on its left side.
    pub image: Image,
    /// What it says.
    pub text: String,
}

/// A cluster in its place.
pub(crate) struct Sort {
    pub text: String,
    pub span: Range<f32>,
    pub stamps: Vec<Stamp>,
}

/// The clusters of a line, from left to right.
pub(crate) struct SetLine {
    pub sorts: Vec<Sort>,
    baseline: f32,
    em: f32,
}

impl SetLine {
    /// `start` is given the line's length, and says where its baseline begins.
    pub fn new(pen: Pen, cache: &GlyphCache, text: &str, start: impl FnOnce(f32) -> (f32, f32)) -> Result<Self, Error> {
        let clusters = pen.shape(text)?;
        let (x, y) = start(clusters.last().map_or(0.0, |cluster| cluster.span.end));
        let mut sorts = Vec::with_capacity(clusters.len());
        for cluster in clusters {
            let (stamps, span) = (cache.stamps(pen, &cluster, (x, y))?, x + cluster.span.start..x + cluster.span.end);
            sorts.push(Sort { text: cluster.text, span, stamps });
        }
        Ok(Self { sorts, baseline: y, em: pen.size })
    }

    pub fn stamps(&self) -> impl Iterator<Item = &Stamp> + Clone {
        self.sorts.iter().flat_map(|sort| &sort.stamps)
    }

    /// Around its ink, and at least as high as a small letter.
    pub fn bounds(&self) -> Rect {
        let left = self.sorts.first().map_or(0, |sort| sort.span.start as i32);
        let Rect { left, right, .. } = ink(self.stamps()).unwrap_or(Rect { left, right: left + 1, top: 0, bottom: 0 });
        let small = Rect { left, right, top: (self.baseline - self.em / 2.0) as i32, bottom: self.baseline as i32 };
        ink(self.stamps()).map_or(small, |ink| ink.union(small))
    }

    /// Underlines words: one begins a run with the first chance, and the next goes on with it with the second.
    pub fn underline(&mut self, [starts, continues]: [f32; 2], random: &mut impl Rng) {
        let top = (self.baseline + 0.1 * self.em).round() as i32;
        let (bottom, mut is_on) = (top + (0.05 * self.em).round().max(1.0) as i32, false);
        // Each word comes with the space before it.
        for word in self.sorts.chunk_by_mut(|_, next| next.text != " ") {
            let was_on = is_on;
            is_on = random.random::<f32>() < if was_on { continues } else { starts };
            for sort in word.iter_mut().filter(|sort| is_on && (was_on || sort.text != " ")) {
                let [left, right] = [sort.span.start, sort.span.end].map(|edge| edge.round() as i32);
                sort.stamps.extend((left < right).then(|| Stamp::solid(Rect { left, top, right, bottom })));
            }
        }
    }

    fn rendered(&self, image: Image) -> Rendered {
        Rendered { image, text: self.sorts.iter().map(|sort| sort.text.as_str()).collect() }
    }

    /// Clean, with this many pixels around its ink.
    pub fn cut_out(&self, margin: i32) -> Result<Rendered, Error> {
        Ok(self.rendered(print(self.stamps(), self.bounds().grown(margin, margin), false).into_image()?))
    }

    /// Cropped tightly or loosely, and degraded with this strength.
    pub fn scan(&self, strength: f32, random: &mut impl Rng) -> Result<Rendered, Error> {
        let (em, flat) = (self.em, self.bounds());
        // However long the line is, its ends stay within a fraction of an em of its middle.
        let slope = (0.6 * em / (flat.right - flat.left) as f32).min(0.025);
        let bent = if random.random_bool(0.6) { strength } else { 0.0 };
        let warp = Warp::random(flat, em, bent * slope, bent * 0.05 * em, random);

        // Tesseract crops to the ink, grown to the line's ascenders and descenders or not, with a few pixels to spare.
        let [above, below] = if random.random_bool(0.4) { [0.8, 0.22] } else { [0.5, 0.0] };
        let body = |ink: Rect| {
            ink.union(Rect {
                top: (self.baseline - above * em) as i32,
                bottom: (self.baseline + below * em) as i32,
                ..ink
            })
        };
        let area =
            self.sorts.iter().filter_map(|sort| ink(&sort.stamps)).map(|ink| warp.moved(body(ink))).reduce(Rect::union);
        let most = em * if random.random_bool(0.3) { 0.35 } else { 0.12 };
        let [left, top, right, bottom] = [(); 4].map(|()| random.random_range(0..=most as i32));
        let area = area.unwrap_or(flat);
        let area = Rect {
            left: area.left - left,
            top: area.top - top,
            right: area.right + right,
            bottom: area.bottom + bottom,
        };
        if strength == 0.0 {
            return Ok(self.rendered(print(self.stamps(), area, random.random_bool(0.6)).into_image()?));
        }

        // Its own glyphs, moved along, stand in for the lines above and below.
        let (mut neighbours, pitch) =
            (Vec::new(), ((flat.bottom - flat.top) as f32).max(em) * random.random_range(1.02..1.3));
        for down in [-pitch as i32, pitch as i32] {
            if random.random::<f32>() < 0.4 * strength {
                let (length, along) =
                    (flat.right - flat.left + em as i32 / 3, random.random_range(0..flat.right - flat.left));
                neighbours.extend(
                    self.stamps().flat_map(|stamp| [along - length, along].map(|across| stamp.moved(across, down))),
                );
            }
        }
        let draw = |area| print(self.stamps().chain(&neighbours), area, false);
        let plane = if bent > 0.0 { warp.apply(area, draw) } else { draw(area) };
        Ok(self.rendered(Wear { em, strength, random }.apply(plane, Scan::Any)?.into_image()?))
    }
}
