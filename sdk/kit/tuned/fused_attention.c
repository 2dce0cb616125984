/* The shapes and views of an attention op. */
#include "kit/tuned/fused_attention.h"

#include "kit/lowering/dense_views.h"
#include "kit/ops/shapes.h"

const char *const AXES_ATTRS[MASK] = {"query_axes", "key_axes", "value_axes"};
const char *const INDEX_ATTRS[MASK] = {"query_index", "key_index", "value_index"};

/* Returns a bit for each axis that is not listed. */
static unsigned check_axes(pf_ctx *cx, pf_ints axes, int rank)
{
    unsigned listed = 0;
    for (size_t i = 0; i < axes.len; i++)
        listed |= axes.at[i] >= 0 && axes.at[i] < rank ? 1U << axes.at[i] : 0;
    if (axes.len < 2 || (size_t)__builtin_popcount(listed) != axes.len)
        return pf_fail(cx, "its axes do not fit a tensor of rank %d", rank), 0;
    return ~listed & ((1U << rank) - 1);
}

pf_type factor_type(pf_ctx *cx, pf_op op, size_t operand)
{
    pf_type stored = pf_operand_type(cx, op, operand), type = pf_tensor_type(PF_F32, 2, NULL);
    pf_ints axes = pf_attr_ints(cx, op, AXES_ATTRS[operand]);
    int64_t index = pf_attr_int(cx, op, INDEX_ATTRS[operand]), rest = index;
    unsigned indexed = check_axes(cx, axes, stored.rank);
    for (int axis = 0; axis < stored.rank; axis++)
        if (indexed >> axis & 1)
            rest = rest >= 0 && stored.dims[axis] > 0 ? rest / stored.dims[axis] : -1;
    if (rest)
        pf_fail(cx, "index %lld is outside %s", (long long)index, pf_type_text(cx, stored));
    for (size_t i = 0; i < axes.len && !pf_check(cx); type.rank = (int)++i)
        type.dims[i] = stored.dims[axes.at[i]];
    return type;
}

static pf_type with_matrix(pf_type batch, int64_t rows, int64_t columns)
{
    batch.dims[batch.rank - 2] = rows;
    batch.dims[batch.rank - 1] = columns;
    return batch;
}

/* Sets the scores' type, and returns the type of the values' weighted sum. */
static pf_type weighted_sum_type(pf_ctx *cx, pf_op op, pf_type *scores)
{
    pf_type q = factor_type(cx, op, QUERIES), k = factor_type(cx, op, KEYS), v = factor_type(cx, op, VALUES);
    same_size(cx, q.dims[q.rank - 1], k.dims[k.rank - 1], "the depths of its queries and keys");
    *scores =
        broadcast_types(cx, with_matrix(q, q.dims[q.rank - 2], 1), with_matrix(k, 1, k.dims[k.rank - 2]));
    if (pf_operand(cx, op, MASK).id)
        *scores = broadcast_types(cx, *scores, pf_operand_type(cx, op, MASK));
    if (scores->rank < 2)
        pf_fail(cx, "the rank of its mask is not known");
    if (pf_check(cx))
        return q;
    same_size(cx, scores->dims[scores->rank - 1], v.dims[v.rank - 2], "the numbers of its keys and values");
    return broadcast_types(cx, with_matrix(*scores, scores->dims[scores->rank - 2], 1),
                           with_matrix(v, 1, v.dims[v.rank - 1]));
}

attention_types attention_types_of(pf_ctx *cx, pf_op op)
{
    attention_types types;
    types.weighted_sum = weighted_sum_type(cx, op, &types.scores);
    return types;
}

pf_status infer_attention(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i <= MASK; i++)
        if (pf_operand(cx, op, i).id && pf_operand_type(cx, op, i).rank == PF_UNKNOWN)
            return set_result(cx, op, pf_tensor_type(PF_F32, PF_UNKNOWN, NULL));
    pf_type weighted_sum = attention_types_of(cx, op).weighted_sum, out = weighted_sum;
    pf_ints axes = pf_attr_ints(cx, op, "out_axes");
    if (check_axes(cx, axes, weighted_sum.rank))
        pf_fail(cx, "its result lacks an axis");
    for (size_t i = 0; i < axes.len && !pf_check(cx); i++)
        out.dims[i] = weighted_sum.dims[axes.at[i]];
    return set_result(cx, op, out);
}

double attention_multiply_adds(pf_ctx *cx, pf_op op)
{
    attention_types types = attention_types_of(cx, op);
    pf_type keys = factor_type(cx, op, KEYS);
    return (double)pf_element_count(&types.scores) * (double)keys.dims[keys.rank - 1] +
           (double)pf_element_count(&types.weighted_sum) * (double)keys.dims[keys.rank - 2];
}

static pfk_view broadcast_to(pfk_view view, pf_type shape)
{
    pfk_view like = view_of(&(pf_tensor){shape});
    return pfk_view_broadcast(view, &like);
}

static pfk_view factor_view(pf_ctx *cx, const pf_call *call, size_t operand, pf_type weighted_sum,
                            int64_t rows)
{
    pfk_view stored = view_of(&call->in[operand]);
    pf_ints axes = pf_attr_ints(cx, call->op, AXES_ATTRS[operand]);
    int64_t index = pf_attr_int(cx, call->op, INDEX_ATTRS[operand]);
    unsigned indexed = check_axes(cx, axes, stored.rank);
    for (int axis = stored.rank; axis--;)
        if (indexed >> axis & 1) {
            stored.data += index % stored.dims[axis] * stored.strides[axis];
            index /= stored.dims[axis];
        }
    stored.rank = (int)axes.len; /* permuting still reads the axes beyond */
    pfk_view factor = pfk_view_permute(stored, axes.at);
    return broadcast_to(factor, with_matrix(weighted_sum, rows, factor.dims[factor.rank - 1]));
}

pfk_attention attention_of(pf_ctx *cx, const pf_call *call, const attention_types *types)
{
    int64_t queries = types->scores.dims[types->scores.rank - 2],
            keys = types->scores.dims[types->scores.rank - 1], back[PF_MAX_RANK];
    pf_ints out_axes = pf_attr_ints(cx, call->op, "out_axes");
    for (size_t i = 0; i < out_axes.len; i++)
        back[out_axes.at[i]] = (int64_t)i;
    pfk_attention attention = {factor_view(cx, call, QUERIES, types->weighted_sum, queries),
                               factor_view(cx, call, KEYS, types->weighted_sum, keys),
                               factor_view(cx, call, VALUES, types->weighted_sum, keys),
                               .out = pfk_view_permute(view_of(&call->out[0]), back),
                               .scale = (float)pf_attr_float(cx, call->op, "scale")};
    if (call->in[MASK].type.dtype)
        attention.mask =
            broadcast_to(view_of(&call->in[MASK]), with_matrix(types->weighted_sum, queries, keys));
    return attention;
}
