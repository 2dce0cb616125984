/* Which ops a region may hold. A region is a pure function of tensors, and the executor must be able to infer
 * the size of every value in it from the sizes of its operands, before it runs. */
#include "kit/ops/constants.h"
#include "partition.h"

enum { LONGEST_INDEX_LIST = 2 * PF_MAX_RANK, MOST_SCALE_FACTORS = 3 };

/* Whether a result's rank, or a dimension, is unknown. A symbolic dimension counts only with `or_symbolic`.
 */
static bool has_unknown_sizes(pf_ctx *cx, pf_op op, bool or_symbolic)
{
    bool unknown = false;
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        unknown |= type.rank == PF_UNKNOWN;
        for (int axis = 0; axis < type.rank; axis++)
            unknown |= or_symbolic ? type.dims[axis] < 0 : type.dims[axis] == PF_UNKNOWN;
    }
    return unknown;
}

/* Schemas do not say which operands inference reads, so this goes by type: a short list of integers may be a
 * shape, axes or bounds, and a few floats may be scale factors or the ends of a range. */
static bool may_decide_sizes(pf_ctx *cx, pf_op op, pf_value operand)
{
    pf_type type = pf_type_of(cx, operand);
    int64_t count = pf_element_count(&type);
    if (!operand.id || pf_op_is(cx, pf_producer(cx, operand), "constant") || (type.rank > 1 && count != 1))
        return false;
    if (pf_is_integer(type.dtype))
        return count == PF_UNKNOWN ? has_unknown_sizes(cx, op, false) : count <= LONGEST_INDEX_LIST;
    return (count != PF_UNKNOWN || type.rank == PF_UNKNOWN) && count <= MOST_SCALE_FACTORS &&
           has_unknown_sizes(cx, op, true);
}

static bool has_only_tensors(pf_ctx *cx, pf_op op)
{
    bool tensors = true;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        tensors &= pf_operand_type(cx, op, i).kind == PF_TENSOR;
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        tensors &= pf_type_of(cx, pf_result(cx, op, i)).kind == PF_TENSOR;
    return tensors;
}

static bool reads_mutable_weight(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_constant_bytes(cx, pf_operand(cx, op, i)).at && !is_immutable(cx, pf_operand(cx, op, i)))
            return true;
    return false;
}

const char *obstacle_to_outlining(pf_ctx *cx, pf_op op, bool graph_has_opaque_ops)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    if (!schema)
        return "no plugin defines it";
    unsigned traits = schema->def->traits;
    if (pf_block_count(cx, op))
        return traits & PF_OP_REGION ? "it owns a region" : "it is control flow";
    if (traits & PF_OP_EFFECTS)
        return "it has effects";
    if (!has_only_tensors(cx, op))
        return "it takes or gives a value that is not a tensor";
    if (graph_has_opaque_ops && reads_mutable_weight(cx, op))
        return "it reads a weight that an opaque op may overwrite";
    if (traits & PF_OP_DATA_SIZED)
        return "the sizes of its results may depend on data";
    for (size_t i = 0; !(traits & PF_OP_ELEMENTWISE) && i < pf_operand_count(cx, op); i++)
        if (may_decide_sizes(cx, op, pf_operand(cx, op, i)))
            return pf_text(cx, "the sizes of its results may depend on operand %zu, which is computed", i);
    return NULL;
}
