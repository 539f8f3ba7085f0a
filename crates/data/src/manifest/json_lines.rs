//! A manifest with one JSON object on each line, as the image folders of Hugging Face have.

use std::cmp::Reverse;

use serde_json::{Map, Value};

use super::columns::ColumnNames;
use super::row::{Entry, Row};
use crate::problem::{Kind, Problem};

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

    let entry = |line: &str| -> Result<Entry, Problem> {
        let object: Object = serde_json::from_str(line)
            .map_err(|_| Problem::new("the row is not a JSON object; write one whole object on each line"))?;
        Ok(Entry::line(&string(&object, &keys[columns.image])?, &string(&object, &keys[columns.text])?))
    };
    Ok(Some(lines.map(|(line, number)| Row { number, entry: entry(line).unwrap_or_else(Entry::Unusable) }).collect()))
}

/// A whole number has only one spelling, so it can stand for its digits. A fraction may have lost its last zeros.
fn string(object: &Object, key: &str) -> Result<String, Problem> {
    match object.get(key) {
        Some(Value::String(text)) => Ok(text.clone()),
        Some(Value::Number(number)) if !number.is_f64() => Ok(number.to_string()),
        None | Some(Value::Null) => Err(Kind::Empty.problem(format!("the row has no {key:?}"), "add it")),
        Some(_) => Err(Problem::new(format!("the row's {key:?} is not a string; put it in quotation marks"))),
    }
}
