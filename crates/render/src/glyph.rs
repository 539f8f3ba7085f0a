//! Rasterising: glyph outlines become coverage masks, which are stamped onto paper.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use ocrtrain_data::{Image, Rect};
use skrifa::{DrawMemory, GlyphId, PathSink, ScalerFont};
use zeno::{Command, Join, Mask, PathBuilder, Stroke};

use crate::Error;
use crate::shape::{Cluster, Pen};

/// Glyphs are placed to this fraction of a pixel along the line.
const SUBPIXELS: i32 = 4;
/// The width, in ems, of the band that one step of exposure adds to an outline or takes from it.
const EXPOSURE_STEP: f32 = 1.0 / 150.0;
const MAX_CACHED_BYTES: usize = 32 << 20;
/// No real glyph reaches this many ems from its origin, and a broken one must not size an allocation.
const MAX_REACH: f32 = 16.0;

/// The coverage of one glyph. Rectangles are relative to its origin.
struct Glyph {
    bounds: Rect,
    coverage: Vec<u8>,
    /// Around the pixels that are at least half covered.
    ink: Option<Rect>,
}

/// A glyph with the position of its origin.
pub(crate) struct Stamp(Arc<Glyph>, i32, i32);

fn shifted(rect: Rect, x: i32, y: i32) -> Rect {
    Rect { left: rect.left + x, top: rect.top + y, right: rect.right + x, bottom: rect.bottom + y }
}

/// The rectangle around the ink of some stamps.
pub(crate) fn ink<'a>(stamps: impl IntoIterator<Item = &'a Stamp>) -> Option<Rect> {
    stamps.into_iter().filter_map(|Stamp(glyph, x, y)| Some(shifted(glyph.ink?, *x, *y))).reduce(Rect::union)
}

/// Font number, size, exposure, glyph and subpixel position.
type Key = (usize, u32, i8, GlyphId, i32);

/// Glyphs that have been rasterised, with their total size.
#[derive(Default)]
pub(crate) struct GlyphCache(Mutex<(HashMap<Key, Arc<Glyph>>, usize)>);

impl GlyphCache {
    /// The glyphs of a cluster whose line starts at `(x, y)`. `font_number` tells this cache's fonts apart.
    pub fn stamps(
        &self,
        pen: Pen,
        font_number: usize,
        cluster: &Cluster,
        (x, y): (f32, f32),
    ) -> Result<Vec<Stamp>, Error> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = |&(id, dx, dy): &(GlyphId, f32, f32)| {
            let fine = ((x + dx) * SUBPIXELS as f32).round() as i32;
            let key = (font_number, pen.size.to_bits(), pen.exposure, id, fine.rem_euclid(SUBPIXELS));
            let cached = lock().0.get(&key).cloned();
            let glyph = match cached {
                Some(glyph) => glyph,
                None => {
                    let glyph = Arc::new(rasterise(pen, id, key.4 as f32 / SUBPIXELS as f32)?);
                    let mut cache = lock();
                    if cache.1 > MAX_CACHED_BYTES {
                        *cache = Default::default();
                    }
                    cache.1 += glyph.coverage.len();
                    cache.0.insert(key, glyph.clone());
                    glyph
                }
            };
            Ok(Stamp(glyph, fine.div_euclid(SUBPIXELS), (y + dy).round() as i32))
        };
        cluster.glyphs.iter().map(stamp).collect()
    }
}

/// An outline with y turned downwards.
struct Outline {
    commands: Vec<Command>,
    shift: f32,
}

impl PathSink for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.commands.move_to((x + self.shift, -y));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.commands.line_to((x + self.shift, -y));
    }

    fn quad_to(&mut self, cx: f32, cy: f32, x: f32, y: f32) {
        self.commands.quad_to((cx + self.shift, -cy), (x + self.shift, -y));
    }

    fn curve_to(&mut self, cx0: f32, cy0: f32, cx1: f32, cy1: f32, x: f32, y: f32) {
        self.commands.curve_to((cx0 + self.shift, -cy0), (cx1 + self.shift, -cy1), (x + self.shift, -y));
    }

    fn close(&mut self) {
        self.commands.close();
    }
}

fn rasterise(pen: Pen, id: GlyphId, shift: f32) -> Result<Glyph, Error> {
    let broken = || Error::Font(format!("{} has no usable outline for its glyph {}", pen.font.name(), id.to_u32()));
    let mut outline = Outline { commands: Vec::new(), shift };
    let scaler = ScalerFont::unhinted(pen.font.face.clone(), Some(pen.size));
    scaler.outline(id).ok_or_else(broken)?.draw(DrawMemory::Scratch, &mut outline).map_err(|_| broken())?;

    let band = f32::from(pen.exposure).abs() * EXPOSURE_STEP * pen.size;
    let extent = zeno::bounds(&outline.commands, zeno::Fill::NonZero, None);
    if [extent.min.x, extent.min.y, extent.max.x, extent.max.y].iter().any(|edge| edge.abs() > MAX_REACH * pen.size) {
        return Err(broken());
    }
    let [left, top] = [extent.min.x, extent.min.y].map(|edge| (edge - band).floor() as i32);
    let [right, bottom] = [extent.max.x, extent.max.y].map(|edge| (edge + band).floor() as i32 + 1);
    let (width, height) = ((right - left) as u32, (bottom - top) as u32);
    let draw = |style: zeno::Style| {
        let mut coverage = vec![0; width as usize * height as usize];
        let mut mask = Mask::new(&outline.commands);
        mask.style(style).size(width, height).offset((-left as f32, -top as f32)).render_into(&mut coverage, None);
        coverage
    };
    let mut coverage = draw(zeno::Fill::NonZero.into());
    if pen.exposure != 0 {
        for (value, edge) in coverage.iter_mut().zip(draw(Stroke::new(band).join(Join::Round).into())) {
            *value = if pen.exposure > 0 { value.saturating_add(edge) } else { value.saturating_sub(edge) };
        }
    }
    let pixel = |index: u32| {
        shifted(Rect { left, top, right: left + 1, bottom: top + 1 }, (index % width) as i32, (index / width) as i32)
    };
    let ink =
        (0..).zip(&coverage).filter(|&(_, &value)| value >= 128).map(|(index, _)| pixel(index)).reduce(Rect::union);
    Ok(Glyph { bounds: Rect { left, top, right, bottom }, coverage, ink })
}

/// The part `area` of white paper with these stamps on it, in shades of grey or in black and white.
pub(crate) fn print<'a>(stamps: impl IntoIterator<Item = &'a Stamp>, area: Rect, binary: bool) -> Result<Image, Error> {
    let width = (area.right - area.left) as usize;
    let mut pixels = vec![255; width * (area.bottom - area.top) as usize];
    for Stamp(glyph, x, y) in stamps {
        let at = shifted(glyph.bounds, *x, *y);
        let (left, right) = (at.left.max(area.left), at.right.min(area.right));
        for y in (at.top.max(area.top)..at.bottom.min(area.bottom)).filter(|_| left < right) {
            let from = &glyph.coverage[((y - at.top) * (at.right - at.left) + left - at.left) as usize..]
                [..(right - left) as usize];
            for (pixel, &coverage) in
                pixels[(y - area.top) as usize * width + (left - area.left) as usize..].iter_mut().zip(from)
            {
                let shade = if binary { u8::from(coverage < 128) * 255 } else { 255 - coverage };
                *pixel = shade.min(*pixel);
            }
        }
    }
    Image::grey(width, pixels).map_err(|cause| Error::Style(cause.to_string()))
}
