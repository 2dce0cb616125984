/* Launches kernels that are written as bodies: of one thread, or of a thread block that works in phases.
 *
 * nvcc makes real kernels of them. Any other C++ compiler makes loops, which the tests' mock driver runs.
 */
#ifndef PFG_LAUNCH_CUH
#define PFG_LAUNCH_CUH

#include "cuda/views.h"

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <math.h>
#include <string.h>

namespace pfg
{

struct Grid {
    uint32_t x = 1, y = 1, z = 1;
};

inline void fail(pfg_queue *queue, const char *error)
{
    queue->error = queue->error ? queue->error : error;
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

} // namespace pfg

#ifdef __CUDACC__
#include "cuda/internal/on_gpu.cuh"
#else
#include "cuda/internal/on_host.cuh"
#endif

namespace pfg
{

template <class Body> struct OneEach {
    static constexpr int THREADS = 256, BLOCKS_AT_ONCE = 1;
    Body body;
    uint32_t count;

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        block.last([&](int thread) {
            uint32_t i = block.place.x * THREADS + thread;
            if (i < count)
                body(i);
        });
    }
};

/* Calls body(i) for each i below `count`. */
template <class Body> void launch_each(pfg_queue *queue, int64_t count, const Body &body)
{
    if (is_countable(queue, count))
        launch_blocks(queue, {uint32_t(divide_up(count, OneEach<Body>::THREADS))}, 0,
                      OneEach<Body>{body, uint32_t(count)});
}

/* A result that is ready to be stored. */
template <class T> struct PendingStore {
    T *place;
    T value;
};

template <int RUN, class Body> struct SeveralEach {
    static constexpr int THREADS = 256, BLOCKS_AT_ONCE = 1;
    Body body;
    uint32_t count;

    BODY void operator()(ThreadBlock<THREADS> block) const
    {
        block.last([&](int thread) {
            uint32_t first = block.place.x * THREADS * RUN + thread;
            decltype(body(0)) results[RUN] = {};
#pragma unroll
            for (int k = 0; k < RUN; k++)
                if (first + k * THREADS < count)
                    results[k] = body(first + k * THREADS);
#pragma unroll
            for (int k = 0; k < RUN; k++)
                if (results[k].place)
                    *results[k].place = results[k].value;
        });
    }
};

/* Stores the PendingStore that body(i) gives. Memory is at its fastest only with many bytes on their way, so
 * in a large tensor a thread loads for RUN results before it stores one. */
template <int RUN, class Body> void launch_stores(pfg_queue *queue, int64_t count, const Body &body)
{
    constexpr int THREADS = SeveralEach<1, Body>::THREADS, THREADS_PER_MULTIPROCESSOR = 2048;
    if (!is_countable(queue, count))
        return;
    if (count > int64_t(THREADS_PER_MULTIPROCESSOR) * queue->multiprocessors)
        launch_blocks(queue, {uint32_t(divide_up(count, RUN * THREADS))}, 0,
                      SeveralEach<RUN, Body>{body, uint32_t(count)});
    else
        launch_blocks(queue, {uint32_t(divide_up(count, THREADS))}, 0,
                      SeveralEach<1, Body>{body, uint32_t(count)});
}

} // namespace pfg
#endif
