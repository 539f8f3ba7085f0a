//! Manifests: tables in which each row names a line image and gives its text.

mod columns;
mod delimited;
mod images;
mod json_lines;
mod row;
mod table;

pub(crate) use columns::ColumnNames;
pub(crate) use images::ImageFinder;
pub(crate) use row::{Entry, Row};

use crate::problem::Problem;

/// Returns the rows of a manifest, or `None` if the text is not one.
pub(crate) fn parse(text: &str, names: &ColumnNames) -> Result<Option<Vec<Row>>, Problem> {
    match json_lines::parse(text, names)? {
        Some(rows) => Ok(Some(rows)),
        None => table::parse(text, names),
    }
}
