//! Tables that say which row holds each cell of each window of a line.

use ocrtrain_model::Size;
use ocrtrain_nn::kernels::outside_before;

/// Where the cells beyond the edges of a line come from. Their rows follow those of the line's own cells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outside {
    /// Each has a row of its own, in Tesseract's order.
    Noise,
    /// All share one row.
    Zeros,
}

/// Sets `table[cell * window.area() + position]`, for every cell of a line of this `size`.
pub(super) fn fill_table(table: &mut Vec<u32>, window: Size, size: Size, outside: Outside) {
    let per_column = size.y * window.area();
    let reach = window.x / 2;
    table.resize(size.x * per_column, 0);
    for x in 0..size.x {
        let (earlier, column) = table.split_at_mut(x * per_column);
        let column = &mut column[..per_column];
        if x < reach + 2 || x + reach >= size.x {
            fill_column(column, window, size, x, outside);
            continue;
        }
        // Away from the ends of the line, each entry grows by the same amount from column to column.
        let (second_last, last) = earlier[(x - 2) * per_column..].split_at(per_column);
        for ((entry, last), second_last) in column.iter_mut().zip(last).zip(second_last) {
            *entry = last + (last - second_last);
        }
    }
}

fn fill_column(column: &mut [u32], window: Size, size: Size, x: usize, outside: Outside) {
    for (y, entries) in column.chunks_exact_mut(window.area()).enumerate() {
        let mut next_outside = size.area();
        if outside == Outside::Noise {
            next_outside += outside_before(window, size, x, y);
        }
        for (position, entry) in entries.iter_mut().enumerate() {
            let from_x = (x + position / window.y).wrapping_sub(window.x / 2);
            let from_y = (y + position % window.y).wrapping_sub(window.y / 2);
            if from_x < size.x && from_y < size.y {
                *entry = (from_x * size.y + from_y) as u32;
            } else {
                *entry = next_outside as u32;
                next_outside += usize::from(outside == Outside::Noise);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inner_columns_follow_from_those_before_them() {
        for window in [Size { x: 3, y: 3 }, Size { x: 1, y: 3 }, Size { x: 5, y: 7 }] {
            for outside in [Outside::Noise, Outside::Zeros] {
                let size = Size { x: 13, y: 4 };
                let mut table = Vec::new();
                fill_table(&mut table, window, size, outside);
                for (x, found) in table.chunks(size.y * window.area()).enumerate() {
                    let mut expected = vec![0; found.len()];
                    fill_column(&mut expected, window, size, x, outside);
                    assert_eq!(found, expected, "column {x} with {window:?}");
                }
            }
        }
    }
}
