//! Where a model goes wrong: its confusions, its error by character, and its worst lines.

use maud::{Markup, html};
use ocrtrain_job::phrases::count;
use ocrtrain_recognize::{Evaluation, Misreading};
use ocrtrain_text::Confusion;

use crate::markup::{bar, code_points, sample};
use crate::readings::{place, readings};

/// The lengths of the tables and of the list of lines, unless a page is told otherwise.
pub const TABLE_ROWS: usize = 10;
const LINES: usize = 20;

pub fn sections(evaluation: &Evaluation, top: Option<usize>) -> Markup {
    let worst = evaluation.worst();
    let rows = top.unwrap_or(TABLE_ROWS);
    html! {
        @if worst.is_empty() {
            h2 { "Errors" }
            p.note { "Every line was read exactly." }
        } @else {
            .columns { (confusions(evaluation, rows)) (characters(evaluation, rows)) }
            h2 { "Worst lines" }
            p.note { (worst.len()) " of " (count(evaluation.lines, "line")) " were not read exactly." }
            ol.lines { @for line in worst.into_iter().take(top.unwrap_or(LINES)) { (misreading(line)) } }
        }
    }
}

fn confusions(evaluation: &Evaluation, listed: usize) -> Markup {
    let confusions = evaluation.confusions();
    html! {
        section {
            h2 { "Most frequent confusions" }
            table {
                tr { th { "Truth" } th { "Read as" } th.number { "Times" } th.wide {} }
                @for (Confusion { truth, reading }, times) in confusions.iter().take(listed) {
                    tr {
                        td { (sample(truth)) } td { (sample(reading)) } td.number { (times) }
                        td.wide { (bar(*times as f64 / confusions[0].1 as f64)) }
                    }
                }
            }
        }
    }
}

fn characters(evaluation: &Evaluation, listed: usize) -> Markup {
    let all = evaluation.by_character();
    let shown = all.iter().take(listed).take_while(|&&(_, misread, _)| misread > 0).count();
    let (first, rest) = all.split_at(shown);
    let table = |rows: &[(char, usize, usize)]| {
        html! {
            table {
                tr { th { "Character" } th.number { "Misread" } th.number { "Of" } th.number { "Rate" } th.wide {} }
                @for &(character, misread, total) in rows {
                    @let character = character.to_string();
                    @let share = misread as f64 / total as f64;
                    tr {
                        td { (sample(&character)) " " span.code { (code_points(&character)) } }
                        td.number { (misread) } td.number { (total) } td.number { (format!("{:.1}%", 100.0 * share)) }
                        td.wide { (bar(share)) }
                    }
                }
            }
        }
    };
    html! {
        section {
            h2 { "Error by character" }
            (table(first))
            @if !rest.is_empty() { details { summary { (count(rest.len(), "other character")) } (table(rest)) } }
        }
    }
}

fn misreading(line: &Misreading) -> Markup {
    html! {
        li {
            p.note { (count(line.edits, "edit")) " · " (place(line)) }
            (readings(line, &[("read", &line.reading)]))
        }
    }
}
