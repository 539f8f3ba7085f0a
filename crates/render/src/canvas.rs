//! Draws glyph masks onto white paper.

use std::sync::Arc;

use ocrtrain_image::Rect;

use crate::grey::{BLACK, GreyImage, WHITE};
use crate::raster::{GlyphMask, HALF_COVERED};

/// A mask with the position of its origin on the paper.
pub(crate) struct PlacedMask {
    pub mask: Arc<GlyphMask>,
    pub x: i32,
    pub y: i32,
}

impl PlacedMask {
    /// Creates a black rectangle.
    pub fn solid(bounds: Rect) -> Self {
        let pixels = (bounds.right - bounds.left) * (bounds.bottom - bounds.top);
        let mask = GlyphMask { bounds, coverage: vec![u8::MAX; pixels as usize], ink: Some(bounds) };
        Self { mask: Arc::new(mask), x: 0, y: 0 }
    }

    pub fn moved(&self, right: i32, down: i32) -> Self {
        Self { mask: self.mask.clone(), x: self.x + right, y: self.y + down }
    }

    /// Moves a rectangle from the mask's coordinates to the paper's.
    fn on_paper(&self, Rect { left, top, right, bottom }: Rect) -> Rect {
        Rect { left: left + self.x, top: top + self.y, right: right + self.x, bottom: bottom + self.y }
    }
}

/// Returns the rectangle around the ink of some masks, if they have any.
pub(crate) fn ink_bounds<'a>(masks: impl IntoIterator<Item = &'a PlacedMask>) -> Option<Rect> {
    masks.into_iter().filter_map(|placed| Some(placed.on_paper(placed.mask.ink?))).reduce(Rect::union)
}

#[derive(Clone, Copy)]
pub(crate) enum Shades {
    Grey,
    BlackAndWhite,
}

/// Draws the part `area` of white paper that has these masks on it. Where masks overlap, the darker one shows.
pub(crate) fn draw<'a>(masks: impl IntoIterator<Item = &'a PlacedMask>, area: Rect, shades: Shades) -> GreyImage {
    let width = (area.right - area.left) as usize;
    let mut grey_image = GreyImage::white(width, (area.bottom - area.top) as usize);
    for placed in masks {
        let bounds = placed.on_paper(placed.mask.bounds);
        let left = bounds.left.max(area.left);
        let right = bounds.right.min(area.right);
        if left >= right {
            continue;
        }
        for y in bounds.top.max(area.top)..bounds.bottom.min(area.bottom) {
            let mask_start = ((y - bounds.top) * (bounds.right - bounds.left) + left - bounds.left) as usize;
            let mask_row = &placed.mask.coverage[mask_start..][..(right - left) as usize];
            let paper_start = (y - area.top) as usize * width + (left - area.left) as usize;
            for (pixel, &coverage) in grey_image.pixels[paper_start..].iter_mut().zip(mask_row) {
                let shade = match shades {
                    Shades::Grey => WHITE - coverage,
                    Shades::BlackAndWhite if coverage < HALF_COVERED => WHITE,
                    Shades::BlackAndWhite => BLACK,
                };
                *pixel = shade.min(*pixel);
            }
        }
    }
    grey_image
}
