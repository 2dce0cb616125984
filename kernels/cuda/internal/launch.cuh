/* Launches kernels on a queue, and the kernels that only call a function for each element. */
#ifndef PFG_LAUNCH_CUH
#define PFG_LAUNCH_CUH

#include "cuda/views.h"

#include <algorithm>
#include <cuda_runtime.h>
#include <initializer_list>
#include <iterator>
#include <math.h>
#include <string.h>

namespace pfg
{

extern __shared__ __align__(16) char shared_memory[];

inline void fail(pfg_queue *queue, const char *error)
{
    queue->error = queue->error ? queue->error : error;
}

inline void check(pfg_queue *queue, cudaError_t status)
{
    if (status != cudaSuccess)
        fail(queue, cudaGetErrorString(status));
}

/* Threads count in 32 bits, which is much faster than 64. */
inline bool is_countable(pfg_queue *queue, int64_t count)
{
    if (count > INT32_MAX)
        fail(queue, "a tensor has more than 2^31 elements");
    return count > 0 && !queue->error;
}

template <class A, class B> constexpr A divide_up(A a, B b)
{
    return (a + b - 1) / b;
}

/* Every kernel begins with this. From Hopper on, a kernel is set up while the one before it still runs, by
 * programmatic dependent launch. */
__device__ inline void await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/* What goes between <<< and >>>. */
struct Geometry {
    dim3 grid;
    int threads;
    size_t shared_bytes = 0;
};

template <auto KERNEL, class... Arguments>
void launch(pfg_queue *queue, Geometry geometry, const Arguments &...arguments)
{
    constexpr size_t SHARED_BYTES_UNASKED = 48 << 10;
    /* The code that runs decides, not the card: a new one may be running what was compiled for an old one. */
    static const bool can_start_early = [] {
        cudaFuncAttributes compiled = {};
        return cudaFuncGetAttributes(&compiled, KERNEL) == cudaSuccess && compiled.ptxVersion >= 90;
    }();
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {geometry.grid,
                                 dim3(geometry.threads),
                                 geometry.shared_bytes,
                                 queue->stream,
                                 &early,
                                 can_start_early && queue->capability >= 90};
    if (!queue->error && geometry.shared_bytes > SHARED_BYTES_UNASKED)
        check(queue, cudaFuncSetAttribute(KERNEL, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          int(geometry.shared_bytes)));
    if (!queue->error)
        check(queue, cudaLaunchKernelEx(&config, KERNEL, arguments...));
}

constexpr int BLOCK_THREADS = 256; /* where nothing calls for another number */

template <class F>
__global__ void __launch_bounds__(BLOCK_THREADS) for_each_kernel(uint32_t count, const __grid_constant__ F f)
{
    await_earlier_kernels();
    uint32_t i = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (i < count)
        f(i);
}

/* Calls f(i) for each i below `count`. */
template <class F> void launch_each(pfg_queue *queue, int64_t count, const F &f)
{
    if (is_countable(queue, count))
        launch<for_each_kernel<F>>(queue, {uint32_t(divide_up(count, BLOCK_THREADS)), BLOCK_THREADS},
                                   uint32_t(count), f);
}

/* A result that is ready to be stored. */
template <class T> struct PendingStore {
    T *place;
    T value;
};

template <int RUN, class F>
__global__ void __launch_bounds__(BLOCK_THREADS)
    store_each_kernel(uint32_t count, const __grid_constant__ F f)
{
    await_earlier_kernels();
    uint32_t first = blockIdx.x * BLOCK_THREADS * RUN + threadIdx.x;
    decltype(f(0)) results[RUN] = {};
#pragma unroll
    for (int k = 0; k < RUN; k++)
        if (first + k * BLOCK_THREADS < count)
            results[k] = f(first + k * BLOCK_THREADS);
#pragma unroll
    for (int k = 0; k < RUN; k++)
        if (results[k].place)
            *results[k].place = results[k].value;
}

/* Stores the PendingStore that f(i) gives. Memory is at its fastest only with many bytes on their way, so in
 * a large tensor a thread loads for RUN results before it stores one. */
template <int RUN, class F> void launch_stores(pfg_queue *queue, int64_t count, const F &f)
{
    constexpr int THREADS_PER_MULTIPROCESSOR = 2048;
    if (!is_countable(queue, count))
        return;
    if (count > int64_t(THREADS_PER_MULTIPROCESSOR) * queue->multiprocessors)
        launch<store_each_kernel<RUN, F>>(
            queue, {uint32_t(divide_up(count, RUN * BLOCK_THREADS)), BLOCK_THREADS}, uint32_t(count), f);
    else
        launch<store_each_kernel<1, F>>(queue, {uint32_t(divide_up(count, BLOCK_THREADS)), BLOCK_THREADS},
                                        uint32_t(count), f);
}

} // namespace pfg
#endif
