//! One line set in type, and its image as a line finder would crop it from a page.

use std::ops::Range;

use ocrtrain_image::{Image, Rect};
use rand::{Rng, RngExt};

use crate::canvas::{self, PlacedMask, Shades, ink_bounds};
use crate::degrade::{Degrader, Target};
use crate::error::Error;
use crate::glyph_cache::GlyphCache;
use crate::grey::{GreyImage, WHITE};
use crate::perspective::Perspective;
use crate::photo::Camera;
use crate::shape::Typesetter;
use crate::warp::Warp;

/// A line image with its text.
pub struct Rendered {
    /// The image, which is in colour if it imitates a photograph. A vertical line is rotated so that it lies flat.
    pub image: Image,
    /// The text, in visual order.
    pub text: String,
}

/// A cluster with its glyphs in place on the paper.
pub(crate) struct PlacedCluster {
    pub text: String,
    /// The range of x over which it advances the line.
    pub span: Range<f32>,
    pub masks: Vec<PlacedMask>,
}

/// Where a line stands along x.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    LeftAt(f32),
    RightAt(f32),
}

/// The probabilities with which words are underlined.
#[derive(Clone, Copy)]
pub(crate) struct Underlining {
    /// For a word that follows a plain one.
    pub starts: f32,
    /// For a word that follows an underlined one.
    pub continues: f32,
}

pub(crate) struct TypesetLine {
    /// They are in order from left to right.
    pub clusters: Vec<PlacedCluster>,
    baseline: f32,
    em: f32,
}

impl TypesetLine {
    /// Shapes and rasterises a line, and puts the origin of each glyph on a whole pixel.
    pub fn new(
        typesetter: Typesetter,
        cache: &GlyphCache,
        text: &str,
        anchor: Anchor,
        baseline: f32,
    ) -> Result<Self, Error> {
        let shaped = typesetter.shape(text)?;
        let left = match anchor {
            Anchor::LeftAt(left) => left,
            Anchor::RightAt(right) => right - shaped.last().map_or(0.0, |cluster| cluster.span.end),
        };
        let mut clusters = Vec::with_capacity(shaped.len());
        for cluster in shaped {
            let mut masks = Vec::with_capacity(cluster.glyphs.len());
            for glyph in &cluster.glyphs {
                masks.push(PlacedMask {
                    mask: cache.mask(typesetter, glyph)?,
                    x: (left + glyph.x).round() as i32,
                    y: (baseline + glyph.y).round() as i32,
                });
            }
            let span = left + cluster.span.start..left + cluster.span.end;
            clusters.push(PlacedCluster { text: cluster.text, span, masks });
        }
        Ok(Self { clusters, baseline, em: typesetter.size })
    }

    pub fn masks(&self) -> impl Iterator<Item = &PlacedMask> {
        self.clusters.iter().flat_map(|cluster| &cluster.masks)
    }

    /// Returns the rectangle around the line's ink, grown to at least the height of a small letter.
    pub fn bounds(&self) -> Rect {
        let top = (self.baseline - self.em / 2.0) as i32;
        let bottom = self.baseline as i32;
        match ink_bounds(self.masks()) {
            Some(ink) => ink.union(Rect { top, bottom, ..ink }),
            None => {
                let left = self.clusters.first().map_or(0, |cluster| cluster.span.start as i32);
                Rect { left, top, right: left + 1, bottom }
            }
        }
    }

    /// Underlines random runs of words.
    pub fn underline(&mut self, probabilities: Underlining, random: &mut impl Rng) {
        let top = (self.baseline + 0.1 * self.em).round() as i32;
        let bottom = top + (0.05 * self.em).round().max(1.0) as i32;
        let mut is_underlined = false;
        // Each word comes with the space before it.
        for word in self.clusters.chunk_by_mut(|_, next| next.text != " ") {
            let follows_underline = is_underlined;
            let probability = if follows_underline { probabilities.continues } else { probabilities.starts };
            is_underlined = random.random::<f32>() < probability;
            if !is_underlined {
                continue;
            }
            for cluster in word {
                let is_space_before_run = cluster.text == " " && !follows_underline;
                let left = cluster.span.start.round() as i32;
                let right = cluster.span.end.round() as i32;
                if left < right && !is_space_before_run {
                    cluster.masks.push(PlacedMask::solid(Rect { left, top, right, bottom }));
                }
            }
        }
    }

    /// Draws the line cleanly, with `margin` pixels around its ink.
    pub fn draw_clean(&self, margin: i32) -> Result<Rendered, Error> {
        self.with_text(canvas::draw(self.masks(), self.bounds().grown(margin, margin), Shades::Grey))
    }

