// The matrix product for machines without cuBLAS.

constexpr int TILE = 64;
constexpr int DEPTH = 16;
// Each of a block's 256 threads computes this many rows and columns of its tile.
constexpr int PATCH = 4;

// Element (i, j) is at i * row_step + j * column_step.
struct Factor {
    const float* values;
    int row_step;
    int column_step;
};

// Copies rows [first, first + TILE) and columns [from, from + DEPTH) of a factor, with zeros beyond `rows` and `to`.
INLINE void stage(float (&tile)[DEPTH][TILE + PATCH], const Factor factor, int first, int rows, int from, int to) {
    // Neighbouring threads read neighbouring addresses, whichever way the factor lies.
    const bool along_depth = factor.column_step == 1;
#pragma unroll
    for (int turn = 0; turn < TILE * DEPTH / 256; turn++) {
        const uint index = threadIdx.x + 256 * turn;
        const int i = along_depth ? index / DEPTH : index % TILE, k = along_depth ? index % DEPTH : index / TILE;
        const bool inside = first + i < rows && from + k < to;
        tile[k][i] = inside ? factor.values[(first + i) * factor.row_step + (from + k) * factor.column_step] : 0.0f;
    }
}

// result (+)= a b', for a of m x k and b of n x k.
//
// The shared dimension is cut into parts of `part_depth`, and part p goes to result + p * m * pitch. A weight gradient
// has few tiles and a very long shared dimension, and would otherwise leave most of the GPU idle.
KERNEL void __launch_bounds__(256) matmul(const Factor a, const Factor b, float* result, int pitch, int m, int n, int k,
                                          int part_depth, int accumulate) {
    __shared__ __align__(16) float a_tile[DEPTH][TILE + PATCH];
    __shared__ __align__(16) float b_tile[DEPTH][TILE + PATCH];
    const int across = (n + TILE - 1) / TILE, down = (m + TILE - 1) / TILE;
    const int left = blockIdx.x % across * TILE, top = blockIdx.x / across % down * TILE,
              part = blockIdx.x / across / down;
    const int column = threadIdx.x % (TILE / PATCH) * PATCH, row = threadIdx.x / (TILE / PATCH) * PATCH;
    const int end = min(k, (part + 1) * part_depth);
    const bool has_work = top + row < m && left + column < n;

    float sums[PATCH][PATCH] = {};
    for (int from = part * part_depth; from < end; from += DEPTH) {
        stage(a_tile, a, top, m, from, end);
        stage(b_tile, b, left, n, from, end);
        __syncthreads();
        if (has_work) {
#pragma unroll
            for (int step = 0; step < DEPTH; step++) {
                const float4 x = *(const float4*)&a_tile[step][row], y = *(const float4*)&b_tile[step][column];
                const float xs[] = {x.x, x.y, x.z, x.w}, ys[] = {y.x, y.y, y.z, y.w};
#pragma unroll
                for (int i = 0; i < PATCH * PATCH; i++) sums[i / PATCH][i % PATCH] += xs[i / PATCH] * ys[i % PATCH];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int index = 0; index < PATCH * PATCH; index++) {
        const int i = index / PATCH, j = index % PATCH;
        if (top + row + i < m && left + column + j < n) {
            float* out = result + (part * m + top + row + i) * pitch + left + column + j;
            *out = accumulate ? *out + sums[i][j] : sums[i][j];
        }
    }
}

// result += the sum, in order, of `count` dense matrices of rows x columns.
KERNEL void add_parts(const float* __restrict__ parts, int count, int rows, int columns, float* result, int pitch) {
    const int index = element(), size = rows * columns;
    if (index >= size) return;
    float sum = 0.0f;
    for (int part = 0; part < count; part++) sum += parts[part * size + index];
    result[index / columns * pitch + index % columns] += sum;
}

// Makes `result` the dense transpose of a matrix of rows x columns.
KERNEL void transpose(const float* values, int pitch, int rows, int columns, float* result) {
    const int index = element();
    if (index < rows * columns) result[index] = values[index % rows * pitch + index / rows];
}
