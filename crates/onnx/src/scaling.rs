//! Tesseract's scaling of a line, as a graph. `scale.rs` in the image crate defines it.
//!
//! A graph is simplest without branches, and each of the methods there is a mean over spans, in sixteenths of a pixel.
//! Only repeated halving differs, by at most one level, as it is rounded once here.

use crate::graph::{Attribute, Operand, Value};

/// From `[batch, height, width, channels]` of bytes to `[batch, height, width]` of floats, at least `narrowest` wide.
pub fn to_grey_of_height(image: Value, height: i64, narrowest: i64) -> Value {
    let graph = image.graph;
    let pixels = image.slice(3, 0, 3).int();
    let (old_height, old_width) = (image.size(1), image.size(2));
    let factor = (height as f32).value_in(graph) / old_height.float();
    let is_times = |times: i64| old_height.equals(times * height);
    let is_halved = is_times(2).or(is_times(4)).or(is_times(8)).or(is_times(16));
    let shrinks_much = factor.double().less(0.7f64);
    let width = ((factor * old_width.float()).double() + is_halved.choose(0f32, 0.5f32).double()).int().max(narrowest);

    let spans = |old, new| {
        let ratio = (Value::double(old) * 16f64 / Value::double(new)).float();
        let ratio = is_halved.choose(16f32.value_in(graph) / factor, ratio);
        let index = graph.range(new);
        let start = (ratio * index.float()).int();
        let end = shrinks_much.choose((ratio.double() * (index + 1).double()).int(), start + 16);
        Spans { start, end, last: old - 1 }
    };
    let rows = spans(old_height, height.value_in(graph));
    let columns = spans(old_width, width);
    let down = |of_rows| Value::reshape(of_rows, &[-1, 1, 1]);
    let across = |of_columns| Value::reshape(of_columns, &[-1, 1]);

    let sums = columns.sum(rows.sum(pixels, 1, down), 2, across);
    let area = (down(rows.end - rows.start) * across(columns.end - columns.start)).max(1);
    let rounding = factor.equals(2f32).or(factor.equals(4f32)).choose(0, 128);
    let is_copied =
        down(rows.is_at_edge()).or(across(columns.is_at_edge())).and(shrinks_much.and(is_halved.unary("Not")));
    let corners = pixels.gather(1, rows.pixel_at(rows.start)).gather(2, columns.pixel_at(columns.start));
    let scaled = is_copied.choose(corners, (sums + rounding) / area).float().transpose(&[0, 3, 1, 2]);

    let is_sharpened = factor.double().greater(0.2f64).and(factor.double().less(1.4f64)).and(is_times(1).unary("Not"));
    let sharpened = shrinks_much.choose(sharpen(scaled, 1, 0.2), sharpen(scaled, 2, 0.4));
    // A single channel is broadcast to all three.
    let weighted = is_sharpened.choose(sharpened, scaled) * graph.floats(&[3, 1, 1], &[0.3, 0.5, 0.2]);
    (weighted.gather(1, 0) + weighted.gather(1, 1) + weighted.gather(1, 2) + 0.5f32).unary("Floor")
}

/// The part of the source that each new pixel covers along one axis.
#[derive(Clone, Copy)]
struct Spans<'g> {
    start: Value<'g>,
    end: Value<'g>,
    /// The last pixel of the source, which goes on for ever.
    last: Value<'g>,
}

impl<'g> Spans<'g> {
    fn pixel_at(self, position: Value<'g>) -> Value<'g> {
        (position / 16).min(self.last)
    }

    fn is_at_edge(self) -> Value<'g> {
        (self.end / 16 + 1).greater(self.last)
    }

    /// The sum of the sixteenths under each span. `spread` lays one number for each span along `axis`.
    fn sum(self, pixels: Value<'g>, axis: i64, spread: impl Fn(Value<'g>) -> Value<'g>) -> Value<'g> {
        let before = pixels.sum_before(axis) * 16;
        let sum_up_to = |position| {
            let pixel = self.pixel_at(position);
            before.gather(axis, pixel) + pixels.gather(axis, pixel) * spread(position - pixel * 16)
        };
        sum_up_to(self.end) - sum_up_to(self.start)
    }
}

/// An unsharp mask on `[batch, channels, height, width]`, which leaves a border of `radius` pixels as it is.
fn sharpen(image: Value, radius: i64, amount: f32) -> Value {
    let window = [("kernel_shape", Attribute::Ints(&[2 * radius + 1; 2])), ("pads", Attribute::Ints(&[radius; 4]))];
    let mean = image.apply("AveragePool", &[], &window);
    let is_inside = |axis| {
        let position = image.graph.range(image.size(axis));
        position.greater(radius - 1).and(position.less(image.size(axis) - radius))
    };
    let sharpened = (image + (image - mean) * amount + 0.5f32).unary("Floor").max(0f32).min(255f32);
    is_inside(2).unsqueeze(&[1]).and(is_inside(3)).choose(sharpened, image)
}
