//! Curves over the lines trained on. The report's SVG and `plot`'s PNG are the same drawing.

use std::ops::Range;

use ocrtrain_job::{Error, Result};
use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;

pub const WIDTH: u32 = 1000;
pub const HEIGHT: u32 = 600;
const FONT: &str = "sans-serif";
pub const CURVE_COLOURS: [RGBColor; 10] = [
    RGBColor(20, 90, 170),
    RGBColor(220, 110, 10),
    RGBColor(20, 140, 90),
    RGBColor(200, 40, 60),
    RGBColor(130, 80, 180),
    RGBColor(30, 30, 30),
    RGBColor(80, 180, 230),
    RGBColor(190, 170, 20),
    RGBColor(230, 130, 190),
    RGBColor(140, 140, 140),
];
const GRID_COLOUR: RGBColor = RGBColor(221, 226, 233);
/// A curve with no more points than this shows each of them.
const MAX_DOTS: usize = 40;
const MAX_TICKS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    /// This suits a value that falls a hundredfold. Zero lies on the floor.
    Logarithmic,
}

/// Numbers of lines trained on, each with a value.
pub type Points = Vec<(f64, f64)>;

pub struct Chart<'a> {
    pub curves: &'a [Points],
    /// The horizontal axis reaches to this many lines.
    pub last_line: f64,
    pub scale: Scale,
}

impl Chart<'_> {
    /// The chart as an `svg` element, with a label for the horizontal axis. It is shown small, so its text is large.
    pub fn to_svg(&self, across: &str) -> Result<String> {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT)).into_drawing_area(), across, None, 36)?;
        Ok(svg)
    }

    /// The chart as RGB pixels on white, with a label for the vertical axis.
    pub fn to_pixels(&self, label: &str) -> Result<Vec<u8>> {
        let mut pixels = vec![255; 3 * (WIDTH * HEIGHT) as usize];
        self.draw(
            BitMapBackend::with_buffer(&mut pixels, (WIDTH, HEIGHT)).into_drawing_area(),
            "Lines trained on",
            Some(label),
            20,
        )?;
        Ok(pixels)
    }

    /// Every length follows the size of the text.
    fn draw<'b, B: DrawingBackend + 'b>(
        &self,
        area: DrawingArea<B, Shift>,
        across_label: &str,
        label: Option<&str>,
        font_size: u32,
    ) -> Result<()> {
        let failure = |cause| Error::Failed(format!("cannot draw the chart: {cause}"));
        if plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).is_err() {
            return Err(Error::Failed("cannot draw the chart: the built-in font is damaged".into()));
        }
        let across = Axis::up_to(self.last_line);
        let values = self.curves.iter().flatten().map(|&(_, value)| value);
        let up = Axis::enclosing(values, self.scale);

        let mut builder = ChartBuilder::on(&area);
        builder.margin(font_size).x_label_area_size(5 * font_size / 2);
        builder.y_label_area_size(if label.is_some() { 4 * font_size } else { 2 * font_size });
        let mut chart = builder.build_cartesian_2d(across, up).map_err(failure)?;
        chart
            .configure_mesh()
            .axis_style(TRANSPARENT)
            .disable_x_mesh()
            .bold_line_style(GRID_COLOUR.stroke_width(font_size / 16))
            .set_all_tick_mark_size(font_size / 4)
            .label_style((FONT, font_size))
            .x_label_formatter(&|&lines| tick_label(lines))
            .y_label_formatter(&|&value| tick_label(value))
            .x_desc(across_label)
            .y_desc(label.unwrap_or_default())
            .draw()
            .map_err(failure)?;

        for (points, colour) in self.curves.iter().zip(CURVE_COLOURS) {
            let dot_size = if points.len() <= MAX_DOTS { font_size / 5 } else { 0 };
            let style = colour.filled().stroke_width(font_size / 7);
            let curve = LineSeries::new(points.iter().copied(), style).point_size(dot_size);
            chart.draw_series(curve).map_err(failure)?;
        }
        area.present().map_err(failure)
    }
}

/// An axis with round ticks. Those of `plotters` leave a logarithmic axis bare when it spans less than a decade.
struct Axis {
    range: Range<f64>,
    ticks: Vec<f64>,
    scale: Scale,
}

