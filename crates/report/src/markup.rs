//! The small pieces that every page is made of.

use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use ocrtrain_job::phrases::Field;
use ocrtrain_text::{escape_controls, is_mark};

/// Text that can neither hide anything nor turn its neighbours round.
pub fn text(text: impl Display) -> Markup {
    html! { bdi { (escape_controls(text)) } }
}

/// A two-column listing under a heading.
pub fn fields(heading: &str, fields: &[Field]) -> Markup {
    html! {
        h2 { (heading) }
        table.fields {
            @for field in fields {
                tr { th { (field.name) } td { (escape_controls(&field.value)) } }
            }
        }
    }
}

/// A bar whose length shows a fraction from 0 to 1.
pub fn bar(fraction: f64) -> Markup {
    html! { span.bar { span style={ "width:" (format!("{:.1}", 100.0 * fraction)) "%" } {} } }
}

/// A few characters, with spaces and lone marks made visible. Pointing at them tells look-alikes apart.
pub fn sample(characters: &str) -> Markup {
    let base = if characters.starts_with(is_mark) { "◌" } else { "" };
    html! {
        @if characters.is_empty() {
            span.code { "nothing" }
        } @else {
            span.sample title=(code_points(characters)) { (text(format_args!("{base}{}", characters.replace(' ', "␣")))) }
        }
    }
}

pub fn code_points(characters: &str) -> String {
    characters.chars().map(|character| format!("U+{:04X}", u32::from(character))).collect::<Vec<_>>().join(" ")
}

/// An address that holds an image itself. `format` is `png` or `jpeg`.
pub fn data_url(format: &str, bytes: &[u8]) -> String {
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes))
}
