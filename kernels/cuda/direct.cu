/* Convolutions and matmuls with a thread, or a small thread block, for each result. They take every shape,
 * and suit small ones. */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/methods.cuh"

namespace pfg
{

struct DirectConv {
    Volume from, to;
    struct {
        int kernel, stride, dilation, before;
    } axes[3];
    bool transposed;
    Divisor group_outputs;
    uint32_t group_inputs;
    struct {
        uint32_t group, output, tap, input;
    } strides; /* of the filter */
    const float *x, *filter;
    Finish finish;

    /* The input position that a tap joins to an output position, or -1. */
    __device__ int source(int axis, int position, int tap) const
    {
        int reach = tap * axes[axis].dilation - axes[axis].before, stride = axes[axis].stride;
        int at = !transposed                        ? position * stride + reach
                 : (position - reach) % stride == 0 ? (position - reach) / stride
                                                    : -1;
        return at < int(from.sizes[axis].value) ? at : -1;
    }

    __device__ void operator()(uint32_t i) const
    {
        Position at = to.position(i);
        uint32_t group = at.channel, output = group_outputs.split(group), tap = 0;
        float sum = 0;
        for (int deep = 0; deep < axes[0].kernel; deep++)
            for (int down = 0; down < axes[1].kernel; down++)
                for (int across = 0; across < axes[2].kernel; across++, tap++) {
                    int z = source(0, at.along[0], deep), y = source(1, at.along[1], down),
                        column = source(2, at.along[2], across);
                    if (z < 0 || y < 0 || column < 0)
                        continue;
                    const float *pixel = x + from.offset(at.image, group * group_inputs, z, y, column);
                    const float *weights =
                        filter + group * strides.group + output * strides.output + tap * strides.tap;
                    for (uint32_t input = 0; input < group_inputs; input++)
                        sum += pixel[input * from.channel_stride] * weights[input * strides.input];
                }
        finish.put_at(i, at.channel, Pack<1>{{sum}});
    }
};

void convolve_directly(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers)
{
    const pfg_window &window = conv.window;
    uint32_t inputs = window.inputs / conv.groups, outputs = window.outputs / conv.groups,
             taps = taps_of(window);
    DirectConv layer = {Volume(window, false, 1),
                        Volume(window, true, 1),
                        {},
                        conv.transposed,
                        Divisor(outputs),
                        inputs,
                        {},
                        buffers.x,
                        buffers.weights,
                        finish_of(conv, buffers)};
    for (int i = 0; i < 3; i++)
        layer.axes[i] = {int(window.axes[i].kernel), int(window.axes[i].stride), int(window.axes[i].dilation),
                         int(window.axes[i].before)};
    if (is_depthwise(conv))
        layer.strides = {1, 0, uint32_t(conv.groups), 0};
    else if (spreads(conv))
        layer.strides = {0, inputs, outputs * inputs, 1};
    else if (!window.channels_last)
        layer.strides = {outputs * inputs * taps, conv.transposed ? taps : inputs * taps, 1,
                         conv.transposed ? outputs * taps : taps};
    else if (conv.transposed)
        layer.strides = {inputs * taps * outputs, 1, outputs, taps * outputs};
    else
        layer.strides = {outputs * taps * inputs, taps * inputs, inputs, 1};
    if (Volume(window, false, 1).count == 0)
        layer.group_inputs = 0;
    launch_each(queue, layer.to.count, layer);
}

void multiply_directly(pfg_queue *queue, const pfg_matmul &matmul, const pfg_buffers &buffers)
{
    int last = matmul.a.rank - 1;
    int64_t depth = matmul.a.dims[last], a_step = matmul.a.strides[last], b_step = matmul.b.strides[last - 1];
    pfk_view starts[] = {matmul.a, matmul.b};
    starts[0].data = (char *)buffers.x, starts[1].data = (char *)buffers.weights;
    starts[0].dims[last] = matmul.b.dims[last];
    starts[0].strides[last] = starts[1].strides[last - 1] = 0;
    Walk<2> walk = walk_of<2>(starts);
    float *out = buffers.out;
    launch_each(queue, pfk_view_count(&starts[0]), [=] __device__(uint32_t i) {
        Places<2> places = walk[i];
        float sum = 0;
#pragma unroll 4
        for (int64_t k = 0; k < depth; k++, places.at[0] += a_step, places.at[1] += b_step)
            sum += places.as<float>(0) * places.as<float>(1);
        out[i] = sum;
    });
}

/* A thread block makes each result. */
template <int THREADS>
__global__ void __launch_bounds__(THREADS)
    dot_kernel(Divisor rows, uint32_t depth, const float *x, const float *weights,
               const __grid_constant__ Finish finish)
{
    await_earlier_kernels();
    uint32_t column = blockIdx.x, row = rows.split(column);
    const float *a = x + row * depth, *b = weights + size_t(column) * depth;
    float sum = 0;
    if (depth % 4 == 0)
#pragma unroll 4
        for (uint32_t k = 4 * threadIdx.x; k < depth; k += 4 * THREADS)
            sum = add_dot(sum, load<4>(a + k), load<4>(b + k));
    else
#pragma unroll 4
        for (uint32_t k = threadIdx.x; k < depth; k += THREADS)
            sum += a[k] * b[k];
    sum = all_reduce<THREADS>(sum, [](float p, float q) { return p + q; });
    if (threadIdx.x == 0)
        finish.put(row, column, Pack<1>{{sum}});
}

template <int THREADS>
static void launch_dots(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers)
{
    Gemm gemm = gemm_of(conv);
    launch<dot_kernel<THREADS>>(queue, {uint32_t(gemm.rows * gemm.columns), THREADS}, Divisor(gemm.rows),
                                uint32_t(gemm.depth), buffers.x, buffers.weights, finish_of(conv, buffers));
}

void multiply_by_dots(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers)
{
    constexpr int DEPTH_OF_ONE_WARP = 512;
    (gemm_of(conv).depth <= DEPTH_OF_ONE_WARP ? launch_dots<32> : launch_dots<128>)(queue, conv, buffers);
}

template <int N>
static void finish_packs(pfg_queue *queue, Finish finish, int64_t rows, int parts, const float *sums)
{
    Divisor packs(finish.columns / N);
    size_t part_size = rows * finish.columns;
    launch_each(queue, part_size / N, [=] __device__(uint32_t i) {
        Pack<N> total = {};
#pragma unroll 4
        for (int part = 0; part < parts; part++)
            total += load<N>(sums + part * part_size + N * i);
        uint32_t column = N * packs.split(i);
        finish.put(i, column, total);
    });
}

void finish_sums(pfg_queue *queue, const Finish &finish, int64_t rows, int parts, const float *sums)
{
    (finish.is_wide() ? finish_packs<4> : finish_packs<1>)(queue, finish, rows, parts, sums);
}

} // namespace pfg
