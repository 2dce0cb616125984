/* Matrix products. */
#include "cpu/reference/products.h"
#include "lowerings.h"
#include "support/layers.h"
#include "support/reference.h"

/* The three tensors as doubles in the workspace, shaped [batch...][rows][columns]. */
typedef struct {
    pfk_view a, b, out;
} matmul_job;

static pfk_view as_matrices(pfk_view view, bool transposed, int missing_axis)
{
    if (view.rank == 1)
        return pfk_view_repeat(view, missing_axis, 1);
    return transposed ? pfk_view_move_last(view, view.rank - 2) : view;
}

static pfk_view widened(pfk_view view, double **free_space)
{
    pfk_view wide = pfk_view_doubles(*free_space, view.rank, view.dims);
    *free_space += pfk_view_count(&view);
    pfk_ref_copy(view, wide);
    return wide;
}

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
    const matmul_job *job = arg;
    int64_t row = (int64_t)index, rows = job->out.dims[job->out.rank - 2],
            depth = job->a.dims[job->a.rank - 1];
    pfk_row out = pfk_view_row(&job->out, row);
    const double *a = depth ? (const double *)pfk_view_row(&job->a, row).at : NULL;
    const double *b = depth ? (const double *)pfk_view_row(&job->b, row / rows * depth).at : NULL;
    pfk_ref_matmul_row(a, b, (double *)out.at, depth, out.length);
}

static pf_status size_matmul(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    call->workspace_size =
        sizeof(double) * (size_t)(pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                                  pf_element_count(&call->out[0].type) + 1);
    return PF_OK;
}

static pf_status run_matmul(pf_ctx *cx, pf_call *call)
{
    double *free_space = call->workspace;
    pfk_view a =
        widened(as_matrices(view_of(&call->in[0]), is_transposed_factor(cx, call->op, 0), 0), &free_space);
    pfk_view b =
        widened(as_matrices(view_of(&call->in[1]), is_transposed_factor(cx, call->op, 1), 1), &free_space);
    pfk_view out = view_of(&call->out[0]);
    if (call->in[1].type.rank == 1)
        out = pfk_view_repeat(out, out.rank, 1);
    if (call->in[0].type.rank == 1)
        out = pfk_view_repeat(out, out.rank - 1, 1);
    matmul_job job = {over_batch(a, &out), over_batch(b, &out),
                      pfk_view_doubles(free_space, out.rank, out.dims)};
    pf_parallel(cx, (size_t)pfk_view_row_count(&out), multiply_row, &job);
    if (call->in_count == 3)
        map_in_parallel(cx, "add", (pfk_view[]){job.out, view_of(&call->in[2])}, 2, out);
    else
        pfk_ref_copy(job.out, out);
    return PF_OK;
}

void add_product_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("linear_v2"), .accept = accept_floats, .reshape = size_matmul, .run = run_matmul},
        {REFERENCE("matmul"), .accept = accept_floats, .reshape = size_matmul, .run = run_matmul},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
