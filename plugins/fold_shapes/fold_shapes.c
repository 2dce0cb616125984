/* fold_shapes: replaces what is known of computed shapes by constants.
 *
 * One walk does it, however long the chain from one shape to the next: each op is inferred again as it is
 * reached, and so sees all that was folded before it. */
#include "kit/ops/constants.h"
#include "kit/ops/items.h"
#include "rules.h"

enum { LONGEST_FOLDED = 16 };

static bool is_short(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && pf_element_count(&type) > 0 && pf_element_count(&type) <= LONGEST_FOLDED;
}

static bool fold_result(pf_ctx *cx, pf_value result)
{
    int64_t numbers[LONGEST_FOLDED];
    int count = pf_use_count(cx, result) ? numbers_of(cx, result, numbers, LONGEST_FOLDED) : 0;
    if (count <= 0)
        return false;
    pf_tensor tensor = {pf_type_of(cx, result), NULL};
    pf_value constant = pf_new_constant(cx, &tensor, false);
    for (int i = 0; tensor.data && i < count; i++)
        pf_put_int(cx, &tensor, (size_t)i, numbers[i]);
    pf_set_name(cx, constant, pf_name(cx, result));
    pf_replace_uses(cx, result, constant);
    return true;
}

static bool takes_short_lists(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !is_short(cx, pf_operand(cx, op, i)))
            return false;
    return true;
}

/* The reference kernels fold what item_of cannot follow, such as comparisons and arithmetic on floats. */
static bool fold_results(pf_ctx *cx, pf_op op)
{
    if (!pf_result_count(cx, op) || pf_op_is(cx, op, "int_list"))
        return false;
    if (takes_short_lists(cx, op) && fold_op(cx, op, LONGEST_FOLDED * sizeof(int64_t)) == PF_OK)
        return true;
    bool folded = false;
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        folded |= fold_result(cx, pf_result(cx, op, i));
    return folded;
}

static bool apply_own_rule(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    static const struct {
        const char *op;
        bool (*fix_operand)(pf_ctx *cx, pf_op op);
        bool (*fix_shape_only)(pf_ctx *cx, pf_op op, const dataflow_facts *known);
    } RULES[] = {{"reshape", fix_reshape},
                 {"expand", fix_expand},
                 {"slice", fix_slice},
                 {"strided_slice", fix_last_index},
                 {"full_like", NULL, fix_full_like},
                 {"full_batch_size_like", NULL, fix_batch_size_like},
                 {"expand_as", NULL, fix_expand_as}};
    const char *name = pf_op_name(cx, op);
    for (size_t i = 0; i < PF_COUNT(RULES); i++)
        if (strcmp(name, RULES[i].op) == 0)
            return RULES[i].fix_operand ? RULES[i].fix_operand(cx, op)
                                        : RULES[i].fix_shape_only(cx, op, known);
    return false;
}

static void visit(pf_ctx *cx, pf_op op, const dataflow_facts *known, void *arg)
{
    bool *changed = arg; /* types need no new inference until the graph has changed */
    bool edited = is_resize(cx, op) ? fix_resize(cx, op) : fix_int_lists(cx, op);
    if (*changed || edited)
        pf_infer(cx, op);
    *changed |= edited;
    *changed |= fold_results(cx, op) || apply_own_rule(cx, op, known);
}

static pf_status fold_shapes(pf_ctx *cx, pf_op root)
{
    (void)root;
    return walk_with_facts(cx, visit, &(bool){false});
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "fold_shapes", fold_shapes);
}
