/* Copies operands to 64-bit types, and multiplies the copies. Each row of a product is a parallel task. */
#include "multiply.h"

#include "cpu/reference/conv_matmul.h"

wide_memory wide_memory_of(const pf_call *call)
{
    return (wide_memory){call->workspace, pf_is_float(call->out[0].type.dtype) ? PFK_F64 : PFK_I64};
}

static pfk_view take(wide_memory *memory, int rank, const int64_t *dims)
{
    pfk_view wide = pfk_view_dense(memory->free, memory->dtype, sizeof(double), rank, dims);
    memory->free += pfk_view_count(&wide) * wide.item_size;
    return wide;
}

pfk_view widened(wide_memory *memory, pfk_view view)
{
    pfk_view wide = take(memory, view.rank, view.dims);
    pfk_ref_copy(view, wide);
    return wide;
}

typedef struct {
    pfk_view a, b, out;
} product_job;

static pfk_view over_batch(pfk_view matrices, const pfk_view *out)
{
    pfk_view like = *out;
    like.dims[like.rank - 2] = matrices.dims[matrices.rank - 2];
    like.dims[like.rank - 1] = matrices.dims[matrices.rank - 1];
    return pfk_view_broadcast(matrices, &like);
}

static void multiply_row(void *arg, size_t index, unsigned worker)
{
    (void)worker;
    const product_job *job = arg;
    int64_t row = (int64_t)index, rows = job->out.dims[job->out.rank - 2],
            depth = job->a.dims[job->a.rank - 1];
    pfk_row out = pfk_view_row(&job->out, row);
    const void *a = depth ? pfk_view_row(&job->a, row).at : NULL;
    const void *b = depth ? pfk_view_row(&job->b, row / rows * depth).at : NULL;
    if (out.dtype == PFK_F64)
        pfk_ref_matmul_row(a, b, (double *)out.at, depth, out.length);
    else
        pfk_ref_int_matmul_row(a, b, (int64_t *)out.at, depth, out.length);
}

pfk_view multiply(pf_ctx *cx, wide_memory *memory, pfk_view a, pfk_view b)
{
    while (a.rank < b.rank)
        a = pfk_view_repeat(a, 0, 1);
    while (b.rank < a.rank)
        b = pfk_view_repeat(b, 0, 1);
    int64_t dims[PFK_VIEW_RANK];
    for (int axis = 0; axis < a.rank; axis++)
        dims[axis] =
            axis == a.rank - 1 || (axis < a.rank - 2 && a.dims[axis] == 1) ? b.dims[axis] : a.dims[axis];
    pfk_view out = take(memory, a.rank, dims);
    product_job job = {over_batch(a, &out), over_batch(b, &out), out};
    pf_parallel(cx, (size_t)pfk_view_row_count(&out), multiply_row, &job);
    return out;
}
