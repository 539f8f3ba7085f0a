// Convolution windows and pooling tiles. Position (dx, dy) within one is number dx * size.y + dy.

typedef struct {
    int x, y;
} Size;

// A layer's input, with the values beyond the edges of its lines.
typedef struct {
    GLOBAL const float* values;
    int depth;
    Layout layout;
    // In the order of `outside_before` in the nn crate.
    GLOBAL const float* noise;
    // The first row of noise for each line.
    GLOBAL const int* noise_starts;
} Padded;

// Along one axis, the cells inside a line of `extent`, summed over the first `count` windows of `side`.
INLINE int inside(int side, int extent, int count) {
    int cells = count * side;
    for (int reach = 1; reach <= side / 2; reach++) cells -= min(count, reach) + max(count - max(extent - reach, 0), 0);
    return cells;
}

// How many of the `count` places from `first` lie within [0, extent).
INLINE int overlap(int first, int count, int extent) { return max(min(first + count, extent) - max(first, 0), 0); }

// One feature at position (dx, dy) of the window centred on a cell.
INLINE float window_value(const Padded input, int feature, const Size size, const Cell centre, int dx, int dy) {
    const int left = centre.x - size.x / 2;
    const int top = centre.y - size.y / 2;
    const int width = line_width(input.layout, centre.line);
    const int height = input.layout.height;
    const bool column_inside = (uint)(left + dx) < (uint)width;
    if (column_inside && (uint)(top + dy) < (uint)height)
        return input.values[row_of(input.layout, centre.line, left + dx, top + dy) * input.depth + feature];

    const int inside_before =
        inside(size.y, height, centre.y) * inside(size.x, width, width) +
        overlap(top, size.y, height) * (inside(size.x, width, centre.x) + overlap(left, dx, width)) +
        (column_inside ? overlap(top, dy, height) : 0);
    const int before = (centre.y * width + centre.x) * size.x * size.y + dx * size.y + dy;
    return input.noise[(input.noise_starts[centre.line] + before - inside_before) * input.depth + feature];
}

// A thread for each feature of each of the input's cells, which copies it from every position of that cell's window.
KERNEL(THREADS) gather_windows(GLOBAL const float* values, int count, int depth, GLOBAL const int* table,
                               GLOBAL const float* noise, GLOBAL const int* noise_starts, const Size size,
                               GLOBAL float* output) {
    const int index = element();
    if (index >= count) return;
    const Padded input = {values, depth, read_layout(table), noise, noise_starts};
    const int row = index / depth;
    const int feature = index % depth;
    const Cell centre = locate(input.layout, row);
    for (int dx = 0; dx < size.x; dx++) {
        for (int dy = 0; dy < size.y; dy++)
            output[((row * size.x + dx) * size.y + dy) * depth + feature] =
                window_value(input, feature, size, centre, dx, dy);
    }
}

