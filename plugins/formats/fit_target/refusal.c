/* Reports the ops that are still illegal after legalisation. */
#include "target.h"

const char *objections_left(const target *t)
{
    typedef struct {
        const char *op, *reason;
        size_t count;
    } tally;
    LIST(tally *) tallies = {0};
    table by_text = {0};
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx)) {
        tally found = {pf_op_name(t->cx, op), objection_to(t, op).reason, 0};
        const char *text = found.reason ? pf_text(t->cx, "%s %s", found.op, found.reason) : NULL;
        tally *counted = text ? table_get(&by_text, text) : NULL;
        if (text && !counted && (counted = scratch_copy(t->cx, &found, sizeof found))) {
            table_put(t->cx, &by_text, text, counted);
            PUSH(t->cx, tallies, counted);
        }
        if (counted)
            counted->count++;
    }
    const char *lines = "";
    for (size_t i = 0; i < tallies.len; i++)
        lines = pf_text(t->cx, "%s\n  %s (%zu): %s", lines, tallies.at[i]->op, tallies.at[i]->count,
                        tallies.at[i]->reason);
    return lines;
}

/* Records the illegal ops in the graph's metadata. Opaque ops count too if the target has neither forms nor a
 * list of ops: it lets them pass, but they may be custom ops. */
void note_refused_ops(const target *t)
{
    LIST(int64_t) refused = {0};
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx))
        if (objection_to(t, op).reason || (!pf_schema_of(t->cx, op) && !*t->ops && !t->forms))
            PUSH(t->cx, refused, op.id);
    pf_set_note(t->cx, PF_WHOLE_GRAPH, pf_ints_attr(PF_REFUSED_OPS, refused.at, refused.len));
}

static bool is_dynamic(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return value.id && pf_element_count(&type) == PF_UNKNOWN;
}

static bool may_be_legal_with_fixed_shapes(const target *t, pf_op op)
{
    objection found = objection_to(t, op);
    bool dynamic = false;
    for (size_t i = 0; found.reason && pf_schema_of(t->cx, op) && i < pf_operand_count(t->cx, op); i++)
        dynamic |= is_dynamic(t->cx, pf_operand(t->cx, op, i));
    return wants_folding(found) || (dynamic && (*found.traits || has_rewrite(t->cx, op)));
}

static const char *flag_that_fixes(pf_ctx *cx, pf_op input)
{
    pf_type type = pf_type_of(cx, pf_result(cx, input, 0));
    const char *sizes = type.rank == PF_UNKNOWN ? ",SIZE,..." : "";
    for (int axis = 0; axis < type.rank; axis++)
        sizes = type.dims[axis] < 0 ? pf_text(cx, "%s,SIZE", sizes)
                                    : pf_text(cx, "%s,%lld", sizes, (long long)type.dims[axis]);
    return pf_text(cx, " --input-shape %s=%s", pf_attr_string(cx, input, "name"), sizes + 1);
}

const char *remedy_for_objections(const target *t)
{
    const char *flags = "";
    PF_EACH_OP(t->cx, op, pf_body(t->cx))
        if (pf_op_is(t->cx, op, "input") && is_dynamic(t->cx, pf_result(t->cx, op, 0)))
            flags = pf_text(t->cx, "%s%s", flags, flag_that_fixes(t->cx, op));
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx))
        if (*flags && may_be_legal_with_fixed_shapes(t, op))
            return pf_text(t->cx, "\nmore can be rewritten with fixed shapes: give%s", flags);
    return "";
}
