// What all variants of the LSTM share: its sequences, one step of one unit, and the order of the recurrent sums. The
// equations are on `Lstm` in the nn crate.
//
// A pass goes through a sequence in turns: from its first step in the forward pass, and from its last in the backward
// pass. Each turn multiplies the recurrent weights with the operand that the turn before left, which is h going forward
// and the gradients at the four gates going backward. Either way, each unit needs one dot product for each gate.
//
// Every variant cuts such a dot product into four chains, where chain c takes the values 4c to 4c + 3 of every 16, and
// adds the chains in the same order. So all variants give the same bits, and the choice among them changes no result.
// One chain of one gate is called a part, and one thread computes it for a quad of four neighbouring units.

#define PARTS 16
#define CELL_LIMIT 100.0f

typedef struct {
    Weights weights;
    int inputs;
    int units;
    // `units` rounded up to a multiple of 16, or to the size that a kernel was compiled for.
    int padded;
    // 1, or 2 for both directions. Block b works on way b % ways.
    int ways;
    // Whether the first way is reversed. The second is its opposite.
    int reversed;
    int along_y;
    int summarise;
    int sequences;
    // The length of the longest sequence.
    int turns;
    // How many sequences `scratch` has room for.
    int slots;
} Lstm;

// The operands of every LSTM kernel, where a row holds one cell's values for each way in turn:
//
// - `packed` is what `lstm_pack` made for this pass.
// - `gates` has rows of 4 * units. They come in holding the input projections, and the forward pass leaves g, i, f and o.
//   The backward pass replaces those with the gradients at their sums.
// - `cells` has rows of c, and `previous` rows of [h of the step before, 1]. The forward pass writes both.
// - `output` receives h in the forward pass, and gives its gradient in the backward pass.
#define LSTM_PARAMETERS                                                                                             \
    const Lstm lstm, GLOBAL const int* table, GLOBAL const float* model, GLOBAL const float4* packed,               \
        GLOBAL const float* input, GLOBAL float* gates, GLOBAL float* cells, GLOBAL float* previous,                \
        GLOBAL float* output, GLOBAL float* scratch

// One way of a layer, in one pass.
typedef struct {
    Lstm lstm;
    bool backward;
    int way;
    Layout layout;
    GLOBAL const float* model;
    GLOBAL const float4* packed;
    GLOBAL const float* input;
    GLOBAL float* gates;
    GLOBAL float* cells;
    GLOBAL float* previous;
    GLOBAL float* output;
    GLOBAL float* scratch;
} Pass;

// Declares `pass`, from LSTM_PARAMETERS.
#define BEGIN_PASS(is_backward)                                                                                     \
    const int way = BLOCK % lstm.ways;                                                                              \
    const Pass pass = {lstm,  is_backward, way,   read_layout(table), model,                                        \
                       packed + way * lstm.padded * lstm.padded,      input,                                        \
                       gates, cells,       previous, output,          scratch}

// A row or column of a line. Turn t works on the cell first + t * stride.
typedef struct {
    int first, stride, length;
    // Its row in the output of a layer that summarises.
    int summary;
} Sequence;

// A number beyond the last gives a sequence of length 0.
INLINE Sequence find_sequence(const Pass pass, int number) {
    const int height = pass.layout.height;
    Sequence sequence = {0, 0, 0, number};
    if (number >= pass.lstm.sequences) return sequence;
    if (pass.lstm.along_y) {
        sequence.first = number * height;
        sequence.stride = 1;
        sequence.length = height;
    } else {
        sequence.first = row_of(pass.layout, number / height, 0, number % height);
        sequence.stride = height;
        sequence.length = line_width(pass.layout, number / height);
    }
    if ((pass.lstm.reversed + pass.way + pass.backward) % 2) {
        sequence.first += (sequence.length - 1) * sequence.stride;
        sequence.stride = -sequence.stride;
    }
    return sequence;
}

// The row of `gates`, `cells` and `previous` for one turn.
INLINE int tape_row(const Pass pass, const Sequence sequence, int turn) {
    return (sequence.first + turn * sequence.stride) * pass.lstm.ways + pass.way;
}

// The index in the output of one unit at one turn, or -1 if that step is not kept.
INLINE int output_index(const Pass pass, const Sequence sequence, int turn, int unit) {
    const int pitch = pass.lstm.ways * pass.lstm.units;
    const int column = pass.way * pass.lstm.units + unit;
    if (!pass.lstm.summarise) return (sequence.first + turn * sequence.stride) * pitch + column;
    const int last_step = pass.backward ? 0 : sequence.length - 1;
    return turn == last_step ? sequence.summary * pitch + column : -1;
}

