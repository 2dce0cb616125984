/* The pass records its cuts as metadata on the graph, and saving the graph then writes the parts. Cuts are
 * positions, which ops keep through later passes. */
#include "decompose.h"

#define CUTS "decompose.cuts"
#define CHAIN "decompose.chain"
#define USE_ALL_INPUTS "decompose.use_all_inputs"

pf_status mark_cuts(pf_ctx *cx, pf_op root)
{
    (void)root;
    bool chain = pf_option_bool(cx, "chain");
    cut_request asked = {pf_option_string(cx, "split_positions"), (long)pf_option_int(cx, "parts"),
                         chain || pf_option_bool(cx, "group_head_and_tail")};
    if (asked.parts < 0 || (asked.parts && *asked.positions))
        return pf_fail(cx, "it takes either split_positions or a positive number of parts");
    if (!asked.parts && !*asked.positions)
        return PF_OK;
    assign_positions(cx);
    outline parent = make_outline(cx, (pf_graph){0}, false);
    cut_list cuts = pf_check(cx) ? (cut_list){0} : choose_cuts(&parent, &asked);
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_ints_attr(CUTS, cuts.at, cuts.len));
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_bool_attr(CHAIN, chain));
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_bool_attr(USE_ALL_INPUTS, pf_option_bool(cx, "use_all_inputs")));
    return pf_set_note(cx, PF_WHOLE_GRAPH, pf_string_attr(PF_ALSO_SAVE, PARTS_FORMAT));
}

pf_status write_marked_parts(pf_ctx *cx, const char *path)
{
    pf_attr cuts = pf_note(cx, PF_WHOLE_GRAPH, CUTS);
    parts_request asked = {.model.model = path,
                           .chain = pf_note(cx, PF_WHOLE_GRAPH, CHAIN).integer,
                           .use_all_inputs = pf_note(cx, PF_WHOLE_GRAPH, USE_ALL_INPUTS).integer};
    place_parts_beside(cx, path, &asked);
    pf_graph copy = pf_clone(cx);
    pf_sort(cx);
    outline parent = make_outline(cx, copy, false);
    if (!pf_check(cx)) {
        division divided = divide_at(&parent, (cut_list){(int64_t *)cuts.items, cuts.len});
        write_parts(&parent, &divided, &asked);
    }
    pf_close(cx, copy);
    return pf_check(cx);
}
