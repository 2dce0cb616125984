/* A view as rows: its last few axes make a row, and the others number the rows. */
#ifndef PFG_ROWS_CUH
#define PFG_ROWS_CUH

#include "cuda/internal/walk.cuh"

#include "common/element.h"

namespace pfg
{

struct Rows {
    Walk<1> starts, along;
    uint32_t count, length;
    pfk_dtype dtype;

    __device__ char *start_of(uint32_t row) const
    {
        return starts[row].at[0];
    }

    __device__ char *at(char *start, uint32_t i) const
    {
        return start + (along[i].at[0] - along.start.at[0]);
    }

    /* Neighbouring threads should read neighbouring elements, so many interleaved rows get one each. */
    bool suit_single_threads() const
    {
        constexpr uint32_t SHORT_ROW = 16, MANY_ROWS = 8192;
        bool interleaved = std::abs(starts.axes[starts.rank - 1].strides[0]) <
                           std::abs(along.axes[along.rank - 1].strides[0]);
        return length <= SHORT_ROW || (interleaved && count >= MANY_ROWS);
    }
};

inline Rows rows_of(pfg_queue *queue, pfk_view x, int axes)
{
    pfk_view starts = x, along = x;
    starts.rank -= axes;
    along.rank = axes;
    std::copy_n(x.dims + starts.rank, axes, along.dims);
    std::copy_n(x.strides + starts.rank, axes, along.strides);
    is_countable(queue, std::max(pfk_view_count(&starts), pfk_view_count(&along)));
    Rows rows = {{}, {}, uint32_t(pfk_view_count(&starts)), uint32_t(pfk_view_count(&along)), x.dtype};
    pfk_view_merge_axes(&starts, 1);
    pfk_view_merge_axes(&along, 1);
    rows.starts = walk_of<1>(&starts);
    rows.along = walk_of<1>(&along);
    return rows;
}

} // namespace pfg
#endif
