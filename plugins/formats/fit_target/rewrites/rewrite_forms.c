/* Rewrites an op into another form of itself, for the idioms of avoided_forms.c and for slice bounds that
 * releases read differently. */
#include "kit/ops/shapes.h"
#include "kit/ops/strided.h"
#include "rewrites.h"

static bool drops_only_known_indices(pf_ctx *cx, pf_op op)
{
    int64_t start;
    for (size_t i = 0; pf_attr_of(cx, op, "decrease_axis").len && i < pf_attr_ints(cx, op, "axes").len; i++)
        if (!known_item(cx, pf_operand(cx, op, 1), i, &start) || start == -1)
            return false;
    return true;
}

/* Paddle 2 fails on a window that ends before it starts. */
static bool is_never_reversed(pf_ctx *cx, pf_op op)
{
    size_t first = pf_operand_count(cx, op) - 3;
    pf_type x = pf_operand_type(cx, op, pf_op_is(cx, op, "set_value_grad"));
    pf_attr indexed = pf_attr_of(cx, op, "decrease_axes");
    strided_window window = x.rank == PF_UNKNOWN ? (strided_window){0} : strided_window_of(cx, op, &x);
    for (int axis = 0; axis < window.rank; axis++) {
        const strided_axis *along = &window.axes[axis];
        int64_t start = 1, end = 0;
        bool sound = along->item < 0 || along->length > 0;
        for (size_t i = 0; i < indexed.len; i++)
            sound |= ((const int64_t *)indexed.items)[i] == axis;
        if (!sound && along->length < 0) {
            bool both = known_item(cx, pf_operand(cx, op, first), (size_t)along->item, &start);
            both &= known_item(cx, pf_operand(cx, op, first + 1), (size_t)along->item, &end);
            sound = start == 0 || end >= INT32_MAX || (both && start <= end && (start < 0) == (end < 0));
        }
        if (!sound)
            return false;
    }
    return x.rank != PF_UNKNOWN;
}

/* With positive steps, every release reads bounds alike. Paddle 3's set_value_grad ignores none_axes. */
bool take_formats_bounds(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    const char *bounds = t->legacy ? "paddle2" : "python";
    bool windowed = pf_op_is(cx, op, "set_value") || pf_op_is(cx, op, "strided_slice") ||
                    (pf_op_is(cx, op, "set_value_grad") &&
                     (t->legacy || (pf_operand(cx, op, 0).id && !pf_attr_ints(cx, op, "none_axes").len)));
    if (!windowed || pf_attr_is(cx, op, "bounds", bounds) || !steps_forward(cx, op) ||
        !drops_only_known_indices(cx, op) || (t->legacy && !is_never_reversed(cx, op)))
        return false;
    return pf_set_attr(cx, op, pf_string_attr("bounds", bounds)) == PF_OK;
}

static bool squeeze_afterwards(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints dropped = pf_attr_ints(cx, op, "decrease_axis");
    if (!dropped.len || !drops_only_known_indices(cx, op))
        return false;
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1), pf_operand(cx, op, 2),
                           pf_operand(cx, op, 3)};
    pf_value sliced = pf_result(cx, build_like(cx, op, "strided_slice", operands, 4, "decrease_axis", 1), 0);
    results[0] = build_binary(cx, "squeeze", sliced, pf_constant_ints(cx, dropped.at, dropped.len));
    return true;
}

