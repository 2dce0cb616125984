/* fit_target: rewrites what a format or a target cannot take, and refuses, all at once, what is left. */
#include "rewrites.h"
#include "support/paddle/literals.h"
#include "support/paddle/weights.h"

enum { LONGEST_CHAIN = 4, MOST_ROUNDS = 16, PADDLE_2_VERSION = 2000000 };

static const rewrite *const TABLES[] = {FORM_REWRITES, OLD_FORM_REWRITES, SHAPE_REWRITES, LAYER_REWRITES,
                                        ARITHMETIC_REWRITES};

static bool can_be_said(const target *t, const char *op, int depth);

static bool makes_only_what_can_be_said(const target *t, const rewrite *way, int depth)
{
    for (const char *at = way->text; *(at += strspn(at, " (),")); at += strcspn(at, " (),")) {
        size_t length = strcspn(at, " (),");
        if ((way->build || at[length] == '(') &&
            !can_be_said(t, pf_text(t->cx, "%.*s", (int)length, at), depth))
            return false;
    }
    return true;
}

static bool can_be_said(const target *t, const char *op, int depth)
{
    if (takes_some_form(t, op))
        return true;
    for (size_t i = 0; depth < LONGEST_CHAIN && i < PF_COUNT(TABLES); i++)
        for (const rewrite *way = TABLES[i]; way->op; way++)
            if (strcmp(way->op, op) == 0 && makes_only_what_can_be_said(t, way, depth + 1))
                return true;
    return false;
}

static bool apply(const target *t, const rewrite *way, pf_op op)
{
    pf_ctx *cx = t->cx;
    if (!pf_op_is(cx, op, way->op) || (way->applies && !way->applies(cx, op)) ||
        !makes_only_what_can_be_said(t, way, 0))
        return false;
    pf_value *results = pf_alloc(cx, pf_result_count(cx, op), sizeof *results), operands[3] = {{0}};
    pf_op mark = pf_previous_op(cx, op);
    pf_insert_before(cx, op);
    if (!results || (way->build && !way->build(cx, op, results)))
        return false;
    for (size_t i = 0; i < PF_COUNT(operands) && i < pf_operand_count(cx, op); i++)
        operands[i] = pf_operand(cx, op, i);
    if (!way->build)
        results[0] = build_formula(cx, op, way->text, operands);
    return replace_with_built(cx, op, mark, results) == PF_OK;
}

static bool try_passes(const target *t, const char *passes, pf_op op)
{
    for (const char *pass; (pass = next_word(t->cx, &passes));)
        if (pf_try_pass(t->cx, pass, op) == PF_OK)
            return true;
    return false;
}

static bool rewrite_op(const target *t, pf_op op)
{
    if (pf_is_removable(t->cx, op))
        return pf_erase(t->cx, op) == PF_OK;
    if (try_passes(t, t->passes, op) || take_formats_bounds(t, op))
        return true;
    for (size_t i = 0; i < PF_COUNT(TABLES); i++)
        for (const rewrite *way = TABLES[i]; way->op; way++)
            if (apply(t, way, op))
                return true;
    return try_passes(
        t, can_be_said(t, "gather", 0) ? "fold_constants set_value strided_slice" : "fold_constants", op);
}

static op_list all_ops(pf_ctx *cx)
{
    op_list ops = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        PUSH(cx, ops, op);
    return ops;
}

/* Backwards, so that what a rewrite leaves unused is erased and not rewritten. Returns whether it changed
 * any. */
static bool rewrite_round(const target *t)
{
    pf_ctx *cx = t->cx;
    op_list ops = all_ops(cx);
    bool changed = false;
    for (size_t i = ops.len; i-- && !pf_check(cx);) {
        pf_op op = ops.at[i];
        if (!pf_op_exists(cx, op))
            continue;
        const char *name = pf_op_name(cx, op);
        changed |= objection_to(t, op) ? rewrite_op(t, op) : fit_operands(t, op);
        pf_locate_error(cx, "rewriting %s", name);
    }
    return changed && !pf_check(cx);
}

