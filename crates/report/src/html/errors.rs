//! Where a model goes wrong: its confusions, its error by character, and its worst lines.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use ocrtrain_data::{Line, Scaled};
use ocrtrain_recognise::{Evaluation, Misreading};
use ocrtrain_run::output::escape_controls;
use ocrtrain_text::{Confusion, Order, align, is_mark, is_right_to_left, reorder};

use super::markup::{bar, text};
use crate::text::count;

/// The lengths of the tables and of the list of lines, unless a page is told otherwise.
const TABLE_ROWS: usize = 10;
const LINES: usize = 20;
/// Larger images are scaled down to this, which keeps the page small.
const IMAGE_HEIGHT: usize = 64;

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

/// A few characters, with spaces and lone marks made visible. Pointing at them tells look-alikes apart.
fn sample(characters: &str) -> Markup {
    let base = if characters.starts_with(is_mark) { "◌" } else { "" };
    html! {
        @if characters.is_empty() {
            span.code { "nothing" }
        } @else {
            span.sample title=(code_points(characters)) { (text(format_args!("{base}{}", characters.replace(' ', "␣")))) }
        }
    }
}

fn code_points(characters: &str) -> String {
    characters.chars().map(|character| format!("U+{:04X}", u32::from(character))).collect::<Vec<_>>().join(" ")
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
                        td { (bar(*times as f64 / confusions[0].1 as f64)) }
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
                        td { (bar(share)) }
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

fn misreading(misread: &Misreading) -> Markup {
    let Misreading { origin, truth, reading, edits, line, .. } = misread;
    // A browser takes text in the order in which it is typed.
    let logical = |text: &str| if line.order() == Order::Visual { reorder(text) } else { text.to_owned() };
    let stretches = align(&logical(truth), &logical(reading));
    let marked = |side: fn(&Confusion) -> &str, class: &str| {
        html! {
            @for stretch in stretches.iter().filter(|stretch| !side(stretch).is_empty()) {
                @let part = escape_controls(side(stretch));
                @if stretch.truth == stretch.reading { (part) } @else { mark class=(class) { (part) } }
            }
        }
    };
    html! {
        li {
            p.note { (count(*edits, "edit")) " · " (text(origin)) }
            div dir=(if is_right_to_left(truth) { "rtl" } else { "ltr" }) {
                @if let Some(address) = picture(line) { img src=(address) alt="The line's image"; }
                dl {
                    dt { "truth" } dd { (marked(|stretch| &stretch.truth, "missed")) }
                    dt { "read" } dd { (marked(|stretch| &stretch.reading, "wrong")) }
                }
            }
        }
    }
}

/// The line's image as a `data:` URL.
fn picture(line: &Line) -> Option<String> {
    let image = line.image().ok()?;
    let png = Scaled::new(&image, image.height().min(IMAGE_HEIGHT)).and_then(|scaled| scaled.image().to_png()).ok()?;
    Some(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
}
