// The LSTM for layers whose weights fit on no multiprocessor. Each block has one quad of one way, and its weights serve
// many sequences. Every turn needs the results of all blocks from the turn before.
//
// `stepwise` is launched once for each turn, which any device can do. `cooperative` is launched once, keeps its weights
// in shared memory, and has all blocks wait for each other between turns. That needs CUDA's promise that they all run at
// the same time.

// The sequences that a block works on at once.
#define SPLIT_GROUP 8
#define SPLIT_THREADS (SPLIT_GROUP * PARTS)
// The float4 from one member's parts to the next's. An odd number keeps the members on different banks.
#define MEMBER_PITCH (PARTS + 1)

INLINE int own_quad(const Pass pass) { return BLOCK / pass.lstm.ways % (pass.lstm.padded / 4); }

// One turn of this block's quad. The grid may have several teams, each with a block for every quad of every way, and
// the teams share out the sequences.
INLINE void split_turn(const Pass pass, int turn, GLOBAL const float4* weights, SHARED float4* parts) {
    const int team_blocks = pass.lstm.ways * (pass.lstm.padded / 4);
    const int part = THREAD % PARTS;
    // In the product, a thread computes one part for one member. The first threads then take the turns.
    const bool has_turn = THREAD < 4 * SPLIT_GROUP;
    const int unit = 4 * own_quad(pass) + THREAD % 4;
    const int stride = BLOCKS / team_blocks * SPLIT_GROUP;

    for (int first = BLOCK / team_blocks * SPLIT_GROUP; first < pass.lstm.sequences; first += stride) {
        const int own_slot = first + THREAD / 4;
        const bool is_busy = has_turn && own_slot < pass.lstm.sequences;
        const Sequence sequence = find_sequence(pass, is_busy ? own_slot : pass.lstm.sequences);
        const Fetched fetched = fetch(pass, sequence, turn, unit);
        const float4 biases = is_busy ? load_biases(pass, unit) : zero4();
        float carried = is_busy ? stored_carry(pass, own_slot, turn, unit) : 0.0f;

        const int slot = first + THREAD / PARTS;
        if (turn > 0 && slot < pass.lstm.sequences) {
            GLOBAL const float4* operand = stored_operand(pass, slot, turn, part);
            float4 sums = zero4();
#pragma unroll 4
            for (int run = 0; run < pass.lstm.padded / 16; run++) {
                float4 run_weights[4];
                load_run(run_weights, weights, run, part);
                sums = extend_chain(sums, run_weights, operand[run * run_pitch(pass)]);
            }
            parts[THREAD / PARTS * MEMBER_PITCH + part] = sums;
        }
        BARRIER();
        if (is_busy) {
            SHARED const float* own = (SHARED const float*)(parts + THREAD / 4 * MEMBER_PITCH);
            const float4 recurrent = turn > 0 ? add_chains(own + THREAD % 4, 4) : zero4();
            const float4 share = take_turn(pass, sequence, turn, unit, fetched, biases, recurrent, &carried);
            store_turn(pass, own_slot, turn, unit, share, carried);
        }
        BARRIER();
    }
}

#define STEPWISE(name, is_backward)                                                                                 \
    KERNEL(SPLIT_THREADS) name(LSTM_PARAMETERS, int turn) {                                                         \
        SHARED_ARRAY float4 parts[SPLIT_GROUP * MEMBER_PITCH];                                                      \
        BEGIN_PASS(is_backward);                                                                                    \
        split_turn(pass, turn, quad_weights(pass, own_quad(pass)), parts);                                          \
    }

STEPWISE(lstm_stepwise, false)
STEPWISE(lstm_stepwise_backward, true)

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

// The launch makes room for one quad's weights.
extern __shared__ float4 kept_weights[];

#define COOPERATIVE(name, is_backward)                                                                              \
    KERNEL(SPLIT_THREADS) name(LSTM_PARAMETERS, uint* arrivals) {                                                   \
        SHARED_ARRAY float4 parts[SPLIT_GROUP * MEMBER_PITCH];                                                      \
        BEGIN_PASS(is_backward);                                                                                    \
        for (int index = THREAD; index < lstm.padded / 4 * PARTS; index += SPLIT_THREADS)                           \
            kept_weights[index] = quad_weights(pass, own_quad(pass))[index];                                        \
        for (int turn = 0; turn < lstm.turns; turn++) {                                                             \
            if (turn > 0) wait_for_all_blocks(arrivals, turn);                                                      \
            split_turn(pass, turn, kept_weights, parts);                                                            \
        }                                                                                                           \
    }

COOPERATIVE(lstm_cooperative, false)
COOPERATIVE(lstm_cooperative_backward, true)

#endif
