// The LSTM for any size and any device. A block takes GROUP sequences through the turns of its launch, and reads
// the recurrent weights again at each turn, so that each one that it fetches is used GROUP times.

#define GROUP 4
// The units that a block works on at once.
#define PIECE (THREADS / GROUP)
// The float4 from one part to the next in shared memory. An odd number keeps the parts on different banks.
#define PIECE_PITCH (PIECE / 4 + 1)

INLINE void general(const Pass pass, int first_turn, int end_turn, SHARED float4* parts) {
    const int first_slot = BLOCK / pass.lstm.ways * GROUP;
    int turns = 0;
    for (int member = 0; member < GROUP; member++) turns = max(turns, find_sequence(pass, first_slot + member).length);
    const int part = THREAD % PARTS;
    const int own_member = THREAD / PIECE;
    const int own_slot = first_slot + own_member;
    const Sequence sequence = find_sequence(pass, own_slot);

    for (int turn = first_turn; turn < min(turns, end_turn); turn++) {
        for (int piece = 0; piece < pass.lstm.padded; piece += PIECE) {
            // Each thread computes one part of one quad, for all sequences of the group.
            const int own_quad = piece / 4 + THREAD / PARTS;
            if (turn > 0 && 4 * own_quad < pass.lstm.padded) {
                float4 sums[GROUP] = {zero4(), zero4(), zero4(), zero4()};
#pragma unroll 2
                for (int run = 0; run < pass.lstm.padded / 16; run++) {
                    float4 weights[4];
                    load_run(weights, quad_weights(pass, own_quad), run, part);
#pragma unroll
                    for (int member = 0; member < GROUP; member++) {
                        GLOBAL const float4* operand = stored_operand(pass, first_slot + member, turn, part);
                        sums[member] = extend_chain(sums[member], weights, operand[run * run_pitch(pass)]);
                    }
                }
#pragma unroll
                for (int member = 0; member < GROUP; member++)
                    parts[(member * PARTS + part) * PIECE_PITCH + THREAD / PARTS] = sums[member];
            }
            BARRIER();

            // Each thread takes the turn of one unit of one sequence.
            const int unit = piece + THREAD % PIECE;
            if (unit < pass.lstm.padded) {
                SHARED const float* own = (SHARED const float*)(parts + own_member * PARTS * PIECE_PITCH);
                const float4 recurrent = turn > 0 ? add_chains(own + THREAD % PIECE, 4 * PIECE_PITCH) : zero4();
                float carried = stored_carry(pass, own_slot, turn, unit);
                const float4 share = take_turn(pass, sequence, turn, unit, fetch(pass, sequence, turn, unit),
                                               load_biases(pass, unit), recurrent, &carried);
                store_turn(pass, own_slot, turn, unit, share, carried);
            }
            GLOBAL_BARRIER();
        }
    }
}

#define GENERAL(name, is_backward)                                                                                  \
    KERNEL(THREADS) name(LSTM_PARAMETERS, int first_turn, int end_turn) {                                           \
        SHARED_ARRAY float4 parts[GROUP * PARTS * PIECE_PITCH];                                                     \
        BEGIN_PASS(is_backward);                                                                                    \
        general(pass, first_turn, end_turn, parts);                                                                 \
    }

GENERAL(lstm_general, false)
GENERAL(lstm_general_backward, true)
