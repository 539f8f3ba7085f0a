//! Manifests in JSON: one object on each line, as the image folders of Hugging Face have, or one for all images.

use std::cmp::Reverse;

use ocrtrain_files::{Kind, Problem};
use serde_json::{Map, Value};

use super::columns::ColumnNames;
use super::images::is_image_name;
use super::row::{Entry, Row};
use crate::split::Split;

type Object = Map<String, Value>;

/// The columns are the keys of the fullest object among this many lines.
const HEAD_LINES: usize = 100;

/// Returns `None` if none of the first lines is an object.
pub(super) fn parse(text: &str, names: &ColumnNames) -> Result<Option<Vec<Row>>, Problem> {
    if text.trim_start().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{')) {
        return Err(Problem::new("it is one JSON array; save it as JSON Lines, with one object on each line"));
    }
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let head = lines.clone().take(HEAD_LINES).filter_map(|(line, _)| serde_json::from_str::<Object>(line).ok());
    let Some(fullest) = head.min_by_key(|object| Reverse(object.len())) else { return Ok(None) };
    let keys: Vec<String> = fullest.keys().cloned().collect();
    let values: Vec<String> = fullest.values().map(|value| value.as_str().unwrap_or_default().into()).collect();
    let columns = names.find(&keys, &[&values])?;

    let row = |(line, number): (&str, u32)| match serde_json::from_str::<Object>(line) {
        Ok(object) => {
            let entry =
                || Ok(Entry::line(&string(&object, &keys[columns.image])?, &string(&object, &keys[columns.text])?));
            let split = columns.split.and_then(|column| Split::named(object.get(&keys[column])?.as_str()?));
            Row { number, entry: entry().unwrap_or_else(Entry::Unusable), split }
        }
        Err(_) => {
            let problem = Problem::new("the row is not a JSON object; write one whole object on each line");
            Row { number, entry: Entry::Unusable(problem), split: None }
        }
    };
    Ok(Some(lines.map(row).collect()))
}

/// Reads one JSON object that maps the name of each image to its text, as docTR has it. Entries count as its rows.
pub(super) fn parse_map(text: &str) -> Option<Vec<Row>> {
    let object: Object = serde_json::from_str(text).ok()?;
    let row = |(image, number): (&String, u32)| {
        let entry = string(&object, image).map_or_else(Entry::Unusable, |text| Entry::line(image, &text));
        Row { number, entry, split: None }
    };
    object.keys().any(|key| is_image_name(key)).then(|| object.keys().zip(1..).map(row).collect())
}

/// A whole number has only one spelling, so it can stand for its digits. A fraction may have lost its last zeros.
fn string(object: &Object, key: &str) -> Result<String, Problem> {
    match object.get(key) {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(list @ Value::Array(items))
            if items.iter().all(|item| item.as_str().is_some_and(is_image_name)) && !items.is_empty() =>
        {
            Ok(list.to_string())
        }
        Some(Value::Number(number)) if !number.is_f64() => Ok(number.to_string()),
        None | Some(Value::Null) => Err(Kind::Empty.problem(format!("the row has no {key:?}"), "add it")),
        Some(_) => Err(Problem::new(format!("the row's {key:?} is not a string; put it in quotation marks"))),
    }
}
