// Draws the padding noise, with the generator that `Noise` in the nn crate defines.

#define NOISE_MODULUS 0x7FFFFFFFu
#define NOISE_MULTIPLIER 48271u
// The draws of one block.
#define BLOCK_DRAWS (16 * THREADS)

// A product of factors below 2^31, as `high` times 2^31 plus `low`.
typedef struct {
    uint high, low;
} Wide;

INLINE Wide wide_product(uint a, uint b) {
    const Wide product = {high_product(2 * a, b), a * b & NOISE_MODULUS};
    return product;
}

// 2^31 is 1 modulo NOISE_MODULUS, so the high bits of a product can be added to the low ones.
INLINE uint modular_product(uint a, uint b) {
    const Wide product = wide_product(a, b);
    const uint sum = product.high + product.low;
    return (sum >> 31) + (sum & NOISE_MODULUS);
}

// The factor that advances the state by this many draws.
INLINE uint multiplier_for(uint draws) {
    uint power = 1;
    for (uint square = NOISE_MULTIPLIER; draws > 0; draws >>= 1) {
        if (draws & 1) power = modular_product(power, square);
        square = modular_product(square, square);
    }
    return power;
}

// The draw `2 state / NOISE_MODULUS - 1`. A level must be exact, so it is rounded in whole numbers.
INLINE float draw_of(uint state, int is_int8) {
    const int numerator = (int)(2 * state - NOISE_MODULUS);
    if (!is_int8) return (float)numerator * (1.0f / 2147483648.0f);
    const Wide scaled = wide_product(127, max(numerator, -numerator));
    const int level = scaled.high + (scaled.high + scaled.low > NOISE_MODULUS / 2 ? 1 : 0);
    return (float)(numerator < 0 ? -level : level);
}

// Each line has `line_blocks`, and three numbers in `table`: its state, and where its draws start and end.
KERNEL(THREADS) draw_noise(GLOBAL const int* table, int line_blocks, int is_int8, GLOBAL float* noise) {
    GLOBAL const int* own = table + BLOCK / line_blocks * 3;
    const int first = BLOCK % line_blocks * BLOCK_DRAWS + THREAD;
    const int end = min(own[2], own[1] + first + BLOCK_DRAWS);
    if (own[1] + first >= end) return;
    const uint leap = multiplier_for(THREADS);
    uint state = modular_product(own[0], multiplier_for(first + 1));
    for (int index = own[1] + first; index < end; index += THREADS) {
        noise[index] = draw_of(state, is_int8);
        state = modular_product(state, leap);
    }
}
