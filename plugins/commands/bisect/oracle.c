/* Runs a saved part in both configurations, or gives it to the user's check. Either may crash or hang. */
#include "bisect.h"
#include "kit/base/text_files.h"
#include "kit/commands/child.h"
#include "kit/inputs/generate.h"

#include <pf_report.h>

enum { SKIP_STATUS = 125, NOT_RUNNABLE_STATUS = 126, NOT_FOUND_STATUS = 127 };

static const char *graph_file(pf_ctx *cx, const destination *saved)
{
    return pf_text(cx, "%s%s/%s", *saved->folder == '-' ? "./" : "", saved->folder, saved->file);
}

static void add_inputs(pf_ctx *cx, word_list *args, const part *piece, const destination *saved)
{
    for (size_t i = 0; i < piece->inputs.len; i++) {
        const port *input = &piece->inputs.at[i];
        pf_ints offsets = saved->captured->tensors[input->value.id].offsets;
        add_flag(cx, args, "--input",
                 pf_text(cx, "%s=%s/%s", input->name, saved->folder, tensor_file(cx, true, i)));
        add_flag(cx, args, "--lod",
                 offsets.len ? pf_text(cx, "%s=%s", input->name, offsets_text(cx, offsets)) : NULL);
    }
}

static word_list run_command(pf_ctx *cx, const request *asked, const configuration *how, const part *piece,
                             const destination *saved)
{
    word_list args = {0};
    PUSH(cx, args, "passforge");
    add_flag(cx, &args, "run", graph_file(cx, saved));
    add_inputs(cx, &args, piece, saved);
    add_flag(cx, &args, "--threads", asked->model.threads ? pf_text(cx, "%ld", asked->model.threads) : NULL);
    add_configuration(cx, &args, how);
    return args;
}

/* The graph's path replaces each {}, or is appended. It is passed as $1, so the shell never parses it.
 */
static word_list check_command(pf_ctx *cx, const char *check, const destination *saved)
{
    const char *script = "", *rest = check;
    for (const char *hole; (hole = strstr(rest, "{}")); rest = hole + strlen("{}"))
        script = pf_text(cx, "%s%.*s\"$1\"", script, (int)(hole - rest), rest);
    word_list args = {0};
    PUSH(cx, args, "/bin/sh");
    add_flag(cx, &args, "-c", pf_text(cx, "%s%s%s", script, rest, rest == check ? " \"$1\"" : ""));
    add_flag(cx, &args, "check", graph_file(cx, saved));
    return args;
}

pf_words failing_command(pf_ctx *cx, const request *asked, const part *piece, const destination *saved)
{
    word_list args = asked->check ? check_command(cx, asked->check, saved)
                                  : run_command(cx, asked, &asked->suspect, piece, saved);
    for (size_t i = 0; !asked->check && i < pf_plugin_folders(cx).len; i++)
        add_flag(cx, &args, "--plugin-path", pf_plugin_folders(cx).at[i]);
    return (pf_words){args.at, args.len};
}

static child_outcome run_in_child(pf_ctx *cx, const oracle *tester, word_list args, bool external)
{
    return run_child(cx, (pf_words){args.at, args.len}, external, pf_text(cx, "%s/log", tester->work),
                     tester->asked->timeout);
}

/* Runs a part as the suspect or the baseline. Returns why the run failed, or NULL. */
static const char *run_as(pf_ctx *cx, const oracle *tester, bool suspect, const part *piece,
                          const destination *saved)
{
    const char *role = suspect ? "suspect" : "baseline";
    word_list args = run_command(cx, tester->asked,
                                 suspect ? &tester->asked->suspect : &tester->asked->baseline, piece, saved);
    add_flag(cx, &args, "--output-dir", pf_text(cx, "%s/%s", tester->work, role));
    child_outcome done = run_in_child(cx, tester, args, false);
    return done.status ? pf_text(cx, "the %s %s", role, done.description) : NULL;
}

pf_status check_configurations(pf_ctx *cx, const oracle *tester)
{
    destination saved = {tester->work, "empty.pfir"};
    write_text_file(cx, graph_file(cx, &saved), "pfir 1\n");
    for (int suspect = 0; suspect < 2 && !pf_check(cx); suspect++) {
        const char *failure = run_as(cx, tester, suspect, &(part){0}, &saved);
        if (failure)
            pf_fail(cx, "even on a graph without ops, %s", failure);
    }
    return pf_check(cx);
}

/* Returns how the suspect's output i differs from the baseline's, or NULL. */
static const char *compare_output(pf_ctx *cx, const oracle *tester, size_t i)
{
    pf_tensor expected, actual;
    pf_read_npy(cx, pf_text(cx, "%s/baseline/%s", tester->work, tensor_file(cx, false, i)), &expected);
    if (pf_read_npy(cx, pf_text(cx, "%s/suspect/%s", tester->work, tensor_file(cx, false, i)), &actual))
        return NULL;
    const char *want = pf_type_text(cx, expected.type), *got = pf_type_text(cx, actual.type);
    if (strcmp(want, got) != 0)
        return pf_text(cx, "is %s, not %s", got, want);
    pf_difference found = pf_compare(cx, &expected, &actual);
    if (tester->asked->tolerance > 0 && pf_is_float(expected.type.dtype))
        found.bound = tester->asked->tolerance * found.magnitude;
    return found.error > found.bound ? pf_text(cx, "is off by %.3g, allowed %.3g", found.error, found.bound)
                                     : NULL;
}

static test_result compare_configurations(pf_ctx *cx, const oracle *tester, const part *piece,
                                          const destination *saved)
{
    const char *failure = run_as(cx, tester, false, piece, saved);
    if (failure)
        return (test_result){UNTESTABLE, failure};
    if ((failure = run_as(cx, tester, true, piece, saved)))
        return (test_result){FAILS, failure};
    for (size_t i = 0; i < piece->outputs.len && !pf_check(cx); i++)
        if ((failure = compare_output(cx, tester, i)))
            return (test_result){FAILS, pf_text(cx, "%s %s", piece->outputs.at[i].name, failure)};
    return (test_result){PASSES};
}

test_result test_part(pf_ctx *cx, const oracle *tester, const part *piece, const destination *saved)
{
    if (!tester->asked->check)
        return compare_configurations(cx, tester, piece, saved);
    child_outcome done = run_in_child(cx, tester, check_command(cx, tester->asked->check, saved), true);
    const char *description = pf_text(cx, "the check %s", done.description);
    if (done.status == NOT_RUNNABLE_STATUS || done.status == NOT_FOUND_STATUS)
        pf_fail(cx, "%s", description);
    return (test_result){!done.status                 ? PASSES
                         : done.status == SKIP_STATUS ? UNTESTABLE
                                                      : FAILS,
                         description};
}
