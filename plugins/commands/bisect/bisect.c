/* bisect: finds the smallest part of a model that goes wrong. docs/decompose.md is the manual. */
#include "bisect.h"

#include "kit/commands/child.h"

#include <pf_report.h>
#include <unistd.h>

enum { DEFAULT_PIECE_SIZE = 4096, DEFAULT_TIMEOUT = 600, DEFAULT_MAX_RUNS = 100 };

static bool is_set(const configuration *how)
{
    return how->pipeline || how->device || how->device_options.len || how->plugins.len || how->reference ||
           how->tf32;
}

static pf_status check_request(pf_ctx *cx, request *asked)
{
    if (!asked->model.output)
        pf_fail(cx, "bisect needs -o DIR");
    if (strcmp(asked->search, "fixed-start") != 0 && strcmp(asked->search, "uniform") != 0)
        pf_fail(cx, "--search takes fixed-start or uniform, not '%s'", asked->search);
    if (asked->check && (is_set(&asked->suspect) || is_set(&asked->baseline) || asked->tolerance != 0))
        pf_fail(cx, "--check decides by itself, so it takes no configuration and no --tolerance");
    if (asked->tolerance < 0)
        pf_fail(cx, "--tolerance cannot be negative");
    return check_configuration_flags(cx, &asked->suspect, &asked->baseline);
}

static pf_status parse_request(pf_ctx *cx, int argc, char **argv, request *asked)
{
    // clang-format off
    const pf_flag flags[] = {
        {"--output", "DIR", PF_FLAG_TEXT, &asked->model.output, "(or -o) where the reproducer goes"},
        CONFIGURATION_FLAGS("the suspect", asked->suspect, asked->baseline),
        {"--tolerance", "SHARE", PF_FLAG_REAL, &asked->tolerance, "of a float output's largest element; default: as `verify`"},
        {"--check", "COMMAND", PF_FLAG_TEXT, &asked->check, "test parts with this instead; it is given each part's graph file"},
        {"--search", "NAME", PF_FLAG_TEXT, &asked->search, "fixed-start (default) or uniform"},
        {"--piece-size", "N", PF_FLAG_POSITIVE, &asked->piece_size, "ops in the first pieces of a uniform search"},
        {"--use-all-inputs", NULL, PF_FLAG_SWITCH, &asked->use_all_inputs, "a prefix takes every input and weight"},
        {"--timeout", "SECONDS", PF_FLAG_POSITIVE, &asked->timeout, "a run that takes longer has failed (default 600)"},
        {"--max-runs", "N", PF_FLAG_WHOLE, &asked->max_runs, "for reducing a reproducer of several ops (default 100)"},
        PARENT_FLAGS(asked->model),
    };
    // clang-format on
    pf_usage usage = {
        "MODEL -o DIR", "Find the op that a configuration or a check fails on",
        "The suspect runs as `run` would, and the baseline as `run --reference`. The smallest part on which\n"
        "they differ is saved with its inputs. Exit status: 0 found, 3 nothing fails.\n\n"
        "  passforge bisect det -o repro --plugins my_kernels\n"
        "  passforge bisect det -o repro --check 'my-compiler {} -o /dev/null'",
        flags, PF_COUNT(flags)};
    pf_status status = parse_parent_request(cx, &usage, argc, argv, &asked->model);
    return status == PF_OK ? check_request(cx, asked) : status;
}

static json_t *json_of_ranges(const outline *parent, range_list ranges)
{
    json_t *list = json_array();
    for (const pf_range *one = ranges.at; one < ranges.at + ranges.len; one++)
        json_array_append_new(
            list, json_pack("[I, I]", (json_int_t)(one->first ? parent->units.at[one->first].first : 0),
                            (json_int_t)parent->units.at[one->first + one->count - 1].last + 1));
    return list;
}

static json_t *json_of_ops(const outline *parent, op_list ops)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ops.len; i++)
        json_array_append_new(list, json_of_op(parent, ops.at[i]));
    return list;
}

static json_t *json_of_args(pf_words args)
{
    json_t *list = json_array();
    for (size_t i = 0; i < args.len; i++)
        json_array_append_new(list, pf_json_text(args.at[i]));
    return list;
}

static void print_finding(const search_state *in, const part *piece, const char *reason, pf_words command)
{
    enum { MOST_SHOWN = 20 };
    pf_ctx *cx = in->parent.cx;
    pf_say(stderr, "after %zu run%s, the fault lies with:", in->runs, in->runs == 1 ? "" : "s");
    for (size_t i = 0; i < piece->ops.len && i < MOST_SHOWN; i++)
        pf_say(stderr, "%6zu  %s", in->parent.positions[piece->ops.at[i].id],
               pf_describe(cx, piece->ops.at[i]));
    if (piece->ops.len > MOST_SHOWN)
        pf_say(stderr, "        and %zu more", piece->ops.len - MOST_SHOWN);
    pf_say(stderr, "        %s\nsaved a reproducer in %s; to run it:\n        %s", reason,
           in->tester.asked->model.output, pf_shell_line(cx, command));
}

