/* Reads a view's elements whatever their type, or the number that an immediate view stands for. */
#ifndef PFG_OPERAND_CUH
#define PFG_OPERAND_CUH

#include "cuda/internal/walk.cuh"

#include "common/element.h"

namespace pfg
{

struct Operand {
    pfk_dtype dtype;
    bool immediate;
    double number;

    static Operand of(const pfk_view &view)
    {
        return {view.dtype, view.immediate, view.immediate ? load_real(view.data, view.dtype) : 0};
    }

    __device__ double real(const char *at) const
    {
        return immediate ? number : load_real(at, dtype);
    }

    __device__ int64_t integer(const char *at) const
    {
        return immediate ? to_int64(number) : load_as_int64(at, dtype);
    }
};

/* Reports the first fault in the data, which fails the run at its next wait. */
struct Witness {
    pfg_fault *fault;
    uint32_t culprit;

    static Witness of(const pfg_queue *queue)
    {
        return {queue->fault, queue->culprit};
    }

    /* Without a `problem`, an index is out of range. */
    __device__ void report(int64_t index, int64_t size, const char *problem = nullptr) const
    {
        if (atomicCAS(&fault->culprit, 0U, culprit) == 0) {
            fault->index = index;
            fault->size = size;
            fault->problem = problem;
        }
    }
};

} // namespace pfg
#endif
