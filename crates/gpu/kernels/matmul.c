// The matrix product for devices without cuBLAS.

// A block computes a square tile of the result, from this much of the shared dimension at a time.
#define TILE 64
#define DEPTH 16
// Each thread computes four rows and four columns, so a row of the tile is this many float4.
#define QUADS (TILE / 4)
// One more keeps threads that store down a column of a staged tile on different banks.
#define STAGED_PITCH (QUADS + 1)

// Element (i, j) is at start + i * row_step + j * column_step.
typedef struct {
    int start, row_step, column_step;
} Strides;

// Copies rows [first, first + TILE) and columns [from, from + DEPTH) of a factor, with zeros beyond `rows` and `to`.
INLINE void stage(SHARED float* tile, GLOBAL const float* values, const Strides strides, int first, int rows, int from,
                  int to) {
    // Neighbouring threads read neighbouring addresses, whichever way the factor lies.
    const bool along_depth = strides.column_step == 1;
#pragma unroll
    for (int turn = 0; turn < TILE * DEPTH / THREADS; turn++) {
        const uint index = THREAD + THREADS * turn;
        const int i = along_depth ? index / DEPTH : index % TILE;
        const int k = along_depth ? index % DEPTH : index / TILE;
        const int place = strides.start + (first + i) * strides.row_step + (from + k) * strides.column_step;
        tile[k * 4 * STAGED_PITCH + i] = first + i < rows && from + k < to ? values[place] : 0.0f;
    }
}

// Sets or adds to the first `count` of four values.
INLINE void store_quad(GLOBAL float* to, float4 sums, int count, int accumulate) {
    const float values[4] = {sums.x, sums.y, sums.z, sums.w};
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (j < count) to[j] = accumulate ? to[j] + values[j] : values[j];
    }
}

// The first row and the first column of the 4 x 4 elements that this thread computes, within its block's tile.
INLINE int row_in_tile(void) { return THREAD / QUADS * 4; }
INLINE int column_in_tile(void) { return THREAD % QUADS * 4; }

// Sets `sums` to this thread's elements of a b', for a of m x k and b of n x k, summed over k in [first, end). The
// block's tile starts at row `top` and column `left`. Each element is one chain of `multiply_add` from 0, in order of k.
INLINE void multiply_tile(float4* sums, SHARED float4* a_tile, SHARED float4* b_tile, GLOBAL const float* a,
                          const Strides a_strides, GLOBAL const float* b, const Strides b_strides, int top, int left,
                          int m, int n, int first, int end) {
#pragma unroll
    for (int i = 0; i < 4; i++) sums[i] = zero4();
    for (int from = first; from < end; from += DEPTH) {
        stage((SHARED float*)a_tile, a, a_strides, top, m, from, end);
        stage((SHARED float*)b_tile, b, b_strides, left, n, from, end);
        BARRIER();
        if (top + row_in_tile() < m && left + column_in_tile() < n) {
#pragma unroll
            for (int depth = 0; depth < DEPTH; depth++) {
                const float4 x = a_tile[depth * STAGED_PITCH + THREAD / QUADS];
                const float4 y = b_tile[depth * STAGED_PITCH + THREAD % QUADS];
                sums[0] = multiply_add4(y, x.x, sums[0]);
                sums[1] = multiply_add4(y, x.y, sums[1]);
                sums[2] = multiply_add4(y, x.z, sums[2]);
                sums[3] = multiply_add4(y, x.w, sums[3]);
            }
        }
        BARRIER();
    }
}

// result (+)= a b', for a of m x k and b of n x k.
//
// The shared dimension is cut into parts of `part_depth`, and part p goes to the rows from p * m. A weight gradient has
// few tiles and a very long shared dimension, and would otherwise leave most of the GPU idle.
KERNEL(THREADS) matmul(GLOBAL const float* a, const Strides a_strides, GLOBAL const float* b, const Strides b_strides,
                       GLOBAL float* result, int start, int pitch, int m, int n, int k, int part_depth,
                       int accumulate) {
    SHARED_ARRAY float4 a_tile[DEPTH * STAGED_PITCH];
    SHARED_ARRAY float4 b_tile[DEPTH * STAGED_PITCH];
    const int across = (n + TILE - 1) / TILE;
    const int down = (m + TILE - 1) / TILE;
    const int left = BLOCK % across * TILE;
    const int top = BLOCK / across % down * TILE;
    const int part = BLOCK / across / down;
    const int end = min(k, (part + 1) * part_depth);
    float4 sums[4];
    multiply_tile(sums, a_tile, b_tile, a, a_strides, b, b_strides, top, left, m, n, part * part_depth, end);

    const int row = top + row_in_tile();
    const int column = left + column_in_tile();
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (row + i < m) store_quad(result + start + (part * m + row + i) * pitch + column, sums[i], n - column, accumulate);
    }
}

// result += the sum, in order, of `count` dense matrices of rows x columns.
KERNEL(THREADS) add_parts(GLOBAL const float* parts, int count, int rows, int columns, GLOBAL float* result, int start,
                          int pitch) {
    const int index = element();
    const int size = rows * columns;
    if (index >= size) return;
    float sum = 0.0f;
#pragma unroll 16
    for (int part = 0; part < count; part++) sum += parts[part * size + index];
    result[start + index / columns * pitch + index % columns] += sum;
}
