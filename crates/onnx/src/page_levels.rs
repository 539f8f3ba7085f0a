//! Sets the levels of a page for a line finder. It follows `pyramid.rs` in the segment crate.

use ocrtrain_segment::{LEVEL_BLOCK, MIN_CONTRAST};

use crate::graph::{Attribute, Value};

/// Takes and gives `[batch, 1, height, width]`.
pub fn normalise<'g>(page: Value<'g>) -> Value<'g> {
    let block = [LEVEL_BLOCK as i64; 2];
    let tiling = [
        ("kernel_shape", Attribute::Ints(&block)),
        ("strides", Attribute::Ints(&block)),
        ("ceil_mode", Attribute::Int(1)),
    ];
    let lightest = page.apply("MaxPool", &[], &tiling);
    let ranges = lightest + page.unary("Neg").apply("MaxPool", &[], &tiling);
    let weights = ranges * ranges + 1f32;
    let mean = |values: Value<'g>| (values * weights).unary("GlobalAveragePool") / weights.unary("GlobalAveragePool");
    (page - mean(lightest)) * 2f32 / mean(ranges).max(MIN_CONTRAST) + 1f32
}
