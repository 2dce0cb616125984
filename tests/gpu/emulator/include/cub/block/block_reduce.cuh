/* cub::BlockReduce on the emulator. It promises no more than CUB does: only thread 0 gets the result, and the
 * storage may be used again only after a barrier. */
#ifndef TESTS_CUB_BLOCK_REDUCE_CUH
#define TESTS_CUB_BLOCK_REDUCE_CUH

#include <cuda_runtime.h>

namespace cub
{

template <class T, int THREADS> struct BlockReduce {
    using TempStorage = uint32_t;
    TempStorage &storage;

    explicit BlockReduce(TempStorage &given) : storage(given)
    {
    }

    template <class Join> __attribute__((no_sanitize("thread"))) T Reduce(T own, Join join)
    {
        if (blockDim.x != THREADS)
            __builtin_trap();
        const void *const *all = emulator_begin_collective(&storage, &own);
        T total = own;
        for (int thread = 1; threadIdx.x == 0 && thread < THREADS; thread++)
            total = join(total, *static_cast<const T *>(all[thread]));
        emulator_end_collective();
        if (threadIdx.x != 0)
            memset(static_cast<void *>(&total), 0xFF, sizeof total);
        return total;
    }
};

} // namespace cub
#endif
