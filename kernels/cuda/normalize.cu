/* Softmax and layer normalisation of contiguous rows. Passes after the first find the row in the cache. */
#include "cuda/floats.h"
#include "cuda/internal/collectives.cuh"

namespace pfg
{

/* The sum of f(i) for each i below `length`. */
template <int THREADS, class F> static __device__ float sum_over(uint32_t length, F f)
{
    float total = 0;
#pragma unroll 4
    for (uint32_t i = lane_in_row<THREADS>(); i < length; i += THREADS)
        total += f(i);
    return all_reduce<THREADS>(total, [](float a, float b) { return a + b; });
}

template <int THREADS, class F> static __device__ void store_row(uint32_t length, float *row, F f)
{
    constexpr uint32_t AT_ONCE = 4; /* loads before stores, which might overwrite them */
    for (uint32_t first = lane_in_row<THREADS>(); first < length; first += AT_ONCE * THREADS) {
        float results[AT_ONCE] = {};
#pragma unroll
        for (uint32_t k = 0; k < AT_ONCE; k++)
            if (first + k * THREADS < length)
                results[k] = f(first + k * THREADS);
#pragma unroll
        for (uint32_t k = 0; k < AT_ONCE; k++)
            if (first + k * THREADS < length)
                row[first + k * THREADS] = results[k];
    }
}

template <int THREADS>
__global__ void __launch_bounds__(ROW_BLOCK_THREADS<THREADS>)
    softmax_kernel(uint32_t rows, uint32_t length, const float *x, float *out)
{
    await_earlier_kernels();
    if (row_of_thread<THREADS>() >= rows)
        return;
    size_t start = size_t(row_of_thread<THREADS>()) * length;
    const float *row = x + start;
    float largest = -INFINITY;
#pragma unroll 4
    for (uint32_t i = lane_in_row<THREADS>(); i < length; i += THREADS)
        largest = fmaxf(largest, row[i]);
    largest = all_reduce<THREADS>(largest, [](float a, float b) { return fmaxf(a, b); });
    float share = 1 / sum_over<THREADS>(length, [&](uint32_t i) { return expf(row[i] - largest); });
    store_row<THREADS>(length, out + start, [&](uint32_t i) { return expf(row[i] - largest) * share; });
}

template <int THREADS>
__global__ void __launch_bounds__(ROW_BLOCK_THREADS<THREADS>)
    layer_norm_kernel(uint32_t rows, uint32_t length, float epsilon, const float *x, const float *scale,
                      const float *bias, float *out)
{
    await_earlier_kernels();
    if (row_of_thread<THREADS>() >= rows)
        return;
    size_t start = size_t(row_of_thread<THREADS>()) * length;
    const float *row = x + start;
    float mean = sum_over<THREADS>(length, [&](uint32_t i) { return row[i]; }) / length;
    float variance =
        sum_over<THREADS>(length, [&](uint32_t i) { return (row[i] - mean) * (row[i] - mean); }) / length;
    float factor = 1 / sqrtf(variance + epsilon);
    store_row<THREADS>(length, out + start, [&](uint32_t i) {
        return (row[i] - mean) * factor * (scale ? scale[i] : 1) + (bias ? bias[i] : 0);
    });
}

/* Calls f with the number of threads that suits a row, as a constant. */
template <class F> static void with_threads_for(pfg_queue *queue, int64_t rows, int64_t length, F f)
{
    if (!is_countable(queue, rows) || !is_countable(queue, length))
        return;
    if (length <= 8)
        f(std::integral_constant<int, 1>());
    else if (length <= 128)
        f(std::integral_constant<int, 32>());
    else if (length <= 4096)
        f(std::integral_constant<int, 256>());
    else
        f(std::integral_constant<int, 1024>());
}

} // namespace pfg

using namespace pfg;

void pfg_softmax_rows(pfg_queue *queue, int64_t rows, int64_t length, const float *x, float *out)
{
    with_threads_for(queue, rows, length, [&](auto threads) {
        constexpr int THREADS = decltype(threads)::value;
        launch<softmax_kernel<THREADS>>(queue, geometry_of_rows<THREADS>(rows), uint32_t(rows),
                                        uint32_t(length), x, out);
    });
}

void pfg_layer_norm(pfg_queue *queue, int64_t rows, int64_t length, float epsilon, const float *x,
                    const float *scale, const float *bias, float *out)
{
    with_threads_for(queue, rows, length, [&](auto threads) {
        constexpr int THREADS = decltype(threads)::value;
        launch<layer_norm_kernel<THREADS>>(queue, geometry_of_rows<THREADS>(rows), uint32_t(rows),
                                           uint32_t(length), epsilon, x, scale, bias, out);
    });
}
