/* Ops that divide rows into sequences, repeat them or pool them, with a kernel for each sequence. */
#include "kit/lowering/sequence_rows.h"
#include "kit/ops/layers.h"
#include "kit/views/views.h"

#include <math.h>

static pf_status accept_listed_offsets(pf_ctx *cx, pf_op op)
{
    return pf_is_integer(pf_operand_type(cx, op, 1).dtype) ? accept_numbers(cx, op)
                                                           : pf_skip(cx, "no operand can list offsets");
}

static pf_status run_lod_reset(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *x = &call->in[0], *y = &call->in[1];
    bool appends = pf_attr_bool(cx, call->op, "append") && !y->offsets.len;
    if (appends && pf_outer_offsets(x->offsets).len)
        return pf_fail(cx, "it would add a third level of sequence offsets, and tensors have at most two");
    pf_ints offsets = y->type.dtype ? y->offsets : pf_attr_ints(cx, call->op, "target_lod");
    if (pf_is_integer(y->type.dtype) && !offsets.len) {
        int64_t *listed = new_offsets(cx, pf_element_count(&y->type));
        for (offsets.at = listed; listed && (int64_t)offsets.len < pf_element_count(&y->type); offsets.len++)
            listed[offsets.len] = pf_get_int(cx, y, offsets.len);
    }
    if (!offsets.len)
        return pf_fail(cx, "it is given no offsets");
    result_from_operand(cx, call, 0);
    return set_nested_offsets(cx, call, 0, appends ? x->offsets : (pf_ints){0}, offsets);
}

/* Repeats row i as many times as sequence i of y has rows. */
static void repeat_rows(pf_ctx *cx, const pf_call *call, const sequences *y)
{
    pfk_view x = as_rows(&call->in[0]);
    check_same_count(cx, x.dims[0], y->count);
    for (int64_t i = 0; i < y->count && !pf_check(cx); i++)
        RUN_KERNEL(copy, cx, call, view_at(x, 0, i), rows_at(y, i, as_rows(&call->out[0])));
}

static pf_status repeat_sequences(pf_ctx *cx, pf_call *call, const sequences *y)
{
    sequences x = sequences_of(cx, call, 0);
    check_same_count(cx, x.count, y->count);
    int64_t *starts = new_offsets(cx, y->rows.dims[0]);
    for (int64_t i = 0; i < x.count && !pf_check(cx); i++)
        for (int64_t copy = y->starts[i]; copy < y->starts[i + 1]; copy++)
            if (__builtin_add_overflow(starts[copy], length_at(&x, i), &starts[copy + 1]))
                return pf_fail(cx, "its result has too many rows");
    if (pf_check(cx) || size_rows(cx, call, starts[y->rows.dims[0]]))
        return PF_FAILED;
    sequences out = {as_rows(&call->out[0]), starts, y->rows.dims[0]};
    for (int64_t i = 0; i < x.count; i++)
        for (int64_t copy = y->starts[i]; copy < y->starts[i + 1]; copy++)
            RUN_KERNEL(copy, cx, call, rows_at(&x, i, x.rows), rows_at(&out, copy, out.rows));
    return set_sequence_starts(cx, call, starts, out.count);
}

static pf_status run_expand(pf_ctx *cx, pf_call *call)
{
    sequences y = sequences_of(cx, call, 1);
    pf_ints outer = pf_outer_offsets(call->in[1].offsets);
    if (attr_within(cx, call->op, "ref_level", -1, outer.len > 0) == 0 && outer.len) {
        y.rows.dims[0] = y.count;
        y.starts = outer.at;
        y.count = (int64_t)outer.len - 1;
    }
    if (pf_outer_offsets(call->in[0].offsets).len)
        return pf_fail(cx, "the sequences that it repeats have two levels of offsets");
    if (call->in[0].offsets.len)
        return repeat_sequences(cx, call, &y);
    if (size_rows(cx, call, y.rows.dims[0]))
        return PF_FAILED;
    repeat_rows(cx, call, &y);
    return pf_set_offsets(cx, call, 0, NULL, 0);
}

static pf_status run_expand_as(pf_ctx *cx, pf_call *call)
{
    sequences y = sequences_of(cx, call, 1);
    repeat_rows(cx, call, &y);
    return set_sequence_starts(cx, call, y.starts, y.count);
}

static void pool(pf_ctx *cx, const pf_call *call, sequence_pooling pooling, pfk_view rows, pfk_view out)
{
    static const pfk_reduction REDUCTIONS[] = {[POOL_AVERAGE] = PFK_REDUCE_MEAN,
                                               [POOL_SUM] = PFK_REDUCE_SUM,
                                               [POOL_SQRT] = PFK_REDUCE_SUM,
                                               [POOL_MAX] = PFK_REDUCE_MAX,
                                               [POOL_MIN] = PFK_REDUCE_MIN};
    double root = sqrt((double)rows.dims[0]);
    if (pooling == POOL_FIRST || pooling == POOL_LAST)
        RUN_KERNEL(copy, cx, call, view_at(rows, 0, pooling == POOL_FIRST ? 0 : rows.dims[0] - 1), out);
    else
        RUN_KERNEL(reduce, cx, call, REDUCTIONS[pooling], pfk_view_move_last(rows, 0), 1, out);
    if (pooling == POOL_SQRT)
        RUN_KERNEL(map, cx, call, "divide", (pfk_view[]){out, view_of_number(&root)}, 2, out);
}

static pf_status run_pool(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    sequence_pooling pooling = sequence_pooling_of(cx, call->op);
    double filler = pf_attr_float(cx, call->op, "pad_value");
    if (size_rows(cx, call, x.count))
        return PF_FAILED;
    for (int64_t i = 0; i < x.count; i++) {
        pfk_view out = view_at(as_rows(&call->out[0]), 0, i);
        if (length_at(&x, i))
            pool(cx, call, pooling, rows_at(&x, i, x.rows), out);
        else
            RUN_KERNEL(copy, cx, call, view_of_number(&filler), out);
    }
    pf_ints outer = pf_outer_offsets(call->in[0].offsets);
    return pf_set_offsets(cx, call, 0, outer.at, outer.len);
}

// clang-format off
#define SEQUENCES(name, function) LIGHT(name), .run = (function), .nested_offsets = true

/* Of equal scores, the first lowering wins. */
static const pf_lowering LOWERINGS[] = {
    {SEQUENCES("lod_reset", run_lod_reset), .accept = accept_listed_offsets, .in_place = 1, .on_host = 2},
    {SEQUENCES("lod_reset", run_lod_reset), .accept = accept_numbers, .in_place = 1, .measured = 2},
    {SEQUENCES("sequence_expand", run_expand), .accept = accept_numbers, .measured = 2},
    {SEQUENCES("sequence_expand_as", run_expand_as), .accept = accept_numbers, .measured = 2},
    {SEQUENCES("sequence_pool", run_pool), .accept = accept_floats},
};
// clang-format on

void add_sequence_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