// A value for each of the four gates, which lie `stride` apart.
INLINE float4 load_gates(GLOBAL const float* first, int stride) {
    return make_float4(first[0], first[stride], first[2 * stride], first[3 * stride]);
}

INLINE void store_gates(GLOBAL float* first, int stride, float4 values) {
    first[0] = values.x;
    first[stride] = values.y;
    first[2 * stride] = values.z;
    first[3 * stride] = values.w;
}

// The weights of one unit's four gates in one column of its rows.
INLINE float4 load_weights(const Pass pass, int unit, int column) {
    const Weights weights = pass.lstm.weights;
    const int row = pass.way * 4 * pass.lstm.units + unit;
    return load_gates(pass.model + weights.start + row * weights.pitch + column, pass.lstm.units * weights.pitch);
}

INLINE float4 load_biases(const Pass pass, int unit) {
    return !pass.backward && unit < pass.lstm.units ? load_weights(pass, unit, pass.lstm.weights.pitch - 1) : zero4();
}

// What one unit's turn reads from global memory. It is apart from the turn so that it can be asked for early.
typedef struct {
    // Whether there is such a unit, and the sequence has such a turn.
    bool exists;
    float4 gates;
    // For the backward pass: c at this step and at the one before, and the gradient from the layer above.
    float c, c_before, d_output;
} Fetched;

INLINE Fetched nothing_fetched(const Pass pass, const Sequence sequence, int turn, int unit) {
    const Fetched fetched = {turn < sequence.length && unit < pass.lstm.units, zero4(), 0.0f, 0.0f, 0.0f};
    return fetched;
}

INLINE Fetched fetch(const Pass pass, const Sequence sequence, int turn, int unit) {
    Fetched fetched = nothing_fetched(pass, sequence, turn, unit);
    if (!fetched.exists) return fetched;
    const int units = pass.lstm.units;
    const int row = tape_row(pass, sequence, turn);
    fetched.gates = load_gates(pass.gates + row * 4 * units + unit, units);
    if (pass.backward) {
        const int kept = output_index(pass, sequence, turn, unit);
        fetched.c = pass.cells[row * units + unit];
        if (turn + 1 < sequence.length) fetched.c_before = pass.cells[tape_row(pass, sequence, turn + 1) * units + unit];
        if (kept >= 0) fetched.d_output = pass.output[kept];
    }
    return fetched;
}

// `carried` is c. Returns h.
INLINE float forward_turn(const Pass pass, const Sequence sequence, int turn, int unit, const float4 sums,
                          float* carried) {
    const int units = pass.lstm.units;
    const Weights weights = pass.lstm.weights;
    GLOBAL const float* tables = pass.model + weights.tables;
    float4 gate;
    if (weights.tables == 0) {
        gate = make_float4(hyperbolic(sums.x), logistic(sums.y), logistic(sums.z), logistic(sums.w));
    } else {
        const float4 scales = load_gates(pass.model + weights.scales + pass.way * 4 * units + unit, units);
        gate = make_float4(int8_hyperbolic(tables, sums.x * scales.x), int8_logistic(tables, sums.y * scales.y),
                           int8_logistic(tables, sums.z * scales.z), int8_logistic(tables, sums.w * scales.w));
    }
    const float c = fmin(fmax(*carried * gate.z + gate.x * gate.y, -CELL_LIMIT), CELL_LIMIT);
    const float h = weights.tables == 0 ? hyperbolic(c) * gate.w : int8_level(int8_hyperbolic(tables, c) * gate.w);
    *carried = c;

    const int row = tape_row(pass, sequence, turn);
    store_gates(pass.gates + row * 4 * units + unit, units, gate);
    pass.cells[row * units + unit] = c;
    if (turn == 0) pass.previous[row * (units + 1) + unit] = 0.0f;
    if (unit == 0) pass.previous[row * (units + 1) + units] = 1.0f;
    if (turn + 1 < sequence.length) pass.previous[tape_row(pass, sequence, turn + 1) * (units + 1) + unit] = h;
    const int kept = output_index(pass, sequence, turn, unit);
    if (kept >= 0) pass.output[kept] = h;
    return h;
}

// `carried` is the gradient at c. Returns the gradients at the sums of the gates.
INLINE float4 backward_turn(const Pass pass, const Sequence sequence, int turn, int unit, const Fetched fetched,
                            float dh, float* carried) {
    const float g = fetched.gates.x;
    const float i = fetched.gates.y;
    const float f = fetched.gates.z;
    const float o = fetched.gates.w;
    const float squashed = hyperbolic(fetched.c);
    const float dc = fabs(fetched.c) < CELL_LIMIT ? *carried + dh * o * (1.0f - squashed * squashed) : 0.0f;
    *carried = dc * f;
    const float4 gradients = make_float4(dc * i * (1.0f - g * g), dc * g * (i - i * i),
                                         dc * fetched.c_before * (f - f * f), dh * squashed * (o - o * o));
    const int units = pass.lstm.units;
    store_gates(pass.gates + tape_row(pass, sequence, turn) * 4 * units + unit, units, gradients);
    return gradients;
}

