//! Finds the lines that must stay on one side of a split: the copies of an image, and the lines of a page.

use foldhash::HashMap;
use ocrtrain_data::Line;
use rayon::prelude::*;

/// Names a group by one of its lines. Sorting by it scrambles the groups in a way that depends only on their images.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupKey {
    pub image_hash: u64,
    line: usize,
}

/// A line, by its index, with the group that it belongs to.
pub(crate) struct Member {
    pub group: GroupKey,
    pub line: usize,
}

/// All the lines of a set, in their groups.
pub(crate) struct Groups {
    /// These are sorted by group.
    members: Vec<Member>,
    /// Whether the lines of a page are kept together. They are not if that would leave too few groups.
    pub are_pages: bool,
}

/// Which lines belong together.
#[derive(Clone, Copy, PartialEq)]
enum Together {
    Copies,
    CopiesAndPages,
}

impl Groups {
    pub fn new(lines: &[Line]) -> Self {
        Self::at_least(2, lines)
    }

    /// Keeps the lines of a page together only if that leaves `count` groups.
    pub fn at_least(count: usize, lines: &[Line]) -> Self {
        let by_page = Self { members: members(lines, Together::CopiesAndPages), are_pages: true };
        if by_page.iter().count() >= count {
            return by_page;
        }
        Self { members: members(lines, Together::Copies), are_pages: false }
    }

    /// The members of each group, in order of the groups' keys.
    pub fn iter(&self) -> impl Iterator<Item = &[Member]> {
        self.members.chunk_by(|a, b| a.group == b.group)
    }
}

fn members(lines: &[Line], together: Together) -> Vec<Member> {
    let mut sets = DisjointSets::new(lines.len());
    let mut first_of_page = HashMap::default();
    let mut first_with_image = HashMap::default();
    for (index, line) in lines.iter().enumerate() {
        if together == Together::CopiesAndPages
            && let Some(page) = line.page_hash()
        {
            let first = *first_of_page.entry(page).or_insert(index);
            sets.merge(index, first);
        }
        let first = *first_with_image.entry(line.image_hash()).or_insert(index);
        sets.merge(index, first);
    }

    let mut members = Vec::with_capacity(lines.len());
    for line in 0..lines.len() {
        let root = sets.root(line);
        members.push(Member { group: GroupKey { image_hash: lines[root].image_hash(), line: root }, line });
    }
    members.par_sort_unstable_by_key(|member| member.group);
    members
}

/// A union-find structure over the numbers from 0.
struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    /// The item that stands for the set of `item`. Finding it halves the path to it.
    fn root(&mut self, mut item: usize) -> usize {
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    /// Joins the set of `item` to that of `other`, whose root then stands for both.
    fn merge(&mut self, item: usize, other: usize) {
        let root = self.root(item);
        self.parents[root] = self.root(other);
    }
}
