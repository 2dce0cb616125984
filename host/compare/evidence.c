/* An op that is the same in both graphs needs no evidence. Any other leaves its results unproven, and all
 * that is computed from them, until a comparison that could have failed is reached. */
#include "compare/evidence.h"

#include "base/system.h"

/* An index or a flag may well be zero, but floats that come to zero show nothing. */
typedef enum { PROVEN, UNPROVEN_INTEGERS, UNPROVEN_FLOATS } standing;

typedef struct {
    pf_ctx *cx;
    const pairing *paired;
    const finding *findings;
    const bool *entered;
    standing *standings; /* by value of the second graph */
    bool *varies;        /* by value of the first: it depends on an input's elements */
    doubt first;
} audit;

#define ADVICE "; give other inputs with --input"

static standing worse(standing a, standing b)
{
    return a > b ? a : b;
}

static void raise_doubt(audit *a, uint32_t block, const char *reason)
{
    if (!a->first.reason)
        a->first = (doubt){reason, block};
}

/* Such an op reads only the sizes of its first operand. */
static bool ignores_elements(const op_node *op)
{
    return has_suffix(op->name, "_like") || strcmp(op->name, "shape") == 0 ||
           strcmp(op->name, "shape64") == 0;
}

static bool mark_varying(audit *a, uint32_t block)
{
    const graph *g = a->paired->expected;
    bool any = false;
    EACH_OP(g, id, block) {
        const op_node *op = op_at(g, id);
        bool varies = block != BODY_ID ? !op->constant : strcmp(op->name, "input") == 0;
        for (uint32_t i = ignores_elements(op); i < op->operands.count; i++)
            varies |= a->varies[operand_id(g, op, i)];
        for (uint32_t inner = op->first_block; inner; inner = block_at(g, inner)->next)
            varies |= mark_varying(a, inner);
        for (uint32_t i = 0; i < op->results.count; i++)
            a->varies[op->results.first + i] = varies;
        any |= varies;
    }
    return any;
}

static bool is_always_empty(const graph *g, uint32_t value)
{
    const pf_type *type = &value_at(g, value)->type;
    for (int axis = 0; axis < type->rank; axis++)
        if (type->dims[axis] == 0)
            return true;
    return false;
}

/* What is left unproven once a pair has been compared. */
static standing settle(audit *a, size_t number, standing before)
{
    const pair *one = &a->paired->pairs.at[number];
    const finding *found = &a->findings[number];
    const graph *g = a->paired->expected;
    uint32_t value = one->kind == AS_OUTPUT ? operand_id(g, op_at(g, one->expected), 0) : one->expected;
    bool agreed = found->compared && !found->strayed;
    if (one->kind == BY_PLACE && !agreed)
        return before;
    if (!before || found->telling ||
        (agreed && (before == UNPROVEN_INTEGERS || !a->varies[value] || is_always_empty(g, value))))
        return PROVEN;
    if (one->kind == BY_PLACE)
        return before;
    raise_doubt(a, 0,
                pf_text(a->cx, "%s %s on these inputs, so a fault before it would not show" ADVICE,
                        describe_pair(a->cx, a->paired, number),
                        agreed ? "is lost in its tolerance" : "turns on a near tie"));
    return PROVEN;
}

/* Whether a value is known to hold the same in both graphs, and to be the same stage of the work. */
static bool is_common(const audit *a, uint32_t value)
{
    const pairing *p = a->paired;
    uint32_t number = p->pair_numbers[value];
    if (!number)
        return !is_computed(p->actual, value);
    return a->findings[number - 1].compared && !a->findings[number - 1].strayed &&
           (p->pairs.at[number - 1].kind == BY_NAME || p->ops[value_at(p->actual, value)->op].alike);
}

/* The same op, on the same operands, gave the same with another weight: the inputs left that part of it idle.
 */
static void check_weight(audit *a, uint32_t id)
{
    const pairing *p = a->paired;
    const op_node *op = op_at(p->actual, id);
    bool hidden = p->ops[id].other_weight && op->results.count && is_common(a, op->results.first) &&
                  !a->findings[p->pair_numbers[op->results.first] - 1].tolerated;
    for (uint32_t i = 0; hidden && i < op->operands.count; i++)
        hidden = is_common(a, operand_id(p->actual, op, i));
    const char *name = value_at(p->expected, p->ops[id].other_weight)->name;
    if (hidden && pf_element_count(&value_at(p->expected, p->ops[id].other_weight)->type) > 1)
        raise_doubt(a, 0,
                    pf_text(a->cx,
                            "weight %s of a %s has changed, in a part that these inputs leave idle" ADVICE,
                            *name ? name : "(unnamed)", op->name));
}

