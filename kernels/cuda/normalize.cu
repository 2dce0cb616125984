/* Softmax and layer normalisation of contiguous rows. Passes after the first find the row in the cache. */
#include "cuda/floats.h"
#include "cuda/internal/collectives.cuh"

namespace pfg
{

/* The sum of f(i) for each i below `length`. */
template <class ThreadBlock, class F> static BODY float sum_over(ThreadBlock block, uint32_t length, F f)
{
    auto own_share = [&](int thread) {
        float total = 0;
#pragma unroll 4
        for (uint32_t i = thread; i < length; i += ThreadBlock::SIZE)
            total += f(i);
        return total;
    };
    return combine(block, own_share, [](float a, float b) { return a + b; });
}

template <class ThreadBlock, class F>
static BODY void store_row(ThreadBlock block, uint32_t length, float *row, F f)
{
    block.last([&](int thread) {
        constexpr uint32_t AT_ONCE = 4; /* loads before stores, which might overwrite them */
        for (uint32_t first = thread; first < length; first += AT_ONCE * ThreadBlock::SIZE) {
            float results[AT_ONCE] = {};
#pragma unroll
            for (uint32_t k = 0; k < AT_ONCE; k++)
                if (first + k * ThreadBlock::SIZE < length)
                    results[k] = f(first + k * ThreadBlock::SIZE);
#pragma unroll
            for (uint32_t k = 0; k < AT_ONCE; k++)
                if (first + k * ThreadBlock::SIZE < length)
                    row[first + k * ThreadBlock::SIZE] = results[k];
        }
    });
}

struct SoftmaxRow {
    uint32_t length;
    const float *x;
    float *out;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        const float *row = x + size_t(block.place.x) * length;
        auto own_largest = [&](int thread) {
            float largest = -INFINITY;
#pragma unroll 4
            for (uint32_t i = thread; i < length; i += ThreadBlock::SIZE)
                largest = fmaxf(largest, row[i]);
            return largest;
        };
        float largest = combine(block, own_largest, [](float a, float b) { return fmaxf(a, b); });
        float share = 1 / sum_over(block, length, [&](uint32_t i) { return expf(row[i] - largest); });
        store_row(block, length, out + (row - x), [&](uint32_t i) { return expf(row[i] - largest) * share; });
    }
};

struct LayerNormRow {
    uint32_t length;
    float epsilon;
    const float *x, *scale, *bias;
    float *out;

    template <class ThreadBlock> BODY void operator()(ThreadBlock block) const
    {
        const float *row = x + size_t(block.place.x) * length;
        float mean = sum_over(block, length, [&](uint32_t i) { return row[i]; }) / length;
        float variance =
            sum_over(block, length, [&](uint32_t i) { return (row[i] - mean) * (row[i] - mean); }) / length;
        float factor = 1 / sqrtf(variance + epsilon);
        store_row(block, length, out + (row - x), [&](uint32_t i) {
            return (row[i] - mean) * factor * (scale ? scale[i] : 1) + (bias ? bias[i] : 0);
        });
    }
};

template <class Body>
static void launch_to_suit(pfg_queue *queue, int64_t rows, int64_t length, const Body &body)
{
    if (!is_countable(queue, length))
        return;
    if (length <= 8)
        launch_rows<1>(queue, rows, body);
    else if (length <= 128)
        launch_rows<32>(queue, rows, body);
    else if (length <= 4096)
        launch_rows<256>(queue, rows, body);
    else
        launch_rows<1024>(queue, rows, body);
}

} // namespace pfg

void pfg_softmax_rows(pfg_queue *queue, int64_t rows, int64_t length, const float *x, float *out)
{
    pfg::expect_on_gpu(queue, {x, out});
    pfg::launch_to_suit(queue, rows, length, pfg::SoftmaxRow{uint32_t(length), x, out});
}

void pfg_layer_norm(pfg_queue *queue, int64_t rows, int64_t length, float epsilon, const float *x,
                    const float *scale, const float *bias, float *out)
{
    pfg::expect_on_gpu(queue, {x, scale, bias, out});
    pfg::launch_to_suit(queue, rows, length,
                        pfg::LayerNormRow{uint32_t(length), epsilon, x, scale, bias, out});
}
