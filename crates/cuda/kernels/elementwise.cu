// Kernels with one thread for each value.

// Adds each column's bias, which ends a row of `weights`, and applies the activation.
KERNEL void activate(float* values, int count, int columns, const float* weights, int inputs, int activation,
                     const Int8 int8) {
    const int index = element(), output = index % columns;
    if (index < count)
        values[index] = activated(values[index] + weights[output * (inputs + 1) + inputs], activation, int8, output);
}

// Takes gradients back through an activation, given its outputs.
KERNEL void activate_backward(float* gradients, const float* outputs, int count, int activation) {
    const int index = element();
    if (index >= count) return;
    const float y = outputs[index];
    gradients[index] *= activation == TANH ? 1.0f - y * y : activation == LOGISTIC ? y - y * y : y > 0.0f ? 1.0f : 0.0f;
}

// Part p is the sum of the rows p, p + parts and so on.
KERNEL void sum_rows(const float* __restrict__ values, int rows, int columns, int parts, float* sums) {
    const int index = element();
    if (index >= parts * columns) return;
    float sum = 0.0f;
    for (int row = index / columns; row < rows; row += parts) sum += values[row * columns + index % columns];
    sums[index] = sum;
}

// As `Mask` in the nn crate, which defines the hash.
struct Mask {
    uint key;
    uint threshold;
    float scale;
};

KERNEL void dropout(float* values, int count, int depth, const Layout layout, const Mask* masks) {
    const int index = element();
    if (index >= count) return;
    const int line = locate(layout, index / depth).line;
    uint hash = masks[line].key + (index - layout.row(line, 0, 0) * depth);
    hash = (hash ^ (hash >> 16)) * 0x9E3779B1u;
    hash = (hash ^ (hash >> 15)) * 0x85EBCA77u;
    values[index] *= (hash ^ (hash >> 16)) < masks[line].threshold ? 0.0f : masks[line].scale;
}

// total += part; part = 0
KERNEL void move_into(float* total, float* part, int count) {
    const int index = element();
    if (index >= count) return;
    total[index] += part[index];
    part[index] = 0.0f;
}
