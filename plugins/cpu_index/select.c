/* Gathers and scatters. They differ in how their indices make a selection, which is each lowering's detail.
 */
#include "cpu/reference/search.h"
#include "cpu/reference/selection.h"
#include "lowerings.h"
#include "support/dense_views.h"

#include <inttypes.h>

typedef struct {
    pfk_selection (*of)(pf_ctx *cx, const pf_call *call, pfk_view x);
} selector;

static int axis_in_attr(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
}

static pfk_selection slices_along(const pf_call *call, pfk_view x, int axis)
{
    pfk_view index = flat_view_of(&call->in[1]);
    return pfk_select(x, axis, &index, 1, &index);
}

static pfk_selection slices_along_operand(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    return slices_along(call, x, checked_axis(cx, pf_get_int(cx, &call->in[2], 0), x.rank));
}

static pfk_selection slices_along_attr(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    return slices_along(call, x, axis_in_attr(cx, call));
}

/* Takes the last axis off a view of coordinates, and makes a view for each place along it. */
static int split_coordinates(pfk_view *all, pfk_view *each)
{
    int count = (int)all->dims[--all->rank];
    for (int i = 0; i < count; i++) {
        each[i] = *all;
        each[i].data += i * all->item_size;
    }
    return count;
}

static pfk_selection slices_at_coordinates(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    (void)cx;
    pfk_view index = view_of(&call->in[1]), coordinates[PF_MAX_RANK];
    int count = split_coordinates(&index, coordinates);
    return pfk_select(x, 0, coordinates, count, &index);
}

static pfk_selection elements_along_rows(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    (void)cx;
    return pfk_select_along(x, 1, view_of(&call->in[1]));
}

static pfk_selection elements_along_attr(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    return pfk_select_along(x, axis_in_attr(cx, call), view_of(&call->in[1]));
}

static const selector SLICES_ALONG_OPERAND = {slices_along_operand}, SLICES_ALONG_ATTR = {slices_along_attr},
                      SLICES_AT_COORDINATES = {slices_at_coordinates},
                      ELEMENTS_ALONG_ROWS = {elements_along_rows},
                      ELEMENTS_ALONG_ATTR = {elements_along_attr};

static pfk_selection selection_in(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    return ((const selector *)call->detail)->of(cx, call, x);
}

/* A dense tensor, with the axes of size 1 that the selection has. */
static pfk_view shaped_as(const pf_tensor *tensor, const pfk_selection *selection)
{
    return view_with_shape(tensor, selection->origin.rank, selection->origin.dims);
}

static pf_status report(pf_ctx *cx, pfk_bad_index bad)
{
    if (bad.found)
        pf_fail(cx, "index %" PRId64 " is outside an axis of size %" PRId64, bad.index, bad.size);
    return pf_check(cx);
}

static pf_status run_take(pf_ctx *cx, pf_call *call)
{
    pfk_selection picked = selection_in(cx, call, view_of(&call->in[0]));
    return report(cx, pfk_ref_take(&picked, shaped_as(&call->out[0], &picked)));
}

/* Starts the result as x, whose memory it may have taken over. */
static pfk_view updated_copy(const pf_call *call)
{
    if (call->out[0].data != call->in[0].data)
        memcpy(call->out[0].data, call->in[0].data, pf_byte_count(&call->in[0].type));
    return view_of(&call->out[0]);
}

/* Without `overwrite`, a row becomes the sum of its updates. */
static pf_status run_scatter(pf_ctx *cx, pf_call *call)
{
    pfk_selection rows = slices_along(call, updated_copy(call), 0);
    bool overwrite = pf_attr_bool(cx, call->op, "overwrite");
    if (!overwrite)
        pfk_ref_put(PFK_PUT_ASSIGN, view_of_number(&(double){0}), &rows);
    return report(
        cx, pfk_ref_put(overwrite ? PFK_PUT_ASSIGN : PFK_PUT_ADD, shaped_as(&call->in[2], &rows), &rows));
}

static pf_status run_add(pf_ctx *cx, pf_call *call)
{
    pfk_selection picked = selection_in(cx, call, updated_copy(call));
    return report(cx, pfk_ref_put(PFK_PUT_ADD, shaped_as(&call->in[2], &picked), &picked));
}

typedef struct {
    const char *name;
    pfk_put_mode mode;
} reduction;

static const reduction *reduction_of(pf_ctx *cx, pf_op op)
{
    static const reduction REDUCTIONS[] = {
        {"assign", PFK_PUT_ASSIGN}, {"add", PFK_PUT_ADD},           {"mean", PFK_PUT_ADD},
        {"mul", PFK_PUT_MULTIPLY},  {"multiply", PFK_PUT_MULTIPLY}, {"amax", PFK_PUT_MAX},
        {"amin", PFK_PUT_MIN},
    };
    for (size_t i = 0; i < PF_COUNT(REDUCTIONS); i++)
        if (pf_attr_is(cx, op, "reduce", REDUCTIONS[i].name))
            return &REDUCTIONS[i];
    return NULL;
}

static pfk_bad_index reduce_along_axis(pf_ctx *cx, const pf_call *call, pfk_view values, pfk_view out)
{
    pfk_selection places = elements_along_attr(cx, call, out);
    pfk_put_mode mode = reduction_of(cx, call->op)->mode;
    double neutral = mode == PFK_PUT_MULTIPLY;
    bool accumulates = mode == PFK_PUT_ADD || mode == PFK_PUT_MULTIPLY;
    if (!pf_attr_bool(cx, call->op, "include_self"))
        pfk_ref_put(PFK_PUT_ASSIGN, accumulates ? view_of_number(&neutral) : values, &places);
    return pfk_ref_put(mode, values, &places);
}

