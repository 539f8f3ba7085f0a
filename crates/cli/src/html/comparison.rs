//! Models side by side, each with the interval of its error.

use maud::{Markup, html};

use super::text;
use crate::commands::eval::Score;

pub fn table(scores: &[Score]) -> Markup {
    let widest = scores.iter().map(|score| score.interval[1]).fold(f64::MIN_POSITIVE, f64::max);
    let across = |cer: f64| format!("{:.1}%", 100.0 * cer / widest);
    html! {
        h2 { "Models" }
        p.note {
            "Intervals hold 95% of the results from drawing these lines again at random. "
            "A difference is clear if its interval does not hold 0."
        }
        table {
            tr {
                th { "Model" } th.number { "WER" } th.number { "CER" } th.number { "Interval" } th style="width:18%" {}
                th { "Against the first, in points" }
            }
            @for Score { name, evaluation, interval: [low, high], difference } in scores {
                @let cer = evaluation.errors.cer();
                tr {
                    td { (text(name)) }
                    td.number { (format!("{:.2}%", evaluation.errors.wer())) }
                    td.number { (format!("{cer:.2}%")) }
                    td.number { (format!("{low:.2} to {high:.2}")) }
                    td {
                        svg height="12" aria-hidden="true" {
                            line.interval x1=(across(*low)) x2=(across(*high)) y1="6" y2="6" {}
                            circle cx=(across(cer)) cy="6" r="4" {}
                        }
                    }
                    td { @if let Some(difference) = difference { (difference) } }
                }
            }
        }
    }
}
