/* Pooling. The mean of a whole image, which few threads would otherwise share, has a kernel of its own. */
#include "cuda/internal/packs.cuh"
#include "cuda/internal/volume.cuh"

#include "common/windows.h"

#include <float.h>

namespace pfg
{

template <int N>
static void pool_windows(pfg_queue *queue, pfg_window window, const pfk_ref_pooling *how, const float *x,
                         float *out)
{
    Volume from(window, false, N), to(window, true, N);
    bool maximum = how->kind == PFK_POOLING_MAX, adaptive = how->adaptive,
         counts_padding = !how->exclusive && !adaptive;
    launch_each(queue, to.count / N, [=] __device__(uint32_t i) {
        Position at = to.position(i);
        int start[3], end[3];
        float count = 1;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            span covered = window_at(&window.axes[axis], adaptive, at.along[axis]);
            start[axis] = covered.start, end[axis] = covered.end;
            count *= counts_padding ? int(covered.padded_length) : end[axis] - start[axis];
        }
        Pack<N> total = Pack<N>::of(maximum ? -FLT_MAX : 0);
        for (int z = start[0]; z < end[0]; z++)
            for (int y = start[1]; y < end[1]; y++)
#pragma unroll 4
                for (int column = start[2]; column < end[2]; column++)
                    total.change(load<N>(x + from.offset(at.image, at.channel, z, y, column)),
                                 [&](float a, float b) { return !maximum ? a + b
                                                                : a > b  ? a
                                                                         : b; });
        total.change([&](float sum) { return maximum ? sum : sum / count; });
        store(out + N * i, total);
    });
}

constexpr int CHANNELS_PER_BLOCK = 32;

/* Sums a share of the rows of each image, [rows][channels], into a row of the result. */
template <int N>
__global__ void __launch_bounds__(BLOCK_THREADS)
    column_sums_kernel(Divisor channel_groups, Divisor shares, uint32_t rows, uint32_t channels, float factor,
                       const float *x, float *out)
{
    constexpr int ACROSS = CHANNELS_PER_BLOCK / N, DOWN = BLOCK_THREADS / ACROSS;
    __shared__ Pack<N> sums[DOWN][ACROSS];
    await_earlier_kernels();
    uint32_t image = blockIdx.x, group = channel_groups.split(image), share = shares.split(image);
    uint32_t across = threadIdx.x % ACROSS, down = threadIdx.x / ACROSS,
             channel = (group * ACROSS + across) * N;
    Pack<N> sum = {};
    if (channel < channels)
#pragma unroll 4
        for (uint32_t row = share * DOWN + down; row < rows; row += shares.value * DOWN)
            sum += load<N>(x + (image * rows + row) * channels + channel);
    sums[down][across] = sum;
    __syncthreads();
    if (down > 0 || channel >= channels)
        return;
#pragma unroll
    for (int row = 1; row < DOWN; row++)
        sum += sums[row][across];
    sum.change([&](float total) { return total * factor; });
    store(out + (image * shares.value + share) * channels + channel, sum);
}

template <int N>
static void sum_columns(pfg_queue *queue, const pfg_window &window, int64_t rows, int64_t shares,
                        float factor, const float *x, float *out)
{
    int64_t groups = divide_up(window.inputs, CHANNELS_PER_BLOCK);
    launch<column_sums_kernel<N>>(queue, {uint32_t(window.batch * shares * groups), BLOCK_THREADS},
                                  Divisor(groups), Divisor(shares), uint32_t(rows), uint32_t(window.inputs),
                                  factor, x, out);
}

static int64_t pixels_of(const pfg_window &window)
{
    return window.axes[0].in * window.axes[1].in * window.axes[2].in;
}

static bool is_mean_of_all(const pfg_window &window, const pfk_ref_pooling *how)
{
    bool is_global = window.channels_last && how->kind == PFK_POOLING_MEAN && pixels_of(window) > 0;
    for (const pfk_slide &axis : window.axes)
        is_global &= axis.out == 1 && (how->adaptive || (axis.kernel == axis.in && axis.before == 0));
    return is_global;
}

/* A second launch costs about as much as summing this many rows. */
static int64_t shares_of(const pfg_window &window)
{
    constexpr int64_t ROWS_ALONE = 1024, ROWS_PER_SHARE = 128, MOST_SHARES = 128;
    return pixels_of(window) <= ROWS_ALONE ? 1 : std::min(pixels_of(window) / ROWS_PER_SHARE, MOST_SHARES);
}

} // namespace pfg

using namespace pfg;

size_t pfg_pool_workspace_size(const pfg_window *window, const pfk_ref_pooling *how)
{
    bool in_shares = is_mean_of_all(*window, how) && shares_of(*window) > 1;
    return in_shares ? window->batch * shares_of(*window) * window->inputs * sizeof(float) : 0;
}

void pfg_pool(pfg_queue *queue, const pfg_window *window, const pfk_ref_pooling *how, const float *x,
              float *out, void *workspace)
{
    bool wide = has_packs_of_four(*window);
    if (!is_countable(queue, *window))
        return;
    if (!is_mean_of_all(*window, how))
        return (wide ? pool_windows<4> : pool_windows<1>)(queue, *window, how, x, out);
    auto sum = wide ? sum_columns<4> : sum_columns<1>;
    int64_t rows = pixels_of(*window), shares = shares_of(*window);
    float *partial = static_cast<float *>(workspace);
    sum(queue, *window, rows, shares, 1.0F / rows, x, shares > 1 ? partial : out);
    if (shares > 1)
        sum(queue, *window, shares, 1, 1, partial, out);
}
