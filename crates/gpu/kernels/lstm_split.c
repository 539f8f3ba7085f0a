// The LSTM for layers whose weights fit on no multiprocessor. Each block has a few quads of one way, and its weights
// serve many sequences. Every turn needs the results of all blocks from the turn before. A sequence that has ended
// costs nothing.
//
// In the narrow kernels a block has one quad, and a thread one sequence. The wide ones have half as many blocks, so
// that those of a large layer fit on a small GPU together, and a thread uses each weight for four sequences.
//
// The stepwise kernels are launched once for each turn, which any device can do. The cooperative ones are launched
// once, keep as many weights as fit in shared memory, and have all blocks wait for each other between turns. That needs
// CUDA's promise that they all run at the same time.

#define SPLIT_THREADS 128
#define WIDE_QUADS 2
#define WIDE_MEMBERS 4
// The float4 from the parts of one quad of one sequence to the next. An odd number keeps them on different banks.
#define PARTS_PITCH (PARTS + 1)
// The float4 of one quad's weights for one run.
#define RUN_WEIGHTS (4 * PARTS)

INLINE int first_quad(const Pass pass, const int quads) {
    return BLOCK / pass.lstm.ways % (pass.lstm.padded / 4 / quads) * quads;
}

// Takes the chains of `members` sequences through one run.
INLINE void extend_chains(const Pass pass, float4* sums, const int members, const float4* weights, const int* slots,
                          int turn, int run) {
#pragma unroll
    for (int member = 0; member < members; member++) {
        GLOBAL const float4* operand = stored_operand(pass, slots[member], turn, THREAD % PARTS);
        sums[member] = extend_chain(sums[member], weights, operand[run * run_pitch(pass)]);
    }
}

// Computes this thread's part of one quad, for `members` sequences from `first` on. The weights of the first
// `kept_runs` are in `kept`. The parts of one sequence go `pitch` after those of the one before.
INLINE void multiply_part(const Pass pass, int turn, int own_quad, int first, const int members,
                          SHARED const float4* kept, int kept_runs, SHARED float4* parts, const int pitch) {
    int slots[WIDE_MEMBERS];
    int running = -1;
#pragma unroll
    for (int member = 0; member < members; member++) {
        slots[member] = turn < find_sequence(pass, first + member).length ? first + member : -1;
        running = max(running, slots[member]);
    }
    if (running < 0) return;
    // A sequence that has ended has no operand, so its place repeats one that is running.
    float4 sums[WIDE_MEMBERS];
#pragma unroll
    for (int member = 0; member < members; member++) {
        if (slots[member] < 0) slots[member] = running;
        sums[member] = zero4();
    }

    const int part = THREAD % PARTS;
    float4 weights[4];
#pragma unroll 2
    for (int run = 0; run < kept_runs; run++) {
#pragma unroll
        for (int value = 0; value < 4; value++) weights[value] = kept[run * RUN_WEIGHTS + value * PARTS + part];
        extend_chains(pass, sums, members, weights, slots, turn, run);
    }
#pragma unroll 2
    for (int run = kept_runs; run < pass.lstm.padded / 16; run++) {
        load_run(weights, quad_weights(pass, own_quad), run, part);
        extend_chains(pass, sums, members, weights, slots, turn, run);
    }
#pragma unroll
    for (int member = 0; member < members; member++) parts[member * pitch + part] = sums[member];
}

