// Convolution windows and pooling tiles. Position (dx, dy) within one is number dx * size.y + dy.

struct Size {
    int x, y;
};

// The values beyond the edges of lines, and the first row of them for each line.
struct Noise {
    const float* values;
    const int* starts;
};

// Along one axis, the cells inside a line of `length`, summed over the first `count` windows of `side`.
INLINE int inside(int side, int length, int count) {
    int cells = count * side;
    for (int reach = 1; reach <= side / 2; reach++) cells -= min(count, reach) + max(count - max(length - reach, 0), 0);
    return cells;
}

// One feature at position (dx, dy) of the window centred on a cell. Noise is in the order of `outside_before` in the nn
// crate.
INLINE float window_value(const float* input, int depth, int feature, const Layout layout, const Noise noise,
                          const Size size, const Cell centre, int width, int dx, int dy) {
    const int left = centre.x - size.x / 2, top = centre.y - size.y / 2, height = layout.height;
    const bool column_inside = (uint)(left + dx) < (uint)width;
    if (column_inside && (uint)(top + dy) < (uint)height)
        return input[layout.row(centre.line, left + dx, top + dy) * depth + feature];

    const auto rows_inside = [&](int count) { return max(min(top + count, height) - max(top, 0), 0); };
    const int columns_inside = max(min(left + dx, width) - max(left, 0), 0);
    const int inside_before = inside(size.y, height, centre.y) * inside(size.x, width, width) +
                              rows_inside(size.y) * (inside(size.x, width, centre.x) + columns_inside) +
                              (column_inside ? rows_inside(dy) : 0);
    const int before = (centre.y * width + centre.x) * size.x * size.y + dx * size.y + dy;
    return noise.values[(noise.starts[centre.line] + before - inside_before) * depth + feature];
}

// The next three kernels have a thread for each output value, and their backward forms one for each input value.

KERNEL void gather_windows(const float* input, int depth, const Layout layout, const Noise noise, const Size size,
                           float* output, int count) {
    const int index = element();
    if (index >= count) return;
    const int position = index / depth % (size.x * size.y);
    const Cell centre = locate(layout, index / depth / (size.x * size.y));
    output[index] = window_value(input, depth, index % depth, layout, noise, size, centre, layout.width(centre.line),
                                 position / size.y, position % size.y);
}

KERNEL void gather_windows_backward(float* d_input, int count, int depth, const Layout layout, const Size size,
                                    const float* d_output) {
    const int index = element();
    if (index >= count) return;
    const Cell cell = locate(layout, index / depth);
    float sum = 0.0f;
    for (int position = 0; position < size.x * size.y; position++) {
        const int x = cell.x + size.x / 2 - position / size.y, y = cell.y + size.y / 2 - position % size.y;
        if ((uint)x < (uint)layout.width(cell.line) && (uint)y < (uint)layout.height) {
            sum += d_output[(layout.row(cell.line, x, y) * size.x * size.y + position) * depth + index % depth];
        }
    }
    d_input[index] = sum;
}

// The cells of a layout, and those of its whole tiles.
struct Tiling {
    Layout cells;
    Layout tiles;
    Size size;

    INLINE int area() const { return size.x * size.y; }
    INLINE int row(const Cell tile, int position) const {
        return cells.row(tile.line, tile.x * size.x + position / size.y, tile.y * size.y + position % size.y);
    }

    // The position in a tile of the first cell with the most of one feature.
    INLINE int winner(const Cell tile, const float* feature, int depth) const {
        int best = 0;
        for (int position = 1; position < area(); position++) {
            if (feature[row(tile, position) * depth] > feature[row(tile, best) * depth]) best = position;
        }
        return best;
    }
};

// With `pools`, each tile gives its maximum. Otherwise it gives all of its cells.
KERNEL void tiles(const float* input, int depth, const Tiling tiling, int pools, float* output, int count) {
    const int index = element(), kept = pools ? 1 : tiling.area();
    if (index >= count) return;
    const Cell tile = locate(tiling.tiles, index / depth / kept);
    const float* feature = input + index % depth;
    output[index] =
        feature[tiling.row(tile, pools ? tiling.winner(tile, feature, depth) : index / depth % kept) * depth];
}

KERNEL void tiles_backward(const float* input, float* d_input, int count, int depth, const Tiling tiling, int pools,
                           const float* d_output) {
    const int index = element(), feature = index % depth;
    if (index >= count) return;
    const Cell cell = locate(tiling.cells, index / depth);
    const Cell tile = {cell.line, cell.x / tiling.size.x, cell.y / tiling.size.y};
    const int position = cell.x % tiling.size.x * tiling.size.y + cell.y % tiling.size.y;
    float gradient = 0.0f;
    if (tile.x < tiling.tiles.width(tile.line) && tile.y < tiling.tiles.height) {
        const int row = tiling.tiles.row(tile.line, tile.x, tile.y);
        if (!pools) gradient = d_output[(row * tiling.area() + position) * depth + feature];
        else if (tiling.winner(tile, input + feature, depth) == position) gradient = d_output[row * depth + feature];
    }
    d_input[index] = gradient;
}

constexpr int TAPS = 9;

// The 3 x 3 window of the image around one position of a tile.
INLINE void stem_window(float (&taps)[TAPS], const float* image, const Noise noise, const Tiling tiling,
                        const Cell tile, int position) {
    const Cell centre = {tile.line, tile.x * tiling.size.x + position / tiling.size.y,
                         tile.y * tiling.size.y + position % tiling.size.y};
    const int width = tiling.cells.width(tile.line);
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++)
        taps[tap] = window_value(image, 1, 0, tiling.cells, noise, {3, 3}, centre, width, tap / 3, tap % 3);
}

// Convolution, pooling and tanh, with a thread for each filter of each tile. `winners` keeps which position won.
KERNEL void stem(const float* image, const Noise noise, const Tiling tiling, const float* weights, int filters,
                 const Int8 int8, float* output, int* winners, int count) {
    const int index = element(), filter = index % filters;
    if (index >= count) return;
    const Cell tile = locate(tiling.tiles, index / filters);
    const float* own = weights + filter * (TAPS + 1);
    float best = 0.0f, taps[TAPS];
    int winner = 0;
    for (int position = 0; position < tiling.area(); position++) {
        stem_window(taps, image, noise, tiling, tile, position);
        float sum = own[TAPS];
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) sum += own[tap] * taps[tap];
        if (position == 0 || sum > best) best = sum, winner = position;
    }
    output[index] = activated(best, TANH, int8, filter);
    winners[index] = winner;
}

// Part p of the weight gradient comes from the tiles p, p + parts and so on.
KERNEL void stem_backward(const float* image, const Noise noise, const Tiling tiling, int filters, const float* output,
                          const int* winners, const float* d_output, int count, int parts, float* sums) {
    if (element() >= parts * filters) return;
    float sum[TAPS + 1] = {}, taps[TAPS];
    for (int index = element(); index < count; index += parts * filters) {
        const float gradient = d_output[index] * (1.0f - output[index] * output[index]);
        stem_window(taps, image, noise, tiling, locate(tiling.tiles, index / filters), winners[index]);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) sum[tap] += gradient * taps[tap];
        sum[TAPS] += gradient;
    }
#pragma unroll
    for (int tap = 0; tap <= TAPS; tap++) sums[element() * (TAPS + 1) + tap] = sum[tap];
}
