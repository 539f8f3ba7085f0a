// Muon's Newton-Schulz iteration, and its change to the weights. The equations are on `Muon` in the nn crate.
//
// The matrices are small, so each launch works on all of them at once. They are the entries of `table` from `first` on.
// X is laid out like the weights.

// One matrix, as the host's table lists it.
typedef struct {
    int start, rows, columns;
    // Where its square matrices, of rows x rows, start in their buffers.
    int square_start;
} MuonMatrix;

INLINE MuonMatrix read_matrix(GLOBAL const int* table, int index) {
    const MuonMatrix matrix = {table[4 * index], table[4 * index + 1], table[4 * index + 2], table[4 * index + 3]};
    return matrix;
}

// X = X / (|X| + epsilon), with a block for each matrix.
KERNEL(THREADS) muon_normalise(GLOBAL const int* table, int first, float epsilon, GLOBAL float* x) {
    SHARED_ARRAY float partial[THREADS];
    const MuonMatrix matrix = read_matrix(table, first + BLOCK);
    const int end = matrix.start + matrix.rows * matrix.columns;
    float sum = 0.0f;
    for (int index = matrix.start + THREAD; index < end; index += THREADS) sum += x[index] * x[index];
    const float factor = 1.0f / (sqrt(block_sum(partial, sum)) + epsilon);
    for (int index = matrix.start + THREAD; index < end; index += THREADS) x[index] *= factor;
}

// The three products of an iteration: A = X X', then P = a I + b A + c A A, then the next X = P X.
enum MuonStage { GRAM, POLYNOMIAL, NEXT_X };

typedef struct {
    float a, b, c;
} Coefficients;

// Computes one stage from its `left` and `right` factors. Each matrix has `tiles` blocks, of which some may be idle.
KERNEL(THREADS) muon_product(GLOBAL const int* table, int first, int tiles, int which, const Coefficients coefficients,
                             GLOBAL const float* left, GLOBAL const float* right, GLOBAL float* result) {
    SHARED_ARRAY float4 a_tile[DEPTH * STAGED_PITCH];
    SHARED_ARRAY float4 b_tile[DEPTH * STAGED_PITCH];
    const MuonMatrix matrix = read_matrix(table, first + BLOCK / tiles);
    const int m = matrix.rows;
    const int n = which == NEXT_X ? matrix.columns : m;
    const int across = (n + TILE - 1) / TILE;
    const int tile_left = BLOCK % tiles % across * TILE;
    const int top = BLOCK % tiles / across * TILE;
    const int k = top >= m ? 0 : which == GRAM ? matrix.columns : m;

    // A tile multiplies by the transpose of its right factor. A is its own transpose.
    const Strides left_strides = {which == GRAM ? matrix.start : matrix.square_start, k, 1};
    const Strides right_strides = {which == POLYNOMIAL ? matrix.square_start : matrix.start,
                                   which == NEXT_X ? 1 : k, which == NEXT_X ? n : 1};
    float4 sums[4];
    multiply_tile(sums, a_tile, b_tile, left, left_strides, right, right_strides, top, tile_left, m, n, 0, k);

    const int start = which == NEXT_X ? matrix.start : matrix.square_start;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float values[4] = {sums[i].x, sums[i].y, sums[i].z, sums[i].w};
#pragma unroll
        for (int j = 0; j < 4; j++) {
            const int row = top + row_in_tile() + i;
            const int column = tile_left + column_in_tile() + j;
            if (row >= m || column >= n) continue;
            const int index = start + row * n + column;
            float value = values[j];
            if (which == POLYNOMIAL) {
                value = coefficients.b * left[index] + coefficients.c * value + (row == column ? coefficients.a : 0.0f);
            }
            result[index] = value;
        }
    }
}

// weights = keep weights - rate scale X, unless the update is refused. Each matrix has `parts` blocks.
KERNEL(THREADS) muon_step(GLOBAL const int* table, int first, int parts, GLOBAL const float* scales, float keep,
                          float rate, GLOBAL const float* outcome, GLOBAL const float* x, GLOBAL float* weights) {
    if (is_refused(outcome[1])) return;
    const int number = first + BLOCK / parts;
    const MuonMatrix matrix = read_matrix(table, number);
    const int end = matrix.start + matrix.rows * matrix.columns;
    const float stride = rate * scales[number];
    for (int index = matrix.start + BLOCK % parts * THREADS + THREAD; index < end; index += parts * THREADS) {
        weights[index] = keep * weights[index] - stride * x[index];
    }
}
