// Clipping, AdamW, and Muon's momentum. The equations are on `AdamW` and `Muon` in the nn crate.
//
// Both kernels are launched with the same number of blocks, which is at most THREADS.

// The sum of one value from each thread of the block, in a fixed order.
INLINE float block_sum(SHARED float* partial, float value) {
    partial[THREAD] = value;
    BARRIER();
    for (int reach = THREADS / 2; reach > 0; reach /= 2) {
        if (THREAD < reach) partial[THREAD] += partial[THREAD + reach];
        BARRIER();
    }
    return partial[0];
}

// The `count` values of `gradient` are followed by the loss.
KERNEL(THREADS) sum_squares(GLOBAL const float* gradient, int count, GLOBAL float* parts) {
    SHARED_ARRAY float partial[THREADS];
    float sum = 0.0f;
    for (int index = element(); index < count; index += BLOCKS * THREADS) sum += gradient[index] * gradient[index];
    // A loss that is not finite makes the norm so too, and the update is then refused.
    sum = block_sum(partial, sum) + 0.0f * gradient[count];
    if (THREAD == 0) parts[BLOCK] = sum;
}

// An update is refused unless the norm of its gradient is finite.
INLINE bool is_refused(float norm) { return !(norm < 3e38f); }

typedef struct {
    float gradient_scale, max_norm, beta1, beta2, epsilon;
    // 1 - rate * weight_decay;  rate / (1 - beta1^step);  1 / (1 - beta2^step)
    float keep, stride, unbias_square;
} AdamW;

// Applies and clears `gradient`. The loss and the norm go to `outcome`.
//
// The weights in [muon_start, muon_end) are left to `orthogonalise.c`, for which this sets `directions`.
KERNEL(THREADS) adamw(const AdamW adam, GLOBAL const float* parts, GLOBAL float* gradient, int count,
                      GLOBAL float* weights, GLOBAL float* means, GLOBAL float* squares, GLOBAL float* outcome,
                      int muon_start, int muon_end, GLOBAL float* directions) {
    SHARED_ARRAY float partial[THREADS];
    const float norm = sqrt(block_sum(partial, THREAD < BLOCKS ? parts[THREAD] : 0.0f)) * adam.gradient_scale;
    const float scale = adam.gradient_scale * fmin(adam.max_norm / norm, 1.0f);
    if (element() == 0) {
        outcome[0] = gradient[count];
        outcome[1] = norm;
        gradient[count] = 0.0f;
    }
    for (int index = element(); index < count; index += BLOCKS * THREADS) {
        const float g = gradient[index] * scale;
        gradient[index] = 0.0f;
        if (is_refused(norm)) continue;
        const float mean = adam.beta1 * means[index] + (1.0f - adam.beta1) * g;
        means[index] = mean;
        if (index >= muon_start && index < muon_end) {
            directions[index] = adam.beta1 * mean + (1.0f - adam.beta1) * g;
            continue;
        }
        const float square = adam.beta2 * squares[index] + (1.0f - adam.beta2) * g * g;
        squares[index] = square;
        weights[index] =
            adam.keep * weights[index] - adam.stride * mean / (sqrt(square * adam.unbias_square) + adam.epsilon);
    }
}
