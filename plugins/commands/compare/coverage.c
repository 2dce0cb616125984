/* A taint analysis of the candidate. A changed op leaves its results unchecked, and so is all that is
 * computed from them, until an informative comparison clears the mark. An unchanged op needs no check. */
#include "coverage.h"

/* A zero is a meaningful index or flag, but floats that are all zero may hide any fault before them. */
typedef enum { CHECKED, UNCHECKED_INTEGERS, UNCHECKED_FLOATS } taint;

typedef struct {
    pf_ctx *cx;
    const pairing *paired;
    const pair_coverage *coverage;
    const bool *block_ran;
    taint *taints; /* by value of the candidate */
    bool *varies;  /* by value of the reference: it depends on an input's elements */
    coverage_gap first;
} analysis;

#define ADVICE "; give other inputs with --input"

static taint worse(taint a, taint b)
{
    return a > b ? a : b;
}

static void report_gap(analysis *a, uint32_t block, const char *reason)
{
    if (!a->first.reason)
        a->first = (coverage_gap){reason, block};
}

/* Whether the op reads only the shape of its first operand. */
static bool is_shape_only(const op_info *op)
{
    const char *suffix = strrchr(op->name, '_');
    return (suffix && strcmp(suffix, "_like") == 0) || op_is(op, "shape") || op_is(op, "shape64");
}

/* Returns whether any value in the block varies. */
static bool mark_varying(analysis *a, uint32_t block)
{
    const snapshot *g = a->paired->reference;
    bool any = false;
    for (size_t position = 0; position < g->blocks[block].ops.len; position++) {
        const op_info *op = &g->ops[g->blocks[block].ops.at[position]];
        bool varies = block != g->body ? !op_is(op, "constant") : op_is(op, "input");
        for (size_t i = is_shape_only(op); i < op->operands.len; i++)
            varies |= a->varies[op->operands.at[i]];
        for (size_t i = 0; i < op->blocks.len; i++)
            varies |= mark_varying(a, op->blocks.at[i]);
        for (size_t i = 0; i < op->results.len; i++)
            a->varies[op->results.at[i]] = varies;
        any |= varies;
    }
    return any;
}

static bool is_always_empty(const snapshot *g, uint32_t value)
{
    const pf_type *type = &g->values[value].type;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] == 0)
            return true;
    return false;
}

/* The taint that is left after a pair's comparison. Reports a gap if the comparison should have cleared it.
 */
static taint apply_comparison(analysis *a, size_t number, taint before)
{
    const pair *one = &a->paired->pairs.at[number];
    const pair_coverage *seen = &a->coverage[number];
    bool agreed = has_agreed(seen);
    if (one->kind == BY_STRUCTURE && !agreed)
        return before;
    if (!before || seen->informative ||
        (agreed && (before == UNCHECKED_INTEGERS || !a->varies[one->reference] ||
                    is_always_empty(a->paired->reference, one->reference))))
        return CHECKED;
    if (one->kind == BY_STRUCTURE)
        return before;
    report_gap(a, 0,
               pf_text(a->cx, "%s is %s on these inputs, so a fault before it would not show" ADVICE,
                       describe_pair(a->cx, a->paired, number),
                       agreed ? "empty, saturated or nearly zero" : "too sensitive to rounding"));
    return CHECKED;
}

/* Whether a value is known to have the same elements, and the same role, in both graphs. */
static bool is_common(const analysis *a, uint32_t value)
{
    const pairing *p = a->paired;
    uint32_t number = p->pair_numbers[value];
    if (!number)
        return !p->candidate->values[value].computed;
    return has_agreed(&a->coverage[number - 1]) &&
           (p->pairs.at[number - 1].kind == BY_NAME || p->ops[p->candidate->values[value].op].alike);
}

/* If an op gives the same result on the same operands with another weight, the inputs do not exercise the
 * part of the weight that has changed. */
static void check_changed_weight(analysis *a, uint32_t id)
{
    const pairing *p = a->paired;
    const op_info *op = &p->candidate->ops[id];
    const value_info *weight = &p->reference->values[p->ops[id].changed_weight];
    bool hidden = p->ops[id].changed_weight && op->results.len && is_common(a, op->results.at[0]) &&
                  !a->coverage[p->pair_numbers[op->results.at[0]] - 1].tolerated;
    for (size_t i = 0; hidden && i < op->operands.len; i++)
        hidden = is_common(a, op->operands.at[i]);
    if (hidden && pf_element_count(&weight->type) > 1)
        report_gap(a, 0,
                   pf_text(a->cx,
                           "weight %s of a %s has changed, but that has no effect on these inputs" ADVICE,
                           *weight->name ? weight->name : "(unnamed)", op->name));
}

