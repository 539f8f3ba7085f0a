//! Points and polygons on a page, with y counted downwards.

use std::ops::{Add, Mul, Sub};

use ocrtrain_image::Rect;

/// A position, or a direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The distance from the left edge.
    pub x: f64,
    /// The distance from the top edge.
    pub y: f64,
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

impl Point {
    /// Its distance from the origin.
    pub fn length(self) -> f64 {
        (self.x * self.x + self.y * self.y).sqrt()
    }

    /// The direction of text that must be rotated clockwise by so many degrees to lie flat.
    pub fn at_degrees(degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        // Rounding keeps a quarter turn on the pixel grid.
        let round = |value: f64| (value * 1e9).round() / 1e9;
        Self { x: round(cos), y: round(-sin) }
    }

    /// The inverse of [`at_degrees`](Self::at_degrees).
    pub fn degrees(self) -> f64 {
        (-self.y).atan2(self.x).to_degrees()
    }

    /// The direction along an edge of the page that is nearest to this one.
    pub fn nearest_quarter(self) -> Self {
        Self::at_degrees((self.degrees() / 90.0).round() * 90.0)
    }

    /// The sine of the angle between this unit vector and its [nearest quarter](Self::nearest_quarter).
    pub fn skew(self) -> f64 {
        self.x.abs().min(self.y.abs())
    }

    /// This point in the coordinates of a line, in which x runs in `direction` and y runs down across the text.
    pub fn to_line(self, Point { x: cos, y: sin }: Point) -> Self {
        Self { x: self.x * cos + self.y * sin, y: self.y * cos - self.x * sin }
    }

    /// The inverse of [`to_line`](Self::to_line).
    pub fn to_page(self, Point { x: cos, y: sin }: Point) -> Self {
        Self { x: self.x * cos - self.y * sin, y: self.x * sin + self.y * cos }
    }

    /// The point that lies this fraction of the way to `other`.
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        Self { x: self.x + (other.x - self.x) * fraction, y: self.y + (other.y - self.y) * fraction }
    }
}

/// A line is skewed if it rises by more than this fraction of its upright box's height. Less does a reading no harm,
/// and straightening would only blur the line.
const MIN_RISE: f64 = 0.25;

/// The smallest upright rectangle around some points.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Bounds {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

#[allow(missing_docs)]
impl Bounds {
    pub fn of(points: &[Point]) -> Self {
        let mut bounds = Self { left: f64::MAX, top: f64::MAX, right: f64::MIN, bottom: f64::MIN };
        for point in points {
            bounds.left = bounds.left.min(point.x);
            bounds.top = bounds.top.min(point.y);
            bounds.right = bounds.right.max(point.x);
            bounds.bottom = bounds.bottom.max(point.y);
        }
        bounds
    }

    /// The bounds of some points in the coordinates of a line that runs in `direction`.
    pub fn along(points: &[Point], direction: Point) -> Self {
        Self::of(&points.iter().map(|point| point.to_line(direction)).collect::<Vec<_>>())
    }

    pub fn grown(&self, margin: f64) -> Self {
        Self {
            left: self.left - margin,
            top: self.top - margin,
            right: self.right + margin,
            bottom: self.bottom + margin,
        }
    }

    pub fn contains(&self, point: Point) -> bool {
        (self.left..=self.right).contains(&point.x) && (self.top..=self.bottom).contains(&point.y)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.left <= other.right && other.left <= self.right && self.top <= other.bottom && other.top <= self.bottom
    }

    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn height(&self) -> f64 {
        self.bottom - self.top
    }

    pub fn middle_y(&self) -> f64 {
        (self.top + self.bottom) / 2.0
    }

    pub fn centre(&self) -> Point {
        Point { x: (self.left + self.right) / 2.0, y: self.middle_y() }
    }

    /// Its corners, clockwise from the top left.
    pub fn corners(&self) -> [Point; 4] {
        let Self { left, top, right, bottom } = *self;
        [(left, top), (right, top), (right, bottom), (left, bottom)].map(|(x, y)| Point { x, y })
    }

