/* Legalisation, as in MLIR's dialect conversion. Each rewrite of an illegal op is built in turn, the ops that
 * it made are legalised too, and it is rolled back if any stays illegal. So a rewrite need not know the
 * target. */
#include "kit/base/types.h"
#include "kit/ops/layers.h"
#include "rewrites.h"
#include "traits.h"

enum { MOST_ROUNDS = 32, DEEPEST_CHAIN = 8, MOST_ROLLBACKS = 512, LONGEST_REWRITE = 2500 };

// clang-format off
static const generic_rewrite *const GENERIC_TABLES[] = {PARAMETER_REWRITES, DTYPE_REWRITES, RANK_REWRITES};
static const rewrite *const TABLES[] = {
    FORM_REWRITES,
    OLD_FORM_REWRITES,
    SHAPE_REWRITES,
    EMPTY_RESHAPE_REWRITES,
    TENSOR_REWRITES,
    REDUCTION_REWRITES,
    LAYOUT_REWRITES,
    LAYER_REWRITES,
    LOSS_REWRITES,
    CONVOLUTION_REWRITES,
    POOL_REWRITES,
    RESIZE_REWRITES,
    PAD_REWRITES,
    WARP_REWRITES,
    CHANNEL_REWRITES,
    RECURRENT_REWRITES,
    DECODER_REWRITES,
    PRODUCT_REWRITES,
    BOX_REWRITES,
    BOX_POOLING_REWRITES,
    PROPOSAL_REWRITES,
    SELECTION_REWRITES,
    SUPPRESSION_REWRITES,
    QUANTISER_REWRITES,
    SCATTER_REWRITES,
    COPY_REWRITES,
    SCAN_REWRITES,
    SORTING_REWRITES,
    HEAP_REWRITES,
    RUN_REWRITES,
    MATRIX_REWRITES,
    SAMPLING_REWRITES,
    FUNCTION_REWRITES,
    GATHER_REWRITES,
    RELEASE_REWRITES,
    SCALAR_REWRITES,
    ARITHMETIC_REWRITES,
};
// clang-format on

/* The state of the search that legalises one op of the original graph. */
typedef struct {
    const target *t;
    const char *chain[DEEPEST_CHAIN]; /* the forms that are being rewritten, outermost first */
    int depth, rollbacks;
} search;

typedef struct {
    pf_op user;
    size_t operand, result;
} saved_use;

/* A replacement that can be rolled back. Its ops lie between `mark` and `op`, and have taken over the uses of
 * `op`. Meanwhile `op` has no operands, so that traits see the graph as it will be after the commit. */
typedef struct {
    pf_op op, mark;
    value_list operands;
    LIST(saved_use) uses;
} attempt;

static bool legalise_op(search *s, pf_op op);

static attempt begin_attempt(pf_ctx *cx, pf_op op)
{
    pf_insert_before(cx, op);
    return (attempt){op, pf_previous_op(cx, op)};
}

static void redirect_uses(pf_ctx *cx, attempt *a, const pf_value *results)
{
    a->operands = operands_of(cx, a->op);
    for (size_t i = 0; i < pf_result_count(cx, a->op); i++) {
        pf_value old = pf_result(cx, a->op, i);
        for (pf_use use = pf_first_use(cx, old); use.id; use = pf_next_use(cx, use)) {
            saved_use saved = {.result = i};
            saved.user = pf_user(cx, use, &saved.operand);
            PUSH(cx, a->uses, saved);
        }
        pf_replace_uses(cx, old, results[i]);
    }
    for (size_t i = 0; i < a->operands.len; i++)
        pf_set_operand(cx, a->op, i, pf_no_value());
}

static void roll_back(pf_ctx *cx, const attempt *a)
{
    for (size_t i = 0; i < a->operands.len; i++)
        pf_set_operand(cx, a->op, i, a->operands.at[i]);
    for (const saved_use *use = a->uses.at; use && use < a->uses.at + a->uses.len; use++)
        pf_set_operand(cx, use->user, use->operand, pf_result(cx, a->op, use->result));
    for (pf_op built; (built = pf_previous_op(cx, a->op)).id != a->mark.id && !pf_check(cx);)
        pf_erase(cx, built);
}

