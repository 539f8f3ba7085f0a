//! Works out how a line of hOCR lies. The format has only upright boxes, so the skew comes from the baseline or from the
//! boxes of the words.

use ocrtrain_image::LINE_MARGIN;

use super::geometry::{Bounds, Point};
use super::page::LayoutLine;

/// The boxes of words may add this fraction of the type's size above and below a line, as accents on capitals do.
const MAX_OVERHANG: f64 = 0.25;
/// The words of a shorter line, in multiples of their height, say more about their letters than about its skew.
const MIN_MEASURED_LENGTH: f64 = 8.0;

/// What hOCR says about a line.
pub struct LineFacts {
    pub bounds: Option<Bounds>,
    /// The slope of the baseline, and its y at the left of the box, measured from the bottom of the box.
    pub baseline: Option<[f64; 2]>,
    /// By how many degrees the text must be rotated clockwise to lie flat.
    pub angle: Option<f64>,
    /// The height from the descenders to the ascenders, and the part of it that is below the baseline.
    pub size: Option<f64>,
    pub descenders: Option<f64>,
    pub words: Vec<Bounds>,
}

impl LineFacts {
    /// A line that is level gets the area that Tesseract gives its network: the ink, room for ascenders and descenders,
    /// and a margin. A skewed line gets the same area, tilted.
    pub fn to_line(&self, text: String) -> LayoutLine {
        let Some(bounds) = self.bounds else { return LayoutLine { text, is_plain_box: true, ..LayoutLine::default() } };
        let exact = self.direction(&bounds);
        let is_plain_box = !bounds.is_skewed(exact);
        let direction = if is_plain_box { exact.nearest_quarter() } else { exact };

        let ink = if is_plain_box { self.level_area(&bounds, direction) } else { self.skewed_area(&bounds, direction) };
        // Straightening adds the margin to any other line.
        let margin = if is_plain_box { f64::from(LINE_MARGIN) } else { 0.0 };
        let area = Bounds {
            left: ink.left - margin,
            top: ink.top - margin,
            right: ink.right + margin,
            bottom: ink.bottom + margin,
        };
        let outline = area.corners().map(|corner| corner.to_page(direction)).to_vec();
        // A baseline would change how any other line is cut.
        let stated = self.baseline.filter(|_| is_plain_box && direction.x == 1.0);
        let ends = |[slope, offset]: [f64; 2]| {
            [bounds.left, bounds.right].map(|x| Point { x, y: bounds.bottom + offset + slope * (x - bounds.left) })
        };
        let baseline = stated.into_iter().flat_map(ends).collect();
        LayoutLine { text, outline, baseline, is_plain_box, rotation: direction.degrees(), ..LayoutLine::default() }
    }

    /// Tesseract takes a page that lies on its right side for vertical text. It then gives a steep baseline and no
    /// angle, or nothing at all if the baseline is exactly vertical.
    fn direction(&self, bounds: &Bounds) -> Point {
        let unit = |x: f64, y: f64| Point { x: x / x.hypot(y), y: y / x.hypot(y) };
        match (self.angle, self.baseline) {
            // This is how it marks vertical text when it has been told to expect that.
            (Some(180.0), _) if bounds.height() > bounds.width() => self.along_words(Point { x: 0.0, y: 1.0 }),
            (Some(degrees), _) if degrees != 0.0 => self.along_words(Point::at_degrees(degrees)),
            (_, Some([slope, _])) if slope.abs() > 1.0 => unit(1.0 / slope, 1.0),
            (_, Some([slope, _])) => unit(1.0, slope),
            _ if self.size.is_some() && bounds.height() > bounds.width() => Point { x: 0.0, y: 1.0 },
            _ => self.along_words(Point { x: 1.0, y: 0.0 }),
        }
    }

    /// Corrects a rough direction by the median slope between words that are half of the line apart.
    fn along_words(&self, rough: Point) -> Point {
        let flat = |word: &Bounds| Bounds::along(&word.corners(), rough);
        let words: Vec<Bounds> = self.words.iter().map(flat).collect();
        let height = median(words.iter().map(Bounds::height)).unwrap_or(0.0);
        let pairs = words.iter().zip(&words[words.len() / 2..]).map(|(a, b)| (a.centre(), b.centre()));
        let far_apart = pairs.filter(|(a, b)| 2.0 * (b.x - a.x).abs() > MIN_MEASURED_LENGTH * height.max(1.0));
        let slope = median(far_apart.map(|(a, b)| (b.y - a.y) / (b.x - a.x))).unwrap_or(0.0);
        Point { x: 1.0 / slope.hypot(1.0), y: slope / slope.hypot(1.0) }.to_page(rough)
    }

    /// The top and the bottom of the type in the line's own coordinates, going by the middle of the baseline.
    fn body(&self, bounds: &Bounds, direction: Point) -> Option<(f64, f64)> {
        let [slope, offset] = self.baseline?;
        let at_left = bounds.bottom + offset;
        let middle = if slope.abs() > 1.0 {
            Point { x: bounds.left + (bounds.middle_y() - at_left) / slope, y: bounds.middle_y() }
        } else {
            Point { x: bounds.centre().x, y: at_left + slope * bounds.width() / 2.0 }
        };
        let bottom = middle.to_line(direction).y + self.descenders?;
        Some((bottom - self.size?, bottom))
    }

    fn level_area(&self, bounds: &Bounds, direction: Point) -> Bounds {
        let mut area = Bounds::along(&bounds.corners(), direction);
        if let Some((top, bottom)) = self.body(bounds, direction).filter(|_| area.width() > area.height()) {
            area.top = area.top.min(top);
            area.bottom = area.bottom.max(bottom);
        }
        area
    }

    fn skewed_area(&self, bounds: &Bounds, direction: Point) -> Bounds {
        let whole = Bounds::along(&bounds.corners(), direction);
        let line = bounds.inscribed(direction).unwrap_or(whole);
        let words: Vec<Bounds> = self.words.iter().filter_map(|word| word.inscribed(direction)).collect();
        let corners: Vec<Point> = words.iter().flat_map(Bounds::corners).collect();
        let ink = if words.is_empty() { line } else { Bounds::of(&corners) };

        let around_words = || {
            let middle = median(words.iter().map(Bounds::middle_y))?;
            Some((middle - self.size? / 2.0, middle + self.size? / 2.0))
        };
        let (top, bottom) = self.body(bounds, direction).or_else(around_words).unwrap_or((ink.top, ink.bottom));
        let overhang = MAX_OVERHANG * (bottom - top).abs();
        Bounds {
            left: line.left.min(ink.left),
            top: ink.top.min(top).max(top - overhang),
            right: line.right.max(ink.right),
            bottom: ink.bottom.max(bottom).min(bottom + overhang),
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