// One turn of this block's `quads`, with `members` sequences for each thread. Both are constants. The grid may have
// several teams, each with blocks for all quads of every way, and the teams share out the sequences.
INLINE void split_turn(const Pass pass, int turn, const int quads, const int members, SHARED const float4* kept,
                       int kept_runs, SHARED float4* parts) {
    const int group = SPLIT_THREADS / PARTS / quads * members;
    const int team_blocks = pass.lstm.ways * (pass.lstm.padded / 4 / quads);
    // In the product, a thread computes one part of one quad.
    const int product_quad = THREAD / PARTS % quads;
    const int product_member = THREAD / PARTS / quads * members;
    // The first threads then each take the turn of one unit of one sequence.
    const int own_member = THREAD / (4 * quads);
    const int unit = 4 * first_quad(pass, quads) + THREAD % (4 * quads);

    for (int first = BLOCK / team_blocks * group; first < pass.lstm.sequences; first += BLOCKS / team_blocks * group) {
        const int own_slot = first + own_member;
        const Sequence sequence = find_sequence(pass, own_member < group ? own_slot : pass.lstm.sequences);
        const bool is_busy = turn < sequence.length;
        const Fetched fetched = fetch(pass, sequence, turn, unit);
        const float4 biases = is_busy ? load_biases(pass, unit) : zero4();
        float carried = is_busy ? stored_carry(pass, own_slot, turn, unit) : 0.0f;
        if (turn > 0) {
            multiply_part(pass, turn, first_quad(pass, quads) + product_quad, first + product_member, members,
                          kept + product_quad * kept_runs * RUN_WEIGHTS, kept_runs,
                          parts + (product_member * quads + product_quad) * PARTS_PITCH, quads * PARTS_PITCH);
        }
        BARRIER();
        if (is_busy) {
            SHARED const float* own = (SHARED const float*)(parts + THREAD / 4 * PARTS_PITCH);
            const float4 recurrent = turn > 0 ? add_chains(own + THREAD % 4, 4) : zero4();
            const float4 share = take_turn(pass, sequence, turn, unit, fetched, biases, recurrent, &carried);
            store_turn(pass, own_slot, turn, unit, share, carried);
        }
        BARRIER();
    }
}

#define STEPWISE(kind, name, is_backward, quads, members)                                                           \
    kind(SPLIT_THREADS) name(LSTM_PARAMETERS, int turn) {                                                           \
        SHARED_ARRAY float4 parts[SPLIT_THREADS / PARTS * members * PARTS_PITCH];                                   \
        BEGIN_PASS(is_backward);                                                                                    \
        split_turn(pass, turn, quads, members, parts, 0, parts);                                                    \
    }

STEPWISE(KERNEL, lstm_stepwise, false, 1, 1)
STEPWISE(KERNEL, lstm_stepwise_backward, true, 1, 1)
STEPWISE(ROOMY_KERNEL, lstm_wide, false, WIDE_QUADS, WIDE_MEMBERS)
STEPWISE(ROOMY_KERNEL, lstm_wide_backward, true, WIDE_QUADS, WIDE_MEMBERS)

#ifndef __OPENCL_VERSION__

// Waits until every block has come here for the `nth` time, and makes what they wrote before visible. `arrivals` starts
// at 0. The block must have just passed a barrier, so that one thread's fence covers the writes of all.
INLINE void wait_for_all_blocks(uint* arrivals, uint nth) {
    if (THREAD == 0) {
        __threadfence();
        atomicAdd(arrivals, 1u);
        while (*(volatile uint*)arrivals < nth * BLOCKS) {
        }
        __threadfence();
    }
    BARRIER();
}

// The launch makes room for `kept_runs` of each of the block's quads.
extern __shared__ float4 kept_weights[];

INLINE void cooperative(const Pass pass, const int quads, const int members, int kept_runs, uint* arrivals,
                        float4* parts) {
    const int kept = kept_runs * RUN_WEIGHTS;
    for (int nth = 0; nth < quads; nth++) {
        for (int index = THREAD; index < kept; index += SPLIT_THREADS)
            kept_weights[nth * kept + index] = quad_weights(pass, first_quad(pass, quads) + nth)[index];
    }
    for (int turn = 0; turn < pass.lstm.turns; turn++) {
        if (turn > 0) wait_for_all_blocks(arrivals, turn);
        split_turn(pass, turn, quads, members, kept_weights, kept_runs, parts);
    }
}

#define COOPERATIVE(kind, name, is_backward, quads, members)                                                        \
    kind(SPLIT_THREADS) name(LSTM_PARAMETERS, int kept_runs, uint* arrivals) {                                      \
        SHARED_ARRAY float4 parts[SPLIT_THREADS / PARTS * members * PARTS_PITCH];                                   \
        BEGIN_PASS(is_backward);                                                                                    \
        cooperative(pass, quads, members, kept_runs, arrivals, parts);                                              \
    }

COOPERATIVE(KERNEL, lstm_cooperative, false, 1, 1)
COOPERATIVE(KERNEL, lstm_cooperative_backward, true, 1, 1)
COOPERATIVE(ROOMY_KERNEL, lstm_wide_cooperative, false, WIDE_QUADS, WIDE_MEMBERS)
COOPERATIVE(ROOMY_KERNEL, lstm_wide_cooperative_backward, true, WIDE_QUADS, WIDE_MEMBERS)

#endif
