/* Readers are erratic on tensors without elements: a kernel that takes one fails on it in the next operand,
 * or after a branch. Such a tensor is a constant if its sizes are known, so no kernel need meet it. */
#include "kit/ops/strided.h"
#include "rewrites.h"
#include "traits.h"

static bool has_no_elements(pf_type type)
{
    for (int axis = 0; type.kind == PF_TENSOR && axis < type.rank; axis++)
        if (type.dims[axis] == 0)
            return true;
    return false;
}

static bool is_fully_known(pf_type type)
{
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] < 0)
            return false;
    return type.dtype != PF_NO_DTYPE;
}

static bool reads_empty_data(pf_ctx *cx, pf_op op)
{
    for (size_t position = 0; position < pf_schema_of(cx, op)->operand_count; position++) {
        pf_range members = pf_operands_at(cx, op, position);
        for (size_t i = members.first; i < members.first + members.count; i++)
            if (has_no_elements(pf_operand_type(cx, op, i)) &&
                !is_index_parameter(operand_name(cx, op, position)))
                return true;
    }
    return false;
}

bool makes_empty_tensor(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        if (has_no_elements(pf_type_of(cx, pf_result(cx, op, i))) && pf_use_count(cx, pf_result(cx, op, i)))
            return true;
    return false;
}

static bool cuts_off_empty_part(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; pf_op_is(cx, op, "split") && i < pf_result_count(cx, op); i++)
        if (has_no_elements(pf_type_of(cx, pf_result(cx, op, i))))
            return true;
    return false;
}

static bool sets_empty_window(pf_ctx *cx, pf_op op)
{
    if (!pf_op_is(cx, op, "set_value") || pf_operand_type(cx, op, 0).rank == PF_UNKNOWN)
        return false;
    pf_type x = pf_operand_type(cx, op, 0);
    strided_window window = strided_window_of(cx, op, &x);
    for (int axis = 0; axis < window.rank; axis++)
        if (window.axes[axis].length == 0)
            return true;
    return false;
}

bool computes_on_empty_tensor(pf_ctx *cx, pf_op op)
{
    return !has_word("input output constant undefined yield int_list shape shape64", pf_op_name(cx, op)) &&
           (makes_empty_tensor(cx, op) || cuts_off_empty_part(cx, op) || sets_empty_window(cx, op) ||
            (!pf_block_count(cx, op) && reads_empty_data(cx, op)));
}

/* The type of an empty constant that can take an operand's place; else one of unknown rank. An op that only
 * counts elements needs no dynamic dimension's size. */
static pf_type empty_substitute(pf_ctx *cx, pf_op op, pf_value operand)
{
    pf_type type = pf_type_of(cx, operand);
    for (int i = 0; has_word("numel is_empty", pf_op_name(cx, op)) && i < type.rank; i++)
        type.dims[i] = type.dims[i] < 0 ? 1 : type.dims[i];
    bool computed = !pf_op_is(cx, pf_producer(cx, operand), "constant") && !is_unset(cx, operand);
    return has_no_elements(type) && is_fully_known(type) && computed ? type : (pf_type){.rank = PF_UNKNOWN};
}

static bool read_constants_instead(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    bool changed = false;
    if (!pf_schema_of(cx, op) || is_native(t, op))
        return false;
    pf_insert_before(cx, op);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type empty = empty_substitute(cx, op, pf_operand(cx, op, i));
        if (empty.rank != PF_UNKNOWN)
            changed = pf_set_operand(cx, op, i, pf_constant(cx, empty, NULL)) == PF_OK;
    }
    return changed;
}

bool fold_empty_tensors(const target *t)
{
    /* A constant has no sequence offsets. */
    if (takes_sequences(t->cx) || !visit_ops(t, read_constants_instead))
        return false;
    drop_unread_results(t->cx);
    visit_ops(t, erase_if_unused);
    return true;
}