/* Refreshes `results` from their uses first, since their producers may have been rewritten. */
static void commit(pf_ctx *cx, const attempt *a, pf_value *results)
{
    memset(results, 0, pf_result_count(cx, a->op) * sizeof *results);
    for (const saved_use *use = a->uses.at; use && use < a->uses.at + a->uses.len; use++)
        results[use->result] = pf_operand(cx, use->user, use->operand);
    replace_with_built(cx, a->op, a->mark, results);
}

static bool legalise_built_ops(search *s, const attempt *a)
{
    pf_ctx *cx = s->t->cx;
    op_list built = {0};
    pf_op first = a->mark.id ? pf_next_op(cx, a->mark) : pf_first_op(cx, pf_parent_block(cx, a->op));
    for (pf_op op = first; op.id && op.id != a->op.id; op = pf_next_op_within(cx, op, pf_root(cx)))
        PUSH(cx, built, op);
    for (size_t i = built.len; i--;)
        if (pf_is_removable(cx, built.at[i]))
            pf_erase(cx, built.at[i]);
        else if (!legalise_op(s, built.at[i]))
            return false;
    return !pf_check(cx);
}

static bool is_too_long(const search *s, const attempt *a)
{
    pf_ctx *cx = s->t->cx;
    int count = 0;
    if (s->depth != 1 || !avoids(s->t, "long_rewrites"))
        return false;
    for (pf_op op = pf_previous_op(cx, a->op); op.id != a->mark.id && !pf_check(cx);
         op = pf_previous_op(cx, op))
        count += !pf_op_is(cx, op, "constant");
    return count > LONGEST_REWRITE;
}

static bool end_attempt(search *s, const attempt *a, pf_value *results, bool built)
{
    bool legal = built && legalise_built_ops(s, a) && !is_too_long(s, a);
    if (legal)
        commit(s->t->cx, a, results);
    else
        roll_back(s->t->cx, a);
    s->rollbacks += built && !legal;
    return legal;
}

static bool may_be_same_type(pf_type a, pf_type b)
{
    bool ranked = a.rank != PF_UNKNOWN && b.rank != PF_UNKNOWN;
    bool same = (a.dtype == b.dtype || !a.dtype || !b.dtype) && (!ranked || a.rank == b.rank);
    for (int axis = 0; same && ranked && axis < a.rank; axis++)
        same = a.dims[axis] == b.dims[axis] || a.dims[axis] < 0 || b.dims[axis] < 0;
    return same;
}

/* A rewrite whose result has another type does not apply to this form. The usual cause is a size of 0, which
 * a reshape reads as a copy. */
static bool can_replace(pf_ctx *cx, pf_op op, const pf_value *results)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value old = pf_result(cx, op, i);
        if (pf_use_count(cx, old) &&
            (!results[i].id || !may_be_same_type(pf_type_of(cx, old), pf_type_of(cx, results[i]))))
            return false;
    }
    return true;
}

static bool try_rewrite(search *s, const rewrite *rule, pf_op op)
{
    pf_ctx *cx = s->t->cx;
    if (s->rollbacks > MOST_ROLLBACKS || pf_check(cx) || (rule->onnx_only && !s->t->legality) ||
        (rule->applies && !rule->applies(cx, op)))
        return false;
    pf_value *results = pf_alloc(cx, pf_result_count(cx, op), sizeof *results), operands[3] = {{0}};
    attempt a = begin_attempt(cx, op);
    for (size_t i = 0; i < PF_COUNT(operands) && i < pf_operand_count(cx, op); i++)
        operands[i] = pf_operand(cx, op, i);
    if (results && !rule->build)
        results[0] = build_formula(cx, op, rule->text, operands);
    bool built = results && (!rule->build || rule->build(cx, op, results));
    /* A builder moves the contents of blocks, which cannot be rolled back. The next round legalises the new
     * ops. */
    if (built && pf_block_count(cx, op))
        return replace_with_built(cx, op, a.mark, results) == PF_OK;
    built = built && can_replace(cx, op, results);
    if (built)
        redirect_uses(cx, &a, results);
    return end_attempt(s, &a, results, built);
}

/* A pass's pattern cannot be rolled back, so it is applied to a copy of the op. */
static bool try_pattern(search *s, const char *pass, pf_op op)
{
    pf_ctx *cx = s->t->cx;
    pf_value *results = pf_alloc(cx, pf_result_count(cx, op), sizeof *results);
    attempt a = begin_attempt(cx, op);
    value_list operands = operands_of(cx, op);
    if (pf_check(cx) || s->rollbacks > MOST_ROLLBACKS)
        return false;
    pf_op copy =
        build_like(cx, op, pf_op_name(cx, op), operands.at, operands.len, "", pf_result_count(cx, op));
    give_results(cx, op, copy, results);
    redirect_uses(cx, &a, results);
    return end_attempt(s, &a, results, pf_try_pass(cx, pass, copy) == PF_OK);
}

