// Softmax, and the CTC loss with its gradient, on logarithms.

// The threads of a block, and those of them that share one row of the softmax.
#define CTC_THREADS 128
#define ROW_THREADS 32
#define IMPOSSIBLE (-1e30f)

// `probabilities` may be `logits`. `log_totals` receives the logarithm of each row's sum of exponentials.
KERNEL(CTC_THREADS) softmax(GLOBAL const float* logits, int rows, int classes, GLOBAL float* probabilities,
                            GLOBAL float* log_totals) {
    SHARED_ARRAY float maxima[CTC_THREADS];
    SHARED_ARRAY float sums[CTC_THREADS];
    const int row = (BLOCK * CTC_THREADS + THREAD) / ROW_THREADS;
    const int lane = THREAD % ROW_THREADS;
    const int first = row * classes + lane;
    const int end = row < rows ? (row + 1) * classes : 0;

    float largest = IMPOSSIBLE;
    for (int index = first; index < end; index += ROW_THREADS) largest = fmax(largest, logits[index]);
    maxima[THREAD] = largest;
    BARRIER();
    for (int other = 0; other < ROW_THREADS; other++) largest = fmax(largest, maxima[THREAD - lane + other]);

    float sum = 0.0f;
    for (int index = first; index < end; index += ROW_THREADS) sum += exponential(logits[index] - largest);
    sums[THREAD] = sum;
    BARRIER();
    float total = 0.0f;
    for (int other = 0; other < ROW_THREADS; other++) total += sums[THREAD - lane + other];

    for (int index = first; index < end; index += ROW_THREADS)
        probabilities[index] = quotient(exponential(logits[index] - largest), total);
    if (lane == 0 && row < rows) log_totals[row] = largest + logarithm(total);
}

// One line's labels, with blanks around and between them.
typedef struct {
    int states;
    GLOBAL const int* codes;
    // Where its table of steps x states for the forward variables starts. That for the backward variables follows.
    int table;
} Labels;

// `labels` holds three numbers for each line, which are its states and where its codes and its table start, and then
// the codes.
INLINE Labels read_labels(GLOBAL const int* labels, int line) {
    const Labels own = {labels[3 * line], labels + labels[3 * line + 1], labels[3 * line + 2]};
    return own;
}

INLINE float log_sum(float a, float b, float c) {
    const float largest = fmax(a, fmax(b, c));
    return largest + logarithm(exponential(a - largest) + exponential(b - largest) + exponential(c - largest));
}

// Two blocks for each line: one runs forward through its steps and states, and the other backward.
KERNEL(CTC_THREADS) ctc_recurse(GLOBAL const int* layout_table, GLOBAL const int* all_labels, GLOBAL float* tables,
                                GLOBAL const float* logits, GLOBAL const float* log_totals, int classes,
                                GLOBAL float* losses) {
    const Layout layout = read_layout(layout_table);
    const int line = BLOCK / 2;
    const int backward = BLOCK % 2;
    const int way = backward ? -1 : 1;
    const Labels labels = read_labels(all_labels, line);
    const int states = labels.states;
    const int steps = line_width(layout, line);
    const int first_row = row_of(layout, line, 0, 0);
    GLOBAL float* table = tables + labels.table + backward * steps * states;

    for (int turn = 0; turn < steps; turn++) {
        const int time = backward ? steps - 1 - turn : turn;
        const int row = first_row + time;
        for (int nth = THREAD; nth < states; nth += CTC_THREADS) {
            const int state = backward ? states - 1 - nth : nth;
            const float emitted = logits[row * classes + labels.codes[state]] - log_totals[row];
            float arriving = nth < 2 ? 0.0f : IMPOSSIBLE;
            if (turn > 0) {
                GLOBAL const float* before = table + (time - way) * states + state;
                const bool skips = nth >= 2 && labels.codes[state] != labels.codes[state - 2 * way];
                arriving =
                    log_sum(*before, nth >= 1 ? before[-way] : IMPOSSIBLE, skips ? before[-2 * way] : IMPOSSIBLE);
            }
            table[time * states + state] = fmax(arriving + emitted, IMPOSSIBLE);
        }
        GLOBAL_BARRIER();
    }
    if (!backward && THREAD == 0) {
        GLOBAL const float* last = table + steps * states - 1;
        losses[line] = -log_sum(*last, states > 1 ? last[-1] : IMPOSSIBLE, IMPOSSIBLE);
    }
}

// Subtracts each step's posterior from its probabilities, with a thread for each step. Normalising a step by its own
// total cancels the rounding that the recursions have gathered.
KERNEL(ROW_THREADS) ctc_gradient(GLOBAL const int* layout_table, GLOBAL const int* all_labels, GLOBAL float* tables,
                                 GLOBAL const float* logits, GLOBAL const float* log_totals, int classes, int rows,
                                 GLOBAL float* gradient) {
    const int row = BLOCK * ROW_THREADS + THREAD;
    if (row >= rows) return;
    const Layout layout = read_layout(layout_table);
    const Cell cell = locate(layout, row);
    const Labels labels = read_labels(all_labels, cell.line);
    GLOBAL float* alpha = tables + labels.table + cell.x * labels.states;
    GLOBAL const float* beta = alpha + line_width(layout, cell.line) * labels.states;

    float largest = IMPOSSIBLE;
    for (int state = 0; state < labels.states; state++) {
        alpha[state] += beta[state] - (logits[row * classes + labels.codes[state]] - log_totals[row]);
        largest = fmax(largest, alpha[state]);
    }
    float total = 0.0f;
    for (int state = 0; state < labels.states; state++) total += exponential(alpha[state] - largest);
    for (int state = 0; state < labels.states; state++)
        gradient[row * classes + labels.codes[state]] -= quotient(exponential(alpha[state] - largest), total);
}
