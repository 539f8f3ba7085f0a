// The LSTM as two persistent kernels. A block takes GROUP sequences from their first step to their last, so that each
// recurrent weight that it fetches is used GROUP times. The equations are on `Lstm` in the nn crate.

constexpr int GROUP = 4;
// The units that shared memory holds at once. A larger layer is passed through it in pieces.
constexpr int PIECE = 512;
constexpr float CELL_LIMIT = 100.0f;

struct Lstm {
    Layout layout;
    int units;
    int along_y;
    int reversed;
    int summarise;
    // Where this direction's units lie in the layer's output.
    int offset;
    int pitch;
};

// A row or column of a line, as rows of the input. One beyond the last has length 0.
struct Sequence {
    int first, stride, length;

    INLINE int cell(int time) const { return first + time * stride; }
};

// Finds this block's sequences, and returns the length of the longest.
INLINE int find_sequences(const Lstm lstm, Sequence (&group)[GROUP]) {
    if (threadIdx.x < GROUP) {
        const Layout layout = lstm.layout;
        const int number = blockIdx.x * GROUP + threadIdx.x, line = number / layout.height;
        Sequence own = {0, 0, 0};
        if (lstm.along_y && number < layout.starts[layout.lines]) own = {number * layout.height, 1, layout.height};
        if (!lstm.along_y && line < layout.lines)
            own = {layout.row(line, 0, number % layout.height), layout.height, layout.width(line)};
        if (lstm.reversed) own = {own.cell(own.length - 1), -own.stride, own.length};
        group[threadIdx.x] = own;
    }
    __syncthreads();
    return max(max(group[0].length, group[1].length), max(group[2].length, group[3].length));
}

// The index in the output of one unit at one time, or -1 if that step is not kept.
INLINE int output_index(const Lstm lstm, const Sequence sequence, int time, int unit) {
    if (lstm.summarise && time + 1 < sequence.length) return -1;
    return (lstm.summarise ? sequence.first / sequence.length : sequence.cell(time)) * lstm.pitch + lstm.offset + unit;
}

// For each unit of a piece, its value in each of the group's sequences.
extern __shared__ float4 operand[];

// For each sequence, the sum over k < depth of values[k] * weights[k * pitch].
INLINE void recurrent_sums(float (&sums)[GROUP], const float4* values, const float* __restrict__ weights, int pitch,
                           int depth) {
#pragma unroll 8
    for (int k = 0; k < depth; k++) {
        const float weight = __ldg(weights + k * pitch);
        const float4 value = values[k];
        sums[0] += weight * value.x, sums[1] += weight * value.y, sums[2] += weight * value.z,
            sums[3] += weight * value.w;
    }
}

// `gates` comes in holding each cell's input projection, and leaves holding g, i, f and o. `recurrent` has a row of
// 4 * units weights for each unit, and then the biases. `previous` receives [h of the step before, 1] for each cell.
KERNEL void __launch_bounds__(1024) lstm(const Lstm lstm, const float* __restrict__ recurrent, const Int8 int8,
                                         float* gates, float* cells, float* previous, float* output) {
    __shared__ Sequence group[GROUP];
    const int steps = find_sequences(lstm, group), units = lstm.units;
    const bool exact = int8.scales != nullptr;
    for (int time = 0; time < steps; time++) {
        for (int from = 0; time > 0 && from < units; from += PIECE) {
            const int depth = min(PIECE, units - from);
            for (int index = threadIdx.x; index < GROUP * depth; index += blockDim.x) {
                const Sequence sequence = group[index % GROUP];
                ((float*)operand)[index] =
                    time < sequence.length ? previous[sequence.cell(time) * (units + 1) + from + index / GROUP] : 0.0f;
            }
            __syncthreads();
            for (int column = threadIdx.x; column < 4 * units; column += blockDim.x) {
                float sums[GROUP] = {};
                recurrent_sums(sums, operand, recurrent + from * 4 * units + column, 4 * units, depth);
#pragma unroll
                for (int s = 0; s < GROUP; s++) {
                    if (time < group[s].length) gates[group[s].cell(time) * 4 * units + column] += sums[s];
                }
            }
            __syncthreads();
        }
        for (int index = threadIdx.x; index < GROUP * units; index += blockDim.x) {
            const Sequence sequence = group[index / units];
            if (time >= sequence.length) continue;
            const int unit = index % units, cell = sequence.cell(time);
            float gate[4];
#pragma unroll
            for (int which = 0; which < 4; which++) {
                const int column = which * units + unit;
                float x = gates[cell * 4 * units + column] + recurrent[4 * units * units + column];
                if (exact) x = __fmul_rn(x, int8.scales[column]);
                gate[which] = which == 0 ? (exact ? int8.hyperbolic(x) : hyperbolic(x))
                                         : (exact ? int8.logistic(x) : logistic(x));
                gates[cell * 4 * units + column] = gate[which];
            }
            const float before = time > 0 ? cells[sequence.cell(time - 1) * units + unit] : 0.0f;
            const float c = fminf(
                fmaxf(__fadd_rn(__fmul_rn(before, gate[2]), __fmul_rn(gate[0], gate[1])), -CELL_LIMIT), CELL_LIMIT);
            const float h = exact ? Int8::level(__fmul_rn(int8.hyperbolic(c), gate[3])) : hyperbolic(c) * gate[3];
            cells[cell * units + unit] = c;
            if (time == 0) previous[cell * (units + 1) + unit] = 0.0f;
            if (unit == 0) previous[cell * (units + 1) + units] = 1.0f;
            if (time + 1 < sequence.length) previous[sequence.cell(time + 1) * (units + 1) + unit] = h;
            const int kept = output_index(lstm, sequence, time, unit);
            if (kept >= 0) output[kept] = h;
        }
        __syncthreads();
    }
}

