//! Rasterises the outline of a glyph into a coverage mask.

use ocrtrain_image::Rect;
use skrifa::{DrawMemory, PathSink, ScalerFont};
use zeno::{Command, Join, Mask, PathBuilder, Stroke};

use crate::error::Error;
use crate::shape::{ShapedGlyph, Typesetter};

/// One step of exposure adds a band of this width to an outline, or takes it away. The width is in ems.
const EXPOSURE_STEP: f32 = 1.0 / 150.0;
/// No real glyph reaches this many ems from its origin, and a broken one must not decide the size of an allocation.
const MAX_REACH: f32 = 16.0;
/// A pixel counts as ink if at least this much of it is covered, out of 255.
pub(crate) const HALF_COVERED: u8 = 128;

/// The pixels of one glyph. Its rectangles are relative to the glyph's origin.
pub(crate) struct GlyphMask {
    pub bounds: Rect,
    /// How much of each pixel within `bounds` is covered, row by row.
    pub coverage: Vec<u8>,
    /// The rectangle around the pixels that are at least half covered, if there are any.
    pub ink: Option<Rect>,
}

pub(crate) fn rasterise(typesetter: Typesetter, scaler: &ScalerFont, glyph: &ShapedGlyph) -> Result<GlyphMask, Error> {
    let Typesetter { font, size, exposure, .. } = typesetter;
    let broken = || Error::Font(format!("{} has no usable outline for its glyph {}", font.name(), glyph.id.to_u32()));
    let mut outline = Outline { commands: Vec::new(), is_rotated: glyph.is_rotated };
    scaler.outline(glyph.id).ok_or_else(broken)?.draw(DrawMemory::Scratch, &mut outline).map_err(|_| broken())?;

    let extent = zeno::bounds(&outline.commands, zeno::Fill::NonZero, None);
    if [extent.min.x, extent.min.y, extent.max.x, extent.max.y].iter().any(|edge| edge.abs() > MAX_REACH * size) {
        return Err(broken());
    }
    let band = f32::from(exposure).abs() * EXPOSURE_STEP * size;
    let bounds = Rect {
        left: (extent.min.x - band).floor() as i32,
        top: (-extent.max.y - band).floor() as i32,
        right: (extent.max.x + band).floor() as i32 + 1,
        bottom: (-extent.min.y + band).floor() as i32 + 1,
    };

    let mut coverage = outline.render(zeno::Fill::NonZero.into(), bounds);
    if exposure != 0 {
        let stroke = outline.render(Stroke::new(band).join(Join::Round).into(), bounds);
        for (value, edge) in coverage.iter_mut().zip(stroke) {
            *value = if exposure > 0 { value.saturating_add(edge) } else { value.saturating_sub(edge) };
        }
    }
    Ok(GlyphMask { bounds, ink: find_ink(&coverage, bounds), coverage })
}

fn find_ink(coverage: &[u8], bounds: Rect) -> Option<Rect> {
    let ink_of_row = |(y, row): (i32, &[u8])| {
        let first = row.iter().position(|&value| value >= HALF_COVERED)? as i32;
        let last = row.iter().rposition(|&value| value >= HALF_COVERED)? as i32;
        Some(Rect { left: bounds.left + first, top: y, right: bounds.left + last + 1, bottom: y + 1 })
    };
    let rows = coverage.chunks((bounds.right - bounds.left) as usize);
    (bounds.top..).zip(rows).filter_map(ink_of_row).reduce(Rect::union)
}

/// An outline, with y upwards. FreeType rasterises that way up, and the rounding of coverage depends on it.
struct Outline {
    commands: Vec<Command>,
    /// Whether points are rotated a quarter turn anticlockwise as they are added.
    is_rotated: bool,
}

impl Outline {
    fn point(&self, x: f32, y: f32) -> (f32, f32) {
        if self.is_rotated { (-y, x) } else { (x, y) }
    }

    /// Fills or strokes the outline. Both `bounds` and the rows of the result have y downwards.
    fn render(&self, style: zeno::Style, bounds: Rect) -> Vec<u8> {
        let width = (bounds.right - bounds.left) as u32;
        let height = (bounds.bottom - bounds.top) as u32;
        let mut upside_down = vec![0; width as usize * height as usize];
        Mask::new(&self.commands)
            .style(style)
            .size(width, height)
            .offset((-bounds.left as f32, bounds.bottom as f32))
            .render_into(&mut upside_down, None);
        upside_down.rchunks(width as usize).collect::<Vec<_>>().concat()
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
        let control = self.point(cx, cy);
        let to = self.point(x, y);
        self.commands.quad_to(control, to);
    }

    fn curve_to(&mut self, cx0: f32, cy0: f32, cx1: f32, cy1: f32, x: f32, y: f32) {
        let first_control = self.point(cx0, cy0);
        let second_control = self.point(cx1, cy1);
        let to = self.point(x, y);
        self.commands.curve_to(first_control, second_control, to);
    }

    fn close(&mut self) {
        self.commands.close();
    }
}
