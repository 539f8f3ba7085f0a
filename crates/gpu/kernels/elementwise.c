// Kernels with one thread for each value.

// Adds each column's bias, and applies the activation.
KERNEL(THREADS) activate(GLOBAL float* values, int count, int columns, GLOBAL const float* model, const Weights weights,
                         int activation) {
    const int index = element();
    if (index >= count) return;
    const int output = index % columns;
    values[index] = activated(values[index] + bias_of(model, weights, output), activation, model, weights, output);
}

// Takes gradients back through an activation, given its outputs.
KERNEL(THREADS) activate_backward(GLOBAL float* gradients, GLOBAL const float* outputs, int count, int activation) {
    const int index = element();
    if (index >= count) return;
    const float y = outputs[index];
    if (activation == TANH) gradients[index] *= 1.0f - y * y;
    else if (activation == LOGISTIC) gradients[index] *= y - y * y;
    else if (activation == CLIPPED_RELU) gradients[index] *= y > 0.0f && y < 1.0f ? 1.0f : 0.0f;
    else gradients[index] *= y > 0.0f ? 1.0f : 0.0f;
}

// Part p is the sum of the rows p, p + parts and so on.
KERNEL(THREADS) sum_rows(GLOBAL const float* values, int rows, int columns, int parts, GLOBAL float* sums) {
    const int index = element();
    if (index >= parts * columns) return;
    float sum = 0.0f;
    for (int row = index / columns; row < rows; row += parts) sum += values[row * columns + index % columns];
    sums[index] = sum;
}

// The gradient of a map's loss. Part p of the loss is that of the logits p, p + parts and so on.
KERNEL(THREADS) cross_entropy(GLOBAL const float* logits, GLOBAL const float* targets, int count, int parts,
                              GLOBAL float* gradients, GLOBAL float* losses) {
    const int part = element();
    if (part >= parts) return;
    float loss = 0.0f;
    for (int index = part; index < count; index += parts) {
        const float logit = logits[index], target = targets[2 * index], weight = targets[2 * index + 1];
        const float small = exponential(logit < 0.0f ? logit : 0.0f - logit);
        gradients[index] = weight * (quotient(logit < 0.0f ? small : 1.0f, 1.0f + small) - target);
        loss += weight * (fmax(logit, 0.0f) + logarithm(1.0f + small) - target * logit);
    }
    losses[part] = loss;
}

// As `Mask` in the nn crate, which defines the hash.
typedef struct {
    uint key;
    uint threshold;
    float scale;
} Mask;

KERNEL(THREADS) dropout(GLOBAL float* values, int count, int depth, GLOBAL const int* table, GLOBAL const Mask* masks) {
    const int index = element();
    if (index >= count) return;
    const Layout layout = read_layout(table);
    const int line = locate(layout, index / depth).line;
    uint hash = masks[line].key + (index - row_of(layout, line, 0, 0) * depth);
    hash = (hash ^ (hash >> 16)) * 0x9E3779B1u;
    hash = (hash ^ (hash >> 15)) * 0x85EBCA77u;
    values[index] *= (hash ^ (hash >> 16)) < masks[line].threshold ? 0.0f : masks[line].scale;
}

// total += part; part = 0
KERNEL(THREADS) move_into(GLOBAL float* total, GLOBAL float* part, int count) {
    const int index = element();
    if (index >= count) return;
    total[index] += part[index];
    part[index] = 0.0f;
}
