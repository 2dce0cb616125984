/* Gathers and scatters. They differ in how their indices make a selection, which is each lowering's detail.
 */
#include "cpu/reference/selection.h"
#include "lowerings.h"
#include "support/moving.h"
#include "support/shapes.h"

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

static pfk_selection slices_at_coordinates(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    (void)cx;
    pfk_view index = view_of(&call->in[1]), coordinates[PF_MAX_RANK];
    int count = (int)index.dims[--index.rank];
    for (int i = 0; i < count; i++) {
        coordinates[i] = index;
        coordinates[i].data += i * index.item_size;
    }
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

static pf_status accept_take(pf_ctx *cx, pf_op op)
{
    pf_type index = pf_operand_type(cx, op, 1);
    if (!pf_is_integer(index.dtype) || index.dtype == PF_BOOL)
        return pf_skip(cx, "its index is %s, not integers", pf_type_text(cx, index));
    return accept_only_tensors(cx, op);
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

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("gather"), .accept = accept_take, .run = run_take, .detail = &SLICES_ALONG_OPERAND},
    {REFERENCE("index_select"), .accept = accept_take, .run = run_take, .detail = &SLICES_ALONG_ATTR},
    {REFERENCE("gather_nd"), .accept = accept_take, .run = run_take, .detail = &SLICES_AT_COORDINATES},
    {REFERENCE("index_sample"), .accept = accept_take, .run = run_take, .detail = &ELEMENTS_ALONG_ROWS},
    {REFERENCE("take_along_axis"), .accept = accept_take, .run = run_take, .detail = &ELEMENTS_ALONG_ATTR},
    {REFERENCE("scatter"), .accept = accept_scatter, .run = run_scatter, .in_place = 1},
    {REFERENCE("scatter_nd_add"), .accept = accept_add, .run = run_add, .in_place = 1, .detail = &SLICES_AT_COORDINATES},
};
// clang-format on

void add_selection_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
