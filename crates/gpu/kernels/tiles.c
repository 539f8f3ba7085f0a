// Max-pooling and stacking.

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
