/* Each step is a command in a process of its own, so that a plugin's crash or hang fails only that case. */
#include "run_case.h"

#include "case_file.h"
#include "kit/base/text_files.h"
#include "kit/commands/child.h"

#include <jansson.h>
#include <pf_json.h>

typedef struct {
    pf_ctx *cx;
    const test_options *how;
    const char **details;
} test_context;

static const char *work_file(const test_context *in, const char *name)
{
    return pf_text(in->cx, "%s/%s", in->how->work, name);
}

static word_list command_on(const test_context *in, const char *command, const char *file)
{
    word_list args = {0};
    add_flag(in->cx, &args, "passforge", command);
    PUSH(in->cx, args, work_file(in, file));
    return args;
}

/* The plugin's own folder comes after those that the user named, which may hold a fresher build of it. */
static pf_status run_step(const test_context *in, const char *what, word_list args)
{
    pf_ctx *cx = in->cx;
    pf_words folders = pf_plugin_folders(cx);
    for (size_t i = 0; i < folders.len; i++)
        add_flag(cx, &args, "--plugin-path", folders.at[i]);
    add_flag(cx, &args, "--plugin-path", in->how->plugin);
    if (pf_check(cx))
        return PF_FAILED;
    if (in->how->in_process)
        return pf_run_command(cx, (pf_words){args.at + 1, args.len - 1}) ? pf_fail(cx, "%s failed", what)
                                                                         : PF_OK;
    child_outcome ended =
        run_child(cx, (pf_words){args.at, args.len}, false, work_file(in, "log"), in->how->timeout);
    if (ended.status == PF_EXIT_DONE || pf_check(cx))
        return pf_check(cx);
    *in->details = read_text_file(cx, work_file(in, "log"));
    return pf_fail(cx, "%s %s", what, ended.status < 0 ? ended.description : "failed");
}

static pf_status prepare(const test_context *in, const case_file *one)
{
    word_list args = command_on(in, "test", "case.pfir");
    add_flag(in->cx, &args, "--fill", work_file(in, "before.pfir"));
    write_text_file(in->cx, work_file(in, "case.pfir"), one->graph);
    return run_step(in, "reading the graph", args);
}

static const char *plugin_name(const test_context *in)
{
    const char *path = pf_text(in->cx, "%s/plugin.json", in->how->plugin);
    json_t *manifest = pf_json_read_path(path);
    const char *name = json_string_value(json_object_get(manifest, "name"));
    if (!name)
        pf_fail(in->cx, "it has no `; passes:` line, and %s gives no name to take in its place", path);
    name = pf_text(in->cx, "%s", name ? name : "");
    json_decref(manifest);
    return name;
}

static pf_status run_passes(const test_context *in, const case_file *one)
{
    word_list args = command_on(in, "opt", "before.pfir");
    add_flag(in->cx, &args, "--output", work_file(in, "after.pfir"));
    add_flag(in->cx, &args, "--passes", one->passes ? one->passes : plugin_name(in));
    for (size_t i = 0; i < one->options.len; i++)
        add_flag(in->cx, &args, "--option", one->options.at[i]);
    return run_step(in, "running the passes", args);
}

static pf_status check_numbers(const test_context *in, const case_file *one, const char *result)
{
    word_list args = command_on(in, "verify", "before.pfir");
    PUSH(in->cx, args, work_file(in, result));
    const char *device = one->device ? one->device : in->how->device;
    add_flag(in->cx, &args, "--device", device);
    for (size_t i = 0; strcmp(device, in->how->device) == 0 && i < in->how->device_options.len; i++)
        add_flag(in->cx, &args, "--device-option", in->how->device_options.at[i]);
    return one->no_numbers ? pf_check(in->cx) : run_step(in, "checking the numbers", args);
}

/* A unified diff, or the whole actual text if `diff` cannot be run. */
static const char *difference(const test_context *in, const char *expected, const char *actual)
{
    enum { DIFFERENT = 1 };
    const char *from = work_file(in, "expected"), *to = work_file(in, "actual"), *log = work_file(in, "log");
    const char *args[] = {"/usr/bin/env", "diff", "-u", "-L", "expected", "-L", "actual", from, to};
    write_text_file(in->cx, from, expected);
    write_text_file(in->cx, to, actual);
    child_outcome ended = run_child(in->cx, (pf_words){args, PF_COUNT(args)}, true, log, in->how->timeout);
    return ended.status == DIFFERENT ? read_text_file(in->cx, log) : actual;
}

bool run_case(pf_ctx *cx, const test_options *how, const char *path, const char **details)
{
    const test_context in = {cx, how, details};
    case_file one;
    if (read_case(cx, path, &one) || prepare(&in, &one))
        return false;
    if (one.only_run)
        return check_numbers(&in, &one, "before.pfir"), false;
    if (run_passes(&in, &one))
        return false;
    const char *before = read_result(cx, work_file(&in, "before.pfir")),
               *after = read_result(cx, work_file(&in, "after.pfir")),
               *expected = one.expected ? one.expected : before;
    bool matches = strcmp(after, expected) == 0;
    if (!matches && !how->update) {
        *details = difference(&in, expected, after);
        pf_fail(cx, "%s; if that is right, run again with --update",
                one.expected ? "the result is not the one expected"
                             : "the graph changed, and no change is expected");
    }
    return !check_numbers(&in, &one, "after.pfir") && !matches &&
           !write_case(cx, path, one.graph, strcmp(after, before) == 0 ? NULL : after);
}
