// The LSTM with its recurrent weights in registers. A block has 4 * size threads, each of which holds the `size`
// weights of one part of one quad. The operand stays in shared memory, and a turn has two barriers.
//
// `resident` gives a block one sequence, so that a batch spreads over as many multiprocessors as it has lines and ways.
// `columns` is for the thousands of short sequences along y, which are bound by memory. It gives a block four at a time,
// and computes their input projections itself, so that those are never stored.

#define LARGEST_RESIDENT 96
#define COLUMN_GROUP 4
// The most inputs that `columns` projects. The weights of the first are in shared memory, of which Apple's GPUs have
// 32 KiB, and those of the others are in registers.
#define SHARED_INPUTS 13
#define HELD_INPUTS 3

// As `fetch` in a forward pass, but it computes the projection, in the same order as `matmul` does.
INLINE Fetched project(const Pass pass, const Sequence sequence, int turn, int unit, SHARED const float4* weights,
                       int pitch, const float4* held) {
    Fetched fetched = nothing_fetched(pass, sequence, turn, unit);
    if (!fetched.exists) return fetched;
    GLOBAL const float* x = pass.input + (sequence.first + turn * sequence.stride) * pass.lstm.inputs;
#pragma unroll 4
    for (int k = 0; k < min(pass.lstm.inputs, SHARED_INPUTS); k++)
        fetched.gates = multiply_add4(weights[k * pitch + unit], x[k], fetched.gates);
#pragma unroll
    for (int k = SHARED_INPUTS; k < SHARED_INPUTS + HELD_INPUTS; k++) {
        if (k < pass.lstm.inputs) fetched.gates = multiply_add4(held[k - SHARED_INPUTS], x[k], fetched.gates);
    }
    return fetched;
}

// `size`, `group` and `projects` are constants, so that the loops over them unroll and `held` becomes registers. All
// sequences of a group must have one length.
INLINE void resident(const Pass pass, const int size, const int group, const bool projects, SHARED float4* operands,
                     SHARED float4* parts, SHARED float4* input_weights) {
    // In a product, a thread computes one part of one quad. In a turn, it is one unit of one member of the group.
    const int part = THREAD % PARTS;
    const int own_quad = THREAD / PARTS;
    const int own_member = THREAD / size;
    const int unit = THREAD % size;
    const bool has_turns = own_member < group;
    // In float4. An odd pitch keeps the parts on different banks.
    const int part_pitch = size / 4 + 1;
    const int operand_pitch = size / 16 * run_pitch(pass);

    float4 held[LARGEST_RESIDENT / 4];
#pragma unroll
    for (int run = 0; run < size / 16; run++) load_run(held + 4 * run, quad_weights(pass, own_quad), run, part);
    const float4 biases = load_biases(pass, unit);
    const int inputs = projects && unit < pass.lstm.units ? pass.lstm.inputs : 0;
    for (int k = own_member; k < min(inputs, SHARED_INPUTS); k += 4) input_weights[k * size + unit] = load_weights(pass, unit, k);
    float4 held_inputs[HELD_INPUTS];
#pragma unroll
    for (int k = SHARED_INPUTS; k < SHARED_INPUTS + HELD_INPUTS; k++)
        held_inputs[k - SHARED_INPUTS] = k < inputs ? load_weights(pass, unit, k) : zero4();
    BARRIER();

    const int stride = BLOCKS / pass.lstm.ways * group;
    for (int first = BLOCK / pass.lstm.ways * group; first < pass.lstm.sequences; first += stride) {
        const int turns = find_sequence(pass, first).length;
        const Sequence sequence = find_sequence(pass, has_turns ? first + own_member : pass.lstm.sequences);
        float carried = 0.0f;
        Fetched fetched = projects ? nothing_fetched(pass, sequence, 0, unit) : fetch(pass, sequence, 0, unit);
        for (int turn = 0; turn < turns; turn++) {
            if (projects) fetched = project(pass, sequence, turn, unit, input_weights, size, held_inputs);
            // These loads have a whole turn in which to arrive.
            const Fetched next = projects ? fetched : fetch(pass, sequence, turn + 1, unit);
            if (turn > 0) {
#pragma unroll
                for (int member = 0; member < group; member++) {
                    SHARED const float4* operand = operands + member * operand_pitch + place_in_run(pass, part);
                    float4 sums = zero4();
#pragma unroll
                    for (int run = 0; run < size / 16; run++)
                        sums = extend_chain(sums, held + 4 * run, operand[run * run_pitch(pass)]);
                    parts[(member * PARTS + part) * part_pitch + own_quad] = sums;
                }
            }
            BARRIER();
            if (has_turns) {
                SHARED const float* own = (SHARED const float*)(parts + own_member * PARTS * part_pitch);
                const float4 recurrent = turn > 0 ? add_chains(own + unit, 4 * part_pitch) : zero4();
                const float4 share = take_turn(pass, sequence, turn, unit, fetched, biases, recurrent, &carried);
                SHARED float* next_operand =
                    (SHARED float*)(operands + own_member * operand_pitch) + operand_index(pass, unit);
                next_operand[0] = share.x;
                if (pass.backward) {
                    next_operand[16] = share.y;
                    next_operand[32] = share.z;
                    next_operand[48] = share.w;
                }
            }
            BARRIER();
            fetched = next;
        }
    }
}

#define RESIDENT_KERNEL(name, size, group, is_backward, projects)                                                   \
    KERNEL(4 * size) name(LSTM_PARAMETERS) {                                                                        \
        SHARED_ARRAY float4 operands[group * (is_backward ? size : size / 4)];                                      \
        SHARED_ARRAY float4 parts[group * PARTS * (size / 4 + 1)];                                                  \
        SHARED_ARRAY float4 input_weights[projects ? SHARED_INPUTS * size : 1];                                     \
        BEGIN_PASS(is_backward);                                                                                    \
        resident(pass, size, group, projects, operands, parts, input_weights);                                      \
    }

// An OpenCL program has only the pair of kernels that its last line asks for.
#define RESIDENT(size)                                                                                              \
    RESIDENT_KERNEL(lstm_resident_##size, size, 1, false, false)                                                    \
    RESIDENT_KERNEL(lstm_resident_##size##_backward, size, 1, true, false)
#define COLUMNS(size)                                                                                               \
    RESIDENT_KERNEL(lstm_columns_##size, size, COLUMN_GROUP, false, true)                                           \
    RESIDENT_KERNEL(lstm_columns_##size##_backward, size, COLUMN_GROUP, true, false)

#ifndef __OPENCL_VERSION__
RESIDENT(32)
RESIDENT(64)
RESIDENT(96)
COLUMNS(48)
COLUMNS(64)
#endif
