/* Every pfk_dtype has the value of the pf_dtype of the same name. */
#include "kit/lowering/reference.h"

#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

_Static_assert((int)PFK_BOOL == PF_BOOL && (int)PFK_I64 == PF_I64 && (int)PFK_F64 == PF_F64, "element types");
_Static_assert(PFK_VIEW_RANK >= 2 * PF_MAX_RANK, "tiling splits every axis in two");

pfk_view view_of(const pf_tensor *tensor)
{
    const pf_type *type = &tensor->type;
    pfk_dtype dtype = type->dtype <= PF_F64 ? (pfk_dtype)type->dtype : PFK_NOT_NUMERIC;
    return pfk_view_dense(tensor->data, dtype, pf_dtype_size(type->dtype), type->rank, type->dims);
}

pfk_view view_of_part(const pf_tensor *tensor, bool imaginary)
{
    pfk_view view = view_of(tensor);
    view.dtype = tensor->type.dtype == PF_C64 ? PFK_F32 : PFK_F64;
    view.item_size /= 2;
    view.data += imaginary && view.data ? view.item_size : 0;
    return view;
}

pfk_view view_of_number(double *number)
{
    pfk_view view = pfk_view_doubles(number, 0, NULL);
    view.immediate = true;
    return view;
}

pfk_view reshaped(pfk_view dense, int rank, const int64_t *dims)
{
    return pfk_view_dense(dense.data, dense.dtype, (size_t)dense.item_size, rank, dims);
}

pfk_view view_shaped(const pf_tensor *tensor, int rank, const int64_t *dims)
{
    return reshaped(view_of(tensor), rank, dims);
}

pfk_view view_in_three(const pf_tensor *tensor, int first, int end)
{
    const pf_type *type = &tensor->type;
    int64_t dims[] = {size_product(type, 0, first), size_product(type, first, end),
                      size_product(type, end, type->rank)};
    return view_shaped(tensor, 3, dims);
}

pfk_view view_rows_along(const pf_tensor *tensor, int axis)
{
    return pfk_view_move_last(view_in_three(tensor, axis, tensor->type.rank ? axis + 1 : 0), 1);
}

pfk_view as_matrices(pf_ctx *cx, const pf_call *call, size_t operand)
{
    pfk_view view = view_of(&call->in[operand]);
    if (view.rank == 1)
        return pfk_view_repeat(view, (int)operand, 1);
    return is_transposed_factor(cx, call->op, operand) ? pfk_view_move_last(view, view.rank - 2) : view;
}

typedef struct {
    const pfk_formula *formula;
    size_t count;
    pfk_view views[PFK_MAP_ARGUMENTS + 1]; /* the arguments, and then the result */
    int64_t slices_per_task;
} map_job;

static void map_slices(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const map_job *job = arg;
    int64_t first = (int64_t)task * job->slices_per_task, left = job->views[0].dims[0] - first;
    pfk_view parts[PFK_MAP_ARGUMENTS + 1];
    for (size_t i = 0; i <= job->count; i++)
        parts[i] = pfk_view_narrow(job->views[i], 0, first,
                                   left < job->slices_per_task ? left : job->slices_per_task);
    pfk_ref_map(job->formula, parts, job->count, parts[job->count]);
}

void map_in_parallel(pf_ctx *cx, const char *formula, const pfk_view *arguments, size_t count, pfk_view out)
{
    enum { ELEMENTS_PER_TASK = 1 << 14 };
    map_job job = {.formula = pfk_formula_named(formula), .count = count};
    if (pfk_view_count(&out) == 0)
        return;
    for (size_t i = 0; i <= count; i++)
        job.views[i] = i < count ? pfk_view_broadcast(arguments[i], &out) : out;
    pfk_view_merge_axes(job.views, count + 1);
    int64_t slices = job.views[0].dims[0];
    job.slices_per_task = ELEMENTS_PER_TASK / (pfk_view_count(&out) / slices) + 1;
    pf_parallel(cx, (size_t)((slices + job.slices_per_task - 1) / job.slices_per_task), map_slices, &job);
}

pf_status reserve_numbers(pf_ctx *cx, pf_call *call, int64_t count)
{
    if (count < 0 || count > INT64_MAX / 16)
        return pf_fail(cx, "it needs more working memory than there can be");
    call->workspace_size = sizeof(double) * (size_t)(count + 1);
    return pf_check(cx);
}

pfk_row as_one_row(const pf_tensor *tensor)
{
    pf_dtype dtype = tensor->type.dtype;
    if (!dtype)
        return (pfk_row){0};
    pfk_view all = view_of(tensor);
    return (pfk_row){all.data, all.item_size, pfk_view_count(&all), all.dtype};
}

int64_t checked_longest(pf_ctx *cx, const pf_tensor *lengths, int64_t limit)
{
    pfk_row row = as_one_row(lengths);
    int64_t longest = 0;
    for (int64_t i = 0; i < row.length; i++) {
        int64_t length = pfk_load_int(row, i);
        if (length < 0 || length > limit) {
            pf_fail(cx, "sequence %" PRId64 " has length %" PRId64 ", not 0 to %" PRId64, i, length, limit);
            return 0;
        }
        longest = length > longest ? length : longest;
    }
    return longest;
}
