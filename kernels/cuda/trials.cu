/* Inputs on which the autotuner tries a method, and the comparison of its results. */
#include "cuda/conv_matmul.h"
#include "cuda/internal/collectives.cuh"

namespace pfg
{

/* Two numbers that are both not finite count as equal. */
__global__ void __launch_bounds__(BLOCK_THREADS)
    compare_kernel(uint32_t count, const float *actual, const float *expected, pfg_comparison *found)
{
    await_earlier_kernels();
    pfg_comparison own = {};
    auto larger = [](pfg_comparison a, pfg_comparison b) {
        return pfg_comparison{fmaxf(a.largest_error, b.largest_error),
                              fmaxf(a.largest_element, b.largest_element)};
    };
    for (uint32_t i = blockIdx.x * BLOCK_THREADS + threadIdx.x; i < count; i += gridDim.x * BLOCK_THREADS)
        if (isfinite(actual[i]) && isfinite(expected[i]))
            own = larger(own, {fabsf(actual[i] - expected[i]), fabsf(expected[i])});
        else if (isfinite(actual[i]) || isfinite(expected[i]))
            own.largest_error = INFINITY;
    own = all_reduce<BLOCK_THREADS>(own, larger);
    if (threadIdx.x == 0) { /* floats that are not negative are in the order of their bits */
        atomicMax(reinterpret_cast<uint32_t *>(&found->largest_error), __float_as_uint(own.largest_error));
        atomicMax(reinterpret_cast<uint32_t *>(&found->largest_element),
                  __float_as_uint(own.largest_element));
    }
}

} // namespace pfg

using namespace pfg;

void pfg_fill_with_noise(pfg_queue *queue, uint32_t seed, int64_t count, float *out)
{
    launch_each(queue, count, [=] __device__(uint32_t i) {
        constexpr uint32_t GOLDEN_RATIO = 0x9E3779B9;
        uint32_t bits = (i ^ seed << 28) + 1;
        for (int round = 0; round < 3; round++)
            bits = (bits ^ bits >> 15) * GOLDEN_RATIO;
        out[i] = int32_t(bits) * 0x1p-31F;
    });
}

void pfg_compare(pfg_queue *queue, int64_t count, const float *actual, const float *expected,
                 pfg_comparison *found)
{
    launch_each(queue, 1, [=] __device__(uint32_t) { *found = {}; });
    uint32_t blocks = std::min<int64_t>(divide_up(count, BLOCK_THREADS), 8 * queue->multiprocessors);
    if (is_countable(queue, count))
        launch<compare_kernel>(queue, {blocks, BLOCK_THREADS}, uint32_t(count), actual, expected, found);
}
