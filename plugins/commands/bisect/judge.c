/* Runs a saved part in both configurations, or gives it to the user's check. Either may crash or hang. */
#include "bisect.h"
#include "kit/base/text_files.h"
#include "kit/commands/child.h"

#include <pf_report.h>

enum { SKIP_STATUS = 125, NOT_RUNNABLE_STATUS = 126, NOT_FOUND_STATUS = 127 };

static const char *graph_file(pf_ctx *cx, const destination *saved)
{
    return pf_text(cx, "%s%s/%s", *saved->folder == '-' ? "./" : "", saved->folder, saved->file);
}

static void add_inputs(pf_ctx *cx, word_list *words, const part *piece, const destination *saved)
{
    for (size_t i = 0; i < piece->inputs.len; i++) {
        const port *input = &piece->inputs.at[i];
        pf_ints offsets = saved->measured->tensors[input->value.id].offsets;
        const char *lod = "";
        for (size_t j = 0; j < offsets.len; j++)
            lod = pf_text(cx, "%s%c%lld", j ? lod : input->name, j ? ',' : '=', (long long)offsets.at[j]);
        add_flag(cx, words, "--input",
                 pf_text(cx, "%s=%s/%s", input->name, saved->folder, tensor_file(cx, true, i)));
        add_flag(cx, words, "--lod", *lod ? lod : NULL);
    }
}

static word_list run_command(pf_ctx *cx, const request *asked, const configuration *how, const part *piece,
                             const destination *saved)
{
    word_list words = {0};
    PUSH(cx, words, "passforge");
    add_flag(cx, &words, "run", graph_file(cx, saved));
    add_inputs(cx, &words, piece, saved);
    add_flag(cx, &words, "--threads", asked->model.threads ? pf_text(cx, "%ld", asked->model.threads) : NULL);
    add_configuration(cx, &words, how);
    return words;
}

/* The path is the shell's first argument, so it is never parsed. It stands for each {}, or else at the end.
 */
static word_list check_command(pf_ctx *cx, const char *check, const destination *saved)
{
    const char *script = "", *rest = check;
    for (const char *hole; (hole = strstr(rest, "{}")); rest = hole + strlen("{}"))
        script = pf_text(cx, "%s%.*s\"$1\"", script, (int)(hole - rest), rest);
    word_list words = {0};
    PUSH(cx, words, "/bin/sh");
    add_flag(cx, &words, "-c", pf_text(cx, "%s%s%s", script, rest, rest == check ? " \"$1\"" : ""));
    add_flag(cx, &words, "check", graph_file(cx, saved));
    return words;
}

pf_words failing_command(pf_ctx *cx, const request *asked, const part *piece, const destination *saved)
{
    word_list words = asked->check ? check_command(cx, asked->check, saved)
                                   : run_command(cx, asked, &asked->suspect, piece, saved);
    for (size_t i = 0; !asked->check && i < pf_plugin_folders(cx).len; i++)
        add_flag(cx, &words, "--plugin-path", pf_plugin_folders(cx).at[i]);
    return (pf_words){words.at, words.len};
}

static child_outcome run_apart(pf_ctx *cx, const judge *by, word_list words, bool external)
{
    return run_child(cx, (pf_words){words.at, words.len}, external, pf_text(cx, "%s/log", by->work),
                     by->asked->timeout);
}

/* Returns why it failed, or NULL. */
static const char *run_as(pf_ctx *cx, const judge *by, bool suspect, const part *piece,
                          const destination *saved)
{
    const char *role = suspect ? "suspect" : "baseline";
    word_list words =
        run_command(cx, by->asked, suspect ? &by->asked->suspect : &by->asked->baseline, piece, saved);
    add_flag(cx, &words, "--output-dir", pf_text(cx, "%s/%s", by->work, role));
    child_outcome done = run_apart(cx, by, words, false);
    return done.status ? pf_text(cx, "the %s %s", role, done.story) : NULL;
}

pf_status check_configurations(pf_ctx *cx, const judge *by)
{
    destination saved = {by->work, "empty.pfir"};
    write_text_file(cx, graph_file(cx, &saved), "pfir 1\n");
    for (int suspect = 0; suspect < 2 && !pf_check(cx); suspect++) {
        const char *failure = run_as(cx, by, suspect, &(part){0}, &saved);
        if (failure)
            pf_fail(cx, "even on a graph without ops, %s", failure);
    }
    return pf_check(cx);
}

/* Returns how it differs, or NULL. */
static const char *compare_output(pf_ctx *cx, const judge *by, size_t i)
{
    pf_tensor expected, actual;
    pf_read_npy(cx, pf_text(cx, "%s/baseline/%s", by->work, tensor_file(cx, false, i)), &expected);
    if (pf_read_npy(cx, pf_text(cx, "%s/suspect/%s", by->work, tensor_file(cx, false, i)), &actual))
        return NULL;
    const char *want = pf_type_text(cx, expected.type), *got = pf_type_text(cx, actual.type);
    if (strcmp(want, got) != 0)
        return pf_text(cx, "is %s, not %s", got, want);
    pf_difference found = pf_compare(cx, &expected, &actual);
    if (by->asked->tolerance > 0 && pf_is_float(expected.type.dtype))
        found.bound = by->asked->tolerance * found.magnitude;
    return found.error > found.bound ? pf_text(cx, "is off by %.3g, allowed %.3g", found.error, found.bound)
                                     : NULL;
}

static judgement compare_configurations(pf_ctx *cx, const judge *by, const part *piece,
                                        const destination *saved)
{
    const char *failure = run_as(cx, by, false, piece, saved);
    if (failure)
        return (judgement){UNTESTABLE, failure};
    if ((failure = run_as(cx, by, true, piece, saved)))
        return (judgement){FAILS, failure};
    for (size_t i = 0; i < piece->outputs.len && !pf_check(cx); i++)
        if ((failure = compare_output(cx, by, i)))
            return (judgement){FAILS, pf_text(cx, "%s %s", piece->outputs.at[i].name, failure)};
    return (judgement){PASSES};
}

judgement judge_part(pf_ctx *cx, const judge *by, const part *piece, const destination *saved)
{
    if (!by->asked->check)
        return compare_configurations(cx, by, piece, saved);
    child_outcome done = run_apart(cx, by, check_command(cx, by->asked->check, saved), true);
    const char *story = pf_text(cx, "the check %s", done.story);
    if (done.status == NOT_RUNNABLE_STATUS || done.status == NOT_FOUND_STATUS)
        pf_fail(cx, "%s", story);
    return (judgement){!done.status ? PASSES : done.status == SKIP_STATUS ? UNTESTABLE : FAILS, story};
}
