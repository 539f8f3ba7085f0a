//! A manifest as delimited text: CSV, or tab-separated labels.

use ocrtrain_files::Problem;

use super::columns::{ColumnNames, Columns};
use super::delimited::{Quotes, Record, Records};
use super::images::is_image_name;
use super::row::{Entry, Row};
use crate::split::Split;

/// Where several would fit, the first is taken, as it is the least likely to occur in a text.
const DELIMITERS: [char; 4] = ['\t', ';', ',', '|'];
/// The delimiter and the columns are found from this many records.
const HEAD_RECORDS: usize = 100;
/// EasyOCR takes all that follows the first comma as the text, so its files need not quote commas.
const EASYOCR_HEADER: [&str; 2] = ["filename", "words"];

/// How a table is laid out.
struct Layout {
    delimiter: char,
    /// The first records.
    head: Vec<Record>,
    /// The index in `head` of the header, if there is one.
    header: Option<usize>,
    /// The index in `head` of the first record of the data.
    first_row: usize,
}

/// Returns `None` if the text is not such a table.
///
/// The dialect is found from the images' names, which a general sniffer knows nothing of. `csv-nose` 1.4 splits labels
/// such as `0.png<TAB>12,5` at their commas, and takes the quotation marks and apostrophes in a label for quoting.
pub(super) fn parse(text: &str, names: &ColumnNames) -> Result<Option<Vec<Row>>, Problem> {
    let layouts = DELIMITERS.into_iter().filter_map(|delimiter| Layout::find(text, delimiter, names));
    let Some(layout) = layouts.min_by_key(Layout::rank) else { return Ok(None) };
    let header = layout.header.map_or(&[][..], |index| &layout.head[index].fields);
    let data = &layout.head[layout.first_row..];
    let sample: Vec<&[String]> = data.iter().map(|record| &record.fields[..]).filter(|row| has_image(row)).collect();
    let columns = names.find(header, &sample)?;

    let shortest_row = sample.iter().map(|row| row.len()).min().unwrap_or(0);
    let mut width = if header.is_empty() { shortest_row } else { header.len() };
    // Some programs end every row but the header with a delimiter.
    if sample.iter().all(|row| row.len() == width + 1 && row[width].is_empty()) {
        width += 1;
    }
    let is_easyocr = layout.delimiter == ',' && header == EASYOCR_HEADER && width == EASYOCR_HEADER.len();

    let header_number = layout.header.map(|index| layout.head[index].number);
    let first_number = data.first().map_or(u32::MAX, |record| record.number);
    let has_quoting = layout.delimiter != '\t' || is_from_a_spreadsheet(text);
    let mut rows = Vec::new();
    for Record { number, mut fields, quotes } in Records::new(text, layout.delimiter, has_quoting) {
        let is_directive = number == 1 && fields[0].to_lowercase().starts_with("sep=");
        if Some(number) == header_number || is_directive {
            continue;
        }
        if is_easyocr && fields.len() > width && matches!(quotes, Quotes::None | Quotes::Literal) {
            fields[1] = fields[1..].join(",");
            fields.truncate(width);
        }
        let entry = if number < first_number { Entry::Title(fields.join(" ")) } else { entry(&fields, columns, width) };
        let split = columns.split.and_then(|column| Split::named(fields.get(column)?));
        rows.push(Row { number, entry, split });
    }
    Ok(Some(rows))
}

fn has_image(fields: &[String]) -> bool {
    fields.len() > 1 && fields.iter().any(|field| is_image_name(field))
}

impl Layout {
    fn find(text: &str, delimiter: char, names: &ColumnNames) -> Option<Self> {
        let head: Vec<Record> = Records::new(text, delimiter, true).take(HEAD_RECORDS).collect();
        let first_image = head.iter().position(|record| has_image(&record.fields));
        let is_header = |record: &Record| {
            record.fields.iter().filter(|field| !field.trim().is_empty()).count() > 1 && names.are_in(&record.fields)
        };
        let header = match first_image {
            Some(index) => head[..index].iter().rposition(is_header),
            None => head.iter().take(1).position(is_header),
        };
        let first_row = header.map(|index| index + 1).or(first_image)?;
        Some(Self { delimiter, head, header, first_row })
    }

    /// The lowest rank is that of the delimiter which splits an image's name off the most rows.
    fn rank(&self) -> (usize, bool) {
        let rows_with_images = self.head.iter().filter(|record| has_image(&record.fields)).count();
        (HEAD_RECORDS - rows_with_images, self.header.is_none())
    }
}

/// Whether tab-separated text is quoted. If it is not, a label that is a whole quotation keeps its marks.
fn is_from_a_spreadsheet(text: &str) -> bool {
    if !text.contains('"') {
        return false;
    }
    // A label may be a quotation, but only a program that quotes every field would enclose an image's name.
    let is_quoted_image = |field: &str| field.starts_with('"') && is_image_name(field.trim_matches('"'));
    match Records::new(text, '\t', true).map(|record| record.quotes).max() {
        Some(Quotes::Needed) => true,
        Some(Quotes::Needless) => text.split(['\t', '\n']).any(is_quoted_image),
        _ => false,
    }
}

fn entry(fields: &[String], columns: Columns, width: usize) -> Entry {
    let count = fields.len();
    match (fields.get(columns.image), fields.get(columns.text)) {
        (Some(image), Some(text)) if count <= width => Entry::line(image, text),
        (Some(_), Some(_)) => Entry::Unusable(Problem::new(format!(
            "the row has {count} fields, where {width} are expected; put quotation marks around its text"
        ))),
        _ => Entry::Unusable(Problem::new("the row lacks its image or its text; complete it, or remove it")),
    }
}