static bool has_only_constants(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, i)), "constant"))
            return false;
    return pf_operand_count(cx, op) > 0;
}

/* The tables' rewrites hold only for real numbers, but for those of the ops that are made for complex ones.
 */
static bool is_complex_arithmetic(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = pf_operand_count(cx, op) ? pf_operand_type(cx, op, 0).dtype : PF_NO_DTYPE;
    return is_complex(dtype) && !has_word("abs as_real fft_c2c fft_c2r imag real", pf_op_name(cx, op));
}

static bool mentions_any(pf_ctx *cx, const char *traits, const char *parts)
{
    for (const char *part; (part = next_word(cx, &parts));)
        if (strstr(traits, part))
            return true;
    return false;
}

static bool try_generic_rewrites(search *s, const generic_rewrite *rules, const char *traits, pf_op op)
{
    for (const generic_rewrite *rule = rules; rule->traits; rule++)
        if (mentions_any(s->t->cx, traits, rule->traits) &&
            try_rewrite(s, &(rewrite){.build = rule->build}, op))
            return true;
    return false;
}

/* Evaluates an op that fold_constants left because its results are larger than its operands. A large constant
 * is better than a refusal. */
static bool evaluate_anyway(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { MOST_ELEMENTS = 1 << 24 };
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        if (pf_element_count(&type) < 0 || pf_element_count(&type) > MOST_ELEMENTS)
            return false;
    }
    return !(pf_schema_of(cx, op)->def->traits & PF_OP_NO_FOLD) && !drops_at_random(cx, op) &&
           pf_evaluate(cx, op, results) == PF_OK;
}

static bool keeps_size(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), result = result_type(cx, op);
    return pf_element_count(&result) <= pf_element_count(&x);
}

/* Tries the rewrites from the cheapest to the costliest. */
static bool try_every_rewrite(search *s, pf_op op, const char *traits)
{
    pf_ctx *cx = s->t->cx;
    bool plain = !pf_block_count(cx, op) && pf_operand_count(cx, op) && pf_result_count(cx, op);
    if (plain && has_only_constants(cx, op) &&
        (try_pattern(s, "fold_constants", op) ||
         try_rewrite(s, &(rewrite){.build = evaluate_anyway, .applies = keeps_size}, op)))
        return true;
    /* A sort's rewrite keeps the order of ties only if it sees the declared length. */
    if (s->t->sizes_hidden && !is_paddle(s->t) && strstr(form_of(cx, op), " ties=open"))
        return false;
    /* Any rewrite but a constant would only hide that the result is empty. */
    if (plain && s->t->forms && avoids(s->t, "empty_tensors") && makes_empty_tensor(cx, op))
        return try_generic_rewrites(s, RANK_REWRITES, " result.shape=empty", op);
    /* A decomposition in float16 would lose the epsilon, and overflow in its squares. */
    if (plain && pf_attr_of(cx, op, "epsilon").kind && pf_operand_type(cx, op, 0).dtype == PF_F16)
        traits = pf_text(cx, "%s x.dtype=f16", traits);
    for (size_t i = 0; plain && i < PF_COUNT(GENERIC_TABLES); i++)
        if (try_generic_rewrites(s, GENERIC_TABLES[i], traits, op))
            return true;
    for (size_t i = 0; i < PF_COUNT(TABLES) && !is_complex_arithmetic(cx, op); i++)
        for (const rewrite *rule = TABLES[i]; rule->op; rule++)
            if (has_word(rule->op, pf_op_name(cx, op)) && try_rewrite(s, rule, op))
                return true;
    if (plain && has_only_constants(cx, op) && try_rewrite(s, &(rewrite){.build = evaluate_anyway}, op))
        return true;
    if (strncmp(pf_op_name(cx, op), "set_value", strlen("set_value")) == 0)
        return try_pattern(s, "set_value", op);
    return (plain || pf_schema_of(cx, op)->def->decompose) &&
           try_pattern(s, pf_op_is(cx, op, "strided_slice") ? "strided_slice" : "expand_op", op);
}

