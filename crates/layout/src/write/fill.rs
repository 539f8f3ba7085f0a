//! Puts readings into a file of ALTO or PAGE in place of its text, and leaves every other byte of it as it is.

use std::collections::HashMap;
use std::ops::Range;

use ocrtrain_files::Problem;
use ocrtrain_image::Rect;
use ocrtrain_text::escape_controls;
use quick_xml::escape::escape;
use roxmltree::Node;

use super::element::{DECLARATION, Element};
use super::{alto, page_xml};
use crate::page::{LayoutLine, PageLayout, Scale};
use crate::parse::parse_document;
use crate::xml::{children, descendants, id_of};

/// A kind of XML that can be written.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Schema {
    Alto,
    Page,
}

/// A range of the file, and what takes its place.
type Edit = (Range<usize>, String);

impl PageLayout {
    /// The page as a new document.
    pub fn to_xml(&self, schema: Schema) -> String {
        match schema {
            Schema::Alto => self.to_alto(),
            Schema::Page => self.to_page_xml(),
        }
    }

    /// Returns `source`, from which this page was parsed, with the page's readings and the name of its image. `scale`
    /// leads from the coordinates of the source to those of this page.
    ///
    /// It returns `None` unless the source is one page in this `schema`.
    pub fn fill_in(&self, source: &str, schema: Schema, scale: Scale) -> Result<Option<String>, Problem> {
        let document = parse_document(source)?;
        let (root, source) = (document.root_element(), document.input_text());
        let root_name = if schema == Schema::Alto { "alto" } else { "PcGts" };
        let pages: Vec<Node> = descendants(root, "Page").collect();
        let (&[page], true) = (&pages[..], root.tag_name().name() == root_name) else { return Ok(None) };

        // The file is written as UTF-8, whatever it was.
        let declaration = source.starts_with("<?xml ").then(|| source.find("?>")).flatten();
        let mut edits: Vec<Edit> = declaration.map(|end| (0..end + 2, DECLARATION.into())).into_iter().collect();
        let name = escape(escape_controls(&self.image_name)).into_owned();
        edits.extend(page.attribute_node("imageFilename").map(|attribute| (attribute.range_value(), name)));
        for old in descendants(root, "fileName").take(1) {
            edits.push((old.range(), Element::with_text("fileName", &self.image_name).to_fragment(prefix_of(old))));
        }

        let lines: HashMap<usize, &LayoutLine> = self.lines.iter().map(|line| (line.position, line)).collect();
        let line_at = |node: Node| lines.get(&node.range().start).copied();
        let has_glyphs = root.tag_name().namespace().is_some_and(|namespace| namespace.contains("ns-v4"));
        for node in descendants(page, "TextLine") {
            let Some(line) = line_at(node).and_then(|line| in_source_units(line, scale)) else { continue };
            edits.extend(match schema {
                Schema::Alto => replace(node, &["String", "SP", "HYP"], &["Shape"], alto::strings(&line, has_glyphs)),
                Schema::Page => replace(
                    node,
                    &["Word", "TextEquiv"],
                    &["Coords", "Baseline"],
                    page_xml::line_text(&id_of(node), &line),
                ),
            });
        }
        let places: HashMap<usize, usize> = self.ordered_lines().map(|line| line.position).zip(0..).collect();
        for region in page.descendants().filter(|_| schema == Schema::Page) {
            let mut own: Vec<&LayoutLine> = children(region, "TextLine").filter_map(line_at).collect();
            own.sort_by_key(|line| places.get(&line.position));
            if !own.is_empty() {
                edits.extend(replace(region, &["TextEquiv"], &["TextLine"], page_xml::region_text(own.into_iter())));
            }
        }
        Ok(apply(source, edits))
    }
}

/// It is `None` if the line has not been read.
fn in_source_units(line: &LayoutLine, scale: Scale) -> Option<LayoutLine> {
    let mut line = line.clone();
    for glyph in line.glyphs.as_mut()? {
        let Rect { left, top, right, bottom } = glyph.bounds;
        let [left, right] = [left, right].map(|x| (f64::from(x) / scale.x).round() as i32);
        let [top, bottom] = [top, bottom].map(|y| (f64::from(y) / scale.y).round() as i32);
        glyph.bounds = Rect { left, top, right, bottom };
    }
    Some(line)
}

fn markup<'input>(node: Node<'_, 'input>) -> &'input str {
    &node.document().input_text()[node.range()]
}

/// The prefix of an element's name with its colon, or nothing.
fn prefix_of<'input>(node: Node<'_, 'input>) -> &'input str {
    let name = markup(node)
        .split(|character: char| character.is_whitespace() || "<>/".contains(character))
        .nth(1)
        .unwrap_or("");
    name.strip_suffix(node.tag_name().name()).unwrap_or("")
}

/// Removes the children with the `old` names, and puts the `new` ones after those with the `earlier` names.
fn replace(parent: Node, old: &[&str], earlier: &[&str], new: impl IntoIterator<Item = Element>) -> Vec<Edit> {
    let prefix = prefix_of(parent);
    let new: String = new.into_iter().map(|element| element.to_fragment(prefix)).collect();
    let end = parent.range().end;
    if markup(parent).ends_with("/>") {
        return vec![(end - 2..end, format!(">{new}</{prefix}{}>", parent.tag_name().name()))];
    }
    let is_among = |child: &Node, names: &[&str]| names.contains(&child.tag_name().name());
    let end_tag = parent.range().start + markup(parent).rfind('<').unwrap_or(0);
    let place = parent.children().rfind(|child| is_among(child, earlier)).map_or(end_tag, |child| child.range().end);
    let removals = parent.children().filter(|child| is_among(child, old)).map(|child| (child.range(), String::new()));
    removals.chain([(place..place, new)]).collect()
}

/// It fails if two edits overlap, which they do where elements come from an entity.
fn apply(source: &str, mut edits: Vec<Edit>) -> Option<String> {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::new();
    let mut copied = 0;
    for (range, new) in edits {
        result += source.get(copied..range.start)?;
        result += &new;
        copied = range.end;
    }
    Some(result + source.get(copied..)?)
}