impl Axis {
    /// A linear axis from 0 to exactly `end`.
    fn up_to(end: f64) -> Self {
        let end = end.max(1.0);
        let mut ticks = linear_ticks(end);
        ticks.retain(|&tick| tick <= end && tick.fract() == 0.0);
        Self { range: 0.0..end, ticks, scale: Scale::Linear }
    }

    /// An axis that ends on ticks, and holds all of the values between them.
    fn enclosing(values: impl Iterator<Item = f64> + Clone, scale: Scale) -> Self {
        let largest = values.clone().fold(0.0, f64::max);
        let largest = if largest > 0.0 { largest } else { 1.0 };
        let ticks = match scale {
            Scale::Linear => linear_ticks(largest),
            Scale::Logarithmic => {
                let mut smallest = values.clone().filter(|&value| value > 0.0).fold(largest, f64::min);
                // Zero is drawn on the floor, which must then lie below every other value.
                if values.clone().any(|value| value <= 0.0) {
                    smallest /= 2.0;
                }
                logarithmic_ticks(smallest, largest)
            }
        };
        Self { range: ticks[0]..ticks[ticks.len() - 1], ticks, scale }
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (first_pixel, last_pixel): (i32, i32)) -> i32 {
        let position = |value: f64| match self.scale {
            Scale::Linear => value,
            Scale::Logarithmic => value.max(self.range.start).ln(),
        };
        let start = position(self.range.start);
        let fraction = (position(value) - start) / (position(self.range.end) - start);
        first_pixel + (fraction.clamp(0.0, 1.0) * f64::from(last_pixel - first_pixel)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        // There are no minor grid lines.
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// 1, 2, 5, 10, 20 and so on, starting from a millionth.
fn round_numbers() -> impl Iterator<Item = f64> {
    (-6..16).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)))
}

/// Evenly spaced round numbers from 0 to at least `largest`.
fn linear_ticks(largest: f64) -> Vec<f64> {
    let step = round_numbers().find(|step| largest / step < MAX_TICKS as f64 - 1.0).unwrap_or(largest);
    let steps = (largest / step).ceil() as u32;
    (0..=steps).map(|index| f64::from(index) * step).collect()
}

/// At least two round numbers that enclose the range. If they would be too many, only the powers of ten are used.
fn logarithmic_ticks(smallest: f64, largest: f64) -> Vec<f64> {
    let enclose = |candidates: Vec<f64>| {
        let last_index = candidates.len() - 1;
        let first = candidates.partition_point(|&tick| tick < smallest).clamp(1, last_index) - 1;
        let last = candidates.partition_point(|&tick| tick < largest).clamp(first + 1, last_index);
        candidates[first..=last].to_vec()
    };
    let fine = enclose(round_numbers().collect());
    if fine.len() <= MAX_TICKS { fine } else { enclose(round_numbers().step_by(3).collect()) }
}

/// `0.05`, `20`, `1.5k`, `3M`
fn tick_label(value: f64) -> String {
    match value {
        1e6.. => format!("{}M", (value / 1e6) as f32),
        1e3.. => format!("{}k", (value / 1e3) as f32),
        _ => format!("{}", value as f32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        let labels = |values: &[f64], scale| {
            let ticks = Axis::enclosing(values.iter().copied(), scale).ticks;
            ticks.into_iter().map(tick_label).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(labels(&[229.0], Scale::Linear), "0 50 100 150 200 250");
        assert_eq!(labels(&[4.2, 1.2], Scale::Logarithmic), "1 2 5");
        assert_eq!(labels(&[100.0, 0.3], Scale::Logarithmic), "0.1 1 10 100");
        assert_eq!(labels(&[100.0], Scale::Logarithmic), "50 100");
        assert_eq!(labels(&[0.0], Scale::Logarithmic), "0.2 0.5 1");
    }

    #[test]
    fn both_axes_have_labels() {
        let curves = [vec![(1000.0, 4.2), (3000.0, 1.2)]];
        let chart = Chart { curves: &curves, last_line: 3000.0, scale: Scale::Logarithmic };
        let svg = chart.to_svg("Lines trained on").unwrap();
        for label in ["1", "2", "5", "0", "1k", "3k"] {
            assert!(svg.lines().any(|line| line == label), "{label} is not in {svg}");
        }
    }
}
