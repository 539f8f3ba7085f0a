//! Curves over the lines trained on, as inline SVG.

use maud::{Markup, html};

const WIDTH: f64 = 360.0;
const HEIGHT: f64 = 200.0;
const LEFT: f64 = 38.0;
const RIGHT: f64 = WIDTH - 10.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = HEIGHT - 36.0;
/// A curve with no more points than this shows each of them.
const MAX_DOTS: usize = 40;
const MAX_TICKS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    /// For what falls a hundredfold. Zero lies on the floor.
    Logarithmic,
}

/// 1, 2, 5, 10, 20 and so on, from a millionth.
fn round_numbers() -> impl Iterator<Item = f64> + Clone {
    (-6..16).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
}

/// At least two round values in order, which enclose `values`.
fn ticks(values: impl Iterator<Item = f64> + Clone, scale: Scale) -> Vec<f64> {
    let most = values.clone().reduce(f64::max).filter(|&most| most > 0.0).unwrap_or(1.0);
    if scale == Scale::Linear {
        let step = round_numbers().find(|step| most / step < MAX_TICKS as f64 - 1.0).unwrap_or(most);
        return (0..=(most / step).ceil() as u32).map(|index| f64::from(index) * step).collect();
    }
    let least = values.clone().filter(|&value| value > 0.0).fold(most, f64::min);
    let least = if values.clone().any(|value| value <= 0.0) { least / 2.0 } else { least };
    let spaced = |every: usize| {
        let all: Vec<f64> = round_numbers().step_by(every).collect();
        let first = all.partition_point(|&tick| tick < least).clamp(1, all.len() - 1) - 1;
        all[first..=all.partition_point(|&tick| tick < most).clamp(first + 1, all.len() - 1)].to_vec()
    };
    Some(spaced(1)).filter(|ticks| ticks.len() <= MAX_TICKS).unwrap_or_else(|| spaced(3))
}

/// `0.05`, `20`, `1.5k`, `3M`
fn label(value: f64) -> String {
    match value {
        1e6.. => format!("{}M", (value / 1e6) as f32),
        1e3.. => format!("{}k", (value / 1e3) as f32),
        _ => format!("{}", value as f32),
    }
}

/// `points` are lines trained on, each with a value. The axis reaches to `last_line`.
pub fn chart(title: &str, points: &[(f64, f64)], last_line: f64, scale: Scale) -> Markup {
    let across = ticks([last_line].into_iter(), Scale::Linear);
    let up = ticks(points.iter().map(|point| point.1), scale);
    let warp = |value: f64| if scale == Scale::Linear { value } else { value.max(up[0]).ln() };
    let tenths = |position: f64| (10.0 * position).round() / 10.0;
    let x = |lines: f64| tenths(LEFT + (RIGHT - LEFT) * lines / last_line.max(1.0));
    let y = |value: f64| {
        tenths(BOTTOM - (BOTTOM - TOP) * (warp(value) - warp(up[0])) / (warp(up[up.len() - 1]) - warp(up[0])))
    };
    html! {
        section {
            h2 { (title) }
            @if points.is_empty() {
                p.note { "Not measured yet." }
            } @else {
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(title) {
                    @for &tick in &up {
                        line x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                        text x=(LEFT - 6.0) y=(y(tick) + 4.0) text-anchor="end" { (label(tick)) }
                    }
                    @for &tick in across.iter().filter(|&&tick| tick <= last_line) {
                        text x=(x(tick)) y=(BOTTOM + 16.0) text-anchor="middle" { (label(tick)) }
                    }
                    text x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 4.0) text-anchor="middle" { "lines trained on" }
                    polyline points={ @for &(lines, value) in points { (x(lines)) "," (y(value)) " " } } {}
                    @for &(lines, value) in points.iter().filter(|_| points.len() <= MAX_DOTS) {
                        circle cx=(x(lines)) cy=(y(value)) r="3" { title { (format!("{value:.3} at {lines} lines")) } }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        let labels = |values: &[f64], scale| {
            ticks(values.iter().copied(), scale).into_iter().map(label).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels(&[229.0], Scale::Linear), "0 50 100 150 200 250");
        assert_eq!(labels(&[4.2, 1.2], Scale::Logarithmic), "1 2 5");
        assert_eq!(labels(&[100.0, 0.3], Scale::Logarithmic), "0.1 1 10 100");
        assert_eq!(labels(&[100.0], Scale::Logarithmic), "50 100");
        assert_eq!(labels(&[0.0], Scale::Logarithmic), "0.2 0.5 1");
    }
}
