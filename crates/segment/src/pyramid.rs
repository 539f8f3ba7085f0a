//! A grey page at several sizes, from which any part can be taken at any scale and angle.

use ocrtrain_image::Image;
use ocrtrain_layout::{Bounds, Point};

/// The shades of paper and ink are measured in square blocks with this side, in pixels.
pub const LEVEL_BLOCK: usize = 16;
/// Ink is taken to be at least this much darker than the paper, so that the grain of a blank page is not magnified.
pub const MIN_CONTRAST: f32 = 48.0;
/// A size is sampled no more sparsely than at every so many pixels. Beyond that, the next smaller one is used.
const MAX_STRIDE: f64 = 1.6;

/// A rectangle on the page, which may be turned, and the pixels that it is sampled into.
#[derive(Clone, Copy)]
pub(crate) struct View {
    /// Its top left corner on the page.
    origin: Point,
    /// The way in which its rows run on the page.
    pub direction: Point,
    /// Its pixels for each pixel of the page.
    pub scale: f64,
    pub width: usize,
    pub height: usize,
}

impl View {
    /// The smallest view that shows all of these points of the page, with `margin` of its own pixels around them.
    pub fn around(points: &[Point], direction: Point, scale: f64, margin: f64) -> Self {
        let bounds = Bounds::along(points, direction).grown(margin / scale);
        let origin = Point { x: bounds.left, y: bounds.top }.to_page(direction);
        let [width, height] = [bounds.width(), bounds.height()].map(|side| (side * scale).ceil() as usize);
        Self { origin, direction, scale, width, height }
    }

    pub fn to_page(self, point: Point) -> Point {
        self.origin + (point * self.scale.recip()).to_page(self.direction)
    }
}

struct Size {
    /// Its pixels for each pixel of the page.
    scale: f64,
    width: usize,
    height: usize,
    pixels: Vec<u8>,
}

impl Size {
    fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut pixels = Vec::with_capacity(width * height);
        for rows in self.pixels.chunks_exact(2 * self.width) {
            let (upper, lower) = rows.split_at(self.width);
            let mean =
                |(&[a, b], &[c, d]): (&[u8; 2], &[u8; 2])| ([a, b, c, d].map(u16::from).iter().sum::<u16>() / 4) as u8;
            pixels.extend(upper.as_chunks().0.iter().zip(lower.as_chunks().0).map(mean));
        }
        Self { scale: self.scale / 2.0, width, height, pixels }
    }

    /// Interpolates between the four pixels around a position. There is nothing outside the page.
    #[inline(always)]
    fn shade(&self, x: f32, y: f32) -> Option<f32> {
        if !(x >= -0.5 && y >= -0.5 && x <= self.width as f32 - 0.5 && y <= self.height as f32 - 0.5) {
            return None;
        }
        let (left, top) = (x as u32 as usize, y as u32 as usize);
        let (across, down) = ((x - left as f32).max(0.0), (y - top as f32).max(0.0));
        let right = (left + 1).min(self.width - 1);
        let in_row = |row: usize| {
            let first = f32::from(self.pixels[row * self.width + left]);
            first + (f32::from(self.pixels[row * self.width + right]) - first) * across
        };
        let above = in_row(top);
        Some(above + (in_row((top + 1).min(self.height - 1)) - above) * down)
    }

    /// The shade of the paper, and how much darker the ink is. The blocks count by the square of their own contrast, so
    /// those with text decide, however few they are.
    fn levels(&self) -> Levels {
        let [mut weights, mut paper, mut contrast] = [f32::MIN_POSITIVE, 0.0, 0.0];
        for band in self.pixels.chunks(LEVEL_BLOCK * self.width) {
            let mut extremes = vec![(u8::MAX, u8::MIN); self.width.div_ceil(LEVEL_BLOCK)];
            for row in band.chunks(self.width) {
                for (part, extremes) in row.chunks(LEVEL_BLOCK).zip(&mut extremes) {
                    *extremes = part.iter().fold(*extremes, |(low, high), &shade| (low.min(shade), high.max(shade)));
                }
            }
            for (darkest, lightest) in extremes {
                let range = f32::from(lightest - darkest);
                let weight = range * range + 1.0;
                weights += weight;
                paper += weight * f32::from(lightest);
                contrast += weight * range;
            }
        }
        Levels { paper: paper / weights, contrast: (contrast / weights).max(MIN_CONTRAST) }
    }
}

