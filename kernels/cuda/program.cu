/* Runs a chain of elementwise ops as one kernel. Registers cannot be indexed, so its values are in shared
 * memory, where each thread has its own. */
#include "cuda/floats.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/walk.cuh"

namespace pfg
{

constexpr int PROGRAM_THREADS = 64; /* so that the longest program's values fit any GPU */

struct Program {
    uint32_t packs;
    int rank, input_count, step_count;
    Divisor sizes[PFK_VIEW_RANK];
    struct {
        const float *data;
        uint32_t strides[PFK_VIEW_RANK]; /* in floats */
    } inputs[PFK_MOST_INPUTS];
    struct Step {
        uint8_t opcode, a, b;
        pfk_epilogue epilogue;
    } steps[PFK_MOST_INSTRUCTIONS];
    float *out;

    template <int N> __device__ Pack<N> input(int number, uint32_t i) const
    {
        const uint32_t *strides = inputs[number].strides;
        const float *at = inputs[number].data;
        for (int axis = rank - 1; axis > 0; axis--)
            at += sizes[axis].split(i) * strides[axis];
        at += i * strides[0];
        return strides[rank - 1] ? load<N>(at) : Pack<N>::of(*at);
    }
};

template <int N> static __device__ Pack<N> execute(const Program::Step &step, Pack<N> a, Pack<N> b)
{
    switch (step.opcode) {
    case PFK_OP_ADD:
        return a += b, a;
    case PFK_OP_SUBTRACT:
        return a.change(b, [](float x, float y) { return x - y; }), a;
    case PFK_OP_MULTIPLY:
        return a.change(b, [](float x, float y) { return x * y; }), a;
    case PFK_OP_DIVIDE:
        return a.change(b, [](float x, float y) { return x / y; }), a;
    case PFK_OP_ABS:
        return a.change([](float x) { return fabsf(x); }), a;
    case PFK_OP_SQRT:
        return a.change([](float x) { return sqrtf(x); }), a;
    case PFK_OP_RSQRT:
        return a.change([](float x) { return 1 / sqrtf(x); }), a;
    case PFK_OP_RECIPROCAL:
        return a.change([](float x) { return 1 / x; }), a;
    default:
        return finished(step.epilogue, a);
    }
}

template <int N>
__global__ void __launch_bounds__(PROGRAM_THREADS) program_kernel(const __grid_constant__ Program program)
{
    await_earlier_kernels();
    uint32_t i = blockIdx.x * PROGRAM_THREADS + threadIdx.x;
    if (i >= program.packs)
        return;
    auto value = [](int number) -> Pack<N> & {
        return reinterpret_cast<Pack<N> *>(shared_memory)[number * PROGRAM_THREADS + threadIdx.x];
    };
    for (int number = 0; number < program.input_count; number++)
        value(number) = program.input<N>(number, i);
    Pack<N> result = {};
    for (int k = 0; k < program.step_count; k++) {
        const Program::Step &step = program.steps[k];
        value(program.input_count + k) = result = execute(step, value(step.a), value(step.b));
    }
    store(program.out + N * size_t(i), result);
}

/* The result is the first view. */
template <int N> static void run_packs(pfg_queue *queue, const pfk_program &source, pfk_view *views)
{
    for (size_t i = 0; i <= source.inputs; i++)
        widen(views[i], N);
    Program program = {uint32_t(pfk_view_count(views)), views->rank, int(source.inputs), int(source.count)};
    program.out = reinterpret_cast<float *>(views->data);
    for (int axis = 0; axis < program.rank; axis++)
        program.sizes[axis] = Divisor(views->dims[axis]);
    for (size_t i = 0; i < source.inputs; i++) {
        program.inputs[i].data = reinterpret_cast<float *>(views[1 + i].data);
        for (int axis = 0; axis < program.rank; axis++)
            program.inputs[i].strides[axis] = views[1 + i].strides[axis] / sizeof(float);
    }
    for (size_t i = 0; i < source.count; i++) {
        const pfk_instruction &one = source.instructions[i];
        program.steps[i] = {uint8_t(one.opcode), uint8_t(one.a), uint8_t(one.b), one.epilogue};
    }
    size_t shared_bytes = (source.inputs + source.count) * PROGRAM_THREADS * sizeof(Pack<N>);
    launch<program_kernel<N>>(
        queue, {divide_up(program.packs, PROGRAM_THREADS), PROGRAM_THREADS, shared_bytes}, program);
}

} // namespace pfg

void pfg_run_program(pfg_queue *queue, const pfk_program *program, const pfk_view *inputs, pfk_view out)
{
    using namespace pfg;
    if (!is_countable(queue, pfk_view_count(&out)))
        return;
    pfk_view views[1 + PFK_MOST_INPUTS] = {out};
    for (size_t i = 0; i < program->inputs; i++)
        views[1 + i] = pfk_view_broadcast(inputs[i], &out);
    pfk_view_merge_axes(views, 1 + program->inputs);
    bool wide = can_widen(views[0], 4);
    for (size_t i = 1; i <= program->inputs; i++)
        wide &= repeats_along_rows(views[i]) || can_widen(views[i], 4);
    (wide ? run_packs<4> : run_packs<1>)(queue, *program, views);
}
