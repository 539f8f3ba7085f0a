// Lays out the recurrent weights as the LSTM kernels read them, with zeros for the padding. The indices of `packed`, from
// the slowest, are way, quad, run, value within the run's float4, part, and unit within the quad.
KERNEL(THREADS) lstm_pack(const Lstm lstm, int backward, GLOBAL const float* model, GLOBAL float* packed) {
    const int index = element();
    const int quads = lstm.padded / 4;
    if (index >= lstm.ways * 4 * lstm.padded * lstm.padded) return;
    const int part = index / 4 % PARTS;
    const int link = index / (4 * PARTS) % quads;
    const int own_quad = index / (4 * PARTS) / quads % quads;
    const int way = index / (4 * PARTS) / quads / quads;

    // The unit whose sum this weight adds to, and the one whose share of the operand it multiplies.
    const int to = 4 * own_quad + index % 4;
    const int from = link / 4 * 16 + part % 4 * 4 + link % 4;
    const int row = (4 * way + part / 4) * lstm.units + (backward ? from : to);
    const int column = lstm.inputs + (backward ? to : from);
    const bool exists = to < lstm.units && from < lstm.units;
    packed[index] = exists ? model[lstm.weights.start + row * lstm.weights.pitch + column] : 0.0f;
}
