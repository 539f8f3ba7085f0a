//! A page as every format has it: regions of lines of words, each with an id and a place.

use std::collections::{HashMap, HashSet};

use ocrtrain_image::Rect;

use crate::geometry::{Bounds, Point};
use crate::page::{Glyph, LayoutLine, PageLayout, Region};

pub(super) const SOFTWARE: &str = "ocrtrain";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What stands before and after the pages in a document that has several, so that they can be written one by one.
pub struct Frame {
    /// The start of the document.
    pub head: String,
    /// Its end.
    pub foot: String,
}

pub(super) struct Block<'a> {
    pub id: String,
    pub label: &'a str,
    pub outline: Vec<Point>,
    pub lines: Vec<(String, &'a LayoutLine)>,
}

/// The regions in reading order, and then those that have no lines. Every id starts with `prefix`.
pub(super) fn blocks<'a>(page: &'a PageLayout, prefix: &str) -> Vec<Block<'a>> {
    let mut groups: Vec<(Option<&Region>, Vec<&LayoutLine>)> = Vec::new();
    let mut group_of = HashMap::new();
    for line in page.ordered_lines().filter(|line| !line.outline.is_empty()) {
        let group = *group_of.entry(line.region).or_insert(groups.len());
        if group == groups.len() {
            groups.push((line.region.and_then(|region| page.regions.get(region)), Vec::new()));
        }
        groups[group].1.push(line);
    }
    let without_lines = (0..)
        .zip(&page.regions)
        .filter(|(index, region)| !group_of.contains_key(&Some(*index)) && region.outline.len() > 2);
    groups.extend(without_lines.map(|(_, region)| (Some(region), Vec::new())));

    let given = page.lines.iter().map(|line| &line.id).chain(page.regions.iter().map(|region| &region.id));
    let mut ids = Ids { given: given.map(String::as_str).collect(), used: HashSet::new(), counts: HashMap::new() };
    let block = |(region, lines): (Option<&'a Region>, Vec<&'a LayoutLine>)| {
        let around_lines =
            || Bounds::of(&lines.iter().flat_map(|line| line.outline.clone()).collect::<Vec<_>>()).corners().into();
        Block {
            id: prefix.to_owned() + &ids.take(region.map_or("", |region| &region.id), 'r'),
            label: region.map_or("", |region| &region.label),
            outline: region
                .map(|region| region.outline.clone())
                .filter(|outline| outline.len() > 2)
                .unwrap_or_else(around_lines),
            lines: lines.iter().map(|&line| (prefix.to_owned() + &ids.take(&line.id, 'l'), line)).collect(),
        }
    };
    groups.into_iter().map(block).collect()
}

struct Ids<'a> {
    given: HashSet<&'a str>,
    used: HashSet<&'a str>,
    counts: HashMap<char, usize>,
}

impl<'a> Ids<'a> {
    /// Returns `id` if XML allows it and it has not been used, and otherwise a new one that starts with `letter`.
    fn take(&mut self, id: &'a str, letter: char) -> String {
        let is_valid = id.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && id.chars().all(|character| character.is_alphanumeric() || "_-.".contains(character));
        if is_valid && self.used.insert(id) {
            return id.into();
        }
        let count = self.counts.entry(letter).or_default();
        loop {
            *count += 1;
            let new = format!("{letter}{count}");
            if !self.given.contains(&*new) {
                return new;
            }
        }
    }
}

pub(super) fn words(glyphs: &[Glyph]) -> impl Iterator<Item = &[Glyph]> {
    glyphs.split(|glyph| glyph.text == " ").filter(|word| !word.is_empty())
}

pub(super) fn text_of(glyphs: &[Glyph]) -> String {
    glyphs.iter().map(|glyph| glyph.text.as_str()).collect()
}

pub(super) fn confidence_of(glyphs: &[Glyph]) -> f32 {
    glyphs.iter().map(|glyph| glyph.confidence).product()
}

pub(super) fn bounds_of(glyphs: &[Glyph]) -> Rect {
    glyphs.iter().map(|glyph| glyph.bounds).reduce(Rect::union).unwrap_or(Rect { left: 0, top: 0, right: 0, bottom: 0 })
}

/// The schemas allow no negative position.
fn pixel(position: f64) -> i32 {
    position.round().max(0.0) as i32
}

pub(super) fn box_around(points: &[Point]) -> Rect {
    let Bounds { left, top, right, bottom } = Bounds::of(points);
    Rect { left: pixel(left), top: pixel(top), right: pixel(right), bottom: pixel(bottom) }
}

pub(super) fn page_box(page: &PageLayout) -> Rect {
    Rect { left: 0, top: 0, ..box_around(page.size.as_slice()) }
}

/// Lists points, with `between` separating the two numbers of each.
pub(super) fn point_list(points: &[Point], between: char) -> String {
    points.iter().map(|point| format!("{}{between}{}", pixel(point.x), pixel(point.y))).collect::<Vec<_>>().join(" ")
}
