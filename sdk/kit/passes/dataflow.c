/* Facts propagate from operands to results. A loop or branch has the facts of every op inside it. */
#include "kit/passes/dataflow.h"

bool has_fact(const dataflow_facts *known, pf_value value, unsigned facts)
{
    return value.id < known->len && known->at[value.id] & facts;
}

bool may_drop_offsets(pf_ctx *cx, const dataflow_facts *known, pf_op op)
{
    if (!has_fact(known, pf_operand(cx, op, 0), FROM_SEQUENCES))
        return false;
    pf_type x = pf_operand_type(cx, op, 0), result = pf_type_of(cx, pf_result(cx, op, 0));
    return x.rank < 1 || result.rank < 1 || x.dims[0] == PF_UNKNOWN || x.dims[0] != result.dims[0];
}

static bool has_fixed_size(const pf_type *type)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] >= 0)
            return true;
    return false;
}

static unsigned own_facts(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    unsigned facts = 0;
    for (size_t i = 0; !schema && i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        facts |= MAY_HAVE_OFFSETS | (has_fixed_size(&type) ? MAY_HAVE_STALE_SIZES : 0);
    }
    if (!schema || !(schema->def->traits & PF_OP_NO_FOLD) || pf_block_count(cx, op))
        return facts;
    if (pf_op_is(cx, op, "input"))
        return pf_attr_int(cx, op, "lod_level") ? MAY_HAVE_OFFSETS | FROM_SEQUENCES : 0;
    /* The ops that make sequences are among those that may not be folded. */
    bool plain = !pf_operand_count(cx, op) || !pf_result_count(cx, op) ||
                 schema->def->traits & PF_OP_ARRAYS || pf_op_is(cx, op, "int_list") ||
                 pf_op_is(cx, op, "full_batch_size_like");
    return plain ? 0 : MAY_HAVE_OFFSETS | FROM_SEQUENCES;
}

static unsigned facts_of(pf_ctx *cx, const dataflow_facts *known, pf_op op)
{
    unsigned facts = own_facts(cx, op);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        facts |= operand.id < known->len ? known->at[operand.id] : 0;
    }
    return facts;
}

static void set_facts(pf_ctx *cx, dataflow_facts *known, pf_value value, unsigned facts)
{
    while (known->len <= value.id && !pf_check(cx))
        PUSH(cx, *known, 0);
    if (value.id < known->len)
        known->at[value.id] = (uint8_t)facts;
}

/* Returns the facts that the op's results inherit. */
static unsigned analyse_op(pf_ctx *cx, dataflow_facts *known, pf_op op)
{
    unsigned facts = facts_of(cx, known, op);
    PF_EACH_OP_DEEP(cx, inner, op)
        facts |= facts_of(cx, known, inner);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        set_facts(cx, known, pf_result(cx, op, i), facts);
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        for (size_t j = 0; j < pf_argument_count(cx, pf_block_at(cx, op, i)); j++)
            set_facts(cx, known, pf_argument(cx, pf_block_at(cx, op, i), j), facts);
    return facts;
}

static void walk_block(pf_ctx *cx, pf_block block, dataflow_facts *known, dataflow_visitor visit, void *arg)
{
    for (pf_op op = pf_first_op(cx, block), next; op.id && !pf_check(cx); op = next) {
        next = pf_next_op(cx, op);
        if (pf_op_is(cx, op, "constant"))
            continue;
        pf_insert_before(cx, op);
        if (!(analyse_op(cx, known, op) & MAY_HAVE_STALE_SIZES) && pf_schema_of(cx, op))
            visit(cx, op, known, arg);
        for (size_t i = 0; pf_op_exists(cx, op) && !pf_is_region(cx, op) && i < pf_block_count(cx, op); i++)
            walk_block(cx, pf_block_at(cx, op, i), known, visit, arg);
        pf_op last = next.id ? pf_previous_op(cx, next) : op; /* the op's replacement, if it has one */
        if (last.id && last.id != op.id && !pf_block_count(cx, last))
            analyse_op(cx, known, last);
    }
}

pf_status walk_with_facts(pf_ctx *cx, dataflow_visitor visit, void *arg)
{
    walk_block(cx, pf_body(cx), &(dataflow_facts){0}, visit, arg);
    return pf_check(cx);
}