/* Returns whether the op is legal, or has been replaced by legal ones. */
static bool legalise_op(search *s, pf_op op)
{
    pf_ctx *cx = s->t->cx;
    objection found = objection_to(s->t, op);
    if (found.reason && take_formats_bounds(s->t, op))
        found = objection_to(s->t, op);
    if (!found.reason || !pf_schema_of(cx, op) || s->depth == DEEPEST_CHAIN)
        return !found.reason;
    if (pf_op_is(cx, op, "if") &&
        (s->t->legality || !takes_type(s->t, s->t->legacy ? "conditional_block" : "if")))
        return false; /* the rewrite of an `if` makes more `if` ops, and cannot be rolled back */
    const char *form = pf_text(cx, "%s%s", pf_op_name(cx, op), form_of(cx, op));
    for (int i = 0; i < s->depth; i++)
        if (strcmp(s->chain[i], form) == 0)
            return false;
    s->chain[s->depth++] = form;
    int rollbacks = s->rollbacks;
    bool legal = try_every_rewrite(s, op, found.traits);
    s->rollbacks =
        legal ? rollbacks : s->rollbacks; /* a long rewrite may need a few rollbacks for each of its ops */
    s->depth--;
    return legal;
}

/* The target's own passes may match and replace several ops, so they are not rolled back. */
static bool try_targets_passes(const target *t, pf_op op)
{
    const char *passes = t->passes;
    for (const char *pass; (pass = next_word(t->cx, &passes));)
        if (pf_try_pass(t->cx, pass, op) == PF_OK)
            return true;
    return false;
}

bool legalise(const target *t, pf_op op)
{
    if (!objection_to(t, op).reason)
        return false;
    if (pf_is_removable(t->cx, op))
        return pf_erase(t->cx, op) == PF_OK;
    return try_targets_passes(t, op) || legalise_op(&(search){t}, op);
}

bool has_rewrite(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < PF_COUNT(TABLES); i++)
        for (const rewrite *rule = TABLES[i]; rule->op; rule++)
            if (has_word(rule->op, pf_op_name(cx, op)))
                return true;
    return false;
}

static const rewrite *exact_rewrite_of(pf_ctx *cx, pf_op op)
{
    static const rewrite *const EXACT_TABLES[] = {WARP_REWRITES, BOX_REWRITES, BOX_POOLING_REWRITES};
    for (size_t i = 0; i < PF_COUNT(EXACT_TABLES); i++)
        for (const rewrite *rule = EXACT_TABLES[i]; rule->op; rule++)
            if (has_word(rule->op, pf_op_name(cx, op)))
                return rule;
    return NULL;
}

bool has_exact_rewrite(pf_ctx *cx, pf_op op)
{
    return exact_rewrite_of(cx, op) != NULL;
}

void build_exact_rewrite(pf_ctx *cx, pf_op op, pf_value *results)
{
    const rewrite *rule = exact_rewrite_of(cx, op);
    if (!rule || (rule->applies && !rule->applies(cx, op)) || !rule->build(cx, op, results))
        pf_fail(cx, "in this form it needs f32, not %s", pf_type_text(cx, pf_operand_type(cx, op, 0)));
}

static op_list all_ops(pf_ctx *cx)
{
    op_list ops = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        PUSH(cx, ops, op);
    return ops;
}

bool visit_ops(const target *t, bool (*visit)(const target *t, pf_op op))
{
    pf_ctx *cx = t->cx;
    op_list ops = all_ops(cx);
    bool changed = false;
    for (size_t i = ops.len; i-- && !pf_check(cx);) {
        pf_op op = ops.at[i];
        if (!pf_op_exists(cx, op))
            continue;
        const char *name = pf_op_name(cx, op);
        changed |= visit(t, op);
        pf_locate_error(cx, "rewriting %s", name);
    }
    return changed && !pf_check(cx);
}

/* The sweep legalised each sample's operands too, so an op stays legal after this changes them. */
static bool convert_operands(const target *t, pf_op op)
{
    if (t->legality || objection_to(t, op).reason || !legalise_operands(t, op))
        return false;
    table_put_number(t->cx, t->converted, op.id, t->converted);
    return true;
}

void legalise_graph(const target *t)
{
    for (int round = 0; round < MOST_ROUNDS && (visit_ops(t, legalise) || visit_ops(t, convert_operands));
         round++)
        ;
}
