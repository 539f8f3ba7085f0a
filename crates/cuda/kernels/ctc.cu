// Softmax, and the CTC loss with its gradient, on logarithms.

constexpr int ROW_THREADS = 32;
constexpr int BLOCK_ROWS = 4;
constexpr float IMPOSSIBLE = -1e30f;

// `probabilities` may be `logits`. `log_totals` receives the logarithm of each row's sum of exponentials.
KERNEL void __launch_bounds__(ROW_THREADS* BLOCK_ROWS)
    softmax(const float* logits, int rows, int classes, float* probabilities, float* log_totals) {
    __shared__ float maxima[BLOCK_ROWS][ROW_THREADS], sums[BLOCK_ROWS][ROW_THREADS];
    const int slot = threadIdx.x / ROW_THREADS, lane = threadIdx.x % ROW_THREADS, row = blockIdx.x * BLOCK_ROWS + slot;
    const int first = row * classes + lane, end = row < rows ? (row + 1) * classes : 0;
    float largest = IMPOSSIBLE, sum = 0.0f;
    for (int index = first; index < end; index += ROW_THREADS) largest = fmaxf(largest, logits[index]);
    maxima[slot][lane] = largest;
    __syncthreads();
    for (int other = 0; other < ROW_THREADS; other++) largest = fmaxf(largest, maxima[slot][other]);
    for (int index = first; index < end; index += ROW_THREADS) sum += __expf(logits[index] - largest);
    sums[slot][lane] = sum;
    __syncthreads();
    float total = 0.0f;
    for (int other = 0; other < ROW_THREADS; other++) total += sums[slot][other];
    for (int index = first; index < end; index += ROW_THREADS)
        probabilities[index] = __fdividef(__expf(logits[index] - largest), total);
    if (lane == 0 && row < rows) log_totals[row] = largest + __logf(total);
}

// The labels of every line with blanks around and between them, and where each line's states and tables begin.
struct Ctc {
    Layout layout;
    const int* codes;
    const int* code_starts;
    // Each line has a table of steps x states for the forward variables, and then one for the backward variables.
    const int* table_starts;
    float* tables;
    const float* logits;
    const float* log_totals;
    int classes;

    INLINE int states(int line) const { return code_starts[line + 1] - code_starts[line]; }
    INLINE float log_p(int row, int code) const { return logits[row * classes + code] - log_totals[row]; }
};

INLINE float log_sum(float a, float b, float c) {
    const float largest = fmaxf(a, fmaxf(b, c));
    return largest + __logf(__expf(a - largest) + __expf(b - largest) + __expf(c - largest));
}

// Two blocks for each line: one runs forward through its steps and states, and the other backward.
KERNEL void ctc_recurse(const Ctc ctc, float* losses) {
    const int line = blockIdx.x / 2, backward = blockIdx.x % 2, way = backward ? -1 : 1;
    const int steps = ctc.layout.width(line), states = ctc.states(line);
    const int* codes = ctc.codes + ctc.code_starts[line];
    float* table = ctc.tables + ctc.table_starts[line] + backward * steps * states;
    for (int step = 0; step < steps; step++) {
        const int time = backward ? steps - 1 - step : step;
        for (int nth = threadIdx.x; nth < states; nth += blockDim.x) {
            const int state = backward ? states - 1 - nth : nth;
            float arriving = nth < 2 ? 0.0f : IMPOSSIBLE;
            if (step > 0) {
                const float* before = table + (time - way) * states + state;
                const bool skips = nth >= 2 && codes[state] != codes[state - 2 * way];
                arriving =
                    log_sum(*before, nth >= 1 ? before[-way] : IMPOSSIBLE, skips ? before[-2 * way] : IMPOSSIBLE);
            }
            table[time * states + state] =
                fmaxf(arriving + ctc.log_p(ctc.layout.row(line, time, 0), codes[state]), IMPOSSIBLE);
        }
        __syncthreads();
    }
    if (!backward && threadIdx.x == 0) {
        const float* last = table + steps * states - 1;
        losses[line] = -log_sum(*last, states > 1 ? last[-1] : IMPOSSIBLE, IMPOSSIBLE);
    }
}

// Subtracts each step's posterior from its probabilities, with a thread for each step. Normalising a step by its own
// total cancels the rounding that the recursions have gathered.
KERNEL void ctc_gradient(const Ctc ctc, int rows, float* gradient) {
    const int row = element();
    if (row >= rows) return;
    const Cell cell = locate(ctc.layout, row);
    const int states = ctc.states(cell.line);
    const int* codes = ctc.codes + ctc.code_starts[cell.line];
    float* alpha = ctc.tables + ctc.table_starts[cell.line] + cell.x * states;
    const float* beta = alpha + ctc.layout.width(cell.line) * states;
    float largest = IMPOSSIBLE, total = 0.0f;
    for (int state = 0; state < states; state++)
        largest = fmaxf(largest, alpha[state] += beta[state] - ctc.log_p(row, codes[state]));
    for (int state = 0; state < states; state++) total += __expf(alpha[state] - largest);
    for (int state = 0; state < states; state++)
        gradient[row * ctc.classes + codes[state]] -= __fdividef(__expf(alpha[state] - largest), total);
}
