// A convolution with its pooling. The general variant gathers the windows into a matrix for `matmul`.
//
// Both variants find a window's cells in the table of sources, which has an entry for each position of each window.

// Fills that table, with a thread for each of the `cells`.
KERNEL(THREADS) window_sources(GLOBAL const int* table, int cells, GLOBAL const int* noise_starts, const Size size,
                               GLOBAL int* sources) {
    const int row = element();
    if (row >= cells) return;
    const Layout layout = read_layout(table);
    const Cell centre = locate(layout, row);
    for (int dx = 0; dx < size.x; dx++) {
        for (int dy = 0; dy < size.y; dy++)
            sources[(row * size.x + dx) * size.y + dy] = window_source(layout, noise_starts, size, centre, dx, dy);
    }
}

// There is a thread for each value of the windows.
KERNEL(THREADS) gather_windows(GLOBAL const float* input, GLOBAL const float* noise, int depth, GLOBAL const int* sources,
                               int count, GLOBAL float* windows) {
    const int index = element();
    if (index < count) windows[index] = source_value(input, noise, depth, sources[index / depth], index % depth);
}

// There is a thread for each input. The window that has a cell at some position is centred on the cell at the opposite
// position of that cell's own window.
KERNEL(THREADS) gather_windows_backward(GLOBAL const float* d_windows, int depth, GLOBAL const int* sources, int positions,
                                        int count, GLOBAL float* d_input) {
    const int index = element();
    if (index >= count) return;
    float sum = 0.0f;
    for (int position = 0; position < positions; position++) {
        const int centre = sources[(index / depth + 1) * positions - 1 - position];
        if (centre >= 0) sum += d_windows[(centre * positions + position) * depth + index % depth];
    }
    d_input[index] = sum;
}

// Pools the sums, with a thread for each output. `winners` keeps which position won. The bias and the activation do not
// change which that is, so they can follow.
KERNEL(THREADS) pool_sums(GLOBAL const float* sums, int filters, GLOBAL const int* cell_table, GLOBAL const int* tile_table,
                          const Size size, int count, GLOBAL float* output, GLOBAL int* winners) {
    const int index = element();
    if (index >= count) return;
    const Layout layout = read_layout(cell_table);
    const Cell tile = locate(read_layout(tile_table), index / filters);
    const int filter = index % filters;
    const int winner = winner_of(sums + filter, filters, layout, tile, size);
    output[index] = value_at(sums + filter, filters, layout, cell_in(tile, size, winner));
    winners[index] = winner;
}

// Gives the gradient at each tile's sum to the cell that won, and zero to the others. There is a thread for each sum.
KERNEL(THREADS) unpool(GLOBAL const float* d_pooled, GLOBAL const int* winners, int filters, GLOBAL const int* cell_table,
                       GLOBAL const int* tile_table, const Size size, int count, GLOBAL float* d_sums) {
    const int index = element();
    if (index >= count) return;
    const Layout tiled = read_layout(tile_table);
    const Cell cell = locate(read_layout(cell_table), index / filters);
    const Cell tile = {cell.line, cell.x / size.x, cell.y / size.y};
    float gradient = 0.0f;
    if (tile.x < line_width(tiled, tile.line) && tile.y < tiled.height) {
        const int pooled = row_of(tiled, tile.line, tile.x, tile.y) * filters + index % filters;
        if (winners[pooled] == cell.x % size.x * size.y + cell.y % size.y) gradient = d_pooled[pooled];
    }
    d_sums[index] = gradient;
}
