/* Tests a selection of units: saves it as a part with its inputs, asks the oracle, and caches the result. */
#include "bisect.h"

#include <pf_report.h>

selection units_from(pf_ctx *cx, size_t first, size_t end)
{
    selection chosen = {0};
    for (size_t u = first; u < end; u++)
        PUSH(cx, chosen, u);
    return chosen;
}

part part_of_selection(search_state *in, selection chosen)
{
    outline *parent = &in->parent;
    size_t *group = pf_alloc(parent->cx, parent->units.len, sizeof *group), leading = 0;
    if (!group)
        return (part){0};
    for (size_t i = 0; i < chosen.len; i++)
        group[chosen.at[i]] = 1;
    part piece = part_of_group(parent, group, 1);
    while (leading < chosen.len && group[leading])
        leading++;
    if (leading == chosen.len && in->tester.asked->use_all_inputs)
        use_all_inputs(parent, &piece);
    ensure_output(parent, &piece);
    return piece;
}

/* Returns why the values cannot be captured, or NULL. */
static const char *try_to_capture(search_state *in, port_list ports)
{
    pf_ctx *cx = in->parent.cx;
    if (pf_check(cx) || !capture_values(&in->parent, &in->held, ports))
        return NULL;
    const char *reason = pf_take_error(cx);
    pf_select(cx, in->parent.graph);
    return reason;
}

const char *save_with_tensors(search_state *in, const part *piece, bool with_outputs, destination *to,
                              json_t *meta)
{
    pf_ctx *cx = in->parent.cx;
    const char *missing = try_to_capture(in, piece->inputs);
    if (with_outputs)
        try_to_capture(in, piece->outputs);
    to->captured = &in->held;
    to->with_tensors = true;
    pf_begin_files(cx);
    remove_part(cx, to->folder);
    save_part(&in->parent, piece, to, meta);
    pf_end_files(cx);
    return missing;
}

/* A part that is run in two configurations is saved in the text form, which is quick to write and needs no
 * rewrites. */
static test_result save_and_test(search_state *in, const part *piece)
{
    pf_ctx *cx = in->parent.cx;
    const request *asked = in->tester.asked;
    destination to = {pf_text(cx, "%s/part", in->tester.work),
                      pf_file_name_for(cx, asked->check ? asked->model.format : "pfir", NULL)};
    json_t *meta = new_meta();
    const char *missing = save_with_tensors(in, piece, asked->check, &to, meta);
    json_decref(meta);
    if (pf_check(cx) || (missing && !asked->check))
        return (test_result){UNTESTABLE,
                             missing ? pf_text(cx, "its inputs cannot be captured: %s", missing) : ""};
    return test_part(cx, &in->tester, piece, &to);
}

static const char *key_of(const search_state *in, selection chosen)
{
    char *key = pf_alloc(in->parent.cx, in->parent.units.len + 1, 1);
    if (!key)
        return "";
    memset(key, '-', in->parent.units.len);
    for (size_t i = 0; i < chosen.len; i++)
        key[chosen.at[i]] = '+';
    return key;
}

test_result try_selection(search_state *in, selection chosen)
{
    static const char *const LABELS[] = {"passes", "fails: ", "cannot be tested: "};
    pf_ctx *cx = in->parent.cx;
    const char *key = key_of(in, chosen);
    const test_result *earlier = table_get(&in->results, key);
    if (earlier || pf_check(cx))
        return earlier ? *earlier : (test_result){UNTESTABLE, ""};
    part piece = part_of_selection(in, chosen);
    test_result found = save_and_test(in, &piece);
    table_put(cx, &in->results, key, scratch_copy(cx, &found, sizeof found));
    if (!pf_check(cx))
        pf_say(stderr, "run %-3zu %5zu op%s in [%zu, %zu) %s%s", ++in->runs, piece.ops.len,
               piece.ops.len == 1 ? " " : "s", piece.start, piece.end, LABELS[found.outcome],
               found.outcome == PASSES ? "" : found.reason);
    return found;
}
