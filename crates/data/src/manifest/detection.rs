//! Labels for text detection, which give each line of a photograph its corners and its text: PPOCRLabel's `Label.txt`
//! and ICDAR's box files.

use ocrtrain_files::Problem;
use ocrtrain_layout::{Bounds, Point};
use serde::Deserialize;

use super::labelled::{LabelledBox, Numbered};
use super::row::{Entry, Row};

/// ICDAR's multilingual sets name one of these before each text.
const SCRIPTS: [&str; 10] =
    ["Arabic", "Bangla", "Chinese", "Hindi", "Japanese", "Korean", "Latin", "Mixed", "None", "Symbols"];

#[derive(Deserialize)]
struct PaddleBox {
    transcription: String,
    points: Vec<[f64; 2]>,
}

/// Returns `None` unless some row has an image's name and a JSON list of boxes.
pub(super) fn parse_paddle(text: &str) -> Option<Vec<Row>> {
    let divide = |row| -> Option<(&str, &str)> { Some(str::split_at(row, row.find("[{").or(row.find("[]"))?)) };
    let rows = text.lines().zip(1..).filter(|(row, _)| !row.trim().is_empty());
    rows.clone().take(100).find(|(row, _)| {
        divide(row).is_some_and(|(_, json)| json.contains("\"points\"") && json.contains("\"transcription\""))
    })?;
    let entry = |row| {
        let (image, json) = divide(row)?;
        let labelled = |PaddleBox { transcription, points }| {
            Ok(LabelledBox { corners: points.into_iter().map(|[x, y]| Point { x, y }).collect(), text: transcription })
        };
        let boxes = (1..).zip(serde_json::from_str::<Vec<PaddleBox>>(json).ok()?.into_iter().map(labelled)).collect();
        Some(Entry::Boxes { image: image.trim().into(), boxes })
    };
    let damaged = || {
        Entry::Unusable(Problem::new("the row is not an image's name and a JSON list of boxes; save the labels again"))
    };
    Some(rows.map(|(row, number)| Row { number, entry: entry(row).unwrap_or_else(damaged), split: None }).collect())
}

/// Returns `None` unless most rows are boxes of ICDAR's.
pub(crate) fn parse_icdar(text: &str) -> Option<Vec<Numbered>> {
    let rows = (1..).zip(text.lines()).filter(|(_, row)| !row.trim().is_empty());
    let damaged = || Problem::new("the row is not a box's corners and its text; correct it, or remove it");
    let mut boxes: Vec<Numbered> = rows.map(|(number, row)| (number, icdar_box(row).ok_or_else(damaged))).collect();
    if 2 * boxes.iter().filter(|(_, row)| row.is_ok()).count() <= boxes.len() {
        return None;
    }
    let without_script = |labelled: &LabelledBox| {
        Some(labelled.text.split_once(',').filter(|(script, _)| SCRIPTS.contains(script))?.1.to_owned())
    };
    if boxes.iter().flat_map(|(_, row)| row).all(|labelled| without_script(labelled).is_some()) {
        boxes
            .iter_mut()
            .flat_map(|(_, row)| row)
            .for_each(|labelled| labelled.text = without_script(labelled).unwrap_or_default());
    }
    Some(boxes)
}

/// A row has eight coordinates and a text, or else the four edges of an upright box and a text in quotation marks.
fn icdar_box(row: &str) -> Option<LabelledBox> {
    let number = |field: &str| field.trim().parse().ok().filter(|number: &f64| number.is_finite());
    if let Some((edges, quoted)) = row.trim().strip_suffix('"').and_then(|row| row.split_once('"'))
        && let Some(edges) =
            edges.split([',', ' ', '\t']).filter(|field| !field.is_empty()).map(number).collect::<Option<Vec<f64>>>()
        && let [left, top, right, bottom] = edges[..]
    {
        return Some(LabelledBox {
            corners: Bounds { left, top, right, bottom }.corners().into(),
            text: quoted.replace("\\\"", "\""),
        });
    }
    let mut fields = row.splitn(9, ',');
    let corners = (0..4)
        .map(|_| Some(Point { x: number(fields.next()?)?, y: number(fields.next()?)? }))
        .collect::<Option<_>>()?;
    Some(LabelledBox { corners, text: fields.next()?.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &str) -> Option<Vec<String>> {
        Some(parse_icdar(file)?.into_iter().map(|(_, row)| row.map_or("?".into(), |labelled| labelled.text)).collect())
    }

    #[test]
    fn each_kind_of_icdar_row_gives_its_whole_text() {
        assert_eq!(
            texts("1,2,9,2,9,5,1,5,12,50\r\n\n1,2,9,2,9,5,1,5,Latin,x\n1,2").unwrap(),
            ["12,50", "Latin,x", "?"]
        );
        assert_eq!(texts("1,2,9,2,9,5,1,5,Latin,a,b\n1,2,9,2,9,5,1,5,None,###").unwrap(), ["a,b", "###"]);
        assert_eq!(texts("1 2 9 5 \"a \\\"b\"\n1, 2, 9, 5, \"c\"").unwrap(), ["a \"b", "c"]);
        assert_eq!(texts("1,2,3 and 4"), None);
    }
}
