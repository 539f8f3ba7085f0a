//! Whatever a manifest's rows hold, each is either a line with its text or is listed as skipped.

use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;
use crate::support::Scratch;

fn with_image() -> Scratch {
    let dir = Scratch::new();
    dir.pair("a b", (20, 10), "unused");
    dir
}

fn texts() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec("[\"',;|0ä{]{1,3}( [a\",;]{1,2}){0,2}", 1..6)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn quoted_tables(texts in texts(), delimiter in select(&[',', ';', '\t', '|'][..]), has_header: bool, quotes_all: bool) {
        let field = |text: &str| match quotes_all || text.contains(['"', delimiter]) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.into(),
        };
        let row = |image: &str, text: &str| format!("{}{delimiter}{}\r\n", field(image), field(text));
        let header = if has_header { row("file", "text") } else { String::new() };
        let dir = with_image();
        dir.write("rows.csv", texts.iter().fold(header, |rows, text| rows + &row("a b.png", text)));
        prop_assert_eq!(dir.texts("rows.csv"), texts);
    }

    #[test]
    fn unquoted_labels_and_json_lines(mut texts in texts()) {
        // One quotation mark that no spreadsheet would write shows that all of them are text.
        texts.push("5\" disk".into());
        let dir = with_image();
        dir.write("rows.txt", texts.iter().map(|text| format!("a b.png\t{text}\n")).collect::<String>());
        let object = |text| format!("{}\n", serde_json::json!({ "text": text, "file_name": "a b.png" }));
        dir.write("rows.jsonl", texts.iter().map(object).collect::<String>());
        prop_assert_eq!(&dir.texts("rows.txt"), &texts);
        prop_assert_eq!(dir.texts("rows.jsonl"), texts);
    }

    #[test]
    fn no_row_is_lost(tails in prop::collection::vec("[\",;\t aä]{0,6}", 1..8)) {
        let dir = with_image();
        let rows: String = tails.iter().map(|tail| format!("a b.png,{tail}\n")).collect();
        dir.write("rows.csv", format!("file,text\n{rows}"));
        let dataset = dir.dataset("rows.csv");
        prop_assert_eq!(dataset.lines.len() + dataset.skipped.len(), tails.len());
    }
}