/* An op's record says it as its exporter did, which may be in another version's widths, without attributes
 * that have defaults, or as a type that the target lacks. */
static void drop_unfit_records(const target *t, bool all)
{
    pf_ctx *cx = t->cx;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_origin(cx, op, t->format).len && pf_schema_of(cx, op) &&
            (all || !takes_every_form(t, pf_op_name(cx, op))))
            pf_set_origin(cx, op, NULL, 0);
}

/* A legacy reader takes any older file. Returns whether the version changed. */
static bool set_version(const target *t)
{
    pf_attr wanted = pf_int_attr(pf_text(t->cx, "%s_version", t->format), pf_option_int(t->cx, "version"));
    pf_attr old = pf_attr_of(t->cx, pf_root(t->cx), wanted.name);
    bool fits = t->legacy && pf_source_file(t->cx, t->format).at ? old.integer <= wanted.integer
                                                                 : old.integer == wanted.integer;
    fits &= !avoids(t, "paddle_1_version") || !old.integer || old.integer >= PADDLE_2_VERSION;
    return wanted.integer && !fits && pf_set_attr(t->cx, pf_root(t->cx), wanted) == PF_OK;
}

static bool has_weights(pf_ctx *cx)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_op_is(cx, op, "constant") && is_stored_as_weight(cx, pf_result(cx, op, 0)))
            return true;
    return false;
}

/* A line for each op and reason, with their count. */
static const char *objections_left(const target *t)
{
    typedef struct {
        const char *op, *reason;
        size_t count;
    } tally;
    LIST(tally *) tallies = {0};
    table by_text = {0};
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx)) {
        tally found = {pf_op_name(t->cx, op), objection_to(t, op), 0};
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

/* A target without a list of ops lets an opaque op pass, though it may well be somebody's custom op. */
static void note_refused_ops(const target *t)
{
    LIST(int64_t) refused = {0};
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx))
        if (objection_to(t, op) || (!pf_schema_of(t->cx, op) && !*t->ops))
            PUSH(t->cx, refused, op.id);
    pf_set_note(t->cx, PF_WHOLE_GRAPH, pf_ints_attr(PF_REFUSED_OPS, refused.at, refused.len));
}

static bool will_be_copied(const target *t)
{
    return pf_is_untouched(t->cx) && pf_source_file(t->cx, t->format).at;
}

static pf_status fit(pf_ctx *cx, pf_op root)
{
    target t = target_of_options(cx);
    if (*t.name)
        drop_unfit_records(&t, set_version(&t) || avoids(&t, "missing_attributes"));
    PF_EACH_OP_DEEP(cx, op, root)
        if (t.converting)
            carry_over(&t, op);
    if (t.converting && !t.legacy)
        count_boxes(cx);
    for (int round = 0; round < MOST_ROUNDS && rewrite_round(&t); round++)
        ;
    if (avoids(&t, "no_weights") && !has_weights(cx))
        pf_set_attr(cx, root, pf_bool_attr(SPARE_WEIGHT_ATTR, true));
    if (!t.legacy && !will_be_copied(&t))
        inline_constant_branches(cx);
    const char *left = objections_left(&t);
    if (*t.name && !will_be_copied(&t))
        pf_set_attr(cx, root,
                    pf_string_attr(excluded_types_attr(cx, t.format), *left ? "" : t.spellings.excluded));
    if (!pf_option_bool(cx, "refuse")) {
        note_refused_ops(&t);
        return pf_set_attr(cx, root, pf_string_attr("target_lacks", left));
    }
    return *left ? pf_fail(cx, "%s cannot take these ops:%s",
                           *t.name ? t.name : pf_text(cx, "the %s format", t.format), left)
                 : pf_check(cx);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "fit_target", fit);
}