// One turn of one unit, given its recurrent sum for each gate. `carried` starts at 0. Returns the unit's share of the
// next operand, of which the forward pass uses only `x`.
INLINE float4 take_turn(const Pass pass, const Sequence sequence, int turn, int unit, const Fetched fetched,
                        const float4 biases, const float4 recurrent, float* carried) {
    if (!fetched.exists) return zero4();
    if (pass.backward) {
        const float dh = fetched.d_output + ((recurrent.x + recurrent.y) + (recurrent.z + recurrent.w));
        return backward_turn(pass, sequence, turn, unit, fetched, dh, carried);
    }
    const float4 sums = make_float4(fetched.gates.x + biases.x + recurrent.x, fetched.gates.y + biases.y + recurrent.y,
                                    fetched.gates.z + biases.z + recurrent.z, fetched.gates.w + biases.w + recurrent.w);
    return make_float4(forward_turn(pass, sequence, turn, unit, sums, carried), 0.0f, 0.0f, 0.0f);
}

// An operand lies in runs of 16 units. In the backward pass, each run is there once for each gate.

// The float4 from one run of an operand to the next.
INLINE int run_pitch(const Pass pass) { return pass.backward ? 16 : 4; }

// Which float4 of each run a part takes.
INLINE int place_in_run(const Pass pass, int part) { return pass.backward ? part : part % 4; }

// The index of one unit's first float in an operand. Those of its further gates follow 16 apart.
INLINE int operand_index(const Pass pass, int unit) { return unit / 16 * 4 * run_pitch(pass) + unit % 16; }

// Takes a part through one run. Each of `weights` has a quad's weights for one of `values`.
INLINE float4 extend_chain(float4 sums, const float4* weights, const float4 values) {
    sums = multiply_add4(weights[0], values.x, sums);
    sums = multiply_add4(weights[1], values.y, sums);
    sums = multiply_add4(weights[2], values.z, sums);
    return multiply_add4(weights[3], values.w, sums);
}

// Loads what `extend_chain` needs for one run, from the packed weights of one quad.
INLINE void load_run(float4* weights, GLOBAL const float4* packed, int run, int part) {
#pragma unroll
    for (int value = 0; value < 4; value++) weights[value] = packed[(4 * run + value) * PARTS + part];
}

// The packed weights of one quad.
INLINE GLOBAL const float4* quad_weights(const Pass pass, int own_quad) {
    return pass.packed + own_quad * (pass.lstm.padded / 4) * PARTS;
}

// One unit's sum for each gate. Its parts lie `pitch` apart.
INLINE float4 add_chains(SHARED const float* parts, int pitch) {
    float sums[4];
#pragma unroll
    for (int gate = 0; gate < 4; gate++) {
        SHARED const float* chains = parts + 4 * gate * pitch;
        sums[gate] = (chains[0] + chains[pitch]) + (chains[2 * pitch] + chains[3 * pitch]);
    }
    return make_float4(sums[0], sums[1], sums[2], sums[3]);
}

// The variants that keep nothing in registers between turns keep it in `scratch`. For each way and slot, that holds the
// operands of even and of odd turns, with room for 4 * padded each, and then what each unit carries.

INLINE GLOBAL float* slot_scratch(const Pass pass, int slot) {
    return pass.scratch + (pass.way * pass.lstm.slots + slot) * 9 * pass.lstm.padded;
}

// The float4 that a part takes from the first run of the operand of this turn.
INLINE GLOBAL const float4* stored_operand(const Pass pass, int slot, int turn, int part) {
    return (GLOBAL const float4*)slot_scratch(pass, slot) + turn % 2 * pass.lstm.padded + place_in_run(pass, part);
}

INLINE float stored_carry(const Pass pass, int slot, int turn, int unit) {
    return turn > 0 ? slot_scratch(pass, slot)[8 * pass.lstm.padded + unit] : 0.0f;
}

// Keeps what one unit's turn leaves for the next.
INLINE void store_turn(const Pass pass, int slot, int turn, int unit, const float4 share, float carried) {
    GLOBAL float* own = slot_scratch(pass, slot);
    GLOBAL float* operand = own + (turn + 1) % 2 * 4 * pass.lstm.padded + operand_index(pass, unit);
    if (pass.backward) store_gates(operand, 16, share);
    else *operand = share.x;
    own[8 * pass.lstm.padded + unit] = carried;
}
