/* Block-wide reductions, and thread blocks of a size that suits a row. */
#ifndef PFG_COLLECTIVES_CUH
#define PFG_COLLECTIVES_CUH

#include "cuda/internal/launch.cuh"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>
#endif

namespace pfg
{

/* A phase: joins what f(thread) gives each thread, and gives all of them the result. */
template <int THREADS, class F, class Join> BODY auto combine(ThreadBlock<THREADS>, F f, Join join)
{
    using T = decltype(f(0));
#ifdef __CUDACC__
    __shared__ typename cub::BlockReduce<T, THREADS>::TempStorage storage;
    __shared__ T result;
    T total = f(int(threadIdx.x));
    __syncthreads();
    total = cub::BlockReduce<T, THREADS>(storage).Reduce(total, join);
    if (threadIdx.x == 0)
        result = total;
    __syncthreads();
    return T(result);
#else
    T total = f(0);
    for (int thread = 1; thread < THREADS; thread++)
        total = join(total, f(thread));
    return total;
#endif
}

/* One thread that does a thread block's work. */
struct Solo {
    static constexpr int SIZE = 1;
    Grid place;

    template <class F> BODY void each(F f) const
    {
        f(0);
    }

    template <class F> BODY void last(F f) const
    {
        f(0);
    }
};

template <class F, class Join> BODY auto combine(Solo, F f, Join)
{
    return f(0);
}

template <class Body, int SIZE> struct BlockPerRow {
    static constexpr int THREADS = SIZE, BLOCKS_AT_ONCE = 1;
    Body body;

    BODY void operator()(ThreadBlock<SIZE> block) const
    {
        body(block);
    }
};

template <class Body> struct ThreadPerRow {
    Body body;

    BODY void operator()(uint32_t row) const
    {
        body(Solo{{row}});
    }
};

/* Calls body(block) for each row, whose number is block.place.x. */
template <int THREADS, class Body>
void launch_rows(pfg_queue *queue, int64_t rows, const Body &body, size_t shared_bytes = 0)
{
    if constexpr (THREADS == 1)
        launch_each(queue, rows, ThreadPerRow<Body>{body});
    else if (is_countable(queue, rows))
        launch_blocks(queue, {uint32_t(rows)}, shared_bytes, BlockPerRow<Body, THREADS>{body});
}

} // namespace pfg
#endif
