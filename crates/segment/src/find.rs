//! Works out how large a page's text is and which way it runs, and finds its lines in the view that suits them.

use ocrtrain_image::Image;
use ocrtrain_layout::{Bounds, Point};
use ocrtrain_nn::Result;

use crate::baselines::{components, trace};
use crate::maps::{CELL, Channel, LINE_HEIGHT, Maps, RunNetwork, weighted_median};
use crate::outline::with_outline;
use crate::pyramid::{Pyramid, View};
use crate::regions::{FoundLines, Passage};
use crate::text_line::TextLine;

/// The first look at a page has about this many pixels.
const GLANCE_PIXELS: f64 = 200_000.0;
/// Text that is too large for the first look is sought at this share of its scale, and at the square of that.
const COARSER: f64 = 0.25;
/// It is not sought if lines have been found that are this many times as long as they are high, all together.
const PLENTY: f64 = 8.0;
/// A view has no more pixels than this, and magnifies the page by no more than [`MAX_SCALE`].
const MAX_PIXELS: f64 = 60e6;
const MAX_SCALE: f64 = 4.0;
/// The paper around a view, in its own pixels.
const MARGIN: f64 = 8.0;
/// A page is looked at again if the scale was off by more than this factor, or the direction by this many degrees.
const MAX_SCALE_ERROR: f64 = 1.35;
const MAX_TILT: f64 = 6.0;
const MAX_CORRECTIONS: usize = 2;
/// A view is also tried the other way up if the network gives that at least this likelihood.
const MAYBE_UPSIDE_DOWN: f64 = 0.3;
/// A passage that runs across the others must cover this many cells, which is about two words. No more than
/// [`MAX_SIDEWAYS_PASSAGES`] are looked at.
const MIN_SIDEWAYS_CELLS: usize = 100;
const MAX_SIDEWAYS_PASSAGES: usize = 16;
const RIGHTWARDS: Point = Point { x: 1.0, y: 0.0 };
const DOWNWARDS: Point = Point { x: 0.0, y: 1.0 };

/// Finds the lines of a page, which may be skewed, lie on either side or be upside down.
///
/// `direction` is the way in which its lines run from their left to their right, if that is known.
pub fn find_lines(page: &Image, direction: Option<Point>, run: RunNetwork) -> Result<FoundLines> {
    find_on(&Pyramid::new(page), direction, run)
}

pub(crate) fn find_on(page: &Pyramid, direction: Option<Point>, run: RunNetwork) -> Result<FoundLines> {
    let mut search = Search { page, run };
    let (maps, lines) = search.any_size(direction)?;
    let passage = |maps: &Maps, lines: Vec<TextLine>| Passage {
        direction: direction_of(maps, &lines),
        outlines: lines.iter().map(|line| with_outline(page, line)).collect(),
        lines,
    };
    let mut passages = vec![passage(&maps, lines)];
    for area in sideways_areas(&maps) {
        let view = View::around(&area, DOWNWARDS.to_page(maps.view.direction), maps.view.scale, 0.0);
        let first = search.look_at(view)?;
        let turned = search.other_way_up(first, &area, 0.0)?;
        let mut lines = trace(&turned);
        // The area may take in parts of lines that have been found already.
        let is_new =
            |line: &TextLine| line.length() > line.height() && !passages.iter().any(|passage| passage.crosses(line));
        lines.retain(is_new);
        passages.push(passage(&turned, lines));
    }
    let is_right_to_left = maps.share_of_text(Channel::RightToLeft) > 0.5;
    Ok(FoundLines { size: (page.width, page.height), passages, is_right_to_left })
}

struct Search<'a> {
    page: &'a Pyramid,
    run: RunNetwork<'a>,
}

