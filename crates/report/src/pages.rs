//! The figure of each whole page, and the worst pages with what was missed and invented on them.

use maud::{Markup, html};
use ocrtrain_job::scores::{FoundLine, PageScore};

use crate::markup::{bar, data_url, text};

/// The pages come worst first, and `letters` stand for the models.
pub fn sections(pages: &[PageScore], letters: &[String]) -> Markup {
    let Some(worst) = pages.first() else { return Markup::default() };
    let has_faults = |page: &&PageScore| page.cer() > 0.0;
    html! {
        h2 { "Pages, worst first" }
        table.pages {
            tr {
                th { "Page" }
                @for letter in letters { th.number { "CER" @if letters.len() > 1 { " " (letter) } } }
                th.wide {}
            }
            @for page in pages {
                tr {
                    td { (text(&page.page)) }
                    @for errors in &page.errors { td.number { (format!("{:.2}%", errors.cer())) } }
                    td.wide { (bar(page.cer() / worst.cer().max(f64::MIN_POSITIVE))) }
                }
            }
        }
        @for page in pages.iter().filter(has_faults) {
            @if page.preview.is_some() || !page.missed.is_empty() || page.invented().next().is_some() { (details(page)) }
        }
    }
}

fn details(page: &PageScore) -> Markup {
    let (width, height) = page.size;
    let misread = page.lines.iter().filter(|line| !line.is_exact && line.invented.is_none()).count();
    html! {
        section.page {
            h3 { (text(&page.page)) ": " (format!("{:.2}%", page.cer())) }
            .columns {
                @if let Some(jpeg) = &page.preview {
                    svg viewBox={ "0 0 " (width) " " (height) } role="img" aria-label="The page, with the lines that were found" {
                        image href=(data_url("jpeg", jpeg)) width=(width) height=(height) {}
                        @for line in &page.lines { (outline(line)) }
                    }
                }
                div {
                    p.note {
                        "Lines found: " (page.lines.len()) ". Misread, in amber: " (misread) ". Invented, in red: "
                        (page.invented().count()) ". Text without an outline was missed."
                    }
                    dl {
                        @for passage in &page.missed { dt { "missed" } dd { mark.missed { (text(passage)) } } }
                        @for reading in page.invented() { dt { "invented" } dd { mark.wrong { (text(reading)) } } }
                    }
                }
            }
        }
    }
}

fn outline(line: &FoundLine) -> Markup {
    let class = match line {
        FoundLine { invented: Some(_), .. } => "invented",
        FoundLine { is_exact: false, .. } => "misread",
        _ => "exact",
    };
    let points: Vec<String> =
        line.corners.iter().flatten().map(|point| format!("{:.0},{:.0}", point.x, point.y)).collect();
    html! { polygon class=(class) points=(points.join(" ")) {} }
}
