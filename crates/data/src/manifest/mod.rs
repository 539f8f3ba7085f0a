//! Manifests: tables in which each row names a line image and gives its text.

mod columns;
mod delimited;
mod detection;
mod images;
mod json_lines;
mod labelled;
mod row;
mod spaced;
mod table;

pub(crate) use columns::ColumnNames;
pub(crate) use detection::parse_icdar;
pub(crate) use images::ImageFinder;
pub(crate) use labelled::{LabelledBox, Numbered};
pub(crate) use row::{Entry, Row};

use ocrtrain_files::Problem;

/// Returns the rows of a manifest, or `None` if the text is not one.
pub(crate) fn parse(text: &str, names: &ColumnNames) -> Result<Option<Vec<Row>>, Problem> {
    let mut rows = json_lines::parse_map(text).or_else(|| detection::parse_paddle(text));
    if rows.is_none() {
        rows = json_lines::parse(text, names)?.or_else(|| spaced::parse(text));
    }
    if rows.is_none() {
        rows = table::parse(text, names)?;
    }
    Ok(rows.map(|rows| rows.into_iter().flat_map(Row::for_each_image).collect()))
}
