//! What one model reads better than another, and what it reads worse, side by side.

use maud::{Markup, html};
use ocrtrain_job::phrases::count;
use ocrtrain_job::scores::Score;
use ocrtrain_recognize::{CharacterChange, LineChange};

use crate::markup::{sample, text};
use crate::readings::{place, readings};

/// Each model comes with its letter.
pub fn section(first: (&str, &Score), other: (&str, &Score), listed: usize) -> Markup {
    html! {
        h2 { "Where " (first.0) " and " (other.0) " differ" }
        .columns { (gains(first, other, listed)) (gains(other, first, listed)) }
    }
}

fn gains((letter, score): (&str, &Score), (rival_letter, rival): (&str, &Score), listed: usize) -> Markup {
    let lines = score.evaluation.lines_better_than(&rival.evaluation);
    let characters = score.evaluation.characters_better_than(&rival.evaluation);
    html! {
        section.gains {
            h3 { (letter) ", " (text(score.model.display())) ", is better on " (count(lines.len(), "line")) }
            @if !characters.is_empty() {
                table {
                    tr { th { "Misread" } th.number { "by " (letter) } th.number { "by " (rival_letter) } th.number { "Of" } }
                    @for CharacterChange { character, better, worse, occurrences } in characters.iter().take(listed) {
                        tr {
                            td { (sample(&character.to_string())) }
                            td.number { (better) } td.number { (worse) } td.number { (occurrences) }
                        }
                    }
                }
            }
            ol.lines {
                @for LineChange { worse, better_reading, better_edits } in lines.iter().take(listed) {
                    li {
                        p.note { (count(*better_edits, "edit")) " against " (worse.edits) " · " (place(worse)) }
                        (readings(worse, &[(letter, better_reading), (rival_letter, &worse.reading)]))
                    }
                }
            }
        }
    }
}