KERNEL(THREADS) gather_windows_backward(GLOBAL float* d_input, int count, int depth, GLOBAL const int* table,
                                        const Size size, GLOBAL const float* d_output) {
    const int index = element();
    if (index >= count) return;
    const Layout layout = read_layout(table);
    const Cell cell = locate(layout, index / depth);
    const int feature = index % depth;
    float sum = 0.0f;
    for (int dx = 0; dx < size.x; dx++) {
        for (int dy = 0; dy < size.y; dy++) {
            const int x = cell.x + size.x / 2 - dx;
            const int y = cell.y + size.y / 2 - dy;
            if ((uint)x < (uint)line_width(layout, cell.line) && (uint)y < (uint)layout.height)
                sum += d_output[((row_of(layout, cell.line, x, y) * size.x + dx) * size.y + dy) * depth + feature];
        }
    }
    d_input[index] = sum;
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

// With `pools`, each tile gives its maximum. Otherwise it gives all of its cells. There is a thread for each output.
KERNEL(THREADS) tiles(GLOBAL const float* input, int depth, GLOBAL const int* cell_table, GLOBAL const int* tile_table,
                      const Size size, int pools, GLOBAL float* output, int count) {
    const int index = element();
    if (index >= count) return;
    const Layout layout = read_layout(cell_table);
    const int kept = pools ? 1 : size.x * size.y;
    const Cell tile = locate(read_layout(tile_table), index / depth / kept);
    GLOBAL const float* feature = input + index % depth;
    const int position = pools ? winner_of(feature, depth, layout, tile, size) : index / depth % kept;
    output[index] = value_at(feature, depth, layout, cell_in(tile, size, position));
}

// There is a thread for each input.
KERNEL(THREADS) tiles_backward(GLOBAL const float* input, int depth, GLOBAL const int* cell_table,
                               GLOBAL const int* tile_table, const Size size, int pools, GLOBAL const float* d_output,
                               GLOBAL float* d_input, int count) {
    const int index = element();
    if (index >= count) return;
    const Layout layout = read_layout(cell_table);
    const Layout tiled = read_layout(tile_table);
    const int feature = index % depth;
    const Cell cell = locate(layout, index / depth);
    const Cell tile = {cell.line, cell.x / size.x, cell.y / size.y};
    const int position = cell.x % size.x * size.y + cell.y % size.y;
    float gradient = 0.0f;
    if (tile.x < line_width(tiled, tile.line) && tile.y < tiled.height) {
        const int row = row_of(tiled, tile.line, tile.x, tile.y);
        if (!pools) gradient = d_output[(row * size.x * size.y + position) * depth + feature];
        else if (winner_of(input + feature, depth, layout, tile, size) == position)
            gradient = d_output[row * depth + feature];
    }
    d_input[index] = gradient;
}

#define TAPS 9

// The 3 x 3 window of the image around one pixel.
INLINE void stem_window(float* taps, const Padded image, const Cell centre) {
    const Size window = {3, 3};
    const int height = image.layout.height;
    const int width = line_width(image.layout, centre.line);
    if (centre.x > 0 && centre.x + 1 < width && centre.y > 0 && centre.y + 1 < height) {
        GLOBAL const float* corner = image.values + row_of(image.layout, centre.line, centre.x - 1, centre.y - 1);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) taps[tap] = corner[tap / 3 * height + tap % 3];
    } else {
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) taps[tap] = window_value(image, 0, window, centre, tap / 3, tap % 3);
    }
}

// Convolution, pooling and tanh, with a thread for each filter of each tile. `winners` keeps which position won.
KERNEL(THREADS) stem(GLOBAL const float* pixels, GLOBAL const int* cell_table, GLOBAL const int* tile_table,
                     GLOBAL const float* noise, GLOBAL const int* noise_starts, const Size size, int filters, int count,
                     GLOBAL float* output, GLOBAL int* winners, GLOBAL const float* model, const Weights weights) {
    const int index = element();
    if (index >= count) return;
    const Padded image = {pixels, 1, read_layout(cell_table), noise, noise_starts};
    const Cell tile = locate(read_layout(tile_table), index / filters);
    const int filter = index % filters;
    GLOBAL const float* own = model + weights.start + filter * (TAPS + 1);
    float best = 0.0f;
    int winner = 0;
    for (int position = 0; position < size.x * size.y; position++) {
        float taps[TAPS];
        stem_window(taps, image, cell_in(tile, size, position));
        float sum = own[TAPS];
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) sum = multiply_add(own[tap], taps[tap], sum);
        if (position == 0 || sum > best) {
            best = sum;
            winner = position;
        }
    }
    output[index] = activated(best, TANH, model, weights, filter);
    winners[index] = winner;
}

// Part p of the weight gradient comes from the tiles p, p + parts and so on.
KERNEL(THREADS) stem_backward(GLOBAL const float* pixels, GLOBAL const int* cell_table, GLOBAL const int* tile_table,
                              GLOBAL const float* noise, GLOBAL const int* noise_starts, const Size size, int filters,
                              int count, GLOBAL const float* output, GLOBAL const int* winners,
                              GLOBAL const float* d_output, int parts, GLOBAL float* sums) {
    if (element() >= parts * filters) return;
    const Padded image = {pixels, 1, read_layout(cell_table), noise, noise_starts};
    const Layout tiled = read_layout(tile_table);
    float sum[TAPS + 1] = {0.0f};
    for (int index = element(); index < count; index += parts * filters) {
        const float gradient = d_output[index] * (1.0f - output[index] * output[index]);
        float taps[TAPS];
        stem_window(taps, image, cell_in(locate(tiled, index / filters), size, winners[index]));
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++) sum[tap] = multiply_add(gradient, taps[tap], sum[tap]);
        sum[TAPS] += gradient;
    }
#pragma unroll
    for (int tap = 0; tap <= TAPS; tap++) sums[element() * (TAPS + 1) + tap] = sum[tap];
}
