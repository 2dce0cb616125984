/* Legalises a graph for a format that decides legality itself, by its version, as ONNX does by its opset. */
#include "kit/passes/regions.h"
#include "target.h"

static pf_attr version_attr(const target *t, int64_t version)
{
    return pf_int_attr(pf_text(t->cx, "%s_version", t->format), version);
}

/* The format's writer and its test of legality read the target from the root's attributes. Returns the
 * version, or 0 if nobody has chosen one. */
static int64_t describe_target(const target *t)
{
    pf_ctx *cx = t->cx;
    pf_op root = pf_root(cx);
    int64_t wanted = pf_option_int(cx, "version"),
            own = pf_attr_of(cx, root, version_attr(t, 0).name).integer;
    if (wanted && wanted != own && pf_note(cx, PF_WHOLE_GRAPH, PF_VERSION_GIVEN).integer)
        pf_fail(cx, "%s is for opset %lld, so it cannot go with --opset %lld", t->name, (long long)wanted,
                (long long)own);
    if (wanted && wanted != own)
        pf_set_attr(cx, root, version_attr(t, wanted));
    if (*t->ops)
        pf_set_attr(cx, root, pf_string_attr(pf_text(cx, "%s_ops", t->format), t->ops));
    if (*t->without)
        pf_set_attr(cx, root, pf_string_attr(pf_text(cx, "%s_without", t->format), t->without));
    t->legality->check_version(cx);
    return wanted ? wanted : own;
}

static void legalise_with_folding(const target *t)
{
    fold_for_illegal_ops(t, wants_folding);
    legalise_graph(t);
    if (fold_for_illegal_ops(t, NULL))
        legalise_graph(t);
}

static op_list illegal_ops(const target *t)
{
    op_list ops = {0};
    PF_EACH_OP_DEEP(t->cx, op, pf_root(t->cx))
        if (objection_to(t, op).reason)
            PUSH(t->cx, ops, op);
    return ops;
}

/* Loops may carry arrays, and values of any rank. Those are made plainer only if some op needs it. */
static void legalise_with_plainer_loops(const target *t)
{
    pf_ctx *cx = t->cx;
    bool needs_rank = false, needs_tensor = false;
    op_list ops = illegal_ops(t);
    for (size_t i = 0; i < ops.len; i++) {
        needs_rank |= strstr(objection_to(t, ops.at[i]).traits, ".rank=unknown") != NULL;
        needs_tensor |= handles_arrays(cx, ops.at[i]) || pf_block_count(cx, ops.at[i]);
    }
    if (needs_rank)
        rank_loop_values(cx);
    if (needs_rank || needs_tensor) {
        stack_arrays(cx);
        legalise_with_folding(t);
    }
}

/* Goes on to later versions while ops are illegal. Returns a line for each kind of op that one of them takes.
 */
static const char *try_later_versions(const target *t, int64_t version)
{
    pf_ctx *cx = t->cx;
    const char *lines = "";
    for (op_list ops = illegal_ops(t); ops.len && version < t->legality->newest_version;
         ops = illegal_ops(t)) {
        LIST(const char *) names = {0};
        for (size_t i = 0; i < ops.len; i++)
            PUSH(cx, names, pf_text(cx, "%s", pf_op_name(cx, ops.at[i])));
        pf_set_attr(cx, pf_root(cx), version_attr(t, ++version));
        legalise_graph(t);
        for (size_t i = 0; i < names.len; i++) {
            const char *line = pf_text(cx, "\n  %s needs opset %lld", names.at[i], (long long)version);
            if (!strstr(lines, line) && (!pf_op_exists(cx, ops.at[i]) || !objection_to(t, ops.at[i]).reason))
                lines = pf_text(cx, "%s%s", lines, line);
        }
    }
    return lines;
}

/* A version that was chosen is never changed, so the later ones are tried only to name the lowest that would
 * do. */
static pf_status refuse_or_raise_version(const target *t, int64_t chosen)
{
    pf_ctx *cx = t->cx;
    int64_t version = chosen ? chosen : t->legality->default_version;
    const char *left = objections_left(t), *remedy = *left ? remedy_for_objections(t) : "";
    const char *later = *left ? try_later_versions(t, version) : "";
    bool solved = *left && !illegal_ops(t).len;
    if (!*left || (solved && !chosen))
        return pf_check(cx);
    if (solved)
        remedy = pf_text(cx, "\ngive --opset %lld",
                         (long long)pf_attr_of(cx, pf_root(cx), version_attr(t, 0).name).integer);
    if (!chosen)
        return pf_fail(cx, "%s cannot take these ops at any opset:%s%s", t->name, objections_left(t), remedy);
    return pf_fail(cx, "%s cannot take these ops at opset %lld:%s%s%s", t->name, (long long)version, left,
                   later, remedy);
}

pf_status legalise_for_opset(const target *t)
{
    pf_ctx *cx = t->cx;
    int64_t chosen = describe_target(t);
    if (pf_check(cx) ||
        (pf_is_untouched(cx) && pf_source_file(cx, t->format).at && pf_option_bool(cx, "refuse")))
        return pf_check(cx); /* the writer copies the file */
    inline_regions(cx, NULL);
    pf_try_pass(cx, "lower_complex", pf_root(cx));
    count_boxes(cx, false);
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_bool_attr(PF_WITHOUT_OFFSETS, true));
    visit_ops(t, erase_if_unused);
    simplify_blocks(t);
    legalise_with_folding(t);
    legalise_with_plainer_loops(t);
    if (pf_option_bool(cx, "refuse"))
        return refuse_or_raise_version(t, chosen);
    if (!chosen)
        try_later_versions(t, t->legality->default_version);
    note_refused_ops(t);
    return pf_set_attr(cx, pf_root(cx), pf_string_attr("target_lacks", objections_left(t)));
}
