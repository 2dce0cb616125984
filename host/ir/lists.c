/* Finds which of an op's operands and results belong to each position of its signature. */
#include "base/api.h"
#include "ir/graph.h"

/* An op's operands, or its results. */
typedef struct {
    const char *noun, *counts_attr;
    size_t count, positions;
    uint32_t lists;
} side;

static side operands_of(const op_node *op)
{
    return (side){"operands", PF_OPERAND_COUNTS, op->operands.count, op->schema->operand_count,
                  op->schema->operand_lists};
}

static side results_of(const op_node *op)
{
    return (side){"results", PF_RESULT_COUNTS, op->results.count, op->schema->result_count,
                  op->schema->result_lists};
}

static pf_status check_side(pf_ctx *cx, pf_op op, side of)
{
    size_t lists = (size_t)__builtin_popcount(of.lists), single = of.positions - lists;
    if (lists ? of.count < single : of.count != single)
        return pf_fail(cx, "has %zu %s, expected %s%zu", of.count, of.noun, lists ? "at least " : "", single);
    if (lists < 2)
        return PF_OK;
    pf_ints lengths = pf_attr_ints(cx, op, of.counts_attr);
    size_t left = of.count - single, i = 0;
    for (; i < lengths.len && (uint64_t)lengths.at[i] <= left; i++)
        left -= (size_t)lengths.at[i];
    if (lengths.len != lists || i != lists || left)
        return pf_fail(cx, "its %s do not add up to its %zu %s", of.counts_attr, of.count, of.noun);
    return PF_OK;
}

pf_status check_counts(pf_ctx *cx, pf_op op)
{
    const op_node *node = find_op(cx, op);
    return check_side(cx, op, operands_of(node)) ? PF_FAILED : check_side(cx, op, results_of(node));
}

static pf_range range_at(pf_ctx *cx, pf_op op, side (*side_of)(const op_node *), size_t position)
{
    const op_node *node = find_op(cx, op);
    side of = node->schema ? side_of(node) : (side){0};
    if (position >= of.positions)
        pf_fail(cx, "its signature has no position %zu", position);
    if (position >= of.positions || check_side(cx, op, of))
        return (pf_range){0, 0};
    int64_t only_length = (int64_t)(of.count + 1 - of.positions);
    const int64_t *length =
        of.lists & (of.lists - 1) ? pf_attr_ints(cx, op, of.counts_attr).at : &only_length;
    pf_range range = {0, 0};
    for (size_t i = 0; i <= position; i++)
        range = (pf_range){range.first + range.count, of.lists >> i & 1 ? (size_t)*length++ : 1};
    return range;
}

pf_range sdk_operands_at(pf_ctx *cx, pf_op op, size_t position)
{
    return range_at(cx, op, operands_of, position);
}

pf_range sdk_results_at(pf_ctx *cx, pf_op op, size_t position)
{
    return range_at(cx, op, results_of, position);
}