static pf_status reserve_counts(pf_ctx *cx, pf_call *call)
{
    if (pf_attr_is(cx, call->op, "reduce", "mean"))
        call->workspace_size = (size_t)pf_element_count(&call->in[0].type) * sizeof(double);
    return pf_check(cx);
}

/* A mean's counts are the same sum, of ones into ones. */
static pf_status run_put_along_axis(pf_ctx *cx, pf_call *call)
{
    pfk_view out = updated_copy(call);
    if (report(cx, reduce_along_axis(cx, call, view_of(&call->in[2]), out)) || !call->workspace_size)
        return pf_check(cx);
    double one = 1;
    pfk_view counts = pfk_view_doubles(call->workspace, out.rank, out.dims);
    pfk_ref_copy(view_of_number(&one), counts);
    reduce_along_axis(cx, call, view_of_number(&one), counts);
    map_in_parallel(cx, pfk_is_float(out.dtype) ? "divide" : "floor_divide", (pfk_view[]){out, counts}, 2,
                    out);
    return pf_check(cx);
}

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
    pfk_view indices[PF_MAX_RANK], values = view_of(&call->in[call->in_count - 1]), out = updated_copy(call);
    pf_tensor shape = {.type = pf_tensor_type(PF_I64, 0, NULL)};
    int count = listed_indices(cx, call, indices, &shape.type);
    int64_t picked = pf_element_count(&shape.type);
    if (picked < 0 ||
        picked > INT32_MAX) /* a few short indices can broadcast to more than could ever be run */
        pf_fail(cx, "its indices pick too many places: %s", pf_type_text(cx, shape.type));
    if (pf_check(cx) || !picked || !pfk_view_count(&out))
        return pf_check(cx);
    pfk_view index_shape = view_of(&shape);
    pfk_selection places = pfk_select(out, 0, indices, count, &index_shape);
    if (!broadcasts_to(&values, &places.origin))
        return pf_fail(cx, "values of %s do not fit the %" PRId64 " places that its indices pick",
                       pf_type_text(cx, call->in[call->in_count - 1].type), picked);
    bool accumulate = pf_attr_bool(cx, call->op, "accumulate");
    return report(cx, pfk_ref_put(accumulate ? PFK_PUT_ADD : PFK_PUT_ASSIGN, values, &places));
}

static pf_status accept_take(pf_ctx *cx, pf_op op)
{
    pf_type index = pf_operand_type(cx, op, 1);
    bool integers = pf_is_integer(index.dtype) && index.dtype != PF_BOOL;
    return integers ? PF_OK : pf_skip(cx, "its index is %s, not integers", pf_type_text(cx, index));
}

/* Anything can be assigned to its own kind, but only numbers are combined or converted. */
static pf_status accept_put(pf_ctx *cx, pf_op op, bool combines)
{
    pf_dtype updates = pf_operand_type(cx, op, pf_operand_count(cx, op) - 1).dtype;
    return combines || updates != pf_operand_type(cx, op, 0).dtype ? accept_numbers(cx, op) : PF_OK;
}

static pf_status accept_scatter(pf_ctx *cx, pf_op op)
{
    return accept_take(cx, op) ? PF_SKIPPED : accept_put(cx, op, !pf_attr_bool(cx, op, "overwrite"));
}

static pf_status accept_add(pf_ctx *cx, pf_op op)
{
    return accept_take(cx, op) ? PF_SKIPPED : accept_numbers(cx, op);
}

static pf_status accept_put_along_axis(pf_ctx *cx, pf_op op)
{
    const reduction *reduce = reduction_of(cx, op);
    if (!reduce)
        return pf_skip(cx, "there is no reduction '%s'", pf_attr_string(cx, op, "reduce"));
    return accept_take(cx, op) ? PF_SKIPPED : accept_put(cx, op, reduce->mode != PFK_PUT_ASSIGN);
}

static pf_status accept_index_put(pf_ctx *cx, pf_op op)
{
    for (size_t i = 1; i + 1 < pf_operand_count(cx, op); i++)
        if (!pf_is_integer(pf_operand_type(cx, op, i).dtype))
            return pf_skip(cx, "an index is %s, not integers or a mask",
                           pf_type_text(cx, pf_operand_type(cx, op, i)));
    return accept_put(cx, op, pf_attr_bool(cx, op, "accumulate"));
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("gather"), .accept = accept_take, .run = run_take, .detail = &SLICES_ALONG_OPERAND},
    {REFERENCE("index_select"), .accept = accept_take, .run = run_take, .detail = &SLICES_ALONG_ATTR},
    {REFERENCE("gather_nd"), .accept = accept_take, .run = run_take, .detail = &SLICES_AT_COORDINATES},
    {REFERENCE("index_sample"), .accept = accept_take, .run = run_take, .detail = &ELEMENTS_ALONG_ROWS},
    {REFERENCE("take_along_axis"), .accept = accept_take, .run = run_take, .detail = &ELEMENTS_ALONG_ATTR},
    {REFERENCE("scatter"), .accept = accept_scatter, .run = run_scatter, .in_place = 1},
    {REFERENCE("scatter_nd_add"), .accept = accept_add, .run = run_add, .in_place = 1, .detail = &SLICES_AT_COORDINATES},
    {REFERENCE("index_add"), .accept = accept_add, .run = run_add, .in_place = 1, .detail = &SLICES_ALONG_ATTR},
    {REFERENCE("put_along_axis"), .accept = accept_put_along_axis, .reshape = reserve_counts, .run = run_put_along_axis, .in_place = 1},
    {REFERENCE("index_put"), .accept = accept_index_put, .reshape = reserve_coordinates, .run = run_index_put, .in_place = 1},
};
// clang-format on

void add_selection_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
