//! The pages that a line finder is scored on, with the lines that it finds drawn over them.

use maud::{Markup, html};
use ocrtrain_layout::Point;
use ocrtrain_segment::{PageEvaluation, ScoredPage};

use crate::markup::{data_url, text};

/// Only this many of the worst pages are shown.
const SHOWN_PAGES: usize = 20;

pub fn sections(evaluation: &PageEvaluation) -> Markup {
    let mut pages: Vec<&ScoredPage> = evaluation.pages.iter().collect();
    pages.sort_by(|a, b| b.line_error().total_cmp(&a.line_error()));
    html! {
        h2 { "Pages, worst first" }
        p.note { "Lines that match are blue, and other lines are amber. True baselines that were not matched are red." }
        .columns { @for page in pages.into_iter().take(SHOWN_PAGES) { (drawing(page)) } }
    }
}

fn drawing(page: &ScoredPage) -> Markup {
    let (width, height) = page.size;
    let list =
        |points: &[Point]| points.iter().map(|point| format!("{:.0},{:.0} ", point.x, point.y)).collect::<String>();
    html! {
        section.page {
            h3 { (text(&page.name)) ": " (format!("{:.2}%", page.line_error())) }
            svg viewBox={ "0 0 " (width) " " (height) } role="img" aria-label="The page, with the lines that were found" {
                image href=(data_url("jpeg", &page.preview)) width=(width) height=(height) {}
                @for (outline, is_right) in &page.found { polygon.misread[!is_right] points=(list(outline)) {} }
                @for baseline in &page.missed { polyline points=(list(baseline)) {} }
            }
        }
    }
}