#[derive(Clone, Copy)]
struct Levels {
    paper: f32,
    contrast: f32,
}

/// Each size is half as wide and as high as the one before it.
pub(crate) struct Pyramid {
    pub width: usize,
    pub height: usize,
    sizes: Vec<Size>,
    levels: Levels,
}

impl Pyramid {
    pub fn new(page: &Image) -> Self {
        /// The levels are measured on the first size with no more pixels than this.
        const LEVEL_PIXELS: usize = 3_000_000;
        let grey =
            |&[red, green, blue]: &[u8; 3]| ((u16::from(red) + 2 * u16::from(green) + u16::from(blue)) / 4) as u8;
        let pixels = if page.channels() == 1 {
            page.pixels().into()
        } else {
            page.pixels().as_chunks().0.iter().map(grey).collect()
        };
        let mut sizes = vec![Size { scale: 1.0, width: page.width(), height: page.height(), pixels }];
        while let Some(last) = sizes.last().filter(|last| last.width.min(last.height) >= LEVEL_BLOCK) {
            sizes.push(last.halved());
        }
        let levels = sizes.iter().find(|size| size.pixels.len() <= LEVEL_PIXELS).unwrap_or(&sizes[0]).levels();
        Self { width: page.width(), height: page.height(), sizes, levels }
    }

    pub fn corners(&self) -> [Point; 4] {
        Bounds { left: 0.0, top: 0.0, right: self.width as f64, bottom: self.height as f64 }.corners()
    }

    /// A small copy as a JPEG file.
    pub fn preview(&self) -> Vec<u8> {
        const SIDE: usize = 1000;
        let largest = &self.sizes[0];
        Image::grey(largest.width, largest.pixels.clone()).and_then(|image| image.to_preview(SIDE)).unwrap_or_default()
    }

    fn index_for(&self, scale: f64) -> usize {
        self.sizes.iter().position(|size| size.scale <= MAX_STRIDE * scale).unwrap_or(self.sizes.len() - 1)
    }

    /// Frees the sizes that only a larger scale than this would use.
    pub fn limit_scale(&mut self, scale: f64) {
        self.sizes.drain(..self.index_for(scale));
    }

    /// Samples `width` columns of `height` pixels, one after another. Ink is near -1 and paper is near +1, as is all
    /// that lies outside the page.
    ///
    /// `top` gives the place on the page of each column's upper end, and `down` is the step from pixel to pixel.
    pub fn columns(&self, (width, height): (usize, usize), top: impl Fn(f64) -> Point, down: Point) -> Vec<f32> {
        let size = &self.sizes[self.index_for(down.length().recip())];
        let Levels { paper, contrast } = self.levels;
        let gain = 2.0 / contrast;
        let [step_x, step_y] = [down.x, down.y].map(|step| (step * size.scale) as f32);
        let mut pixels = Vec::with_capacity(width * height);
        for column in 0..width {
            let first = (top(column as f64 + 0.5) + down * 0.5) * size.scale;
            let [x, y] = [first.x, first.y].map(|position| position as f32 - 0.5);
            let shades = (0..height as u32).map(|row| size.shade(x + row as f32 * step_x, y + row as f32 * step_y));
            pixels.extend(shades.map(|shade| shade.map_or(1.0, |shade| 1.0 + (shade - paper) * gain)));
        }
        pixels
    }

    /// The [`columns`](Self::columns) of `height` rows of a view, from row `top` on.
    pub fn rows_of(&self, view: View, top: usize, height: usize) -> Vec<f32> {
        let down = Point { x: 0.0, y: view.scale.recip() }.to_page(view.direction);
        self.columns((view.width, height), |x| view.to_page(Point { x, y: top as f64 }), down)
    }
}
