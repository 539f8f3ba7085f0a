//! Rasterising: glyph outlines become coverage masks, which are stamped onto paper.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use ocrtrain_data::Rect;
use skrifa::{DrawMemory, GlyphId, HintOptions, PathSink, ScalerFont};
use zeno::{Command, Join, Mask, PathBuilder, Stroke};

use crate::shape::{Cluster, Pen, Placed};
use crate::{Error, plane::Plane};

/// The width, in ems, of the band that one step of exposure adds to an outline or takes from it.
const EXPOSURE_STEP: f32 = 1.0 / 150.0;
const MAX_CACHED_BYTES: usize = 96 << 20;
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

impl Stamp {
    /// A black rectangle.
    pub fn solid(bounds: Rect) -> Self {
        let coverage = vec![255; ((bounds.right - bounds.left) * (bounds.bottom - bounds.top)) as usize];
        Self(Arc::new(Glyph { bounds, coverage, ink: Some(bounds) }), 0, 0)
    }

    pub fn moved(&self, x: i32, y: i32) -> Self {
        Self(self.0.clone(), self.1 + x, self.2 + y)
    }
}

fn shifted(rect: Rect, x: i32, y: i32) -> Rect {
    Rect { left: rect.left + x, top: rect.top + y, right: rect.right + x, bottom: rect.bottom + y }
}

/// The rectangle around the ink of some stamps.
pub(crate) fn ink<'a>(stamps: impl IntoIterator<Item = &'a Stamp>) -> Option<Rect> {
    stamps.into_iter().filter_map(|Stamp(glyph, x, y)| Some(shifted(glyph.ink?, *x, *y))).reduce(Rect::union)
}

/// Font number, size, exposure, glyph, and whether it is turned.
type Key = (usize, u32, i8, GlyphId, bool);

/// Glyphs that have been rasterised. The default serves any pen, and does not hint.
#[derive(Default)]
pub(crate) struct GlyphCache {
    /// With their total size.
    glyphs: Mutex<(HashMap<Key, Arc<Glyph>>, usize)>,
    hinter: Option<ScalerFont>,
}

impl GlyphCache {
    /// For one pen only. Outlines are fitted to the pixels as they are under `text2image`, so that Tesseract reads both
    /// programs' pages alike.
    pub fn hinted(pen: Pen) -> Self {
        let hinter = ScalerFont::hinted(pen.font.face.clone(), pen.size, HintOptions::auto_fallback());
        Self { glyphs: Mutex::default(), hinter: Some(hinter) }
    }

    /// The glyphs of a cluster whose line starts at `(x, y)`, each on a whole pixel.
    pub fn stamps(&self, pen: Pen, cluster: &Cluster, (x, y): (f32, f32)) -> Result<Vec<Stamp>, Error> {
        let lock = || self.glyphs.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = |placed: &Placed| {
            let key = (pen.font_number, pen.size.to_bits(), pen.exposure, placed.id, placed.is_turned);
            let cached = lock().0.get(&key).cloned();
            let glyph = match cached {
                Some(glyph) => glyph,
                None => {
                    let plain = ScalerFont::unhinted(pen.font.face.clone(), Some(pen.size));
                    let glyph = Arc::new(rasterise(pen, self.hinter.as_ref().unwrap_or(&plain), placed)?);
                    let mut cache = lock();
                    if cache.1 > MAX_CACHED_BYTES {
                        *cache = Default::default();
                    }
                    cache.1 += glyph.coverage.len();
                    cache.0.insert(key, glyph.clone());
                    glyph
                }
            };
            Ok(Stamp(glyph, (x + placed.x).round() as i32, (y + placed.y).round() as i32))
        };
        cluster.glyphs.iter().map(stamp).collect()
    }
}

/// An outline, with y upwards. FreeType rasterises that way up, and the rounding of coverage depends on it.
struct Outline {
    commands: Vec<Command>,
    is_turned: bool,
}

impl Outline {
    fn point(&self, x: f32, y: f32) -> (f32, f32) {
        if self.is_turned { (-y, x) } else { (x, y) }
    }
}

impl PathSink for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        let to = self.point(x, y);
        self.commands.move_to(to);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let to = self.point(x, y);
        self.commands.line_to(to);
    }

    fn quad_to(&mut self, cx: f32, cy: f32, x: f32, y: f32) {
        let (control, to) = (self.point(cx, cy), self.point(x, y));
        self.commands.quad_to(control, to);
    }

    fn curve_to(&mut self, cx0: f32, cy0: f32, cx1: f32, cy1: f32, x: f32, y: f32) {
        let (first, second, to) = (self.point(cx0, cy0), self.point(cx1, cy1), self.point(x, y));
        self.commands.curve_to(first, second, to);
    }

    fn close(&mut self) {
        self.commands.close();
    }
}

fn rasterise(pen: Pen, scaler: &ScalerFont, &Placed { id, is_turned, .. }: &Placed) -> Result<Glyph, Error> {
    let broken = || Error::Font(format!("{} has no usable outline for its glyph {}", pen.font.name(), id.to_u32()));
    let mut outline = Outline { commands: Vec::new(), is_turned };
    scaler.outline(id).ok_or_else(broken)?.draw(DrawMemory::Scratch, &mut outline).map_err(|_| broken())?;

    let band = f32::from(pen.exposure).abs() * EXPOSURE_STEP * pen.size;
    let extent = zeno::bounds(&outline.commands, zeno::Fill::NonZero, None);
    if [extent.min.x, extent.min.y, extent.max.x, extent.max.y].iter().any(|edge| edge.abs() > MAX_REACH * pen.size) {
        return Err(broken());
    }
    let [left, top] = [extent.min.x, -extent.max.y].map(|edge| (edge - band).floor() as i32);
    let [right, bottom] = [extent.max.x, -extent.min.y].map(|edge| (edge + band).floor() as i32 + 1);
    let (width, height) = ((right - left) as u32, (bottom - top) as u32);
    let draw = |style: zeno::Style| {
        let mut coverage = vec![0; width as usize * height as usize];
        let mut mask = Mask::new(&outline.commands);
        mask.style(style).size(width, height).offset((-left as f32, bottom as f32)).render_into(&mut coverage, None);
        coverage.rchunks(width as usize).collect::<Vec<_>>().concat()
    };
    let mut coverage = draw(zeno::Fill::NonZero.into());
    if pen.exposure != 0 {
        for (value, edge) in coverage.iter_mut().zip(draw(Stroke::new(band).join(Join::Round).into())) {
            *value = if pen.exposure > 0 { value.saturating_add(edge) } else { value.saturating_sub(edge) };
        }
    }
    let inked_part = |(y, row): (i32, &[u8])| {
        let (first, last) = (row.iter().position(|&value| value >= 128)?, row.iter().rposition(|&value| value >= 128)?);
        Some(Rect { left: left + first as i32, top: y, right: left + last as i32 + 1, bottom: y + 1 })
    };
    let ink = (top..).zip(coverage.chunks(width as usize)).filter_map(inked_part).reduce(Rect::union);
    Ok(Glyph { bounds: Rect { left, top, right, bottom }, coverage, ink })
}

/// The part `area` of white paper with these stamps on it, in shades of grey or in black and white.
pub(crate) fn print<'a>(stamps: impl IntoIterator<Item = &'a Stamp>, area: Rect, binary: bool) -> Plane {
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
    Plane { width, pixels }
}
