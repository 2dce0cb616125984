/* The pass fit_target legalises a graph for a format or a target, and reports all ops that stay illegal in
 * one error. */
#include "kit/paddle/lifetimes.h"
#include "kit/paddle/literals.h"
#include "kit/paddle/weights.h"
#include "kit/passes/regions.h"
#include "target.h"
#include "traits.h"

#include <ctype.h>
#include <pf_pipeline.h>
#include <stdio.h>

enum { PADDLE_2_VERSION = 2000000, PATCH_LEVELS = 1000 };

/* An op's origin record holds the op as its exporter wrote it. The record is dropped where it may have
 * another version's integer widths, omit attributes that have defaults, or name a type that the target lacks.
 */
static void drop_illegal_records(const target *t, bool all)
{
    pf_ctx *cx = t->cx;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_origin(cx, op, t->format).len && pf_schema_of(cx, op) &&
            (all || !takes_every_form(t, pf_op_name(cx, op))))
            pf_set_origin(cx, op, NULL, 0);
}

/* Sets the format's version, and returns whether it changed. A legacy reader takes any older file, and those
 * of its own patch releases. */
static bool set_version(const target *t)
{
    pf_attr wanted = pf_int_attr(pf_text(t->cx, "%s_version", t->format), pf_option_int(t->cx, "version"));
    pf_attr old = pf_attr_of(t->cx, pf_root(t->cx), wanted.name);
    bool is_readable = t->legacy && pf_source_file(t->cx, t->format).at
                           ? old.integer / PATCH_LEVELS <= wanted.integer / PATCH_LEVELS
                           : old.integer == wanted.integer;
    is_readable &= !avoids(t, "paddle_1_version") || !old.integer || old.integer >= PADDLE_2_VERSION;
    return wanted.integer && !is_readable && pf_set_attr(t->cx, pf_root(t->cx), wanted) == PF_OK;
}

/* A legacy op takes a constant size, axis or factor as an attribute, so no weight is written for it. */
static bool may_become_attribute(const target *t, pf_value value)
{
    pf_type type = pf_type_of(t->cx, value);
    return t->legacy && is_small_and_numeric(&type) &&
           (pf_is_integer(type.dtype) || pf_element_count(&type) == 1);
}

static bool has_weights(const target *t)
{
    pf_ctx *cx = t->cx;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_op_is(cx, op, "constant") && is_stored_as_weight(cx, pf_result(cx, op, 0)) &&
            !may_become_attribute(t, pf_result(cx, op, 0)))
            return true;
    return false;
}

/* A file may fetch one variable twice, but ONNX wants each output to have a name of its own. */
static void rename_repeated_outputs(pf_ctx *cx)
{
    table names = {0};
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, "output"))
            continue;
        const char *own = pf_text(cx, "%s", pf_attr_string(cx, op, "name")), *name = own;
        for (int copy = 1; table_get(&names, name) && !pf_check(cx); copy++)
            name = pf_text(cx, "%s_copy%d", own, copy);
        table_put(cx, &names, name, &names);
        if (name != own)
            pf_set_attr(cx, op, pf_string_attr("name", name));
    }
}

static bool will_be_copied(const target *t)
{
    return pf_is_untouched(t->cx) && pf_source_file(t->cx, t->format).at && !avoids(t, "aliased_values") &&
           (!avoids(t, "no_weights") || has_weights(t));
}

/* Says when the inputs get guards of their declared sizes. Folding an empty tensor needs them, since the
 * tensor may be empty only at those sizes. */
typedef enum { GUARD_NEVER, GUARD_IF_FOLDED, GUARD_ALWAYS } size_guards;

/* Makes the changes that concern the whole graph, before ops are legalised one by one. */
static void prepare_graph(const target *t)
{
    pf_ctx *cx = t->cx;
    if (is_paddle(t))
        guard_empty_rows(t);
    else if (t->forms) /* the other readers compile dead code too, and may fail on it */
        visit_ops(t, erase_if_unused);
    if (t->converting && t->legacy && is_paddle(t)) /* after the spare rows, which its comparisons need */
        propagate_nans_in_reductions(cx);
    simplify_blocks(t);
}

/* Each folding or guard may make ops that need legalising in turn. */
static void fold_and_legalise(const target *t)
{
    fold_for_illegal_ops(t, wants_folding);
    legalise_graph(t);
    if (*t->name && fold_for_illegal_ops(t, NULL))
        legalise_graph(t);
    if (t->forms && avoids(t, "constant_subgraphs") && fold_constant_subgraphs(t))
        legalise_graph(t);
    if (is_paddle(t) && guard_empty_rows(t)) /* guards the ops that rewrites made */
        legalise_graph(t);
    if (!t->legacy && !will_be_copied(t) && inline_constant_branches(t->cx))
        legalise_graph(t);
}

