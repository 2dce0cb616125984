/* The reference lowering of index_put. An index may be a mask, so the number of elements written depends on
 * data. */
#include "cpu/reference/search.h"
#include "kit/lowering/dense_views.h"
#include "kit/lowering/indexing.h"
#include "lowerings.h"

#include <inttypes.h>

static pf_status reserve_coordinates(pf_ctx *cx, pf_call *call)
{
    for (const pf_tensor *index = &call->in[1]; index < &call->in[call->in_count - 1]; index++)
        if (index->type.dtype == PF_BOOL)
            call->workspace_size += pf_byte_count(&index->type) * (size_t)index->type.rank * sizeof(int64_t);
    return pf_check(cx);
}

/* Gives an index for each axis, turning masks into coordinates, and the shape that they broadcast to. */
static int listed_indices(pf_ctx *cx, const pf_call *call, pfk_view *indices, pf_type *shape)
{
    int count = 0;
    char *free_space = call->workspace;
    for (size_t i = 1; i + 1 < call->in_count; i++) {
        pf_tensor index = call->in[i];
        if (index.type.dtype == PF_BOOL) {
            pfk_view mask = view_of(&index);
            index.type = pf_tensor_type(PF_I64, 2, (int64_t[]){pfk_count_nonzero(mask), mask.rank});
            index.data = index.type.dims[0] ? free_space : index.data;
            pfk_ref_nonzero(mask, index.data);
            free_space += pf_byte_count(&index.type);
            pfk_view coordinates = view_of(&index);
            count += split_coordinates(&coordinates, &indices[count]);
            index.type.rank = 1;
        } else {
            indices[count++] = view_of(&index);
        }
        *shape = broadcast_types(cx, *shape, index.type);
    }
    return count;
}

static bool broadcasts_to(const pfk_view *view, const pfk_view *shape)
{
    for (int axis = 0; axis < view->rank; axis++) {
        int other = axis + shape->rank - view->rank;
        if (view->dims[axis] != 1 && (other < 0 || view->dims[axis] != shape->dims[other]))
            return false;
    }
    return true;
}

static pf_status run_index_put(pf_ctx *cx, pf_call *call)
{
    pfk_view indices[PF_MAX_RANK], values = view_of(&call->in[call->in_count - 1]),
                                   out = view_of(&call->out[0]);
    if (call->out[0].data != call->in[0].data)
        memcpy(call->out[0].data, call->in[0].data, pf_byte_count(&call->in[0].type));
    pf_tensor shape = {.type = pf_tensor_type(PF_I64, 0, NULL)};
    int count = listed_indices(cx, call, indices, &shape.type);
    int64_t picked = pf_element_count(&shape.type);
    if (picked < 0 || picked > INT32_MAX) /* a few short indices can broadcast to an enormous shape */
        pf_fail(cx, "its indices pick too many places: %s", pf_type_text(cx, shape.type));
    if (pf_check(cx) || !picked || !pfk_view_count(&out))
        return pf_check(cx);
    pfk_view index_shape = view_of(&shape);
    pfk_selection places = pfk_select(out, 0, indices, count, &index_shape);
    if (!broadcasts_to(&values, &places.origin))
        return pf_fail(cx, "values of %s do not fit the %" PRId64 " places that its indices pick",
                       pf_type_text(cx, call->in[call->in_count - 1].type), picked);
    bool accumulate = pf_attr_bool(cx, call->op, "accumulate");
    return report_bad_index(cx, pfk_ref_put(accumulate ? PFK_PUT_ADD : PFK_PUT_ASSIGN, values, &places));
}

static pf_status accept_index_put(pf_ctx *cx, pf_op op)
{
    for (size_t i = 1; i + 1 < pf_operand_count(cx, op); i++)
        if (!pf_is_integer(pf_operand_type(cx, op, i).dtype))
            return pf_skip(cx, "an index is %s, not integers or a mask",
                           pf_type_text(cx, pf_operand_type(cx, op, i)));
    return accept_put(cx, op, pf_attr_bool(cx, op, "accumulate"));
}

void add_index_put_lowering(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {REFERENCE("index_put"), .accept = accept_index_put,
                                         .reshape = reserve_coordinates, .run = run_index_put, .in_place = 1};
    pf_add_lowerings(cx, &LOWERING, 1);
}
