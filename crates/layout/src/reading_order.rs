//! The order in which a file says that its regions are read, which need not be the order in which it stores them.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::page::Passage;
use super::xml::{descendants, number};

/// The place of each element that the order names, by its id.
pub struct ReadingOrder<'a>(HashMap<&'a str, usize>);

impl<'a> ReadingOrder<'a> {
    /// Follows the groups of PAGE's `ReadingOrder`, whose members may be numbered.
    pub fn of_page(page: Node<'a, '_>) -> Self {
        let mut ids = Vec::new();
        let mut waiting: Vec<Node> = descendants(page, "ReadingOrder").take(1).collect();
        while let Some(node) = waiting.pop() {
            ids.extend(node.attribute("regionRef"));
            let mut members: Vec<Node> = node.children().filter(Node::is_element).collect();
            members.sort_by_key(|&member| number(member, "index").map(|index| index as i64));
            waiting.extend(members.into_iter().rev());
        }
        Self::new(ids)
    }

    /// Follows the `ReadingOrder` of ALTO 4.3, or else the chains of blocks that name the next.
    pub fn of_alto(root: Node<'a, '_>) -> Self {
        let references = descendants(root, "ReadingOrder").flat_map(|order| order.descendants());
        let mut ids: Vec<&str> =
            references.filter_map(|node| node.attribute("REF")).flat_map(str::split_whitespace).collect();

        let blocks = || {
            descendants(root, "TextBlock").filter_map(|block| Some((block.attribute("ID")?, block.attribute("IDNEXT"))))
        };
        let mut next: HashMap<&str, &str> = blocks().filter_map(|(id, next)| Some((id, next?))).collect();
        let followers: HashSet<&str> = next.values().copied().collect();
        for (first, _) in blocks().filter(|(id, _)| !followers.is_empty() && !followers.contains(id)) {
            ids.extend(std::iter::successors(Some(first), |id| next.remove(id)));
        }
        Self::new(ids)
    }

    fn new(ids: Vec<&'a str>) -> Self {
        // An id that is named twice keeps its first place.
        Self(ids.into_iter().enumerate().rev().map(|(place, id)| (id, place)).collect())
    }

    /// The place of an element, or of the nearest one around it that has any.
    fn place(&self, node: Node) -> Option<usize> {
        node.ancestors().find_map(|node| self.0.get(node.attribute("id").or(node.attribute("ID"))?).copied())
    }

    /// Puts the passages of the elements that have a place into their order. Any other, such as a page number, stays
    /// where the file has it.
    pub fn arrange(&self, passages: Vec<(Node, Passage)>) -> Vec<Passage> {
        let mut placed = Vec::new();
        let mut slots = Vec::new();
        for (node, passage) in passages {
            match self.place(node) {
                Some(place) => {
                    placed.push((place, passage));
                    slots.push(None);
                }
                None => slots.push(Some(passage)),
            }
        }
        placed.sort_by_key(|&(place, _)| place);
        let mut placed = placed.into_iter().map(|(_, passage)| passage);
        slots.into_iter().filter_map(|slot| slot.or_else(|| placed.next())).collect()
    }
}
