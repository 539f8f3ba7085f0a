// The fused variant of a convolution. Its three products read the windows in place, and the forward one pools its sums
// in registers. Each sum is the same chain as in `matmul`, so the results have the same bits as the general variant's.

// A block computes a tile that is tall and narrow, because a convolution has few filters. It takes this much of the
// shared dimension at a time. Each thread computes four rows and four columns.
#define TALL 128
#define NARROW 32
#define STAGED 16
// The floats from one step of the shared dimension to the next in shared memory. The padding spreads it over the banks.
#define TALL_PITCH (TALL + 4)
#define NARROW_PITCH (NARROW + 4)

#define DECLARE_STAGES                                                                                              \
    SHARED_ARRAY float4 tall_stage[STAGED * TALL_PITCH / 4];                                                        \
    SHARED_ARRAY float4 narrow_stage[STAGED * NARROW_PITCH / 4];                                                    \
    SHARED float* tall = (SHARED float*)tall_stage;                                                                 \
    SHARED float* narrow = (SHARED float*)narrow_stage

// The first row and the first column of this thread's elements, within its block's tile.
INLINE int first_row(void) { return THREAD / (NARROW / 4) * 4; }
INLINE int first_column(void) { return THREAD % (NARROW / 4) * 4; }

INLINE void clear_sums(float4* sums) {
#pragma unroll
    for (int i = 0; i < 4; i++) sums[i] = zero4();
}

INLINE float nth_of(const float4 values, int j) { return j == 0 ? values.x : j == 1 ? values.y : j == 2 ? values.z : values.w; }

// Waits for the factors to be staged, and adds their product to this thread's sums if it `has_elements`.
INLINE void multiply_staged(float4* sums, SHARED const float* tall, SHARED const float* narrow, bool has_elements) {
    BARRIER();
    if (has_elements) {
#pragma unroll
        for (int step = 0; step < STAGED; step++) {
            const float4 x = *(SHARED const float4*)(tall + step * TALL_PITCH + first_row());
            const float4 y = *(SHARED const float4*)(narrow + step * NARROW_PITCH + first_column());
            sums[0] = multiply_add4(y, x.x, sums[0]);
            sums[1] = multiply_add4(y, x.y, sums[1]);
            sums[2] = multiply_add4(y, x.z, sums[2]);
            sums[3] = multiply_add4(y, x.w, sums[3]);
        }
    }
    BARRIER();
}

// Stages a narrow factor of `steps` x `columns` whose rows lie `pitch` apart, with zeros beyond it.
INLINE void stage_narrow(SHARED float* narrow, GLOBAL const float* values, int pitch, int steps, int columns) {
    const int column = THREAD % NARROW;
#pragma unroll
    for (int turn = 0; turn < STAGED * NARROW / THREADS; turn++) {
        const int step = THREAD / NARROW + turn * (THREADS / NARROW);
        narrow[step * NARROW_PITCH + column] = step < steps && column < columns ? values[step * pitch + column] : 0.0f;
    }
}

// Gives the same as `pool_sums`. A row of the result is one of the pooling's `tiles`, and a column is a filter.
KERNEL(THREADS) fused_convolution(GLOBAL const float* input, GLOBAL const float* noise, int depth,
                                  GLOBAL const int* sources, int positions, GLOBAL const int* cell_table,
                                  GLOBAL const int* tile_table, const Size size, int tiles, int filters,
                                  GLOBAL float* output, GLOBAL int* winners, GLOBAL const float* model,
                                  const Weights weights) {
    DECLARE_STAGES;
    // The first cell of each of the block's tiles.
    SHARED_ARRAY int corners[TALL];
    const Layout layout = read_layout(cell_table);
    const int across = (filters + NARROW - 1) / NARROW;
    const int top = BLOCK / across * TALL;
    const int left = BLOCK % across * NARROW;
    if (THREAD < TALL && top + THREAD < tiles) {
        const Cell corner = cell_in(locate(read_layout(tile_table), top + THREAD), size, 0);
        corners[THREAD] = row_of(layout, corner.line, corner.x, corner.y);
    }
    BARRIER();

    const int inputs = positions * depth;
    const int step = THREAD % STAGED;
    float best[16] = {0.0f};
    int winner[16] = {0};
    for (int pooled = 0; pooled < size.x * size.y; pooled++) {
        const int offset = pooled / size.y * layout.height + pooled % size.y;
        float4 sums[4];
        clear_sums(sums);
        for (int from = 0; from < inputs; from += STAGED) {
            const int k = from + step;
#pragma unroll 4
            for (int row = THREAD / STAGED; row < TALL; row += THREADS / STAGED) {
                float value = 0.0f;
                if (k < inputs && top + row < tiles) {
                    const int source = sources[(corners[row] + offset) * positions + k / depth];
                    value = source_value(input, noise, depth, source, k % depth);
                }
                tall[step * TALL_PITCH + row] = value;
            }
            for (int column = THREAD / STAGED; column < NARROW; column += THREADS / STAGED) {
                const int place = weights.start + (left + column) * weights.pitch + k;
                narrow[step * NARROW_PITCH + column] = k < inputs && left + column < filters ? model[place] : 0.0f;
            }
            multiply_staged(sums, tall, narrow, top + first_row() < tiles && left + first_column() < filters);
        }
#pragma unroll
        for (int nth = 0; nth < 16; nth++) {
            const float sum = nth_of(sums[nth / 4], nth % 4);
            if (pooled == 0 || sum > best[nth]) {
                best[nth] = sum;
                winner[nth] = pooled;
            }
        }
    }
#pragma unroll
    for (int nth = 0; nth < 16; nth++) {
        const int row = top + first_row() + nth / 4;
        const int filter = left + first_column() + nth % 4;
        if (row >= tiles || filter >= filters) continue;
        output[row * filters + filter] = best[nth];
        winners[row * filters + filter] = winner[nth];
    }
}

