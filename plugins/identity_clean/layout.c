/* Rearrangements that leave every element where it was. */
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"
#include "kit/passes/dataflow.h"
#include "rules.h"

#define DROPS_OFFSETS "drops_offsets" /* metadata on a transpose's result */

/* reshape(x, shape) -> x, when each size is x's own or a 0 that copies it, except for at most one -1. */
static pf_status drop_noop_reshape(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t shape[PF_MAX_RANK];
    if (x.rank == PF_UNKNOWN || pf_known_ints(cx, pf_operand(cx, op, 1), shape, PF_MAX_RANK) != x.rank)
        return PF_SKIPPED;
    if (release_of(cx, op) == PADDLE_3 && disputed_zeros(cx, op))
        return pf_skip(cx, "a 0 copies no size if the operand is empty");
    for (int axis = 0; axis < x.rank; axis++)
        if (shape[axis] != -1 && shape[axis] != x.dims[axis] &&
            (shape[axis] != 0 || pf_element_count(&x) == 0))
            return pf_skip(cx, "axis %d may change", axis);
    return forward_input(cx, op);
}

/* slice(x) -> x, when it runs over the whole of each axis that it names. */
static pf_status drop_whole_slice(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    int64_t starts[PF_MAX_RANK] = {0}, ends[PF_MAX_RANK] = {0};
    if (x.rank == PF_UNKNOWN || pf_attr_ints(cx, op, "decrease_axis").len ||
        pf_known_ints(cx, pf_operand(cx, op, 1), starts, PF_MAX_RANK) != (int)axes.len ||
        pf_known_ints(cx, pf_operand(cx, op, 2), ends, PF_MAX_RANK) != (int)axes.len)
        return PF_SKIPPED;
    for (size_t i = 0; i < axes.len; i++) {
        int64_t size = x.dims[checked_axis(cx, axes.at[i], x.rank)];
        size = size < 0 ? INT32_MAX : size; /* how Paddle writes an open end */
        if ((starts[i] != 0 && starts[i] > -size) || ends[i] < size)
            return pf_skip(cx, "it may leave part of an axis out");
    }
    return forward_input(cx, op);
}

static pf_status drop_empty_padding(pf_ctx *cx, pf_op op)
{
    padding pads;
    if (!padding_of(cx, op, &pads) || memcmp(&pads, &(padding){{0}, {0}}, sizeof pads) != 0)
        return pf_skip(cx, "the padding is not known to be zero");
    return forward_input(cx, op);
}

/* The input axis that becomes axis i. The verifier has shown `perm` to be a permutation. */
static int source_axis(pf_ctx *cx, pf_op transpose, int i)
{
    pf_ints perm = pf_attr_ints(cx, transpose, "perm");
    return checked_axis(cx, perm.at[i], (int)perm.len);
}

static pf_status drop_noop_transpose(pf_ctx *cx, pf_op op)
{
    for (int i = 0; i < (int)pf_attr_ints(cx, op, "perm").len; i++)
        if (source_axis(cx, op, i) != i)
            return PF_SKIPPED;
    return forward_input(cx, op);
}

static void mark_transpose(pf_ctx *cx, pf_op op, const dataflow_facts *known, void *arg)
{
    (void)arg;
    if (pf_op_is(cx, op, "transpose") && may_drop_offsets(cx, known, op))
        pf_set_note(cx, pf_result(cx, op, 0), pf_bool_attr(DROPS_OFFSETS, true));
}

/* Runs before the patterns, which see only their neighbourhood. */
static pf_status mark_transposes(pf_ctx *cx, pf_op root)
{
    (void)root;
    return walk_with_facts(cx, mark_transpose, NULL);
}

/* transpose(transpose(x, p), q) -> x, when q undoes p. */
static pf_status cancel_transposes(pf_ctx *cx, pf_op op)
{
    pf_op inner = pf_producer(cx, pf_operand(cx, op, 0));
    size_t rank = pf_attr_ints(cx, op, "perm").len;
    if (!pf_op_is(cx, inner, "transpose") || pf_attr_ints(cx, inner, "perm").len != rank)
        return PF_SKIPPED;
    for (int i = 0; i < (int)rank; i++)
        if (source_axis(cx, inner, source_axis(cx, op, i)) != i)
            return pf_skip(cx, "the permutations do not cancel");
    if (pf_note(cx, pf_result(cx, inner, 0), DROPS_OFFSETS).kind)
        return pf_skip(cx, "the transposes drop sequence offsets, which removing them would bring back");
    pf_value x = pf_operand(cx, inner, 0);
    return pf_replace(cx, op, &x, 1);
}

void add_layout_rules(pf_ctx *cx)
{
    pf_add_pass(cx, PASS, mark_transposes);
    pf_add_pattern(cx, PASS, "reshape", drop_noop_reshape);
    pf_add_pattern(cx, PASS, "slice", drop_whole_slice);
    pf_add_pattern(cx, PASS, "pad", drop_empty_padding);
    pf_add_pattern(cx, PASS, "pad3d", drop_empty_padding);
    pf_add_pattern(cx, PASS, "transpose", drop_noop_transpose);
    pf_add_pattern(cx, PASS, "transpose", cancel_transposes);
}
