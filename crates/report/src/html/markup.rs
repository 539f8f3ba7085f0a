//! The small pieces that every page is made of.

use std::fmt::Display;

use maud::{Markup, html};
use ocrtrain_run::output::escape_controls;

use crate::text::Field;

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
