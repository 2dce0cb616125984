/* Gathers and scatters. They differ in how their indices make a selection. */
#include "kit/lowering/indexing.h"
#include "kit/views/views.h"

static int axis_in_attr(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
}

static pfk_selection slices_along(const pf_call *call, pfk_view x, int axis)
{
    pfk_view index = flat_view_of(&call->in[1]);
    return pfk_select(x, axis, &index, 1, &index);
}

static pfk_selection selection_in(pf_ctx *cx, const pf_call *call, pfk_view x)
{
    pfk_view index = view_of(&call->in[1]), coordinates[PF_MAX_RANK];
    if (pf_op_is(cx, call->op, "gather"))
        return slices_along(call, x, checked_axis(cx, pf_get_int(cx, &call->in[2], 0), x.rank));
    if (pf_op_is(cx, call->op, "index_select") || pf_op_is(cx, call->op, "index_add"))
        return slices_along(call, x, axis_in_attr(cx, call));
    if (pf_op_is(cx, call->op, "gather_nd") || pf_op_is(cx, call->op, "scatter_nd_add")) {
        int count = split_coordinates(&index, coordinates);
        return pfk_select(x, 0, coordinates, count, &index);
    }
    return pfk_select_along(x, pf_op_is(cx, call->op, "index_sample") ? 1 : axis_in_attr(cx, call), index);
}

/* A dense tensor, with the axes of size 1 that the selection has. */
static pfk_view shaped_as(const pf_tensor *tensor, const pfk_selection *selection)
{
    return view_shaped(tensor, selection->origin.rank, selection->origin.dims);
}

static pf_status run_take(pf_ctx *cx, pf_call *call)
{
    pfk_selection picked = selection_in(cx, call, view_of(&call->in[0]));
    RUN_KERNEL(take, cx, call, &picked, shaped_as(&call->out[0], &picked));
    return pf_check(cx);
}

static bool takes_mean(pf_ctx *cx, const pf_call *call)
{
    return pf_op_is(cx, call->op, "put_along_axis") && pf_attr_is(cx, call->op, "reduce", "mean");
}

/* The workspace has a mean's counts, and then the claims. */
static size_t size_of_counts(pf_ctx *cx, const pf_call *call)
{
    return takes_mean(cx, call) ? (size_t)pf_element_count(&call->out[0].type) * sizeof(double) : 0;
}

static pf_status reserve_claims(pf_ctx *cx, pf_call *call)
{
    const view_kernels *kernels = call->detail;
    call->workspace_size =
        size_of_counts(cx, call) + (size_t)pf_element_count(&call->out[0].type) * kernels->claim_size;
    return pf_check(cx);
}

static void put(pf_ctx *cx, const pf_call *call, pfk_put_mode mode, pfk_view values, const pfk_selection *to)
{
    RUN_KERNEL(put, cx, call, mode, values, to,
               call->workspace ? (char *)call->workspace + size_of_counts(cx, call) : NULL);
}

/* Without `overwrite`, a row becomes the sum of its updates. */
static pf_status run_scatter(pf_ctx *cx, pf_call *call)
{
    pfk_selection rows = slices_along(call, result_from_operand(cx, call, 0), 0);
    bool overwrite = pf_attr_bool(cx, call->op, "overwrite");
    if (!overwrite)
        put(cx, call, PFK_PUT_ASSIGN, view_of_number(&(double){0}), &rows);
    put(cx, call, overwrite ? PFK_PUT_ASSIGN : PFK_PUT_ADD, shaped_as(&call->in[2], &rows), &rows);
    return pf_check(cx);
}

static pf_status run_add(pf_ctx *cx, pf_call *call)
{
    pfk_selection picked = selection_in(cx, call, result_from_operand(cx, call, 0));
    put(cx, call, PFK_PUT_ADD, shaped_as(&call->in[2], &picked), &picked);
    return pf_check(cx);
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

static void reduce_along_axis(pf_ctx *cx, const pf_call *call, pfk_view values, pfk_view out)
{
    pfk_selection places = selection_in(cx, call, out);
    pfk_put_mode mode = reduction_of(cx, call->op)->mode;
    double neutral = mode == PFK_PUT_MULTIPLY;
    bool accumulates = mode == PFK_PUT_ADD || mode == PFK_PUT_MULTIPLY;
    if (!pf_attr_bool(cx, call->op, "include_self"))
        put(cx, call, PFK_PUT_ASSIGN, accumulates ? view_of_number(&neutral) : values, &places);
    put(cx, call, mode, values, &places);
}

/* A mean's counts are the same sum, of ones into ones. */
static pf_status run_put_along_axis(pf_ctx *cx, pf_call *call)
{
    pfk_view out = result_from_operand(cx, call, 0);
    reduce_along_axis(cx, call, view_of(&call->in[2]), out);
    if (pf_check(cx) || !takes_mean(cx, call) || !pfk_view_count(&out))
        return pf_check(cx);
    double one = 1;
    pfk_view counts = pfk_view_doubles(call->workspace, out.rank, out.dims);
    RUN_KERNEL(copy, cx, call, view_of_number(&one), counts);
    reduce_along_axis(cx, call, view_of_number(&one), counts);
    RUN_KERNEL(map, cx, call, pfk_is_float(out.dtype) ? "divide" : "floor_divide", (pfk_view[]){out, counts},
               2, out);
    return pf_check(cx);
}

static pf_status accept_take(pf_ctx *cx, pf_op op)
{
    pf_type index = pf_operand_type(cx, op, 1);
    bool integers = pf_is_integer(index.dtype) && index.dtype != PF_BOOL;
    return integers ? PF_OK : pf_skip(cx, "its index is %s, not integers", pf_type_text(cx, index));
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

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {LIGHT("gather"), .accept = accept_take, .run = run_take, .on_host = 4},
    {LIGHT("index_select"), .accept = accept_take, .run = run_take},
    {LIGHT("gather_nd"), .accept = accept_take, .run = run_take},
    {LIGHT("index_sample"), .accept = accept_take, .run = run_take},
    {LIGHT("take_along_axis"), .accept = accept_take, .run = run_take},
    {LIGHT("scatter"), .accept = accept_scatter, .reshape = reserve_claims, .run = run_scatter, .in_place = 1},
    {LIGHT("scatter_nd_add"), .accept = accept_add, .run = run_add, .in_place = 1},
    {LIGHT("index_add"), .accept = accept_add, .run = run_add, .in_place = 1},
    {LIGHT("put_along_axis"), .accept = accept_put_along_axis, .reshape = reserve_claims, .run = run_put_along_axis, .in_place = 1},
};
// clang-format on

void add_selection_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