static pf_value as_ones(pf_ctx *cx, pf_value x, int rank)
{
    pf_value ones[PF_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        ones[axis] = build_number(cx, 1);
    return build_reshape(cx, x, ones, rank);
}

static bool set_from_vector(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[5];
    if (pf_operand_type(cx, op, 1).rank != 0)
        return false;
    for (size_t i = 0; i < PF_COUNT(operands); i++)
        operands[i] = i == 1 ? as_ones(cx, pf_operand(cx, op, i), 1) : pf_operand(cx, op, i);
    results[0] = pf_result(cx, build_like(cx, op, "set_value", operands, 5, "", 1), 0);
    return true;
}

static bool reshape_scalar(pf_ctx *cx, pf_op op, pf_value *results)
{
    int rank = pf_type_of(cx, pf_result(cx, op, 0)).rank;
    if (pf_operand_type(cx, op, 0).rank != 0 || rank == PF_UNKNOWN)
        return false;
    results[0] = as_ones(cx, pf_operand(cx, op, 0), rank);
    return true;
}

static bool unsqueeze_in_order(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t axes[PF_MAX_RANK];
    int rank = pf_operand_type(cx, op, 0).rank;
    int count = pf_known_ints(cx, pf_operand(cx, op, 1), axes, PF_MAX_RANK);
    if (rank == PF_UNKNOWN || count < 2)
        return false;
    results[0] = pf_operand(cx, op, 0);
    for (int i = 0; i < count; i++) {
        int64_t axis = checked_axis(cx, axes[i], rank + i + 1);
        results[0] = build_binary(cx, "unsqueeze", results[0], pf_constant_ints(cx, &axis, 1));
    }
    return true;
}

static bool count_axis_from_start(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t axis;
    int rank = pf_attr_bool(cx, op, "flatten") ? 1 : pf_operand_type(cx, op, 0).rank;
    if (rank == PF_UNKNOWN || pf_known_ints(cx, pf_operand(cx, op, 1), &axis, 1) != 1 || axis >= 0)
        return false;
    axis = checked_axis(cx, axis, rank ? rank : 1);
    pf_value operands[] = {pf_operand(cx, op, 0), pf_constant_ints(cx, &axis, 1)};
    results[0] = pf_result(cx, build_like(cx, op, pf_op_name(cx, op), operands, 2, "", 1), 0);
    return true;
}

static bool flatten_from_start(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int rank = pf_type_of(cx, x).rank;
    int64_t start = pf_attr_int(cx, op, "start_axis"), stop = pf_attr_int(cx, op, "stop_axis");
    if (rank < 1 || (start >= 0 && stop >= 0))
        return false;
    pf_attr axes[] = {pf_int_attr("start_axis", checked_axis(cx, start, rank)),
                      pf_int_attr("stop_axis", checked_axis(cx, stop, rank))};
    results[0] = pf_build(cx, "flatten", &x, 1, axes, PF_COUNT(axes));
    return true;
}

static bool concat_scalars(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list items = {0};
    if (pf_operand_type(cx, op, 0).rank != 0)
        return false;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        PUSH(cx, items, as_ones(cx, pf_operand(cx, op, i), 1));
    results[0] = items.len ? build_concat(cx, items.at, items.len, 0) : (pf_value){0};
    return true;
}

/* Moves a wide literal to the weight file, or stores a weight of bools as integers. */
static bool store_as_weight(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_tensor old;
    if (!pf_known(cx, pf_result(cx, op, 0), &old))
        return false;
    pf_tensor weight = {old.type};
    weight.type.dtype = old.type.dtype == PF_BOOL ? PF_I32 : old.type.dtype;
    results[0] = build_cast(cx, pf_new_constant(cx, &weight, true), old.type.dtype);
    for (size_t i = 0; weight.data && i < (size_t)pf_element_count(&old.type); i++)
        if (pf_is_float(old.type.dtype))
            pf_put_float(cx, &weight, i, pf_get_float(cx, &old, i));
        else
            pf_put_int(cx, &weight, i, pf_get_int(cx, &old, i));
    return true;
}

/* Builds an `if` that runs one branch of `op`, and otherwise leaves its results unset. */
static pf_op one_way_if(pf_ctx *cx, pf_op op, size_t branch, pf_value condition)
{
    value_list unset = {0};
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        PUSH(cx, unset, build_unset(cx, pf_operand_type(cx, pf_last_op(cx, pf_block_at(cx, op, branch)), i)));
    pf_op made = pf_create(cx, "if", &condition, 1, NULL, 0, unset.len);
    pf_insert_at_end(cx, pf_add_block(cx, made, 0));
    for (pf_op inner; (inner = pf_first_op(cx, pf_block_at(cx, op, branch))).id && !pf_check(cx);)
        pf_move(cx, inner);
    pf_insert_at_end(cx, pf_add_block(cx, made, 0));
    pf_create(cx, "yield", unset.at, unset.len, NULL, 0, 0);
    pf_infer(cx, made);
    pf_insert_before(cx, op);
    return made;
}

/* Splits an `if` into two one-way branches and a select_input, as Paddle 2 exports it. */
static bool select_between_branches(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value condition = pf_operand(cx, op, 0);
    pf_op yields[] = {pf_last_op(cx, pf_block_at(cx, op, 0)), pf_last_op(cx, pf_block_at(cx, op, 1))};
    pf_op taken = one_way_if(cx, op, 0, condition),
          other = one_way_if(cx, op, 1, build_unary(cx, "logical_not", condition));
    pf_value mask = build_cast(cx, condition, PF_I32);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] =
            is_unset(cx, pf_operand(cx, yields[0], i)) ? pf_result(cx, other, i)
            : is_unset(cx, pf_operand(cx, yields[1], i))
                ? pf_result(cx, taken, i)
                : pf_build(cx, "select_input",
                           (pf_value[]){mask, pf_result(cx, other, i), pf_result(cx, taken, i)}, 3, NULL, 0);
    return true;
}

const rewrite FORM_REWRITES[] = {
    {"strided_slice", .build = squeeze_afterwards},
    {"set_value", .build = set_from_vector},
    {"unsqueeze", .build = reshape_scalar},
    {"unsqueeze", .build = unsqueeze_in_order},
    {"flatten", .build = flatten_from_start},
    {"argmax", .build = count_axis_from_start},
    {"argmin", .build = count_axis_from_start},
    {"stack", .build = concat_scalars},
    {"constant", .build = store_as_weight},
    {"if", .build = select_between_branches, .applies = yields_in_else},
    {0},
};
