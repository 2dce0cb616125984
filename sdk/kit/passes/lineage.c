/* Marks spread from operands to results. A loop or branch has those of everything in it. */
#include "kit/passes/lineage.h"

bool lineage_has(const lineage *known, pf_value value, unsigned marks)
{
    return value.id < known->len && known->at[value.id] & marks;
}

static bool has_fixed_size(const pf_type *type)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] >= 0)
            return true;
    return false;
}

static unsigned own_marks(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    unsigned marks = 0;
    for (size_t i = 0; !schema && i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        marks |= MAY_HAVE_OFFSETS | (has_fixed_size(&type) ? SIZES_DOUBTFUL : 0);
    }
    if (!schema || !(schema->def->traits & PF_OP_NO_FOLD) || pf_block_count(cx, op))
        return marks;
    if (pf_op_is(cx, op, "input"))
        return pf_attr_int(cx, op, "lod_level") ? MAY_HAVE_OFFSETS : 0;
    /* The ops that make sequences are among those that may not be folded. */
    bool plain = !pf_operand_count(cx, op) || !pf_result_count(cx, op) ||
                 schema->def->traits & PF_OP_ARRAYS || pf_op_is(cx, op, "int_list") ||
                 pf_op_is(cx, op, "full_batch_size_like");
    return plain ? 0 : MAY_HAVE_OFFSETS;
}

static unsigned marks_of(pf_ctx *cx, const lineage *known, pf_op op)
{
    unsigned marks = own_marks(cx, op);
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        marks |= operand.id < known->len ? known->at[operand.id] : 0;
    }
    return marks;
}

static void mark(pf_ctx *cx, lineage *known, pf_value value, unsigned marks)
{
    while (known->len <= value.id && !pf_check(cx))
        PUSH(cx, *known, 0);
    if (value.id < known->len)
        known->at[value.id] = (uint8_t)marks;
}

/* Returns the marks that the op's results inherit. */
static unsigned mark_op(pf_ctx *cx, lineage *known, pf_op op)
{
    unsigned marks = marks_of(cx, known, op);
    PF_EACH_OP_DEEP(cx, inner, op)
        marks |= marks_of(cx, known, inner);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        mark(cx, known, pf_result(cx, op, i), marks);
    for (size_t i = 0; i < pf_block_count(cx, op); i++)
        for (size_t j = 0; j < pf_argument_count(cx, pf_block_at(cx, op, i)); j++)
            mark(cx, known, pf_argument(cx, pf_block_at(cx, op, i), j), marks);
    return marks;
}

static void walk_block(pf_ctx *cx, pf_block block, lineage *known, lineage_visitor visit, void *arg)
{
    for (pf_op op = pf_first_op(cx, block), next; op.id && !pf_check(cx); op = next) {
        next = pf_next_op(cx, op);
        if (pf_op_is(cx, op, "constant"))
            continue;
        pf_insert_before(cx, op);
        if (!(mark_op(cx, known, op) & SIZES_DOUBTFUL) && pf_schema_of(cx, op))
            visit(cx, op, known, arg);
        for (size_t i = 0; pf_op_exists(cx, op) && !pf_is_region(cx, op) && i < pf_block_count(cx, op); i++)
            walk_block(cx, pf_block_at(cx, op, i), known, visit, arg);
        pf_op last = next.id ? pf_previous_op(cx, next) : op; /* whatever took its place */
        if (last.id && last.id != op.id && !pf_block_count(cx, last))
            mark_op(cx, known, last);
    }
}

pf_status walk_with_lineage(pf_ctx *cx, lineage_visitor visit, void *arg)
{
    walk_block(cx, pf_body(cx), &(lineage){0}, visit, arg);
    return pf_check(cx);
}
