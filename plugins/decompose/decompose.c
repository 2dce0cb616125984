/* `passforge decompose`. */
#include "decompose.h"

#include <pf_files.h>
#include <pf_report.h>

typedef struct {
    parts_request parts;
    division_request how;
    bool list;
} request;

static pf_status parse_request(pf_ctx *cx, int argc, char **argv, request *asked)
{
    // clang-format off
    const pf_flag flags[] = {
        {"--output", "DIR", PF_FLAG_TEXT, &asked->parts.model.output, "(or -o) part i goes to DIR/part_i"},
        DIVISION_FLAGS(asked->how),
        {"--target", "NAME|FILE", PF_FLAG_TEXT, &asked->parts.target, "write for this reader; alone, set apart what it lacks"},
        {"--chain", NULL, PF_FLAG_SWITCH, &asked->parts.chain, "each part's outputs are the next one's inputs"},
        {"--use-all-inputs", NULL, PF_FLAG_SWITCH, &asked->parts.use_all_inputs, "a part that starts at 0 takes every input and weight"},
        {"--list", NULL, PF_FLAG_SWITCH, &asked->list, "only print each op's position"},
        ONNX_FLAGS(asked->parts),
        CAPTURE_FLAGS(asked->parts),
        PARENT_FLAGS(asked->parts.model),
    };
    // clang-format on
    pf_usage usage = {"MODEL -o DIR", "Cut a model into parts",
                      "Each part is a complete model with only its own weights, beside a meta.json.\n\n"
                      "  passforge decompose det -o parts --parts 3 --chain\n"
                      "  passforge decompose det -o parts --target openvino",
                      flags, PF_COUNT(flags)};
    pf_status status = parse_parent_request(cx, &usage, argc, argv, &asked->parts.model);
    int ways = ways_to_divide(&asked->how) + asked->list;
    if (status != PF_OK)
        return status;
    if (ways > 1 || (!ways && !asked->parts.target))
        pf_fail(cx, "decompose needs one of --split-positions, --parts, --around, --target and --list");
    if (!asked->list && !asked->parts.model.output)
        pf_fail(cx, "decompose needs -o DIR");
    if (asked->how.cuts.positions)
        parse_positions(cx, asked->how.cuts.positions, &(cut_list){0});
    asked->how.cuts.head_and_tail |= asked->parts.chain;
    asked->how.target = asked->parts.target;
    return check_capture_flags(cx, &asked->parts);
}

static void list_positions(const outline *parent, bool json)
{
    pf_ctx *cx = parent->cx;
    json_t *list = json_array();
    for (size_t u = 0; u < parent->units.len; u++)
        for (size_t i = 0; i < parent->units.at[u].ops.len; i++) {
            pf_op op = parent->units.at[u].ops.at[i];
            size_t position = parent->positions[op.id];
            bool may_cut = position == parent->units.at[u].first;
            json_t *entry = json_of_op(parent, op);
            json_object_set_new(entry, "may_cut_before", json_boolean(may_cut));
            json_array_append_new(list, entry);
            if (!json)
                pf_say(stdout, "%6zu %c %s", position, may_cut ? ' ' : '+', pf_describe(cx, op));
        }
    if (json)
        pf_print_json(cx, json_pack("{s:I, s:O}", "positions", (json_int_t)parent->length, "ops", list));
    json_decref(list);
}

int decompose_command(pf_ctx *cx, int argc, char **argv)
{
    request asked = {0};
    pf_status parsed = parse_request(cx, argc, argv, &asked);
    if (parsed != PF_OK)
        return parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
    pf_add_load_flags(cx, asked.parts.model.shapes.len ? 0 : PF_LOAD_DESPITE_SHAPES);
    outline parent = load_parent(cx, &asked.parts.model, false);
    /* A misspelt name fails now, and not after the run. */
    const char *file = pf_file_name_for(cx, asked.parts.model.format, asked.parts.target);
    if (apply_onnx_flags(cx, asked.parts.onnx, file))
        return PF_EXIT_FAILED;
    if (asked.list) {
        list_positions(&parent, asked.parts.model.json);
        return PF_EXIT_DONE;
    }
    division divided = divide(&parent, &asked.how);
    if (!pf_locate_error(cx, "%s", asked.parts.model.model))
        write_parts(&parent, &divided, &asked.parts);
    return pf_check(cx) ? PF_EXIT_FAILED : PF_EXIT_DONE;
}
