/* Views of sequences, and their results' offsets. */
#include "kit/lowering/sequence_rows.h"

#include "kit/ops/shapes.h"

#include <inttypes.h>

pfk_view as_rows(const pf_tensor *tensor)
{
    const pf_type *type = &tensor->type;
    if (!type->dtype)
        return (pfk_view){.rank = 2};
    int64_t dims[] = {type->rank ? type->dims[0] : 1, size_product(type, 1, type->rank)};
    return view_shaped(tensor, 2, dims);
}

pfk_view view_at(pfk_view view, int axis, int64_t position)
{
    view = pfk_view_move_last(pfk_view_narrow(view, axis, position, 1), axis);
    view.rank--;
    return view;
}

const double *take_doubles(double **scratch, pfk_view view)
{
    if (!view.data)
        return NULL;
    double *taken = *scratch;
    pfk_ref_copy(view, pfk_view_doubles(taken, view.rank, view.dims));
    *scratch += pfk_view_count(&view);
    return taken;
}

pf_status size_rows(pf_ctx *cx, pf_call *call, int64_t rows)
{
    pf_type type = call->out[0].type;
    type.dims[0] = rows;
    return pf_check(cx) ? PF_FAILED : pf_size_result(cx, call, 0, type);
}

sequences sequences_of(pf_ctx *cx, const pf_call *call, size_t operand)
{
    return (sequences){as_rows(&call->in[operand]), pf_inner_offsets(call->in[operand].offsets).at,
                       sequence_count(cx, call, operand)};
}

int64_t length_at(const sequences *all, int64_t i)
{
    return all->starts[i + 1] - all->starts[i];
}

pfk_view rows_at(const sequences *all, int64_t i, pfk_view rows)
{
    return pfk_view_narrow(rows, 0, all->starts[i], length_at(all, i));
}

int64_t *new_offsets(pf_ctx *cx, int64_t count)
{
    return pf_alloc(cx, (size_t)count + 1, sizeof(int64_t));
}

pf_status set_sequence_starts(pf_ctx *cx, pf_call *call, const int64_t *starts, int64_t count)
{
    return pf_check(cx) ? PF_FAILED : pf_set_offsets(cx, call, 0, starts, (size_t)count + 1);
}

void check_same_count(pf_ctx *cx, int64_t a, int64_t b)
{
    if (a != b)
        pf_fail(cx, "its operands have %" PRId64 " and %" PRId64 " sequences", a, b);
}
