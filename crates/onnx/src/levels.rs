//! Tesseract's setting of a line's levels, as a graph. `normalise.rs` in the image crate defines it.

use crate::graph::Value;

/// From `[batch, height, width]` of shades to the network's input: `[batch, width, height, 1]`, with ink near -1.
pub fn normalise(grey: Value, height: i64) -> Value {
    let middle_row = grey.gather(1, height / 2);
    let (before, shade, after) =
        (middle_row.slice(1, 0, -2), middle_row.slice(1, 1, -1), middle_row.slice(1, 2, i64::MAX));
    let (lower, higher) = (before.min(after), before.max(after));
    let is_minimum = shade.binary("LessOrEqual", lower).and(shade.less(higher));
    let is_maximum = shade.binary("GreaterOrEqual", higher).and(shade.greater(lower));

    let black = percentile(shade, is_minimum, 0.25, 1.0);
    let white = percentile(shade, is_maximum, 0.75, 256.0);
    let contrast = white.greater(black).choose((white - black) / 2f32, 1f32);
    ((grey - black) / contrast - 1f32).transpose(&[0, 2, 1]).unsqueeze(&[3])
}

/// For each line, the shade below which `fraction` of its counted shades lie, as `[batch, 1, 1]`.
fn percentile<'g>(shades: Value<'g>, is_counted: Value<'g>, fraction: f32, if_none: f32) -> Value<'g> {
    let bins = shades.graph.range(256);
    let histogram = is_counted.choose(shades.int(), -1).unsqueeze(&[2]).equals(bins).float().sum(1);
    let total = histogram.sum(1).unsqueeze(&[1]);
    // A bin counts whole if it lies below the target, and in part if the target is in it. Counts are whole numbers and
    // the target is in quarters, so a small divisor gives an empty bin 0 or 1.
    let remaining = (total * fraction).max(1f32) - histogram.sum_before(1);
    let shade = (remaining / histogram.max(0.01f32)).max(0f32).min(1f32).sum(1).unsqueeze(&[1]);
    total.greater(0f32).choose(shade, if_none).unsqueeze(&[2])
}
