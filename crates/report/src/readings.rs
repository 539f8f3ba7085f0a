//! A line's image over its transcription and its readings, with their differences marked.

use maud::{Markup, html};
use ocrtrain_data::Line;
use ocrtrain_image::Scaled;
use ocrtrain_recognize::Misreading;
use ocrtrain_text::{Confusion, align_clusters, escape_controls, is_right_to_left};

use crate::markup::{data_url, text};

/// Larger images are scaled down to this, which keeps the page small.
const IMAGE_HEIGHT: usize = 64;

/// Where the line is from.
pub fn place(line: &Misreading) -> Markup {
    html! { (text(&line.origin)) @if !has_image(&line.line) && line.reading.is_empty() { ", in no line that was found" } }
}

/// Each reading has a label. The transcription is marked where `line` misreads it.
pub fn readings(line: &Misreading, readings: &[(&str, &str)]) -> Markup {
    html! {
        div dir=(if is_right_to_left(&line.truth) { "rtl" } else { "ltr" }) {
            @if let Some(address) = picture(&line.line) { img src=(address) alt="The line's image"; }
            dl {
                dt { "truth" } dd { (marked(&line.truth, &line.reading, |stretch| &stretch.truth, "missed")) }
                @for (label, reading) in readings {
                    dt { (label) } dd { (marked(&line.truth, reading, |stretch| &stretch.reading, "wrong")) }
                }
            }
        }
    }
}

fn marked(truth: &str, reading: &str, side: fn(&Confusion) -> &str, class: &str) -> Markup {
    html! {
        @for stretch in align_clusters(truth, reading).iter().filter(|stretch| !side(stretch).is_empty()) {
            @let part = escape_controls(side(stretch));
            @if stretch.truth == stretch.reading { (part) } @else { mark class=(class) { (part) } }
        }
    }
}

/// Text that was missed on a page has only a dot for its image.
fn has_image(line: &Line) -> bool {
    line.size() != (1, 1)
}

fn picture(line: &Line) -> Option<String> {
    let image = line.image().ok().filter(|_| has_image(line))?;
    let png = Scaled::new(&image, image.height().min(IMAGE_HEIGHT)).and_then(|scaled| scaled.image().to_png()).ok()?;
    Some(data_url("png", &png))
}
