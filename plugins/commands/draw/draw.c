/* `passforge draw`. */
#include "draw.h"

#include "kit/base/text_files.h"
#include "kit/commands/child.h"
#include "kit/cut/parent.h"

#include <pf_files.h>
#include <pf_report.h>

typedef struct {
    parent_request model;
    division_request how;
    const char *range_text;
    cut_list range;
    long seconds;
} request;

static pf_status parse_request(pf_ctx *cx, int argc, char **argv, request *asked)
{
    // clang-format off
    const pf_flag flags[] = {
        {"--output", "FILE|DIR", PF_FLAG_TEXT, &asked->model.output, "(or -o) X.dot, or X.svg, which needs Graphviz"},
        {"--range", "10,50", PF_FLAG_TEXT, &asked->range_text, "only the ops from the first position up to the second"},
        DIVISION_FLAGS(asked->how),
        {"--target", "NAME|FILE", PF_FLAG_TEXT, &asked->how.target, "set apart what this reader lacks"},
        {"--input-shape", "NAME=1,3,48,320", PF_FLAG_NAMED_TEXTS, &asked->model.shapes, "fix or override an input's sizes"},
        {"--params", "FILE", PF_FLAG_TEXT, &asked->model.params, "the weight file, where it cannot be found"},
        {"--timeout", "SECONDS", PF_FLAG_POSITIVE, &asked->seconds, "for Graphviz (default 120)"},
    };
    // clang-format on
    pf_usage usage = {
        "MODEL -o X.svg|X.dot", "Draw a model, a range of its ops, or its parts",
        "Ops have their positions. The flags of `decompose` mark the parts that it would write.\n\n"
        "  passforge draw det -o det.svg --range 0,40 --input-shape x=1,3,640,640\n"
        "  passforge draw det -o det.svg --parts 3",
        flags, PF_COUNT(flags)};
    pf_status status = parse_parent_request(cx, &usage, argc, argv, &asked->model);
    if (status != PF_OK)
        return status;
    const char *output = asked->model.output ? file_in_output(cx, asked->model.output, "model.dot") : NULL;
    asked->model.output = output;
    if (!output || !(has_suffix(output, ".svg") || has_suffix(output, ".dot")))
        pf_fail(cx, "draw needs -o X.svg, -o X.dot or -o DIR/");
    if (ways_to_divide(&asked->how) > 1)
        pf_fail(cx, "draw takes only one of --split-positions, --parts and --around");
    if (asked->range_text && !parse_positions(cx, asked->range_text, &asked->range) &&
        (asked->range.len != 2 || asked->range.at[0] >= asked->range.at[1]))
        pf_fail(cx, "--range takes two rising positions, such as 10,50");
    return pf_check(cx);
}

static pf_status save_dot(pf_ctx *cx, const picture *wanted, const char *path)
{
    pf_begin_files(cx);
    pf_create_file(cx, path);
    write_dot(wanted);
    return pf_end_files(cx);
}

static pf_status save_svg(pf_ctx *cx, const picture *wanted, const request *asked)
{
    enum { NOT_FOUND = 127 };
    const char *folder = make_work_folder(cx);
    if (!folder)
        return PF_FAILED;
    const char *dot = pf_text(cx, "%s/graph.dot", folder), *svg = pf_text(cx, "%s/graph.svg", folder);
    const char *args[] = {"/usr/bin/env", "dot", "-Tsvg", "-o", svg, dot};
    save_dot(cx, wanted, dot);
    child_outcome ended =
        run_child(cx, (pf_words){args, PF_COUNT(args)}, true, pf_text(cx, "%s/log", folder), asked->seconds);
    if (ended.status == NOT_FOUND)
        pf_fail(cx, "an SVG needs Graphviz's `dot`; install it, or write X.dot");
    else if (ended.status)
        pf_fail(cx, "Graphviz %s; draw fewer ops with --range, or write X.dot", ended.description);
    else
        write_text_file(cx, asked->model.output, read_text_file(cx, svg));
    remove_work_folder(folder);
    return pf_check(cx);
}

static int draw_command(pf_ctx *cx, int argc, char **argv)
{
    request asked = {.seconds = 120};
    pf_status parsed = parse_request(cx, argc, argv, &asked);
    if (parsed != PF_OK)
        return parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
    pf_add_load_flags(cx, PF_LOAD_DESPITE_SHAPES);
    outline model = load_parent(cx, &asked.model, false);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    picture wanted = {&model, divide(&model, &asked.how), asked.range.len ? (size_t)asked.range.at[0] : 0,
                      asked.range.len ? (size_t)asked.range.at[1] : SIZE_MAX};
    if (asked.range.len && wanted.first >= model.length)
        pf_fail(cx, "the range is empty, since it has %zu positions", model.length);
    if (pf_locate_error(cx, "%s", asked.model.model))
        return PF_EXIT_FAILED;
    if (has_suffix(asked.model.output, ".svg") ? save_svg(cx, &wanted, &asked)
                                               : save_dot(cx, &wanted, asked.model.output))
        return PF_EXIT_FAILED;
    pf_say(stderr, "wrote %s", asked.model.output);
    return PF_EXIT_DONE;
}

PF_PLUGIN(cx)
{
    pf_add_command(cx, "draw", draw_command);
}