static void save_reproducer(search_state *in, range_list failing, selection smallest)
{
    pf_ctx *cx = in->parent.cx;
    const request *asked = in->tester.asked;
    const char *reason = try_selection(in, smallest).reason;
    part piece = part_of_selection(in, smallest);
    destination to = {asked->model.output, pf_file_name_for(cx, asked->model.format, NULL)};
    json_t *meta = new_meta(),
           *finding =
               json_pack("{s:b, s:s, s:I, s:o, s:o, s:o}", "found", true, "search", asked->search, "runs",
                         (json_int_t)in->runs, "failing_ranges", json_of_ranges(&in->parent, failing), "ops",
                         json_of_ops(&in->parent, piece.ops), "reason", pf_json_text(reason));
    json_object_set(meta, "bisect", finding);
    save_with_tensors(in, &piece, true, &to, meta);
    if (!pf_check(cx)) {
        pf_words command = failing_command(cx, asked, &piece, &to);
        bool reproduces = asked->check || test_part(cx, &in->tester, &piece, &to).outcome == FAILS;
        print_finding(in, &piece, reason, command);
        if (!reproduces)
            pf_say(stderr,
                   "in this format it does not fail; --format pfir saves the graph just as it was tried");
        json_object_set_new(finding, "reproducer",
                            json_pack("{s:o, s:o, s:o, s:b}", "folder", pf_json_text(to.folder), "model",
                                      pf_json_text(to.file), "command", json_of_args(command), "fails",
                                      reproduces));
    }
    if (asked->model.json)
        pf_print_json(cx, json_incref(finding));
    json_decref(finding);
    json_decref(meta);
}

static int report_no_failure(search_state *in)
{
    pf_ctx *cx = in->parent.cx;
    test_result all_units = try_selection(in, units_from(cx, 0, in->parent.units.len));
    if (all_units.outcome == UNTESTABLE)
        pf_fail(cx, "%s: no part fails, and the whole cannot be tested: %s", in->tester.asked->model.model,
                all_units.reason);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    pf_say(stderr, "nothing fails in %zu runs, so there is no reproducer", in->runs);
    if (in->tester.asked->model.json)
        pf_print_json(cx, json_pack("{s:b, s:s, s:I}", "found", false, "search", in->tester.asked->search,
                                    "runs", (json_int_t)in->runs));
    return PF_EXIT_INCONCLUSIVE;
}

static int search_and_reduce(search_state *in)
{
    pf_ctx *cx = in->parent.cx;
    if (!in->tester.asked->check && check_configurations(cx, &in->tester))
        return PF_EXIT_FAILED;
    range_list failing =
        (strcmp(in->tester.asked->search, "uniform") == 0 ? search_uniformly : search_from_start)(in);
    if (!failing.len)
        return report_no_failure(in);
    selection smallest = reduce(in, failing.at[0]);
    if (!pf_check(cx))
        save_reproducer(in, failing, smallest);
    return pf_check(cx) ? PF_EXIT_FAILED : PF_EXIT_DONE;
}

/* Refuses to overwrite a model that is not an earlier reproducer, as when -o names the input's folder. */
static pf_status check_destination(pf_ctx *cx, const parent_request *asked)
{
    const char *path = pf_text(cx, "%s/%s", asked->output, pf_file_name_for(cx, asked->format, NULL));
    if (!pf_check(cx) && access(path, F_OK) == 0 &&
        access(pf_text(cx, "%s/" META_FILE, asked->output), F_OK) != 0)
        pf_fail(cx, "the reproducer would replace %s, which is no earlier one; choose another folder", path);
    return pf_check(cx);
}

static int bisect(pf_ctx *cx, int argc, char **argv)
{
    request asked = {.search = "fixed-start",
                     .piece_size = DEFAULT_PIECE_SIZE,
                     .timeout = DEFAULT_TIMEOUT,
                     .max_runs = DEFAULT_MAX_RUNS};
    pf_status parsed = parse_request(cx, argc, argv, &asked);
    if (parsed != PF_OK)
        return parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
    search_state in = {load_parent(cx, &asked.model, true),
                       {&asked},
                       {.options = {.threads = (unsigned)asked.model.threads, .reference = true}}};
    if (!pf_check(cx) && !in.parent.units.len)
        pf_fail(cx, "%s: it has no op that computes", asked.model.model);
    if (check_destination(cx, &asked.model) || begin_capture(&in.parent, &asked.model.inputs, &in.held) ||
        !(in.tester.work = make_work_folder(cx)))
        return PF_EXIT_FAILED;
    int status = search_and_reduce(&in);
    remove_work_folder(in.tester.work);
    return status;
}

PF_PLUGIN(cx)
{
    pf_add_command(cx, "bisect", bisect);
}