    /// Whether a line that fills this box and runs in `direction` is skewed enough to be straightened.
    pub fn is_skewed(&self, direction: Point) -> bool {
        let quarter = direction.nearest_quarter();
        let flat = Self::of(&self.corners().map(|corner| corner.to_line(quarter)));
        direction.skew() * flat.width() > MIN_RISE * flat.height()
    }

    /// The rectangle that runs in `direction` and has this box around it, in the coordinates of its line.
    ///
    /// There is none if the box is too thin for that direction, or if the direction is too near the diagonal to tell.
    pub fn inscribed(&self, direction: Point) -> Option<Self> {
        // The box is `length * cos + height * sin` wide, and `length * sin + height * cos` high.
        let cos = direction.x.abs();
        let sin = direction.y.abs();
        let determinant = cos * cos - sin * sin;
        let length = (self.width() * cos - self.height() * sin) / determinant;
        let height = (self.height() * cos - self.width() * sin) / determinant;
        if determinant.abs() < 0.1 || length < 1.0 || height < 1.0 {
            return None;
        }
        let Point { x, y } = self.centre().to_line(direction);
        Some(Self { left: x - length / 2.0, top: y - height / 2.0, right: x + length / 2.0, bottom: y + height / 2.0 })
    }
}

impl From<Rect> for Bounds {
    fn from(Rect { left, top, right, bottom }: Rect) -> Self {
        Self { left: left.into(), top: top.into(), right: right.into(), bottom: bottom.into() }
    }
}

/// Yields the two ends of each edge of a closed polygon.
pub fn edges(polygon: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    let following = polygon.iter().copied().cycle().skip(1);
    polygon.iter().copied().zip(following)
}

/// Whether a polygon is a rectangle whose edges run along those of the page.
pub fn is_upright_box(polygon: &[Point]) -> bool {
    polygon.len() <= 5 && edges(polygon).all(|(from, to)| from.x == to.x || from.y == to.y)
}

/// The direction, within a quarter turn of `near`, in which a long and thin polygon runs.
///
/// It is the principal axis of the polygon's area, so the number of corners along an edge does not matter.
pub fn long_axis(polygon: &[Point], near: Point) -> Option<Point> {
    /// The spread along the axis must be this many times that across it. It is the square of the ratio of the sides.
    const MIN_ELONGATION: f64 = 25.0;
    let centre = Bounds::of(polygon).centre();
    let [mut area, mut x, mut y, mut xx, mut yy, mut xy] = [0.0; 6];
    for (from, to) in edges(polygon) {
        let [a, b] = [from, to].map(|point| Point { x: point.x - centre.x, y: point.y - centre.y }.to_line(near));
        // These are the moments of the triangle between the edge and the centre.
        let triangle = (a.x * b.y - b.x * a.y) / 2.0;
        area += triangle;
        x += triangle * (a.x + b.x) / 3.0;
        y += triangle * (a.y + b.y) / 3.0;
        xx += triangle * (a.x * a.x + a.x * b.x + b.x * b.x) / 6.0;
        yy += triangle * (a.y * a.y + a.y * b.y + b.y * b.y) / 6.0;
        xy += triangle * (2.0 * a.x * a.y + a.x * b.y + b.x * a.y + 2.0 * b.x * b.y) / 12.0;
    }
    let [xx, yy, xy] = [(xx, x * x), (yy, y * y), (xy, x * y)].map(|(second, first)| (second - first / area) / area);
    let difference = (xx - yy).hypot(2.0 * xy);
    let is_thin = xx + yy + difference > MIN_ELONGATION * (xx + yy - difference);
    let (sin, cos) = ((2.0 * xy).atan2(xx - yy) / 2.0).sin_cos();
    (is_thin && cos > sin.abs()).then(|| Point { x: cos, y: sin }.to_page(near))
}

/// Returns each x at which the outline crosses the height `y`, from left to right.
pub fn crossings(outline: &[Point], y: f64) -> Vec<f64> {
    let mut crossings = Vec::new();
    for (from, to) in edges(outline) {
        if (from.y < y) != (to.y < y) {
            crossings.push(from.x + (y - from.y) / (to.y - from.y) * (to.x - from.x));
        }
    }
    crossings.sort_by(f64::total_cmp);
    crossings
}
