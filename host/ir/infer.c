/* Shape inference: propagates types from the inputs through every op. The types that a file declares for
 * other values are only a fallback. */
#include "base/api.h"
#include "base/system.h"
#include "ir/graph.h"

#include <pf_files.h>
#include <pf_report.h>

static pf_status infer_block(pf_ctx *cx, pf_block block, bool *unreliable);

/* The narrowest type that covers both. Exporters initialise an unset variable with a placeholder of any
 * element type, so where element types differ the later one is taken, once. The executor checks that no op
 * reads the placeholder. */
static pf_type join(pf_type a, const pf_type *b, bool later)
{
    if (!a.dtype && a.kind == PF_TENSOR)
        return *b;
    if (a.rank != b->rank || a.dtype != b->dtype) {
        a.dtype = later && a.rank != PF_UNKNOWN ? b->dtype : a.dtype;
        a.rank = PF_UNKNOWN;
    }
    for (int i = 0; i < a.rank; i++)
        if (a.dims[i] != b->dims[i])
            a.dims[i] = PF_UNKNOWN;
    return a;
}

/* Widens the type of `value` to cover that of `source`. Returns whether it changed. */
static bool widen_to(pf_ctx *cx, pf_value value, pf_value source, bool later)
{
    pf_type old = pf_type_of(cx, value), other = pf_type_of(cx, source);

    pf_type wide = other.dtype || other.kind != PF_TENSOR ? join(old, &other, later) : old;
    return !pf_set_type(cx, value, wide) && !types_identical(&old, &wide);
}

static pf_status check_condition(pf_ctx *cx, pf_value condition)
{
    pf_type type = pf_type_of(cx, condition);
    if (type.dtype != PF_BOOL || (pf_element_count(&type) != 1 && pf_element_count(&type) != PF_UNKNOWN))
        return pf_fail(cx, "the condition is %s, not one bool", pf_type_text(cx, type));
    return PF_OK;
}

static pf_status infer_if(pf_ctx *cx, pf_op op)
{
    check_condition(cx, pf_operand(cx, op, 0));
    for (size_t branch = 0; branch < 2 && !pf_check(cx); branch++) {
        pf_block block = pf_block_at(cx, op, branch);
        infer_block(cx, block, &(bool){true});
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            pf_value yielded = pf_operand(cx, pf_last_op(cx, block), i);
            if (branch == 0)
                pf_set_type(cx, pf_result(cx, op, i), pf_type_of(cx, yielded));
            else
                widen_to(cx, pf_result(cx, op, i), yielded, false);
        }
    }
    return pf_check(cx);
}

/* Resets a loop's carried types. Input sizes may have been fixed since the last inference, and widening alone
 * would never narrow them. */
static void forget_carried_types(pf_ctx *cx, pf_op loop)
{
    for (pf_op op = loop; op.id; op = pf_next_op_within(cx, op, loop))
        for (size_t i = 0; pf_op_is(cx, op, "while") && i < pf_result_count(cx, op); i++)
            pf_set_type(cx, pf_argument(cx, pf_block_at(cx, op, 0), i), (pf_type){.rank = PF_UNKNOWN});
}

bool is_inside_loop(pf_ctx *cx, pf_op op)
{
    for (pf_block block; (block = pf_parent_block(cx, op)).id != BODY_ID;)
        if (pf_op_is(cx, op = pf_parent_op(cx, block), "while"))
            return true;
    return false;
}

/* Iterates to a fixed point. Within the outermost loop a carried type only widens, so this terminates, and an
 * inner loop that has converged takes one iteration. */
static pf_status infer_while(pf_ctx *cx, pf_op op)
{
    pf_block body = pf_block_at(cx, op, 0);
    pf_op yield = pf_last_op(cx, body);
    size_t count = pf_result_count(cx, op);
    check_condition(cx, pf_operand(cx, op, 0));
    if (!is_inside_loop(cx, op))
        forget_carried_types(cx, op);
    for (size_t i = 0; i < count; i++)
        widen_to(cx, pf_argument(cx, body, i), pf_operand(cx, op, i + 1), false);
    for (bool widened = true; widened && !infer_block(cx, body, &(bool){true});) {
        widened = false;
        for (size_t i = 0; i < count; i++)
            widened |= widen_to(cx, pf_argument(cx, body, i), pf_operand(cx, yield, i + 1), true);
    }
    for (size_t i = 0; i < count; i++)
        pf_set_type(cx, pf_result(cx, op, i), pf_type_of(cx, pf_argument(cx, body, i)));
    return pf_check(cx) ? PF_FAILED : check_condition(cx, pf_operand(cx, yield, 0));
}

static pf_status infer_through_body(pf_ctx *cx, pf_op op, bool unreliable)
{
    pf_block body = pf_block_at(cx, op, 0);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        pf_set_type(cx, pf_argument(cx, body, i), pf_operand_type(cx, op, i));
    infer_block(cx, body, &unreliable);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        pf_set_type(cx, pf_result(cx, op, i), pf_operand_type(cx, pf_last_op(cx, body), i));
    return pf_check(cx);
}

pf_status infer_region(pf_ctx *cx, pf_op op)
{
    return infer_through_body(cx, op, false);
}

