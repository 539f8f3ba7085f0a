// The first convolution, which is on the image, with its pooling and tanh.

// The lines' pixels, with the values beyond their edges.
typedef struct {
    GLOBAL const float* values;
    Layout layout;
    GLOBAL const float* noise;
    GLOBAL const int* noise_starts;
} Padded;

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
        for (int tap = 0; tap < TAPS; tap++) {
            const int source = window_source(image.layout, image.noise_starts, window, centre, tap / 3, tap % 3);
            taps[tap] = source_value(image.values, image.noise, 1, source, 0);
        }
    }
}

// Convolution, pooling and tanh, with a thread for each filter of each tile. `winners` keeps which position won.
KERNEL(THREADS) stem(GLOBAL const float* pixels, GLOBAL const int* cell_table, GLOBAL const int* tile_table,
                     GLOBAL const float* noise, GLOBAL const int* noise_starts, const Size size, int filters, int count,
                     GLOBAL float* output, GLOBAL int* winners, GLOBAL const float* model, const Weights weights) {
    const int index = element();
    if (index >= count) return;
    const Padded image = {pixels, read_layout(cell_table), noise, noise_starts};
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
    const Padded image = {pixels, read_layout(cell_table), noise, noise_starts};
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
