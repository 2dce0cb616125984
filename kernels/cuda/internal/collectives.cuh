/* Block-wide reductions, and kernels in which THREADS threads share a row: a whole block, or just one. */
#ifndef PFG_COLLECTIVES_CUH
#define PFG_COLLECTIVES_CUH

#include "cuda/internal/launch.cuh"

#include <cub/block/block_reduce.cuh>

namespace pfg
{

/* Joins the values of a row's threads, and gives all of them the result. */
template <int THREADS, class T, class Join> __device__ T all_reduce(T own, Join join)
{
    if constexpr (THREADS > 1) {
        __shared__ typename cub::BlockReduce<T, THREADS>::TempStorage storage;
        __shared__ T total;
        own = cub::BlockReduce<T, THREADS>(storage).Reduce(own, join);
        if (threadIdx.x == 0)
            total = own;
        __syncthreads();
        own = total;
        __syncthreads();
    }
    return own;
}

template <int THREADS> constexpr int ROW_BLOCK_THREADS = THREADS > 1 ? THREADS : BLOCK_THREADS;

/* Where a thread has a row to itself, the last block's rows may lie past the end. */
template <int THREADS> __device__ uint32_t row_of_thread()
{
    return THREADS > 1 ? blockIdx.x : blockIdx.x * BLOCK_THREADS + threadIdx.x;
}

template <int THREADS> __device__ uint32_t lane_in_row()
{
    return THREADS > 1 ? threadIdx.x : 0;
}

template <int THREADS> Geometry geometry_of_rows(int64_t rows)
{
    return {uint32_t(THREADS > 1 ? rows : divide_up(rows, BLOCK_THREADS)), ROW_BLOCK_THREADS<THREADS>};
}

} // namespace pfg
#endif
