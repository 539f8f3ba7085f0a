// Convolution windows and pooling tiles. Position (dx, dy) within one is number dx * size.y + dy.

typedef struct {
    int x, y;
} Size;

// Along one axis, the cells inside a line of `extent`, summed over the first `count` windows of `side`.
INLINE int inside(int side, int extent, int count) {
    int cells = count * side;
    for (int reach = 1; reach <= side / 2; reach++) cells -= min(count, reach) + max(count - max(extent - reach, 0), 0);
    return cells;
}

// How many of the `count` places from `first` lie within [0, extent).
INLINE int overlap(int first, int count, int extent) { return max(min(first + count, extent) - max(first, 0), 0); }

// The source of position (dx, dy) of the window centred on a cell. That is a row of the input, or beyond the edges it is
// -1 minus a row of the noise. `noise_starts` has each line's first such row, and the order within a line is that of
// `outside_before` in the nn crate.
INLINE int window_source(const Layout layout, GLOBAL const int* noise_starts, const Size size, const Cell centre, int dx,
                         int dy) {
    const int left = centre.x - size.x / 2;
    const int top = centre.y - size.y / 2;
    const int width = line_width(layout, centre.line);
    const int height = layout.height;
    const bool column_inside = (uint)(left + dx) < (uint)width;
    if (column_inside && (uint)(top + dy) < (uint)height) return row_of(layout, centre.line, left + dx, top + dy);

    const int inside_before =
        inside(size.y, height, centre.y) * inside(size.x, width, width) +
        overlap(top, size.y, height) * (inside(size.x, width, centre.x) + overlap(left, dx, width)) +
        (column_inside ? overlap(top, dy, height) : 0);
    const int before = (centre.y * width + centre.x) * size.x * size.y + dx * size.y + dy;
    return -1 - (noise_starts[centre.line] + before - inside_before);
}

// One feature of a source.
INLINE float source_value(GLOBAL const float* input, GLOBAL const float* noise, int depth, int source, int feature) {
    return source >= 0 ? input[source * depth + feature] : noise[(-1 - source) * depth + feature];
}

// The cell at one position of a tile.
INLINE Cell cell_in(const Cell tile, const Size size, int position) {
    const Cell cell = {tile.line, tile.x * size.x + position / size.y, tile.y * size.y + position % size.y};
    return cell;
}

// `feature` points at one feature of the first row.
INLINE float value_at(GLOBAL const float* feature, int depth, const Layout layout, const Cell cell) {
    return feature[row_of(layout, cell.line, cell.x, cell.y) * depth];
}

// The position in a tile of the first cell with the most of one feature.
INLINE int winner_of(GLOBAL const float* feature, int depth, const Layout layout, const Cell tile, const Size size) {
    int winner = 0;
    float best = 0.0f;
    for (int position = 0; position < size.x * size.y; position++) {
        const float value = value_at(feature, depth, layout, cell_in(tile, size, position));
        if (position == 0 || value > best) {
            best = value;
            winner = position;
        }
    }
    return winner;
}
