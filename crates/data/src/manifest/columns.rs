//! Finds the column of the images and the column of the texts.

use ocrtrain_files::Problem;

use super::images::is_image_name;
use crate::split::Split;

/// These are compared with a column's name in lower case, and without its spaces and punctuation.
const IMAGE_NAMES: [&str; 12] = [
    "file",
    "filename",
    "filepath",
    "image",
    "imagefile",
    "imagefilename",
    "imagename",
    "imagepath",
    "img",
    "imgname",
    "imgpath",
    "path",
];
const TEXT_NAMES: [&str; 12] = [
    "caption",
    "groundtruth",
    "gt",
    "label",
    "labels",
    "sentence",
    "text",
    "transcript",
    "transcription",
    "truth",
    "word",
    "words",
];

const SPLIT_NAMES: [&str; 5] = ["split", "subset", "set", "partition", "dataset"];

/// The columns that the user has chosen, each by its name or by its number from 1, and the split to read.
#[derive(Clone, Copy, Default)]
pub(crate) struct ColumnNames<'a> {
    pub image: Option<&'a str>,
    pub text: Option<&'a str>,
    pub split: Split,
}

/// The indices of the columns that are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Columns {
    pub image: usize,
    pub text: usize,
    pub split: Option<usize>,
}

fn simplified(name: &str) -> String {
    name.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}

fn is_one_of(names: &[&str], name: &str) -> bool {
    names.contains(&simplified(name).as_str())
}

impl ColumnNames<'_> {
    /// Whether a row has the name of either column.
    pub(super) fn are_in(&self, row: &[String]) -> bool {
        let is_chosen = |name: &str| self.image.iter().chain(&self.text).any(|&chosen| is_same_name(chosen, name));
        row.iter().any(|name| is_one_of(&IMAGE_NAMES, name) || is_one_of(&TEXT_NAMES, name) || is_chosen(name))
    }

    /// `header` is empty if the manifest has none. `sample` is some of its first rows.
    pub(super) fn find(&self, header: &[String], sample: &[&[String]]) -> Result<Columns, Problem> {
        let shortest_row = sample.iter().map(|row| row.len()).min().unwrap_or(0);
        let table = Head { header, sample, width: if header.is_empty() { shortest_row } else { header.len() } };
        let chosen_text = table.chosen(self.text, "--text-column")?;
        let image = match table.chosen(self.image, "--image-column")? {
            Some(column) => column,
            None => table.image_column(chosen_text)?,
        };
        let text = match chosen_text {
            Some(column) => column,
            None => table.text_column(image)?,
        };
        let split = (0..table.width).find(|&column| column != text && is_one_of(&SPLIT_NAMES, table.name(column)));
        Ok(Columns { image, text, split })
    }
}

fn is_same_name(chosen: &str, name: &str) -> bool {
    chosen.trim().to_lowercase() == name.trim().to_lowercase()
}

/// The top of a table.
struct Head<'a> {
    header: &'a [String],
    sample: &'a [&'a [String]],
    width: usize,
}

impl Head<'_> {
    fn name(&self, column: usize) -> &str {
        self.header.get(column).map_or("", |name| name.trim())
    }

    fn values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().filter_map(move |row| row.get(column)).map(|value| value.trim())
    }

    /// All columns but one, and but those that a spreadsheet adds with nothing in them.
    fn columns_besides(&self, taken: Option<usize>) -> Vec<usize> {
        let is_used = |column| !self.name(column).is_empty() || self.values(column).any(|value| !value.is_empty());
        (0..self.width).filter(|&column| Some(column) != taken && is_used(column)).collect()
    }

    /// A name does not apply to a manifest without a header, which may be one of several inputs.
    fn chosen(&self, choice: Option<&str>, flag: &str) -> Result<Option<usize>, Problem> {
        let Some(choice) = choice else { return Ok(None) };
        let named: Vec<usize> = (0..self.width).filter(|&column| is_same_name(choice, self.name(column))).collect();
        match (&named[..], choice.parse::<usize>()) {
            (&[column], _) => Ok(Some(column)),
            ([_, _, ..], _) => {
                Err(Problem::new(format!("several columns are called {choice:?}; give {flag} a number")))
            }
            ([], Ok(number)) if (1..=self.width).contains(&number) => Ok(Some(number - 1)),
            ([], Err(_)) if self.header.is_empty() => Ok(None),
            ([], _) => {
                let all = self.list(&self.columns_besides(None));
                Err(Problem::new(format!("it has no column {choice:?}; give {flag} one of {all}")))
            }
        }
    }

    /// What the rows hold decides first, and then what the columns are called.
    fn image_column(&self, text: Option<usize>) -> Result<usize, Problem> {
        let mut candidates = self.columns_besides(text);
        narrow(&mut candidates, |column| self.values(column).any(is_image_name));
        narrow(&mut candidates, |column| self.values(column).all(is_image_name));
        narrow(&mut candidates, |column| is_one_of(&IMAGE_NAMES, self.name(column)));
        self.only(&candidates, "the images", "--image-column")
    }

    fn text_column(&self, image: usize) -> Result<usize, Problem> {
        let mut candidates = self.columns_besides(Some(image));
        narrow(&mut candidates, |column| is_one_of(&TEXT_NAMES, self.name(column)));
        self.only(&candidates, "the text", "--text-column")
    }

    fn only(&self, candidates: &[usize], content: &str, flag: &str) -> Result<usize, Problem> {
        match candidates {
            [] => Err(Problem::new(format!("it has no column for {content}; add one"))),
            &[column] => Ok(column),
            _ => {
                let list = self.list(candidates);
                Err(Problem::new(format!("any of the columns {list} may hold {content}; choose one with {flag}")))
            }
        }
    }

    fn list(&self, columns: &[usize]) -> String {
        let label = |&column: &usize| match self.name(column) {
            "" => (column + 1).to_string(),
            name => format!("{name:?}"),
        };
        columns.iter().map(label).collect::<Vec<_>>().join(", ")
    }
}

/// Keeps the candidates that pass a test, unless none does.
fn narrow(candidates: &mut Vec<usize>, test: impl Fn(usize) -> bool) {
    if candidates.iter().any(|&column| test(column)) {
        candidates.retain(|&column| test(column));
    }
}
