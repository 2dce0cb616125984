/* A detector that finds nothing produces tensors with no rows, on which older releases of Paddle fail. Where
 * the reader is not shown to take an empty operand, the operand gets a spare row, which is then sliced off
 * the results. */
#include "kit/ops/shapes.h"
#include "kit/ops/strided.h"
#include "rewrites.h"

static bool has_dynamic_rows(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && type.rank > 0 && type.dims[0] < 0;
}

/* Returns a flag for each value id: whether its number of rows depends on data, and so may be 0. */
static bool *find_selections(pf_ctx *cx)
{
    bool *selected = pf_alloc(cx, pf_id_limit(cx), sizeof *selected);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        bool selects =
            has_word("nonzero masked_select multiclass_nms2 multiclass_nms3 matrix_nms", pf_op_name(cx, op));
        for (size_t i = 0; selected && i < pf_operand_count(cx, op); i++)
            selects |= selected[pf_operand(cx, op, i).id];
        for (size_t i = 0; selected && i < pf_result_count(cx, op); i++)
            selected[pf_result(cx, op, i).id] = selects && has_dynamic_rows(cx, pf_result(cx, op, i));
    }
    return selected;
}

static bool keeps_row_size(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), made = pf_type_of(cx, pf_result(cx, op, 0));
    int64_t size = size_product(&x, 1, x.rank), rows;
    return made.rank > 0 && size > 0 && size == size_product(&made, 1, made.rank) &&
           known_item(cx, pf_operand(cx, op, 1), 0, &rows) && rows == -1;
}

/* Whether each row of the results comes from that row of the first operand alone. */
static bool works_by_rows(pf_ctx *cx, pf_op op)
{
    const char *name = pf_op_name(cx, op);
    int rank = pf_operand_type(cx, op, 0).rank;
    unsigned axes = 0;
    if (pf_op_is(cx, op, "matmul"))
        return rank > 1 && !pf_attr_bool(cx, op, "transpose_x") && pf_operand_type(cx, op, 1).rank == 2;
    if (has_word("add subtract multiply divide maximum minimum", name)) {
        pf_type other = pf_operand_type(cx, op, 1);
        return other.rank != PF_UNKNOWN && (other.rank < rank || (other.rank == rank && other.dims[0] == 1));
    }
    if (pf_op_is(cx, op, "reshape"))
        return keeps_row_size(cx, op);
    if (has_word("sum mean max min prod", name))
        return reduced_axes_of(cx, op, &axes) && !(axes & 1) && !pf_attr_of(cx, op, "reduce_all").integer;
    if (has_word("argmax argmin", name))
        return !pf_attr_bool(cx, op, "flatten") && axis_operand(cx, op, 1, rank) > 0;
    if (has_word("softmax log_softmax topk argsort p_norm norm", name))
        return axis_attr(cx, op) > 0 && !pf_attr_of(cx, op, "asvector").integer;
    if (pf_op_is(cx, op, "layer_norm"))
        return checked_axis(cx, pf_attr_int(cx, op, "begin_norm_axis"), rank) > 0;
    /* The spare box has no area and comes last, so nms keeps it, and suppresses nothing by it. */
    return has_word("nms linear_v2 conv2d depthwise_conv2d conv2d_transpose pool2d group_norm instance_norm "
                    "bilinear_interp nearest_interp",
                    name);
}

/* A row of zeros changes no sum. */
static bool sums_rows(pf_ctx *cx, pf_op op)
{
    unsigned axes = 0;
    return pf_op_is(cx, op, "sum") && reduced_axes_of(cx, op, &axes) && axes & 1;
}

static bool takes_empty_operand(const target *t, pf_op op)
{
    shown_forms *shown = table_get(&t->forms->ops, pf_op_name(t->cx, op));
    return shown && shown->takes && !*unshown_traits(t->cx, shown, " x.shape=empty");
}

static bool has_spare_row(pf_ctx *cx, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    return pf_op_is(cx, producer, "concat") && pf_operand_type(cx, producer, 1).rank > 0 &&
           pf_operand_count(cx, producer) > 2 && pf_operand_type(cx, producer, 1).dims[0] > 0;
}

static void add_spare_row(pf_ctx *cx, pf_op op)
{
    value_list operands = operands_of(cx, op);
    pf_value *results = pf_alloc(cx, pf_result_count(cx, op), sizeof *results);
    pf_op mark = pf_previous_op(cx, op);
    if (pf_check(cx))
        return;
    pf_insert_before(cx, op);
    operands.at[0] = build_padded(cx, operands.at[0], 0, 0, 1, build_scalar_like(cx, operands.at[0], 0));
    give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
    for (size_t i = 0; !sums_rows(cx, op) && i < pf_result_count(cx, op); i++)
        results[i] = build_slice(cx, results[i], 0, 0, -1);
    replace_with_built(cx, op, mark, results);
}

bool guard_empty_rows(const target *t)
{
    pf_ctx *cx = t->cx;
    op_list exposed = {0};
    const bool *selected = find_selections(cx);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (selected && pf_schema_of(cx, op) && pf_operand_count(cx, op) &&
            selected[pf_operand(cx, op, 0).id] && !pf_origin(cx, op, t->format).len &&
            (works_by_rows(cx, op) || sums_rows(cx, op)) && !takes_empty_operand(t, op) &&
            !has_spare_row(cx, pf_operand(cx, op, 0)))
            PUSH(cx, exposed, op);
    for (size_t i = 0; i < exposed.len; i++)
        add_spare_row(cx, exposed.at[i]);
    return exposed.len > 0;
}