// A row of the result is an input of the window, and a column is a filter. As in `matmul`, the cells are cut into parts
// of `part_cells`, and each part gives a matrix of filters x inputs.
KERNEL(THREADS) fused_weight_gradient(GLOBAL const float* input, GLOBAL const float* noise, int depth,
                                      GLOBAL const int* sources, int positions, GLOBAL const float* d_sums, int cells,
                                      int filters, int part_cells, GLOBAL float* parts) {
    DECLARE_STAGES;
    const int inputs = positions * depth;
    const int across = (filters + NARROW - 1) / NARROW;
    const int down = (inputs + TALL - 1) / TALL;
    const int left = BLOCK % across * NARROW;
    const int top = BLOCK / across % down * TALL;
    const int part = BLOCK / across / down;
    const int end = min(cells, (part + 1) * part_cells);

    const int k = top + THREAD % TALL;
    float4 sums[4];
    clear_sums(sums);
    for (int from = part * part_cells; from < end; from += STAGED) {
#pragma unroll 4
        for (int step = THREAD / TALL; step < STAGED; step += THREADS / TALL) {
            float value = 0.0f;
            if (k < inputs && from + step < end)
                value = source_value(input, noise, depth, sources[(from + step) * positions + k / depth], k % depth);
            tall[step * TALL_PITCH + THREAD % TALL] = value;
        }
        stage_narrow(narrow, d_sums + from * filters + left, filters, end - from, filters - left);
        multiply_staged(sums, tall, narrow, top + first_row() < inputs && left + first_column() < filters);
    }
#pragma unroll
    for (int nth = 0; nth < 16; nth++) {
        const int row = top + first_row() + nth / 4;
        const int filter = left + first_column() + nth % 4;
        if (row < inputs && filter < filters) parts[(part * filters + filter) * inputs + row] = nth_of(sums[nth / 4], nth % 4);
    }
}

// A row of the result is a cell, and a column is a feature. The positions are added as in `gather_windows_backward`.
KERNEL(THREADS) fused_input_gradient(GLOBAL const float* d_sums, int cells, int filters, GLOBAL const int* sources,
                                     int positions, int depth, GLOBAL const float* model, const Weights weights,
                                     GLOBAL float* d_input) {
    DECLARE_STAGES;
    const int across = (depth + NARROW - 1) / NARROW;
    const int top = BLOCK / across * TALL;
    const int left = BLOCK % across * NARROW;
    const int step = THREAD % STAGED;
    float totals[16] = {0.0f};
    for (int position = 0; position < positions; position++) {
        float4 sums[4];
        clear_sums(sums);
        for (int from = 0; from < filters; from += STAGED) {
#pragma unroll 4
            for (int row = THREAD / STAGED; row < TALL; row += THREADS / STAGED) {
                const bool exists = from + step < filters && top + row < cells;
                const int centre = exists ? sources[(top + row + 1) * positions - 1 - position] : -1;
                tall[step * TALL_PITCH + row] = centre >= 0 ? d_sums[centre * filters + from + step] : 0.0f;
            }
            GLOBAL const float* own = model + weights.start + from * weights.pitch + position * depth + left;
            stage_narrow(narrow, own, weights.pitch, filters - from, depth - left);
            multiply_staged(sums, tall, narrow, top + first_row() < cells && left + first_column() < depth);
        }
#pragma unroll
        for (int nth = 0; nth < 16; nth++) totals[nth] += nth_of(sums[nth / 4], nth % 4);
    }
#pragma unroll
    for (int nth = 0; nth < 16; nth++) {
        const int row = top + first_row() + nth / 4;
        const int feature = left + first_column() + nth % 4;
        if (row < cells && feature < depth) d_input[row * depth + feature] = totals[nth];
    }
}