    /// Draws the line as if it had been cropped from a scan. At a `strength` of 0, only the crop and the choice between
    /// grey and black and white are random.
    pub fn draw_scanned(&self, strength: f32, random: &mut impl Rng) -> Result<Rendered, Error> {
        let em = self.em;
        let bounds = self.bounds();
        // However long the line is, its ends stay within a fraction of an em of the height of its middle.
        let max_slope = (0.6 * em / (bounds.right - bounds.left) as f32).min(0.025);
        let warp_strength = if random.random_bool(0.6) { strength } else { 0.0 };
        let warp = Warp::random(bounds, em, warp_strength * max_slope, warp_strength * 0.05 * em, random);
        let area = self.random_crop(bounds, &warp, random);
        if strength == 0.0 {
            let shades = if random.random_bool(0.6) { Shades::BlackAndWhite } else { Shades::Grey };
            return self.with_text(canvas::draw(self.masks(), area, shades));
        }

        let neighbours = self.random_neighbours(bounds, strength, random);
        let draw = |area| canvas::draw(self.masks().chain(&neighbours), area, Shades::Grey);
        let grey_image = if warp_strength > 0.0 { warp.apply(area, draw) } else { draw(area) };
        self.with_text(Degrader { em, strength, random }.apply(grey_image, Target::Line)?)
    }

    /// Draws the line as if it had been cropped from a photograph. `unlit` shows faintly behind it, as the segments of
    /// a display do that are off.
    pub fn draw_photographed(
        &self,
        unlit: Option<&Self>,
        strength: f32,
        random: &mut impl Rng,
    ) -> Result<Rendered, Error> {
        let em = self.em;
        let bounds = unlit.map_or(self.bounds(), |unlit| unlit.bounds().union(self.bounds()));
        let area = bounds.grown(2, 2);
        let mut flat = canvas::draw(self.masks(), area, Shades::Grey);
        if let Some(unlit) = unlit {
            let opacity: f32 = random.random_range(0.04..0.2);
            for (pixel, behind) in flat.pixels.iter_mut().zip(canvas::draw(unlit.masks(), area, Shades::Grey).pixels) {
                *pixel = (*pixel).min(WHITE - (f32::from(WHITE - behind) * opacity) as u8);
            }
        }

        // A person or a detector crops more loosely than Tesseract's line finder does.
        let perspective = Perspective::random(bounds, em, strength, random);
        let tight = perspective.moved(bounds);
        let looseness = em * random.random_range(0.1..0.6f32);
        let mut margin = |scale: f32| (looseness * scale * random.random_range(0.2..1.0f32)) as i32;
        let view = Rect {
            left: tight.left - margin(1.8),
            top: tight.top - margin(1.0),
            right: tight.right + margin(1.8),
            bottom: tight.bottom + margin(1.0),
        };
        let image = Camera { em, strength, random }.photograph(perspective.apply(&flat, area, view))?;
        Ok(Rendered { image, text: self.text() })
    }

    /// Chooses the part of the warped paper that a line finder might crop.
    ///
    /// Tesseract crops to the ink with a few pixels to spare, and sometimes leaves room for ascenders and descenders
    /// even where the line has none.
    fn random_crop(&self, bounds: Rect, warp: &Warp, random: &mut impl Rng) -> Rect {
        let has_full_height = random.random_bool(0.4);
        let ascent = if has_full_height { 0.8 } else { 0.5 };
        let descent = if has_full_height { 0.22 } else { 0.0 };
        let top = (self.baseline - ascent * self.em) as i32;
        let bottom = (self.baseline + descent * self.em) as i32;
        let inks = self.clusters.iter().filter_map(|cluster| ink_bounds(&cluster.masks));
        let warped_inks = inks.map(|ink| warp.moved(ink.union(Rect { top, bottom, ..ink })));
        let tight = warped_inks.reduce(Rect::union).unwrap_or(bounds);

        let is_loose = random.random_bool(0.3);
        let max_margin = (self.em * if is_loose { 0.35 } else { 0.12 }) as i32;
        let mut margin = || random.random_range(0..=max_margin);
        Rect {
            left: tight.left - margin(),
            top: tight.top - margin(),
            right: tight.right + margin(),
            bottom: tight.bottom + margin(),
        }
    }

    /// Imitates the lines above and below, which may reach into the crop. They are made of this line's own glyphs,
    /// moved sideways.
    fn random_neighbours(&self, bounds: Rect, strength: f32, random: &mut impl Rng) -> Vec<PlacedMask> {
        let width = bounds.right - bounds.left;
        let height = (bounds.bottom - bounds.top) as f32;
        let pitch = (height.max(self.em) * random.random_range(1.02..1.3f32)) as i32;
        // Two copies stand side by side, a space apart, so that a neighbour covers the whole width wherever it starts.
        let period = width + self.em as i32 / 3;
        let mut masks = Vec::new();
        for down in [-pitch, pitch] {
            if random.random::<f32>() < 0.4 * strength {
                let shift = random.random_range(0..width);
                for mask in self.masks() {
                    masks.push(mask.moved(shift - period, down));
                    masks.push(mask.moved(shift, down));
                }
            }
        }
        masks
    }

    fn with_text(&self, grey_image: GreyImage) -> Result<Rendered, Error> {
        Ok(Rendered { image: grey_image.into_image()?, text: self.text() })
    }

    pub fn text(&self) -> String {
        self.clusters.iter().map(|cluster| cluster.text.as_str()).collect()
    }

    pub fn width(&self) -> f32 {
        self.clusters.last().map_or(0.0, |cluster| cluster.span.end)
    }
}
