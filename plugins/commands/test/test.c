/* test: finds plugins' cases, runs each, and reports. */
#include "case_file.h"
#include "kit/base/text_files.h"
#include "kit/commands/child.h"
#include "kit/text/flags.h"
#include "run_case.h"

#include <pf_report.h>
#include <sys/stat.h>

enum { DEFAULT_TIMEOUT = 120 };

typedef struct {
    pf_words paths;
    test_options how;
    const char *fill;
    bool json;
} request;

static pf_status parse_request(pf_ctx *cx, int argc, char **argv, request *asked)
{
    // clang-format off
    const pf_flag flags[] = {
        {"--device", "NAME", PF_FLAG_TEXT, &asked->how.device, "where results run, unless their case says (default cpu)"},
        {"--device-option", "NAME=VALUE", PF_FLAG_NAMED_TEXTS, &asked->how.device_options, "set an option of that device"},
        {"--update", NULL, PF_FLAG_SWITCH, &asked->how.update, "write each result into its case, if the numbers agree"},
        {"--timeout", "SECONDS", PF_FLAG_POSITIVE, &asked->how.timeout, "for each step of a case (default 120)"},
        {"--in-process", NULL, PF_FLAG_SWITCH, &asked->how.in_process, "for a debugger or leak checker; a crash ends the run"},
        {"--json", NULL, PF_FLAG_SWITCH, &asked->json, "print one JSON object on stdout"},
        {"--fill", "FILE", PF_FLAG_TEXT, &asked->fill, "(used by test) write one graph here, with noise for missing weights"},
    };
    // clang-format on
    pf_usage usage = {
        "DIR...", "Run a plugin's cases",
        "Each DIR/cases/X.pfir is a graph, and after `; expect:` what the plugin's pass must make of it.\n"
        "The result must also compute what the graph does on the reference kernels. A case's file may\n"
        "stand for a DIR. Plugins are looked for in DIR too.\n\n"
        "  passforge test my_pass --plugin-path build",
        flags, PF_COUNT(flags)};
    pf_status parsed = parse_flags(cx, &usage, argc, argv, &asked->paths);
    return parsed == PF_OK && !asked->paths.len ? pf_fail(cx, "test needs a plugin's folder") : parsed;
}

typedef struct {
    const char *path, *plugin;
} found_case;
typedef LIST(found_case) case_list;

static void find_cases(pf_ctx *cx, const char *path, case_list *cases)
{
    struct stat info;
    size_t before = cases->len;
    if (stat(path, &info) != 0) {
        pf_fail(cx, "%s: no such folder or file", path);
    } else if (!S_ISDIR(info.st_mode)) {
        PUSH(cx, *cases, (found_case){path, path_beside(cx, path, "..")});
    } else {
        const char *folder = pf_text(cx, "%s%scases", path, path[strlen(path) - 1] == '/' ? "" : "/");
        pf_words names = list_names(cx, folder, "*.pfir");
        for (size_t i = 0; i < names.len; i++)
            PUSH(cx, *cases, (found_case){pf_text(cx, "%s/%s", folder, names.at[i]), path});
    }
    if (cases->len == before)
        pf_fail(cx, "%s has no cases/*.pfir", path);
}

static void print_indented(const char *text)
{
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        pf_say(stderr, "    %.*s", (int)length, text);
    }
}

/* Returns whether the case passed. */
static bool run_and_report(pf_ctx *cx, test_options how, found_case one, json_t *records)
{
    const char *details = "";
    how.plugin = one.plugin;
    bool updated = run_case(cx, &how, one.path, &details);
    const char *reason = pf_take_error(cx);
    if (reason && strcmp(reason, CHILD_INTERRUPTED) == 0)
        return pf_fail(cx, "%s", reason), false;
    const char *outcome = reason ? "failed" : updated ? "updated" : "passed";
    pf_say(stderr, "%-7s %s%s%s", outcome, one.path, reason ? ": " : "", reason ? reason : "");
    print_indented(details);
    json_array_append_new(records,
                          json_pack("{s:o, s:s, s:o*, s:o*}", "case", pf_json_text(one.path), "outcome",
                                    outcome, "reason", reason ? pf_json_text(reason) : NULL, "details",
                                    *details ? pf_json_text(details) : NULL));
    return !reason;
}

static int run_cases(pf_ctx *cx, request *asked)
{
    case_list cases = {0};
    for (size_t i = 0; i < asked->paths.len; i++)
        find_cases(cx, asked->paths.at[i], &cases);
    if (pf_check(cx) || !(asked->how.work = make_work_folder(cx)))
        return PF_EXIT_FAILED;
    json_t *records = json_array();
    int passed = 0;
    for (size_t i = 0; i < cases.len && !pf_check(cx); i++)
        passed += run_and_report(cx, asked->how, cases.at[i], records);
    remove_work_folder(asked->how.work);
    int failed = (int)cases.len - passed;
    if (!pf_check(cx))
        pf_say(stderr, "%d passed, %d failed", passed, failed);
    if (asked->json)
        pf_print_json(cx, json_pack("{s:i, s:i, s:O}", "passed", passed, "failed", failed, "cases", records));
    json_decref(records);
    return failed ? PF_EXIT_FAILED : PF_EXIT_DONE;
}

static int test(pf_ctx *cx, int argc, char **argv)
{
    request asked = {.how = {.device = "cpu", .timeout = DEFAULT_TIMEOUT}};
    pf_status parsed = parse_request(cx, argc, argv, &asked);
    if (parsed != PF_OK)
        return parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
    if (!asked.fill)
        return run_cases(cx, &asked);
    pf_load(cx, asked.paths.at[0], NULL);
    return fill_weights(cx) || pf_save(cx, asked.fill) ? PF_EXIT_FAILED : PF_EXIT_DONE;
}

PF_PLUGIN(cx)
{
    pf_add_command(cx, "test", test);
}