static standing standing_of_change(const graph *g, const op_node *op)
{
    bool floats = false, computes = !op->block_count && strcmp(op->name, "yield") != 0;
    for (uint32_t i = 0; computes && i < op->operands.count; i++)
        floats |= pf_is_float(value_at(g, operand_id(g, op, i))->type.dtype);
    return floats ? UNPROVEN_FLOATS : UNPROVEN_INTEGERS;
}

static standing audit_block(audit *a, uint32_t block);

static standing audit_op(audit *a, uint32_t id)
{
    const pairing *p = a->paired;
    const op_node *op = op_at(p->actual, id);
    standing found = p->ops[id].same ? PROVEN : standing_of_change(p->actual, op);
    for (uint32_t i = 0; i < op->operands.count; i++)
        found = worse(found, a->standings[operand_id(p->actual, op, i)]);
    for (uint32_t block = op->first_block; block; block = block_at(p->actual, block)->next)
        found = worse(found, audit_block(a, block));
    check_weight(a, id);
    bool counts = strcmp(op->name, "array_length") == 0; /* a length of 0 hides no float */
    return counts && found ? UNPROVEN_INTEGERS : found;
}

static standing operand_from_end(const audit *a, const op_node *op, uint32_t from_end)
{
    return a->standings[operand_id(a->paired->actual, op, op->operands.count - from_end)];
}

/* A branch or loop only hands values on, so each of its results answers for its own. */
static standing standing_of_result(const audit *a, const op_node *op, uint32_t i, standing whole)
{
    const graph *g = a->paired->actual;
    if (!op->block_count || !whole)
        return whole;
    uint32_t from_end = op->results.count - i;
    standing found =
        worse(UNPROVEN_INTEGERS, op->block_count == 1 ? operand_from_end(a, op, from_end) : PROVEN);
    for (uint32_t block = op->first_block; block; block = block_at(g, block)->next)
        found = worse(found, operand_from_end(a, op_at(g, block_at(g, block)->last_op), from_end));
    return found;
}

/* Returns the standing of what it yields. */
static standing audit_block(audit *a, uint32_t block)
{
    const graph *g = a->paired->actual;
    size_t output = a->paired->inner_count;
    standing last = PROVEN;
    EACH_OP(g, id, block) {
        const op_node *op = op_at(g, id);
        if (op->constant || strcmp(op->name, "input") == 0)
            continue;
        bool changed = !a->paired->ops[id].same;
        if (changed && !a->entered[block])
            raise_doubt(a, block,
                        pf_text(a->cx, "a %s that has changed does not run on these inputs" ADVICE,
                                op_at(g, block_at(g, block)->parent)->block_count == 1 ? "loop" : "branch"));
        last = audit_op(a, id);
        if (strcmp(op->name, "output") == 0)
            settle(a, output++, last);
        for (uint32_t value = op->results.first; value < op->results.first + op->results.count; value++) {
            uint32_t number = a->paired->pair_numbers[value];
            standing own =
                a->entered[block] ? standing_of_result(a, op, value - op->results.first, last) : PROVEN;
            a->standings[value] = number ? settle(a, number - 1, own) : own;
        }
    }
    return a->entered[block] ? last : PROVEN;
}

/* An empty output has only its type to compare. The audit, where there is one, finds any change that it
 * hides. */
static bool is_blank(const audit *a, size_t output)
{
    const graph *g = a->paired->expected;
    const finding *found = &a->findings[output];
    uint32_t value = operand_id(g, op_at(g, a->paired->pairs.at[output].expected), 0);
    return !found->clear && !is_always_empty(g, value) && (found->has_elements || !a->entered);
}

/* A blank output needs inner values to make up for it: one, or half where the ops that ran are not known. */
static void check_outputs(audit *a)
{
    const pairing *p = a->paired;
    const char *blank = NULL;
    size_t clear = 0;
    for (size_t i = 0; i < p->pairs.len; i++) {
        clear += a->findings[i].clear;
        blank = i >= p->inner_count && is_blank(a, i) ? p->pairs.at[i].name : blank;
    }
    if (p->pairs.len == p->inner_count)
        raise_doubt(a, 0, "the model has no outputs");
    if (blank && (!clear || (!a->entered && 2 * clear < p->pairs.len)))
        raise_doubt(
            a, 0,
            pf_text(a->cx,
                    "output %s is lost in its tolerance on these inputs, and too few inner values make "
                    "up for that" ADVICE,
                    blank));
}

doubt find_doubt(pf_ctx *cx, const pairing *paired, const finding *findings, const bool *entered)
{
    audit a = {cx,
               paired,
               findings,
               entered,
               heap_alloc(cx, paired->actual->tables[VALUES].len, sizeof(standing)),
               heap_alloc(cx, paired->expected->tables[VALUES].len, sizeof(bool)),
               {NULL, 0}};
    if (a.standings && a.varies && entered) {
        mark_varying(&a, BODY_ID);
        audit_block(&a, BODY_ID);
    }
    check_outputs(&a);
    free(a.standings);
    free(a.varies);
    return a.first;
}
