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
    launch_each(
        queue, to.count / N, LAMBDA(uint32_t i) {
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

/* Sums a share of the rows of each image, [rows][channels], into a row of the result. */
template <int N> struct ColumnSums {
    static constexpr int THREADS = 256, BLOCKS_AT_ONCE = 1, ACROSS = 32 / N, DOWN = THREADS / ACROSS;
    Divisor channel_groups, shares;
    uint32_t rows, channels;
    float factor;
    const float *x;
    float *out;

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        Pack<N> *sums = block.template shared<Pack<N>>();
        uint32_t image = block.place.x, group = channel_groups.split(image), share = shares.split(image);
        auto channel_of = [&](int thread) { return (group * ACROSS + thread % ACROSS) * N; };
        block.each([&](int thread) {
            Pack<N> sum = {};
            if (channel_of(thread) < channels)
#pragma unroll 4
                for (uint32_t row = share * DOWN + thread / ACROSS; row < rows; row += shares.value * DOWN)
                    sum += load<N>(x + (image * rows + row) * channels + channel_of(thread));
            sums[thread] = sum;
        });
        block.last([&](int thread) {
            if (thread >= ACROSS || channel_of(thread) >= channels)
                return;
            Pack<N> sum = {};
#pragma unroll
            for (int row = 0; row < DOWN; row++)
                sum += sums[row * ACROSS + thread];
            sum.change([&](float total) { return total * factor; });
            store(out + (image * shares.value + share) * channels + channel_of(thread), sum);
        });
    }
};

template <int N>
static void sum_columns(pfg_queue *queue, const pfg_window &window, int64_t rows, int64_t shares,
                        float factor, const float *x, float *out)
{
    using Body = ColumnSums<N>;
    Body body = {Divisor(divide_up(window.inputs, N * Body::ACROSS)),
                 Divisor(shares),
                 uint32_t(rows),
                 uint32_t(window.inputs),
                 factor,
                 x,
                 out};
    launch_blocks(queue, {uint32_t(window.batch * shares * body.channel_groups.value)},
                  Body::THREADS * sizeof(Pack<N>), body);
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
    expect_on_gpu(queue, {x, out, workspace});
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
