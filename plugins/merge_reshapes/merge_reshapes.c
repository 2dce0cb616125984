/* merge_reshapes: merges consecutive reshapes and transposes, and folds a transpose into the matmul after it.
 */
#include "kit/ops/shapes.h"
#include "kit/passes/dataflow.h"

#define SHARED "the op before it has other users"

/* The producer of an operand, if the operand has no other use. */
static pf_op sole_producer(pf_ctx *cx, pf_op op, size_t operand)
{
    pf_value value = pf_operand(cx, op, operand);
    return pf_use_count(cx, value) == 1 ? pf_producer(cx, value) : (pf_op){0};
}

/* Makes `op` use the operand of `inner`. That is erased at once, so that later use counts are right. */
static void bypass(pf_ctx *cx, pf_op op, size_t operand, pf_op inner)
{
    pf_set_operand(cx, op, operand, pf_operand(cx, inner, 0));
    pf_erase(cx, inner);
}

/* Returns the rank. */
static int read_permutation(pf_ctx *cx, pf_op transpose, int64_t *axes)
{
    pf_ints perm = pf_attr_ints(cx, transpose, "perm");
    if (perm.len > PF_MAX_RANK) { /* inference may have let it pass, in a nested block */
        pf_fail(cx, "%s has %zu axes in perm", pf_describe(cx, transpose), perm.len);
        return 0;
    }
    for (size_t i = 0; i < perm.len; i++)
        axes[i] = checked_axis(cx, perm.at[i], (int)perm.len);
    return (int)perm.len;
}

static bool only_reshapes(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "reshape") || pf_op_is(cx, op, "flatten") || pf_op_is(cx, op, "flatten2") ||
           pf_op_is(cx, op, "squeeze") || pf_op_is(cx, op, "unsqueeze");
}

/* Replaces `op` by a reshape of x to a constant shape, if there is one that is right at all sizes. */
static bool replace_by_reshape(pf_ctx *cx, pf_op op, pf_value x)
{
    pf_value result = pf_result(cx, op, 0);
    pf_type type = pf_type_of(cx, result);
    list_item wanted[PF_MAX_RANK];
    int64_t target[PF_MAX_RANK];
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] == 0)
            return false;
        wanted[axis] = type.dims[axis] > 0 ? (list_item){.is_number = true, .number = type.dims[axis]}
                                           : (list_item){.source = result, .axis = axis};
    }
    if (type.rank <= 0 || !reshape_target(cx, x, wanted, type.rank, target))
        return false;
    pf_value operands[] = {x, pf_constant_ints(cx, target, (size_t)type.rank)};
    pf_value reshaped = pf_build(cx, "reshape", operands, 2, NULL, 0);
    pf_replace(cx, op, &reshaped, 1);
    return true;
}

static bool only_adds_or_drops_ones(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "squeeze") || pf_op_is(cx, op, "unsqueeze");
}

/* If a dynamic dimension is squeezed, the rank is known only at run time, whatever the file declares. */
static bool has_static_rank(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    unsigned axes = 0;
    if (x.rank == PF_UNKNOWN || (pf_op_is(cx, op, "squeeze") && !reduced_axes_of(cx, op, &axes)))
        return false;
    for (int axis = 0; axis < x.rank; axis++)
        if (axes >> axis & 1 && x.dims[axis] < 0)
            return false;
    return !only_adds_or_drops_ones(cx, op) || pf_constant_bytes(cx, pf_operand(cx, op, 1)).at;
}

/* Squeeze and unsqueeze keep the other axes in order, so even the unknown dimensions are equal. */
static bool undoes(pf_ctx *cx, pf_op op, pf_op inner)
{
    pf_type before = pf_operand_type(cx, inner, 0), after = pf_type_of(cx, pf_result(cx, op, 0));
    return only_adds_or_drops_ones(cx, op) && only_adds_or_drops_ones(cx, inner) &&
           has_static_rank(cx, inner) && before.rank == after.rank &&
           memcmp(before.dims, after.dims, (size_t)after.rank * sizeof(int64_t)) == 0;
}

/* A 0 would copy a size of the value that is skipped. */
static bool has_own_sizes(pf_ctx *cx, pf_op op)
{
    int64_t shape[PF_MAX_RANK];
    int rank = pf_op_is(cx, op, "reshape") ? numbers_of(cx, pf_operand(cx, op, 1), shape, PF_MAX_RANK) : 0;
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] == 0)
            return false;
    return rank > 0;
}

