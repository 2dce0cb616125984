/* Reference lowerings that search for elements. Most know the size of their results only at run time. */
#include "cpu/reference/search.h"
#include "cpu/reference/selection.h"
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

static pf_status run_nonzero(pf_ctx *cx, pf_call *call)
{
    if (size_dynamic_axis(cx, call, 0, pfk_count_nonzero(flat_view_of(&call->in[0]))) == PF_OK)
        pfk_ref_nonzero(view_of(&call->in[0]), call->out[0].data);
    return pf_check(cx);
}

static pf_status run_masked_select(pf_ctx *cx, pf_call *call)
{
    pf_tensor both = {.type = broadcast_types(cx, call->in[0].type, call->in[1].type)};
    if (pf_check(cx) || pf_element_count(&both.type) < 0)
        return pf_fail(cx, "its operands broadcast to more elements than there can be");
    pfk_view shape = view_of(&both), views[2];
    for (size_t i = 0; i < 2; i++)
        views[i] = pfk_view_broadcast(view_of(&call->in[i]), &shape);
    pfk_view_merge_axes(views, 2);
    if (size_dynamic_axis(cx, call, 0, pfk_count_nonzero(views[1])) == PF_OK)
        pfk_ref_masked_select(views[0], views[1], call->out[0].data);
    return pf_check(cx);
}

static pf_status run_masked_fill(pf_ctx *cx, pf_call *call)
{
    pfk_view choices[] = {view_of(&call->in[1]), view_of(&call->in[2]), view_of(&call->in[0])};
    map_in_parallel(cx, "where", choices, PF_COUNT(choices), view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_searchsorted(pf_ctx *cx, pf_call *call)
{
    bool right = pf_attr_bool(cx, call->op, "right");
    pfk_view sorted = view_of(&call->in[0]);
    pfk_view values = sorted.rank == 1 ? flat_view_of(&call->in[1]) : view_of(&call->in[1]);
    pfk_view out = view_shaped(&call->out[0], values.rank, values.dims);
    for (int64_t row = 0, end = pfk_view_row_count(&out); row < end; row++)
        pfk_ref_search_sorted(right, pfk_view_row(&sorted, row), pfk_view_row(&values, row),
                              pfk_view_row(&out, row));
    return pf_check(cx);
}

/* The input or result of `unique`, with the slices that it compares along the middle of three axes. */
static pfk_view slices_of(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    pf_ints axes = pf_attr_ints(cx, call->op, "axis");
    return axes.len ? view_around_axis(tensor, checked_axis(cx, axes.at[0], tensor->type.rank))
                    : view_shaped(tensor, 3, (int64_t[]){1, pf_element_count(&tensor->type), 1});
}

/* Paddle exchanges the axis with the first, which decides the order in which elements are compared. */
static pfk_view in_order_of_comparison(const pf_call *call, pfk_view slices)
{
    int64_t first = slices.dims[0] > 1 ? call->in[0].type.dims[0] : 1;
    if (!pfk_view_count(&slices))
        return pfk_view_move_last(slices, 1);
    return pfk_view_permute(pfk_view_split(slices, 0, slices.dims[0] / first), (int64_t[]){1, 0, 3, 2});
}

enum { GROUP_LISTS = 4 };

static pf_status reserve_groups(pf_ctx *cx, pf_call *call)
{
    size_t slices = (size_t)slices_of(cx, call, &call->in[0]).dims[1];
    if (__builtin_mul_overflow(slices + 1, GROUP_LISTS * sizeof(int64_t) + sizeof(pfk_sort_entry),
                               &call->workspace_size))
        pf_fail(cx, "it has too many slices to compare");
    return pf_check(cx);
}

static pfk_view view_of_list(int64_t *list, int64_t length)
{
    return pfk_view_dense(list, PFK_I64, sizeof *list, 1, &length);
}

static void give_list(pf_ctx *cx, pf_call *call, size_t result, int64_t *list, int64_t length)
{
    if (size_dynamic_axis(cx, call, result, length) == PF_OK)
        pfk_ref_copy(view_of_list(list, length), view_of(&call->out[result]));
}

/* Every result is computed, even those that the attributes do not ask for. */
static pf_status run_unique(pf_ctx *cx, pf_call *call)
{
    pfk_grouping grouping = !pf_op_is(cx, call->op, "unique")         ? PFK_GROUP_NEIGHBOURS
                            : pf_attr_bool(cx, call->op, "is_sorted") ? PFK_GROUP_SORTED
                                                                      : PFK_GROUP_AS_MET;
    pfk_view x = slices_of(cx, call, &call->in[0]);
    int64_t slices = x.dims[1], *lists = call->workspace;
    pfk_groups groups = {lists, lists + slices, lists + 2 * slices, lists + 3 * slices,
                         (pfk_sort_entry *)(lists + GROUP_LISTS * slices)};
    int64_t count = pfk_ref_group_equal(grouping, in_order_of_comparison(call, x), groups);
    if (grouping != PFK_GROUP_NEIGHBOURS)
        give_list(cx, call, 1, groups.firsts, count);
    give_list(cx, call, call->out_count - 2, groups.group_of, slices);
    give_list(cx, call, call->out_count - 1, groups.sizes, count);
    pfk_view firsts = view_of_list(groups.firsts, count);
    pfk_selection distinct = pfk_select(x, 1, &firsts, 1, &firsts);
    if (size_dynamic_axis(cx, call, 0, count) == PF_OK)
        pfk_ref_take(&distinct, slices_of(cx, call, &call->out[0]));
    return pf_check(cx);
}

static pf_status accept_mask(pf_ctx *cx, pf_op op)
{
    pf_type mask = pf_operand_type(cx, op, 1);
    return mask.dtype == PF_BOOL ? PF_OK : pf_skip(cx, "its mask is %s, not bools", pf_type_text(cx, mask));
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("nonzero"), .accept = accept_numbers, .run = run_nonzero},
    {REFERENCE("masked_select"), .accept = accept_mask, .run = run_masked_select},
    {REFERENCE("masked_fill"), .accept = accept_numbers, .run = run_masked_fill, .in_place = 1},
    {REFERENCE("searchsorted"), .accept = accept_numbers, .run = run_searchsorted},
    {REFERENCE("unique"), .accept = accept_numbers, .reshape = reserve_groups, .run = run_unique},
    {REFERENCE("unique_consecutive"), .accept = accept_numbers, .reshape = reserve_groups, .run = run_unique},
};
// clang-format on

void add_search_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
