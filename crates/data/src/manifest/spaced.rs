//! A manifest whose rows have an image's name, a space and the text, as generators of synthetic lines write it.

use ocrtrain_files::Problem;

use super::images::is_image_name;
use super::row::{Entry, Row};

/// The kind of manifest is found from this many rows.
const HEAD_ROWS: usize = 100;

/// Returns `None` unless most of the first rows are of this kind.
pub(super) fn parse(text: &str) -> Option<Vec<Row>> {
    let rows = text.lines().zip(1..).filter(|(row, _)| !row.trim().is_empty());
    let head: Vec<bool> = rows.clone().take(HEAD_ROWS).map(|(row, _)| divide(row).is_some()).collect();
    if 2 * head.iter().filter(|&&fits| fits).count() <= head.len() {
        return None;
    }
    let first_number = rows.clone().find(|(row, _)| divide(row).is_some())?.1;
    let entry = |row: &str, number: u32| match divide(row) {
        Some((image, text)) => Entry::line(image, text),
        None if number < first_number && !is_image_name(row) => Entry::Title(row.into()),
        None => Entry::Unusable(Problem::new("the row lacks its image or its text; complete it, or remove it")),
    };
    Some(rows.map(|(row, number)| Row { number, entry: entry(row, number), split: None }).collect())
}

/// The image's name may have spaces of its own, so it ends at the first space that follows an image's type.
fn divide(row: &str) -> Option<(&str, &str)> {
    let end = row.match_indices(' ').map(|(index, _)| index).find(|&index| is_image_name(&row[..index]))?;
    let (image, text) = (&row[..end], row[end..].trim());
    // In a table, a delimiter comes before the name's end or directly after it.
    let is_of_a_table = image.contains(['\t', ',', ';', '|', '"'])
        || row[end..].trim_start_matches(' ').starts_with(['\t', ',', ';', '|']);
    (!text.is_empty() && !is_of_a_table).then_some((image, text))
}
