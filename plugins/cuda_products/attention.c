/* The op softmax(scale * queries * transposed keys + mask) * values.
 *
 * It reads its first three operands in place. Axis i of the queries is axis query_axes[i] of their operand,
 * which may have one axis more, taken at query_index. Axis i of the result is axis out_axes[i] of the
 * product. */
#include "products.h"
#include "support/dense_views.h"

const char *const AXES_ATTRS[MASK] = {"query_axes", "key_axes", "value_axes"};
const char *const INDEX_ATTRS[MASK] = {"query_index", "key_index", "value_index"};

/* Returns the axis that is not listed, or -1. */
static int check_axes(pf_ctx *cx, pf_ints axes, int rank)
{
    unsigned listed = 0;
    for (size_t i = 0; i < axes.len; i++)
        listed |= axes.at[i] >= 0 && axes.at[i] < rank ? 1U << axes.at[i] : 0;
    if (axes.len < 2 || (size_t)__builtin_popcount(listed) != axes.len || (size_t)rank > axes.len + 1)
        return pf_fail(cx, "its axes do not fit a tensor of rank %d", rank), -1;
    return (size_t)rank == axes.len ? -1 : __builtin_ctz(~listed);
}

static pf_type factor_type(pf_ctx *cx, pf_op op, size_t operand)
{
    pf_type stored = pf_operand_type(cx, op, operand), type = pf_tensor_type(PF_F32, 2, NULL);
    pf_ints axes = pf_attr_ints(cx, op, AXES_ATTRS[operand]);
    int64_t index = pf_attr_int(cx, op, INDEX_ATTRS[operand]);
    int indexed = check_axes(cx, axes, stored.rank);
    if (indexed >= 0 && (index < 0 || index >= stored.dims[indexed]))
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

/* Sets the scores' type, and gives the product's. */
static pf_type product_type(pf_ctx *cx, pf_op op, pf_type *scores)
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

static pf_status infer(pf_ctx *cx, pf_op op)
{
    pf_type scores, product = product_type(cx, op, &scores), out = product;
    pf_ints axes = pf_attr_ints(cx, op, "out_axes");
    if (check_axes(cx, axes, product.rank) >= 0)
        pf_fail(cx, "its result lacks an axis");
    for (size_t i = 0; i < axes.len && !pf_check(cx); i++)
        out.dims[i] = product.dims[axes.at[i]];
    return set_result(cx, op, out);
}

static pf_status accept(pf_ctx *cx, pf_op op)
{
    for (size_t operand = KEYS; operand <= VALUES; operand++) {
        pf_type type = factor_type(cx, op, operand);
        if (type.dims[type.rank - 1] < 0 || type.dims[type.rank - 1] > PFG_ATTENTION_WIDTH)
            return pf_skip(cx, "its heads may be wider than %d", PFG_ATTENTION_WIDTH);
    }
    return accept_float_operands(cx, op);
}

typedef struct {
    pf_type scores, product;
} attention_state;

static pf_status reshape(pf_ctx *cx, pf_call *call)
{
    attention_state *state = call->state;
    state->product = product_type(cx, call->op, &state->scores);
    return pf_check(cx);
}

static pfk_view broadcast_to(pfk_view view, pf_type shape)
{
    pfk_view like = view_of(&(pf_tensor){shape});
    return pfk_view_broadcast(view, &like);
}

static pfk_view factor_view(pf_ctx *cx, const pf_call *call, size_t operand, int64_t rows)
{
    pfk_view stored = view_of(&call->in[operand]);
    pf_ints axes = pf_attr_ints(cx, call->op, AXES_ATTRS[operand]);
    int indexed = check_axes(cx, axes, stored.rank);
    if (indexed >= 0)
        stored = pfk_view_narrow(stored, indexed, pf_attr_int(cx, call->op, INDEX_ATTRS[operand]), 1);
    stored.rank = (int)axes.len; /* permuting still reads the axis beyond */
    pfk_view factor = pfk_view_permute(stored, axes.at);
    return broadcast_to(factor, with_matrix(((const attention_state *)call->state)->product, rows,
                                            factor.dims[factor.rank - 1]));
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const attention_state *state = call->state;
    int64_t queries = state->scores.dims[state->scores.rank - 2],
            keys = state->scores.dims[state->scores.rank - 1], back[PF_MAX_RANK];
    pf_ints out_axes = pf_attr_ints(cx, call->op, "out_axes");
    for (size_t i = 0; i < out_axes.len; i++)
        back[out_axes.at[i]] = (int64_t)i;
    pfg_attention attention = {factor_view(cx, call, QUERIES, queries), factor_view(cx, call, KEYS, keys),
                               factor_view(cx, call, VALUES, keys),
                               .out = pfk_view_permute(view_of(&call->out[0]), back),
                               .scale = (float)pf_attr_float(cx, call->op, "scale")};
    if (call->in[MASK].type.dtype)
        attention.mask = broadcast_to(view_of(&call->in[MASK]), with_matrix(state->product, queries, keys));
    pfg_queue queue = queue_of(call);
    pfg_attend(&queue, &attention);
    return check_queue(cx, &queue);
}

void add_attention(pf_ctx *cx)
{
    static const pf_op_def OP = {
        ATTENTION,
        "queries, keys, values, mask? -> out {scale: float = 1, query_axes: ints, query_index: int = 0,"
        " key_axes: ints, key_index: int = 0, value_axes: ints, value_index: int = 0, out_axes: ints}",
        infer};
    static const pf_lowering LOWERING = {ON_GPU(ATTENTION, PF_SCORE_TUNED), .accept = accept,
                                         .reshape = reshape, .run = run,
                                         .state_size = sizeof(attention_state)};
    pf_add_ops(cx, &OP, 1);
    pf_add_lowerings(cx, &LOWERING, 1);
}
