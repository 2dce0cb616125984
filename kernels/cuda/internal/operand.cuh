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

    BODY double real(const char *at) const
    {
        return immediate ? number : load_real(at, dtype);
    }

    BODY int64_t integer(const char *at) const
    {
        return immediate ? to_int64(number) : load_as_int64(at, dtype);
    }
};

/* Reports an index that is out of range. */
struct Witness {
    pfg_fault *fault;
    uint32_t culprit;

    static Witness of(const pfg_queue *queue)
    {
        return {queue->fault, queue->culprit};
    }

    BODY void report(int64_t index, int64_t size) const
    {
        if (swap_if_equal(&fault->culprit, 0U, culprit) == 0) {
            fault->index = index;
            fault->size = size;
        }
    }
};

} // namespace pfg
#endif
