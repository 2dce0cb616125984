/* A thread block takes one sequence through its steps in one direction, with the state in shared memory. */
#include "cuda/recurrent.h"

#include "cuda/internal/operand.cuh"
#include "cuda/internal/packs.cuh"

namespace pfg
{

enum Squash { IDENTITY, SIGMOID, BOUNDED_SIGMOID, TANH, RELU };

static Squash squash_like(pfk_squash function)
{
    if (function == pfk_squash_named("sigmoid", false) || function == pfk_squash_named("sigmoid", true))
        return function == pfk_squash_named("sigmoid", false) ? SIGMOID : BOUNDED_SIGMOID;
    return function == pfk_squash_named("tanh", false)   ? TANH
           : function == pfk_squash_named("relu", false) ? RELU
                                                         : IDENTITY;
}

static __device__ float squash(Squash kind, float x)
{
    if (kind == SIGMOID || kind == BOUNDED_SIGMOID)
        return sigmoid(kind == SIGMOID ? x : held_within(x, PFK_LOWEST_GATE, PFK_HIGHEST_GATE));
    return kind == TANH ? tanhf(x) : kind == RELU && !(x > 0) ? 0 : x;
}

struct Recurrence {
    static constexpr int THREADS = 512;
    pfg_sequences all;
    pfk_cell_kind kind;
    int size, width;
    Squash gate, candidate, cell;
    bool update_keeps;
    Witness witness;

    /* A legacy GRU keeps its reset state in `cell`. */
    struct State {
        float *hidden, *cell, *gates, *from_state;
    };

    static __device__ float at_or_zero(const float *numbers, size_t i)
    {
        return numbers ? numbers[i] : 0;
    }

    __device__ float dot(const float *state, const float *weights, int columns, int column) const
    {
        float sum = 0;
#pragma unroll 8
        for (int i = 0; i < size; i++)
            sum += state[i] * weights[i * columns + column];
        return sum;
    }

    __device__ void sum_gates(const pfg_direction &own, State s, int64_t row) const
    {
        int columns = kind == PFK_CELL_LEGACY_GRU ? 2 * size : width;
        for (int i = threadIdx.x; i < width; i += THREADS) {
            s.gates[i] = own.x[row * width + i] + at_or_zero(own.input_bias, i);
            s.from_state[i] =
                i < columns ? dot(s.hidden, own.state_weights, columns, i) + at_or_zero(own.state_bias, i)
                            : 0;
        }
    }

    __device__ float total(State s, int which_gate, int i) const
    {
        return s.gates[which_gate * size + i] + s.from_state[which_gate * size + i];
    }

    __device__ float step_lstm(const pfg_direction &own, State s, int i) const
    {
        int legacy = kind == PFK_CELL_LEGACY_LSTM;
        auto opening = [&](int which_gate, int peephole) {
            return squash(gate, total(s, which_gate, i) +
                                    (own.peepholes ? own.peepholes[peephole * size + i] * s.cell[i] : 0));
        };
        s.cell[i] = squash(candidate, total(s, legacy ? 0 : 2, i)) * opening(legacy, 0) +
                    s.cell[i] * opening(legacy + 1, 1);
        return squash(cell, s.cell[i]) * opening(3, 2);
    }

    __device__ float step_gru(const pfg_direction &own, State s, int i) const
    {
        bool legacy = kind == PFK_CELL_LEGACY_GRU;
        float update = squash(gate, total(s, !legacy, i)), kept = update_keeps ? update : 1 - update;
        float from_state = legacy ? dot(s.cell, own.state_weights + 2 * size * size, size, i)
                                  : squash(gate, total(s, 0, i)) * s.from_state[2 * size + i];
        return kept * s.hidden[i] + (1 - kept) * squash(candidate, s.gates[2 * size + i] + from_state);
    }

    __device__ void step(const pfg_direction &own, State s, int64_t row) const
    {
        bool gru = kind == PFK_CELL_GRU || kind == PFK_CELL_LEGACY_GRU;
        for (int i = threadIdx.x; i < size; i += THREADS) {
            s.hidden[i] = kind == PFK_CELL_SIMPLE ? squash(candidate, total(s, 0, i))
                          : gru                   ? step_gru(own, s, i)
                                                  : step_lstm(own, s, i);
            own.hidden[row * all.directions * size + i] = s.hidden[i];
            if (own.cell)
                own.cell[row * all.directions * size + i] = s.cell[i];
        }
    }

    __device__ int64_t length_of(uint32_t sequence) const
    {
        if (all.starts || !all.lengths)
            return all.starts ? all.starts[sequence + 1] - all.starts[sequence] : all.steps;
        int64_t length = load_as_int64(static_cast<const char *>(all.lengths) + sequence * all.length_size,
                                       all.length_type);
        if (length >= 0 && length <= all.steps)
            return length;
        witness.report(length, all.steps);
        return 0;
    }
};

__global__ void __launch_bounds__(Recurrence::THREADS) recurrent_kernel(const __grid_constant__ Recurrence r)
{
    await_earlier_kernels();
    const pfg_sequences &all = r.all;
    const pfg_direction &own = all.each[blockIdx.y];
    int size = r.size;
    float *memory = reinterpret_cast<float *>(shared_memory);
    Recurrence::State s = {memory, memory + size, memory + 2 * size, memory + 2 * size + r.width};
    size_t sequence = blockIdx.x;
    int64_t length = r.length_of(sequence);
    auto row_of = [&](int64_t t) {
        return all.starts ? all.starts[sequence] + t : t * all.sequences + sequence;
    };
    for (int i = threadIdx.x; i < size; i += Recurrence::THREADS) {
        s.hidden[i] = r.at_or_zero(own.first_hidden, sequence * size + i);
        s.cell[i] = r.at_or_zero(own.first_cell, sequence * size + i);
    }
    for (int64_t done = 0; done < length; done++) {
        int64_t row = row_of(own.reverse ? length - 1 - done : done);
        __syncthreads();
        r.sum_gates(own, s, row);
        __syncthreads();
        if (r.kind == PFK_CELL_LEGACY_GRU) {
            for (int i = threadIdx.x; i < size; i += Recurrence::THREADS)
                s.cell[i] = squash(r.gate, r.total(s, 1, i)) * s.hidden[i];
            __syncthreads();
        }
        r.step(own, s, row);
    }
    for (int i = threadIdx.x; i < size; i += Recurrence::THREADS) {
        for (int64_t t = length; !all.starts && t < all.steps; t++)
            own.hidden[row_of(t) * all.directions * size + i] = 0;
        if (own.last_hidden)
            own.last_hidden[sequence * size + i] = s.hidden[i];
        if (own.last_cell)
            own.last_cell[sequence * size + i] = s.cell[i];
    }
}

} // namespace pfg

void pfg_recur(pfg_queue *queue, const pfk_ref_cell *cell, const pfg_sequences *sequences)
{
    using namespace pfg;
    Recurrence r = {*sequences,
                    cell->kind,
                    int(cell->size),
                    int(cell->width),
                    squash_like(cell->gate),
                    squash_like(cell->candidate),
                    squash_like(cell->cell),
                    cell->update_keeps,
                    Witness::of(queue)};
    dim3 grid(sequences->sequences, sequences->directions);
    size_t shared_bytes = 2 * (cell->size + cell->width) * sizeof(float);
    if (is_countable(queue, sequences->sequences))
        launch<recurrent_kernel>(queue, {grid, Recurrence::THREADS, shared_bytes}, r);
}