static taint taint_of_change(const snapshot *g, const op_info *op)
{
    bool floats = false, computes = !op->blocks.len && !op_is(op, "yield");
    for (size_t i = 0; computes && i < op->operands.len; i++)
        floats |= pf_is_float(g->values[op->operands.at[i]].type.dtype);
    return floats ? UNCHECKED_FLOATS : UNCHECKED_INTEGERS;
}

static taint analyse_block(analysis *a, uint32_t block);

static taint analyse_op(analysis *a, uint32_t id)
{
    const pairing *p = a->paired;
    const op_info *op = &p->candidate->ops[id];
    taint found = p->ops[id].unchanged ? CHECKED : taint_of_change(p->candidate, op);
    for (size_t i = 0; i < op->operands.len; i++)
        found = worse(found, a->taints[op->operands.at[i]]);
    for (size_t i = 0; i < op->blocks.len; i++)
        found = worse(found, analyse_block(a, op->blocks.at[i]));
    check_changed_weight(a, id);
    bool ignores_floats = op_is(op, "array_length");
    return ignores_floats && found ? UNCHECKED_INTEGERS : found;
}

static taint operand_from_end(const analysis *a, const op_info *op, size_t from_end)
{
    return a->taints[op->operands.at[op->operands.len - from_end]];
}

/* A branch or loop only forwards values, so each result takes the taint of the values that flow into it. */
static taint taint_of_result(const analysis *a, const op_info *op, size_t i, taint of_op)
{
    const snapshot *g = a->paired->candidate;
    if (!op->blocks.len || !of_op)
        return of_op;
    size_t from_end = op->results.len - i;
    taint found = worse(UNCHECKED_INTEGERS, op_is(op, "while") ? operand_from_end(a, op, from_end) : CHECKED);
    for (size_t k = 0; k < op->blocks.len; k++)
        found =
            worse(found, operand_from_end(a, &g->ops[last_of(g->blocks[op->blocks.at[k]].ops)], from_end));
    return found;
}

/* Returns the taint of what the block yields. */
static taint analyse_block(analysis *a, uint32_t block)
{
    const snapshot *g = a->paired->candidate;
    size_t output = a->paired->inner_count;
    bool ran = a->block_ran[block];
    taint last = CHECKED;
    for (size_t position = 0; position < g->blocks[block].ops.len; position++) {
        uint32_t id = g->blocks[block].ops.at[position];
        const op_info *op = &g->ops[id];
        if (op_is(op, "constant") || op_is(op, "input"))
            continue;
        if (!a->paired->ops[id].unchanged && !ran)
            report_gap(a, block,
                       pf_text(a->cx, "a %s that has changed does not run on these inputs" ADVICE,
                               op_is(owner_of(g, block), "while") ? "loop" : "branch"));
        last = analyse_op(a, id);
        if (op_is(op, "output"))
            apply_comparison(a, output++, last);
        for (size_t i = 0; i < op->results.len; i++) {
            uint32_t value = op->results.at[i], number = a->paired->pair_numbers[value];
            taint own = ran ? taint_of_result(a, op, i, last) : CHECKED;
            a->taints[value] = number ? apply_comparison(a, number - 1, own) : own;
        }
    }
    return ran ? last : CHECKED;
}

/* An output that was empty counts only if the taint analysis, which finds any change before it, has not run.
 */
static bool is_uninformative(const analysis *a, size_t output)
{
    const pair_coverage *seen = &a->coverage[output];
    return !seen->above_floor &&
           !is_always_empty(a->paired->reference, a->paired->pairs.at[output].reference) &&
           (seen->has_elements || !a->block_ran);
}

/* An uninformative output needs other pairs to be informative: one, or half if there is no taint analysis. */
static void check_outputs(analysis *a)
{
    const pairing *p = a->paired;
    const char *uninformative = NULL;
    size_t informative = 0;
    for (size_t i = 0; i < p->pairs.len; i++) {
        informative += a->coverage[i].above_floor;
        uninformative = i >= p->inner_count && is_uninformative(a, i) ? p->pairs.at[i].name : uninformative;
    }
    if (p->pairs.len == p->inner_count)
        report_gap(a, 0, "the model has no outputs");
    if (uninformative && (!informative || (!a->block_ran && 2 * informative < p->pairs.len)))
        report_gap(a, 0,
                   pf_text(a->cx,
                           "output %s is empty, saturated or nearly zero on these inputs, and too few inner "
                           "values could show a fault instead" ADVICE,
                           uninformative));
}

coverage_gap find_coverage_gap(pf_ctx *cx, const pairing *paired, const pair_coverage *coverage,
                               const bool *block_ran)
{
    analysis a = {cx,
                  paired,
                  coverage,
                  block_ran,
                  pf_alloc(cx, paired->candidate->id_limit, sizeof(taint)),
                  pf_alloc(cx, paired->reference->id_limit, sizeof(bool))};
    if (a.taints && a.varies && block_ran) {
        mark_varying(&a, paired->reference->body);
        analyse_block(&a, paired->candidate->body);
    }
    check_outputs(&a);
    return a.first;
}