// Replaces `gates` with the gradients at their sums. `recurrent` has a row of `pitch` floats for each gate of each
// unit. `carried` has five rows of `units` for each sequence: the gradient at h through each gate, and then that at c.
KERNEL void __launch_bounds__(1024)
    lstm_backward(const Lstm lstm, const float* __restrict__ recurrent, int pitch, float* gates, const float* cells,
                  const float* d_output, float* carried) {
    __shared__ Sequence group[GROUP];
    const int steps = find_sequences(lstm, group), units = lstm.units;
    carried += blockIdx.x * GROUP * 5 * units;
    for (int time = steps - 1; time >= 0; time--) {
        for (int index = threadIdx.x; index < GROUP * units; index += blockDim.x) {
            const Sequence sequence = group[index / units];
            if (time >= sequence.length) continue;
            const int unit = index % units, cell = sequence.cell(time), kept = output_index(lstm, sequence, time, unit);
            float *gate = gates + cell * 4 * units + unit, *later = carried + index / units * 5 * units + unit;
            const float g = gate[0], i = gate[units], f = gate[2 * units], o = gate[3 * units];
            const float c = cells[cell * units + unit],
                        before = time > 0 ? cells[sequence.cell(time - 1) * units + unit] : 0.0f;
            float dh = kept >= 0 ? d_output[kept] : 0.0f, dc = 0.0f;
            if (time + 1 < sequence.length)
                dh += later[0] + later[units] + later[2 * units] + later[3 * units], dc = later[4 * units];
            const float squashed = hyperbolic(c);
            dc = fabsf(c) < CELL_LIMIT ? dc + dh * o * (1.0f - squashed * squashed) : 0.0f;
            later[4 * units] = dc * f;
            gate[0] = dc * i * (1.0f - g * g);
            gate[units] = dc * g * (i - i * i);
            gate[2 * units] = dc * before * (f - f * f);
            gate[3 * units] = dh * squashed * (o - o * o);
        }
        __syncthreads();
        for (int from = 0; time > 0 && from < units; from += PIECE) {
            const int depth = min(PIECE, units - from);
            for (int index = threadIdx.x; index < 4 * depth * GROUP; index += blockDim.x) {
                const Sequence sequence = group[index % GROUP];
                const int column = index / GROUP / depth * units + from + index / GROUP % depth;
                ((float*)operand)[index] =
                    time < sequence.length ? gates[sequence.cell(time) * 4 * units + column] : 0.0f;
            }
            __syncthreads();
            for (int column = threadIdx.x; column < 4 * units; column += blockDim.x) {
                const int which = column / units;
                float sums[GROUP] = {};
                recurrent_sums(sums, operand + which * depth,
                               recurrent + (which * units + from) * pitch + column % units, pitch, depth);
#pragma unroll
                for (int s = 0; s < GROUP; s++) {
                    float* later = carried + s * 5 * units + column;
                    *later = from == 0 ? sums[s] : *later + sums[s];
                }
            }
            __syncthreads();
        }
    }
}