impl Search<'_> {
    fn look_at(&mut self, view: View) -> Result<Maps> {
        Maps::of(self.page, view, self.run)
    }

    fn scale_for(&self, pixels: f64) -> f64 {
        (pixels / (self.page.width * self.page.height) as f64).sqrt()
    }

    fn limited(&self, scale: f64) -> f64 {
        scale.min(MAX_SCALE).min(self.scale_for(MAX_PIXELS))
    }

    fn look_at_page(&mut self, direction: Point, scale: f64) -> Result<Maps> {
        self.look_at(View::around(&self.page.corners(), direction, self.limited(scale), MARGIN))
    }

    /// A page on which next to nothing is found may show a few words that are too large for the first look.
    fn any_size(&mut self, direction: Option<Point>) -> Result<(Maps, Vec<TextLine>)> {
        let words = |lines: &[TextLine]| -> f64 {
            lines.iter().map(|line| (line.length() / line.height() - 1.0).max(0.0)).sum()
        };
        let mut scale = self.scale_for(GLANCE_PIXELS).min(1.0);
        let glance = self.look_at_page(RIGHTWARDS, scale)?;
        let mut best = self.whole_page(&glance, direction)?;
        for _ in 0..2 {
            scale *= COARSER;
            if words(&best.1) >= PLENTY || scale * (self.page.width.min(self.page.height) as f64) < LINE_HEIGHT / 2.0 {
                break;
            }
            let glance = self.look_at_page(RIGHTWARDS, scale)?;
            if glance.line_height().is_some() {
                let coarser = self.whole_page(&glance, direction)?;
                if words(&coarser.1) > words(&best.1).max(1.0) {
                    best = coarser;
                }
            }
        }
        Ok(best)
    }

    /// `glance` is at a low resolution, in which the network can tell only the size and the direction of text.
    fn whole_page(&mut self, glance: &Maps, known_direction: Option<Point>) -> Result<(Maps, Vec<TextLine>)> {
        let is_sideways = |maps: &Maps| known_direction.is_none() && maps.share_of_text(Channel::Sideways) > 0.5;
        let direction = known_direction.unwrap_or(if is_sideways(glance) { DOWNWARDS } else { RIGHTWARDS });
        // A page that seems blank may have text that was too small to see.
        let scale = glance.line_height().map_or(3.0 * glance.view.scale, |height| LINE_HEIGHT / height);
        let mut maps = self.look_at_page(direction, scale)?;

        for _ in 0..MAX_CORRECTIONS {
            let Some(height) = maps.line_height() else { break };
            let View { direction, scale, .. } = maps.view;
            let better_scale = self.limited(LINE_HEIGHT / height);
            let better_direction =
                if is_sideways(&maps) { DOWNWARDS.to_page(direction) } else { direction_of(&maps, &trace(&maps)) };
            let is_scaled_well = (better_scale / scale).max(scale / better_scale) <= MAX_SCALE_ERROR;
            if is_scaled_well && better_direction.to_line(direction).degrees().abs() <= MAX_TILT {
                break;
            }
            maps = self.look_at_page(better_direction, better_scale)?;
        }
        if known_direction.is_none() && maps.share_of_text(Channel::UpsideDown) > MAYBE_UPSIDE_DOWN {
            maps = self.other_way_up(maps, &self.page.corners(), MARGIN)?;
        }
        let lines = trace(&maps);
        Ok((maps, lines))
    }

    /// Looks at the same `area` the other way up, and returns the maps in which the text seems more upright.
    fn other_way_up(&mut self, maps: Maps, area: &[Point], margin: f64) -> Result<Maps> {
        let turned = self.look_at(View::around(area, maps.view.direction * -1.0, maps.view.scale, margin))?;
        let is_better = turned.share_of_text(Channel::UpsideDown) < maps.share_of_text(Channel::UpsideDown);
        Ok(if is_better { turned } else { maps })
    }
}

/// The direction in which most of the text runs.
fn direction_of(maps: &Maps, lines: &[TextLine]) -> Point {
    let direction = maps.view.direction;
    let tilts = lines.iter().map(|line| (line.direction().to_line(direction).degrees(), line.length()));
    Point::at_degrees(weighted_median(tilts).unwrap_or(0.0)).to_page(direction)
}

/// The corners on the page of each passage that runs up or down the view, with the largest first.
fn sideways_areas(maps: &Maps) -> Vec<[Point; 4]> {
    /// Cells this far apart belong to one passage, and an area has a margin of as many.
    const REACH: f64 = 1.5 * LINE_HEIGHT / CELL as f64;
    let is_sideways =
        |column, row| maps.cell(column, row).is_text() && maps.cell(column, row).get(Channel::Sideways) > 0.5;
    let mut areas: Vec<(Bounds, usize)> = Vec::new();
    for cells in components(maps, is_sideways).into_iter().filter(|cells| cells.len() >= MIN_SIDEWAYS_CELLS / 4) {
        let points: Vec<Point> = cells.iter().map(|&(column, row)| Point { x: column as f64, y: row as f64 }).collect();
        let (mut bounds, mut count) = (Bounds::of(&points).grown(REACH), cells.len());
        while let Some(index) = areas.iter().position(|(other, _)| other.overlaps(&bounds)) {
            let (other, other_count) = areas.swap_remove(index);
            bounds = Bounds::of(&[bounds.corners(), other.corners()].concat());
            count += other_count;
        }
        areas.push((bounds, count));
    }
    areas.retain(|&(_, count)| count >= MIN_SIDEWAYS_CELLS);
    areas.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    areas.truncate(MAX_SIDEWAYS_PASSAGES);
    areas.iter().map(|(bounds, _)| bounds.corners().map(|corner| maps.to_page(corner.x, corner.y))).collect()
}