/* A shape mismatch is no error where shapes are `unreliable`: in a block that may never run, or after an
 * opaque op whose declared sizes may be stale. The op is then inferred again with its operands' shapes
 * hidden, which still checks its attributes. In a block, folding may have turned such sizes into constants,
 * so a last attempt hides those too. */
static pf_status infer_by_schema(pf_ctx *cx, pf_op op, const pf_op_def *def, bool unreliable)
{
    graph *g = host(cx)->graph;
    pf_type declared = pf_result_count(cx, op) ? pf_type_of(cx, pf_result(cx, op, 0)) : (pf_type){0};
    bool nested = op_at(g, op.id)->parent != BODY_ID;
    bool tolerates = host(cx)->load_flags & PF_LOAD_DESPITE_SHAPES;
    unsigned most = !unreliable && !tolerates ? HIDE_NOTHING : nested ? HIDE_ALL : HIDE_ALL_BUT_CONSTANTS;
    const char *mismatch = NULL;
    for (; call_on_op(cx, def->infer, USER_DATA_OF(def), op) == PF_FAILED && g->hidden_shapes < most;
         g->hidden_shapes++) {
        mismatch = mismatch || unreliable ? mismatch : pf_text(cx, "%s", host(cx)->error);
        clear_error(cx);
    }
    g->hidden_shapes = HIDE_NOTHING;
    if (mismatch && !pf_check(cx) && !host(cx)->warned_of_shapes) {
        pf_say(stderr, "warning: the model cannot run, because of op %s: %s", pf_describe(cx, op), mismatch);
        host(cx)->warned_of_shapes = true;
    }
    if (pf_check(cx) || !pf_result_count(cx, op))
        return pf_check(cx);
    pf_type inferred = pf_type_of(cx, pf_result(cx, op, 0));
    /* A declared rank is better than none, unless it is 1, which files also use for an unknown rank. */
    if (inferred.rank == PF_UNKNOWN && inferred.kind == PF_TENSOR && declared.rank != 1)
        pf_set_type(cx, pf_result(cx, op, 0), pf_tensor_type(inferred.dtype, declared.rank, NULL));
    return pf_check(cx);
}

/* Whether an op without PF_OP_ARRAYS is given an array. It can be saved but never run, and the shapes after
 * it are unreliable. */
static bool takes_unsupported_array(const graph *g, const op_node *node)
{
    for (uint32_t i = 0; !(node->schema->def->traits & PF_OP_ARRAYS) && i < node->operands.count; i++)
        if (value_at(g, operand_id(g, node, i))->type.kind == PF_ARRAY)
            return true;
    return false;
}

static pf_status infer_op(pf_ctx *cx, pf_op op, bool *unreliable)
{
    const op_node *node = find_op(cx, op);
    if (pf_check(cx))
        return PF_FAILED;
    if (is_opaque(node)) {
        *unreliable = true;
        for (size_t i = 0; i < node->block_count; i++)
            infer_block(cx, pf_block_at(cx, op, i), unreliable);
    } else if (is_region(node)) {
        infer_through_body(cx, op, *unreliable);
    } else if (node->block_count) {
        node->block_count == 2 ? infer_if(cx, op) : infer_while(cx, op);
    } else if (node->schema->def->infer) {
        *unreliable |= takes_unsupported_array(host(cx)->graph, node);
        infer_by_schema(cx, op, node->schema->def, *unreliable);
    }
    return pf_check(cx) ? pf_locate_error(cx, "op %s", pf_describe(cx, op)) : PF_OK;
}

static pf_status infer_block(pf_ctx *cx, pf_block block, bool *unreliable)
{
    PF_EACH_OP(cx, op, block)
        if (infer_op(cx, op, unreliable))
            break;
    return pf_check(cx);
}

/* Gives each dynamic dimension of an input a symbol, so that passes can tell which dimensions are equal. */
static void name_dynamic_dimensions(pf_ctx *cx)
{
    int64_t symbol = PF_UNKNOWN;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, "input"))
            continue;
        pf_type type = pf_type_of(cx, pf_result(cx, op, 0));
        for (int i = 0; i < type.rank; i++)
            if (type.dims[i] < 0)
                type.dims[i] = --symbol;
        pf_set_type(cx, pf_result(cx, op, 0), type);
    }
}

pf_status infer_graph(pf_ctx *cx)
{
    host(cx)->graph->inferring = true;
    name_dynamic_dimensions(cx);
    infer_block(cx, pf_body(cx), &(bool){false});
    host(cx)->graph->inferring = false;
    return pf_check(cx);
}

pf_status sdk_infer(pf_ctx *cx, pf_op op)
{
    IN_C_LOCALE;
    graph *g = host(cx)->graph;
    if (pf_check(cx))
        return PF_FAILED;
    if (g->inferring)
        return pf_fail(cx, "inference cannot start inference");
    if (check_against_schema(cx, op))
        return pf_locate_error(cx, "op %s", pf_describe(cx, op));
    g->inferring = true;
    infer_op(cx, op, &(bool){pf_parent_block(cx, op).id != BODY_ID});
    g->inferring = false;
    return pf_check(cx);
}
