//! Reads the elements, numbers and lists of points that both schemas have.

use roxmltree::Node;

use super::geometry::Point;

/// Yields the children that have this local name.
pub fn children<'a, 'input>(node: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

/// Yields the descendants that have this local name.
pub fn descendants<'a, 'input>(node: Node<'a, 'input>, name: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |child| child.tag_name().name() == name)
}

/// Returns all of an element's text, even if a comment divides it.
pub fn text_of(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}

fn parse_finite(text: &str) -> Option<f64> {
    let number: f64 = text.trim().parse().ok()?;
    number.is_finite().then_some(number)
}

/// Returns the number in an attribute.
pub fn number(node: Node, attribute: &str) -> Option<f64> {
    parse_finite(node.attribute(attribute)?)
}

/// Returns the number in an attribute of a node, or else of the nearest node around it that has one, or else 0.
pub fn inherited_number(node: Node, attribute: &str) -> f64 {
    node.ancestors().find_map(|node| number(node, attribute)).unwrap_or(0.0)
}

/// Returns the numbers in two attributes as a point.
pub fn point(node: Node, x_attribute: &str, y_attribute: &str) -> Option<Point> {
    Some(Point { x: number(node, x_attribute)?, y: number(node, y_attribute)? })
}

/// Returns the points in an attribute, written as `x,y x,y`, `x y x y` or `(x,y) (x,y)`. If the attribute is missing
/// or malformed, there are none.
pub fn points(node: Node, attribute: &str) -> Vec<Point> {
    let text = node.attribute(attribute).unwrap_or("");
    let parts = text.split(|c: char| c.is_whitespace() || ",()".contains(c)).filter(|part| !part.is_empty());
    let numbers: Vec<f64> = parts.map(parse_finite).collect::<Option<_>>().unwrap_or_default();
    let (pairs, left_over) = numbers.as_chunks();
    if !left_over.is_empty() {
        return Vec::new();
    }
    pairs.iter().map(|&[x, y]| Point { x, y }).collect()
}

/// Returns an element's id, or nothing.
pub fn id_of(node: Node) -> String {
    node.attribute("id").or(node.attribute("ID")).unwrap_or("").into()
}
