// Shared by all kernels.
//
// No sum depends on the order in which threads run, so equal calls give equal bits. Grids have one dimension. Every
// matrix is dense and row-major, with fewer than 2^31 elements. OpenCL 1.2 cannot pass a pointer into a buffer, so a
// kernel that works on part of one is also told where that part starts.

// The size of a block, unless a kernel says otherwise.
#define THREADS 256

// The number of this thread in the grid.
INLINE int element(void) { return BLOCK * THREADS + THREAD; }

INLINE float4 zero4(void) { return make_float4(0.0f, 0.0f, 0.0f, 0.0f); }

// Lines of one height laid end to end, column after column.
typedef struct {
    int lines;
    int height;
    // Each line's first column, then the total.
    GLOBAL const int* starts;
} Layout;

// The host uploads the fields of a layout as one table.
INLINE Layout read_layout(GLOBAL const int* table) {
    const Layout layout = {table[0], table[1], table + 2};
    return layout;
}

INLINE int line_width(const Layout layout, int line) { return layout.starts[line + 1] - layout.starts[line]; }

// The matrix row of one cell.
INLINE int row_of(const Layout layout, int line, int x, int y) { return (layout.starts[line] + x) * layout.height + y; }

typedef struct {
    int line, x, y;
} Cell;

// The cell in one matrix row.
INLINE Cell locate(const Layout layout, int row) {
    const int column = row / layout.height;
    int line = 0;
    for (int beyond = layout.lines; beyond - line > 1;) {
        const int middle = (line + beyond) / 2;
        if (layout.starts[middle] <= column) line = middle;
        else beyond = middle;
    }
    const Cell cell = {line, column - layout.starts[line], row - column * layout.height};
    return cell;
}

// Where one layer's weights lie in the buffer that holds the whole model.
typedef struct {
    int start;
    // The length of a row, which ends with the bias.
    int pitch;
    // For an int8 model, 4096 values of tanh and then 4096 of the logistic function, at steps of 1/256. For a float
    // model this is 0.
    int tables;
    // For an int8 model, what to multiply each row's sum by.
    int scales;
} Weights;

INLINE float bias_of(GLOBAL const float* model, const Weights weights, int row) {
    return model[weights.start + (row + 1) * weights.pitch - 1];
}

enum Activation { LOGITS, TANH, LOGISTIC, RELU, LINEAR, CLIPPED_RELU };

// Both are within 1e-6 of the true value. A saturated gate's slope is the distance of its value from 1, so one step of
// Newton's method takes the error out of the device's division. The bound on x keeps the divisor finite for that step.
INLINE float logistic(float x) {
    const float divisor = 1.0f + exponential(x < -80.0f ? 80.0f : -x);
    const float guess = quotient(1.0f, divisor);
    return multiply_add(guess, multiply_add(-divisor, guess, 1.0f), guess);
}

INLINE float hyperbolic(float x) { return multiply_add(2.0f, logistic(2.0f * x), -1.0f); }

// The next four functions round exactly as Tesseract does with an int8 model.

INLINE float interpolate(GLOBAL const float* table, float x) {
    const float position = fabs(x) * 256.0f;
    if (!(position < 4095.0f)) return 1.0f;
    const int index = (int)position;
    return table[index] + (table[index + 1] - table[index]) * (position - (float)index);
}

INLINE float int8_hyperbolic(GLOBAL const float* tables, float x) { return copysign(interpolate(tables, x), x); }

INLINE float int8_logistic(GLOBAL const float* tables, float x) {
    const float value = interpolate(tables + 4096, x);
    return x < 0.0f ? 1.0f - value : value;
}

INLINE float int8_level(float x) { return copysign(fmin(floor(fabs(x * 127.0f) + 0.5f), 127.0f), x); }

// The output of one row of weights, given its weighted sum with the bias.
INLINE float activated(float x, int activation, GLOBAL const float* model, const Weights weights, int row) {
    if (weights.tables == 0) {
        if (activation == TANH) return hyperbolic(x);
        if (activation == LOGISTIC) return logistic(x);
        if (activation == CLIPPED_RELU) return fmin(fmax(x, 0.0f), 1.0f);
        return activation == RELU ? fmax(x, 0.0f) : x;
    }
    x *= model[weights.scales + row];
    if (activation == TANH) x = int8_hyperbolic(model + weights.tables, x);
    if (activation == LOGISTIC) x = int8_logistic(model + weights.tables, x);
    if (activation == RELU || activation == CLIPPED_RELU) x = fmax(x, 0.0f);
    return activation == LOGITS ? x : int8_level(x);
}
