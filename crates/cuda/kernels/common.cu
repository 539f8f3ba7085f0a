// Shared by all kernels. tools/ptx.py joins the files of this folder, this one first, into kernels.ptx.
//
// Kernels use only barriers and shared memory: no atomics, so that equal calls give equal bits, and no warp operations.
// Grids have one dimension. Every matrix is dense and row-major, with fewer than 2^31 elements.

#define KERNEL extern "C" __global__
#define INLINE __device__ __forceinline__

typedef unsigned int uint;

// Lines of one height laid end to end, column after column. `starts` has each line's first column, then the total.
struct Layout {
    const int* starts;
    int lines;
    int height;

    INLINE int width(int line) const { return starts[line + 1] - starts[line]; }
    INLINE int row(int line, int x, int y) const { return (starts[line] + x) * height + y; }
};

struct Cell {
    int line, x, y;
};

INLINE Cell locate(const Layout layout, int row) {
    const int column = row / layout.height;
    int line = 0;
    for (int beyond = layout.lines; beyond - line > 1;) {
        const int middle = (line + beyond) / 2;
        if (layout.starts[middle] <= column) line = middle;
        else beyond = middle;
    }
    return {line, column - layout.starts[line], row - column * layout.height};
}

// The number of this thread in the grid.
INLINE int element() { return blockIdx.x * blockDim.x + threadIdx.x; }

enum Activation { LOGITS, TANH, LOGISTIC, RELU, LINEAR };

// Both are within 1e-6 of the true value, and reach their limits exactly.
INLINE float logistic(float x) { return __fdividef(1.0f, 1.0f + __expf(-x)); }
INLINE float hyperbolic(float x) { return 2.0f * logistic(2.0f * x) - 1.0f; }

// What an int8 model needs in order to match Tesseract to the bit. For a float model, `scales` is null.
// The intrinsics keep the compiler from fusing operations that Tesseract rounds one by one.
struct Int8 {
    // For each output, what to multiply its sum by.
    const float* scales;
    // 4096 values of tanh, then 4096 of the logistic function, at steps of 1/256.
    const float* tables;

    INLINE float interpolate(int table, float x) const {
        const float position = __fmul_rn(fabsf(x), 256.0f);
        if (!(position < 4095.0f)) return 1.0f;
        const int index = (int)position;
        const float* pair = tables + table * 4096 + index;
        return __fadd_rn(pair[0], __fmul_rn(__fsub_rn(pair[1], pair[0]), __fsub_rn(position, (float)index)));
    }

    INLINE float hyperbolic(float x) const { return copysignf(interpolate(0, x), x); }

    INLINE float logistic(float x) const {
        const float value = interpolate(1, x);
        return x < 0.0f ? __fsub_rn(1.0f, value) : value;
    }

    INLINE static float level(float x) {
        return copysignf(fminf(floorf(__fadd_rn(fabsf(__fmul_rn(x, 127.0f)), 0.5f)), 127.0f), x);
    }
};

// The value of one output, given its weighted sum with the bias.
INLINE float activated(float x, int activation, const Int8 int8, int output) {
    const bool exact = int8.scales != nullptr;
    if (exact) x = __fmul_rn(x, int8.scales[output]);
    if (activation == TANH) x = exact ? int8.hyperbolic(x) : hyperbolic(x);
    if (activation == LOGISTIC) x = exact ? int8.logistic(x) : logistic(x);
    if (activation == RELU) x = fmaxf(x, 0.0f);
    return exact && activation != LOGITS ? Int8::level(x) : x;
}
