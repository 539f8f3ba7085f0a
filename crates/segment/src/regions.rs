//! The lines that have been found on a page, and their arrangement in regions.

use imageproc::geometry::convex_hull;
use imageproc::point::Point as Pixel;
use ocrtrain_layout::{Bounds, LayoutLine, PageLayout, Point, RegionKind};

use crate::maps::weighted_median;
use crate::order::{Block, Place, Role, blocks};
use crate::text_line::TextLine;

/// A region ends where the next baseline is more than this many line heights below.
const MAX_PITCH: f64 = 2.0;
/// Lines whose heights differ by this factor are set in different sizes.
const SIZE_STEP: f64 = 1.35;

/// Lines that run in one direction. Most pages have only one such passage.
pub(crate) struct Passage {
    pub direction: Point,
    pub lines: Vec<TextLine>,
    /// The same lines with their outlines.
    pub outlines: Vec<LayoutLine>,
}

impl Passage {
    /// Whether the middle of `line` lies within one of these lines.
    pub fn crosses(&self, line: &TextLine) -> bool {
        let [start, end] = line.ends();
        let middle = start.towards(end, 0.5);
        self.lines.iter().any(|own| {
            let offset = own.axes().offset(middle);
            offset.beyond < 0.0 && (-own.ascent..own.descent).contains(&offset.below)
        })
    }

    fn places(&self, right_to_left: bool) -> Vec<Place> {
        let place = |(index, (line, outlined)): (usize, (&TextLine, &LayoutLine))| {
            let bounds = Bounds::along(&outlined.baseline, self.direction);
            let (start, end) = if right_to_left { (-bounds.right, -bounds.left) } else { (bounds.left, bounds.right) };
            Place { index, start, end, baseline: bounds.middle_y(), height: line.height() }
        };
        self.lines.iter().zip(&self.outlines).enumerate().map(place).collect()
    }
}

/// The lines of a page, in no order yet.
pub struct FoundLines {
    pub(crate) size: (usize, usize),
    /// The first has the page's own direction.
    pub(crate) passages: Vec<Passage>,
    /// Whether the text looks like a script that is read from the right.
    pub is_right_to_left: bool,
}

impl FoundLines {
    /// The way in which most lines run from their left to their right.
    pub fn direction(&self) -> Point {
        self.passages[0].direction
    }

    /// The lines with their baselines and outlines.
    pub fn lines(&self) -> impl Iterator<Item = &LayoutLine> {
        self.passages.iter().flat_map(|passage| &passage.outlines)
    }

    /// Returns the page with its regions and lines in reading order, and the place of each among [`lines`](Self::lines).
    pub fn arrange(&self) -> (PageLayout, Vec<usize>) {
        let mut layout = PageLayout::blank(self.size);
        let mut order = Vec::new();
        for passage in &self.passages {
            let first = order.len();
            let places = passage.places(self.is_right_to_left);
            let usual_height = weighted_median(places.iter().map(|line| (line.height, line.length()))).unwrap_or(0.0);
            for Block { role, lines } in blocks(places) {
                for region in lines.chunk_by(|above, below| continues(role, above, below)) {
                    let kind = match role {
                        Role::Note => RegionKind::Marginalia,
                        Role::Table if lines.len() > region.len() => RegionKind::TableRow,
                        _ if region[0].height > SIZE_STEP * usual_height => RegionKind::Heading,
                        _ => RegionKind::Paragraph,
                    };
                    let lines: Vec<LayoutLine> =
                        region.iter().map(|line| passage.outlines[line.index].clone()).collect();
                    layout.add_region(kind, hull(&lines), lines);
                    order.extend(region.iter().map(|line| first + line.index));
                }
            }
        }
        (layout, order)
    }
}

/// Whether a line belongs to the region of the one before it.
fn continues(role: Role, before: &Place, line: &Place) -> bool {
    let (smaller, larger) = (before.height.min(line.height), before.height.max(line.height));
    let is_next_row = line.baseline - before.baseline < MAX_PITCH * smaller && larger < SIZE_STEP * smaller;
    before.shares_row_with(line) || (role != Role::Table && is_next_row)
}

fn hull(lines: &[LayoutLine]) -> Vec<Point> {
    let corners =
        lines.iter().flat_map(|line| &line.outline).map(|corner| Pixel::new(corner.x as i32, corner.y as i32));
    let mut corners: Vec<Pixel<i32>> = corners.collect();
    corners.sort_by_key(|corner| (corner.x, corner.y));
    corners.dedup();
    convex_hull(corners).into_iter().map(|Pixel { x, y }| Point { x: x.into(), y: y.into() }).collect()
}