static pf_status legalise_for_target(pf_ctx *cx, pf_op root, size_guards guards)
{
    target t = target_of_options(cx);
    if (t.legality)
        return legalise_for_opset(&t);
    t.sizes_hidden = guards == GUARD_NEVER && pf_option_bool(cx, "any_input_size");
    inline_regions(cx, NULL);
    if (t.forms && !is_paddle(&t))
        pf_try_pass(cx, "lower_complex", root);
    if (*t.name)
        drop_illegal_records(&t, set_version(&t) || avoids(&t, "missing_attributes"));
    PF_EACH_OP_DEEP(cx, op, root)
        if (t.converting)
            carry_over(&t, op);
    if (t.converting && !t.legacy)
        count_boxes(cx, takes_type(&t, "lod_reset") && (!t.forms || is_paddle(&t)));
    bool folded_empty = t.forms && avoids(&t, "empty_tensors") && fold_empty_tensors(&t);
    prepare_graph(&t);
    fold_and_legalise(&t);
    if (guards == GUARD_ALWAYS || (guards == GUARD_IF_FOLDED && folded_empty))
        guard_declared_sizes(cx);
    visit_ops(&t, settle_release);
    if (avoids(&t, "faulty_fusions"))
        insert_fusion_barriers(cx);
    if (avoids(&t, "no_weights") &&
        !pf_is_untouched(cx)) /* a weight that rewrites left unused is not written */
        visit_ops(&t, erase_if_unused);
    if (avoids(&t, "no_weights") && !has_weights(&t))
        pf_set_attr(cx, root, pf_bool_attr(SPARE_WEIGHT_ATTR, true));
    if (avoids(&t, "aliased_values")) {
        rename_repeated_outputs(cx);
        pf_set_attr(cx, root, pf_bool_attr(UNALIASED_ATTR, true));
    }
    const char *left = objections_left(&t);
    if (!*left)
        add_block_copies(&t);
    if (*t.name && !will_be_copied(&t))
        pf_set_attr(cx, root,
                    pf_string_attr(excluded_types_attr(cx, t.format), *left ? "" : t.mappings.excluded));
    if (!pf_option_bool(cx, "refuse")) {
        note_refused_ops(&t);
        return pf_set_attr(cx, root, pf_string_attr("target_lacks", left));
    }
    return *left ? pf_fail(cx, "%s cannot take these ops:%s%s",
                           *t.name ? t.name : pf_text(cx, "the %s format", t.format), left,
                           remedy_for_objections(&t))
                 : pf_check(cx);
}

static pf_status legalise_at_any_size(pf_ctx *cx, pf_op root)
{
    return legalise_for_target(cx, root, GUARD_NEVER);
}

/* A rewrite for any size would hide that a result is empty, and the reader would then have to compute it. */
static bool needs_empty_results_folded(pf_ctx *cx)
{
    target t = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        if (!pf_operand_count(cx, op) || !pf_schema_of(cx, op) || !makes_empty_tensor(cx, op))
            continue;
        t = t.cx ? t : target_of_options(cx);
        if (t.forms && avoids(&t, "empty_tensors") && !is_native(&t, op))
            return true;
    }
    return false;
}

/* Rewrites that hold at any input size are tried first. If the graph needs its declared sizes, guards make
 * the reader refuse other sizes. The declared sizes may rule out more forms, so they are always checked. */
static pf_status run_fit_target(pf_ctx *cx, pf_op root)
{
    size_guards guards = GUARD_NEVER;
    if (pf_option_bool(cx, "any_input_size"))
        guards = needs_empty_results_folded(cx) ||
                         pf_try_with_dynamic_inputs(cx, legalise_at_any_size) == PF_SKIPPED
                     ? GUARD_ALWAYS
                     : GUARD_IF_FOLDED;
    return pf_check(cx) ? PF_FAILED : legalise_for_target(cx, root, guards);
}

static const char *printable(pf_ctx *cx, const char *name)
{
    char *copy = scratch_copy(cx, name, strlen(name) + 1);
    for (char *at = copy; at && *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    return copy ? copy : "";
}

static pf_status print_forms(pf_ctx *cx, pf_op root)
{
    PF_EACH_OP_DEEP(cx, op, root) {
        const char *form = pf_schema_of(cx, op) ? form_of(cx, op) : "";
        const char *name = pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : "";
        if (*form)
            printf("%s\t%s\t%s\n", printable(cx, name), pf_op_name(cx, op), form + 1);
    }
    fflush(stdout);
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "print_forms", print_forms);
    pf_add_pass(cx, PF_TARGET_PASS, run_fit_target);
    pf_add_extension(cx, PF_TARGETS_EXTENSION, &TARGETS_EXTENSION);
}
