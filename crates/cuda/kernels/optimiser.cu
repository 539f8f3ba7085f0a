// Clipping and AdamW. The equations are on `AdamW` in the nn crate.

// The threads in each block. Both kernels are launched with the same number of blocks, which is at most this.
constexpr int PARTS = 256;

// The sum of one value from each thread of the block, in a fixed order.
INLINE float block_sum(float value) {
    __shared__ float partial[PARTS];
    partial[threadIdx.x] = value;
    for (int half = PARTS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    __syncthreads();
    return partial[0];
}

KERNEL void __launch_bounds__(PARTS) sum_squares(const float* gradient, int count, float* parts) {
    float sum = 0.0f;
    for (int index = element(); index < count; index += gridDim.x * PARTS) sum += gradient[index] * gradient[index];
    // A loss that is not finite makes the norm so too, and the update is then refused.
    sum = block_sum(sum) + 0.0f * gradient[count];
    if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}

struct AdamW {
    float gradient_scale, max_norm, beta1, beta2, epsilon;
    // 1 - rate * weight_decay;  rate / (1 - beta1^step);  1 / (1 - beta2^step)
    float keep, stride, unbias_square;
};

// Applies and clears `gradient`, whose `count` values are followed by the loss. `outcome` receives the loss and the
// norm.
KERNEL void __launch_bounds__(PARTS) adamw(const AdamW adam, const float* parts, float* gradient, int count,
                                           float* weights, float* means, float* squares, float* outcome) {
    const float norm = sqrtf(block_sum(threadIdx.x < gridDim.x ? parts[threadIdx.x] : 0.0f)) * adam.gradient_scale;
    const float scale = adam.gradient_scale * fminf(adam.max_norm / norm, 1.0f);
    if (element() == 0) outcome[0] = gradient[count], outcome[1] = norm, gradient[count] = 0.0f;
    for (int index = element(); index < count; index += gridDim.x * PARTS) {
        const float g = gradient[index] * scale;
        gradient[index] = 0.0f;
        if (!(norm < 3e38f)) continue;
        const float mean = means[index] = adam.beta1 * means[index] + (1.0f - adam.beta1) * g;
        const float square = squares[index] = adam.beta2 * squares[index] + (1.0f - adam.beta2) * g * g;
        weights[index] =
            adam.keep * weights[index] - adam.stride * mean / (sqrtf(square * adam.unbias_square) + adam.epsilon);
    }
}