/* reshape(squeeze(x)) and the like -> reshape(x), or x. */
static void merge_reshapes(pf_ctx *cx, pf_op op)
{
    pf_op inner = pf_producer(cx, pf_operand(cx, op, 0));
    if (!only_reshapes(cx, inner))
        return;
    pf_value x = pf_operand(cx, inner, 0);
    bool sole = sole_producer(cx, op, 0).id, static_rank = has_static_rank(cx, op);
    if (static_rank && (pf_same_type(cx, x, pf_result(cx, op, 0)) || undoes(cx, op, inner)))
        pf_replace(cx, op, &x, 1);
    else if (sole && has_own_sizes(cx, op))
        bypass(cx, op, 0, inner);
    else if (sole && static_rank && replace_by_reshape(cx, op, x))
        pf_erase(cx, inner);
    else
        pf_skip_op(cx, op, sole ? "no constant shape is right at all sizes" : SHARED);
}

/* transpose(transpose(x, p), q) -> transpose(x, p[q]) */
static void merge_transposes(pf_ctx *cx, pf_op op)
{
    int64_t first[PF_MAX_RANK], second[PF_MAX_RANK];
    pf_op inner = sole_producer(cx, op, 0);
    int rank = read_permutation(cx, op, second);
    if (!inner.id && pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 0)), "transpose"))
        pf_skip_op(cx, op, SHARED);
    if (!pf_op_is(cx, inner, "transpose") || read_permutation(cx, inner, first) != rank)
        return;
    for (int i = 0; i < rank; i++)
        second[i] = first[second[i]];
    pf_set_attr(cx, op, pf_ints_attr("perm", second, (size_t)rank));
    bypass(cx, op, 0, inner);
}

/* A transpose that moves only axes of size 1 moves no element. One that moves none is for identity_clean. */
static void reshape_instead(pf_ctx *cx, pf_op op)
{
    int64_t perm[PF_MAX_RANK], last = -1;
    pf_type x = pf_operand_type(cx, op, 0);
    bool moves = false;
    if (read_permutation(cx, op, perm) != x.rank)
        return;
    for (int i = 0; i < x.rank; i++) {
        moves |= perm[i] != i;
        if (x.dims[perm[i]] != 1 && perm[i] < last)
            return;
        last = x.dims[perm[i]] != 1 ? perm[i] : last;
    }
    pf_op inner = sole_producer(cx, op, 0);
    if (moves && only_reshapes(cx, inner) && replace_by_reshape(cx, op, pf_operand(cx, inner, 0)))
        pf_erase(cx, inner);
    else if (moves)
        replace_by_reshape(cx, op, pf_operand(cx, op, 0));
}

static bool swaps_last_axes(pf_ctx *cx, pf_op op)
{
    int64_t perm[PF_MAX_RANK];
    int rank = pf_op_is(cx, op, "transpose") ? read_permutation(cx, op, perm) : 0;
    for (int i = 0; i < rank - 2; i++)
        if (perm[i] != i)
            return false;
    return rank >= 2 && perm[rank - 1] == rank - 2;
}

/* Of the legacy matmuls only `mul` keeps sequence offsets, and it cannot transpose. */
static void absorb_transposes(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    static const char *const FLAGS[] = {"transpose_x", "transpose_y"};
    bool may_be_mul =
        pf_operand_type(cx, op, 1).rank == 2 && has_fact(known, pf_result(cx, op, 0), MAY_HAVE_OFFSETS);
    for (size_t i = 0; i < PF_COUNT(FLAGS) && !may_be_mul; i++) {
        pf_op inner = sole_producer(cx, op, i);
        if (!inner.id && swaps_last_axes(cx, pf_producer(cx, pf_operand(cx, op, i))))
            pf_skip_op(cx, op, SHARED);
        if (!swaps_last_axes(cx, inner))
            continue;
        pf_set_attr(cx, op, pf_bool_attr(FLAGS[i], !pf_attr_bool(cx, op, FLAGS[i])));
        bypass(cx, op, i, inner);
    }
}

static bool rearranges(pf_ctx *cx, pf_op op)
{
    return only_reshapes(cx, op) || pf_op_is(cx, op, "transpose");
}

static bool follows_dropped_offsets(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    pf_op inner = rearranges(cx, op) ? pf_producer(cx, pf_operand(cx, op, 0)) : (pf_op){0};
    return rearranges(cx, inner) && may_drop_offsets(cx, known, inner);
}

static void visit(pf_ctx *cx, pf_op op, const dataflow_facts *known, void *arg)
{
    (void)arg;
    if (follows_dropped_offsets(cx, op, known)) {
        pf_skip_op(cx, op, "the op before it drops sequence offsets, which merging might bring back");
    } else if (pf_op_is(cx, op, "transpose")) {
        merge_transposes(cx, op);
        reshape_instead(cx, op);
    } else if (pf_op_is(cx, op, "matmul")) {
        absorb_transposes(cx, op, known);
    } else if (only_reshapes(cx, op)) {
        merge_reshapes(cx, op);
    }
}

static pf_status run(pf_ctx *cx, pf_op root)
{
    (void)root;
    return walk_with_facts(cx, visit, NULL);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "merge_reshapes", run);
}
