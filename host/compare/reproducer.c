/* A folder with all that is needed to see a fault again: a graph, its inputs, a pipeline and a command. */
#include "base/system.h"
#include "compare/blame.h"
#include "io/io.h"
#include "plugin/registry.h"
#include "request/inputs.h"

#include <math.h>
#include <pf_report.h>
#include <unistd.h>

#include <pf_text_form.h>

static const char *absolute(pf_ctx *cx, const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *whole = here ? pf_text(cx, "%s/%s", here, path) : path;
    free(here);
    return whole;
}

static const char *shell_line(pf_ctx *cx, const char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return pf_shell_line(cx, (pf_words){words, count});
}

static void add_flag(pf_ctx *cx, word_list *words, const char *flag, const char *value)
{
    (void)(PUSH(cx, *words, flag) && PUSH(cx, *words, value));
}

static void stage_inputs(pf_ctx *cx, const char *folder, const pf_tensor *inputs, word_list *words)
{
    port_list ports = ports_of(cx, "input");
    for (size_t i = 0; inputs && i < ports.len; i++) {
        const char *path = pf_text(cx, "%s/input_%zu.npy", folder, i);
        pf_write_npy(cx, path, &inputs[i]);
        add_flag(cx, words, "--input", pf_text(cx, "%s=%s", ports.at[i].name, path));
        if (inputs[i].offsets.len)
            add_flag(cx, words, "--lod",
                     pf_text(cx, "%s=%s", ports.at[i].name, offsets_text(cx, inputs[i].offsets)));
    }
}

/* The command finds the bundled plugins by itself. */
static void add_plugin_paths(pf_ctx *cx, word_list *words)
{
    const registry *known = host(cx)->registry;
    for (size_t i = 0; i < known->plugins.len; i++) {
        const plugin *one = known->plugins.at[i];
        if (one->opened && !is_bundled(known, one))
            add_flag(cx, words, "--plugin-path", absolute(cx, one->folder));
    }
}

static void stage_text(pf_ctx *cx, const char *path, const char *text)
{
    pf_create_file(cx, path);
    pf_write(cx, text, strlen(text));
}

static void stage_pipeline(pf_ctx *cx, const char *path, const json_t *steps)
{
    json_t *file = json_pack("{s:i, s:O}", "pipeline", 1, "steps", steps);
    char *text = checked(cx, json_dumps(file, JSON_INDENT(2)));
    stage_text(cx, path, pf_text(cx, "%s\n", text ? text : ""));
    free(text);
    json_decref(file);
}

void save_reproducer(pf_ctx *cx, const request *asked, const json_t *steps, culprit *found)
{
    const char *folder = absolute(cx, pf_text(cx, "%s.repro", asked->output)),
               *before = pf_text(cx, "%s/before.pfir", folder),
               *pipeline = pf_text(cx, "%s/pipeline.json", folder),
               *after = pf_text(cx, "%s/after/%s", folder,
                                found->kind == A_PASS ? "model.pfir" : base_name(asked->output));
    if (staging_begin(cx))
        return;
    word_list words = {0};
    add_flag(cx, &words, "passforge", "opt");
    add_flag(cx, &words, before, "--verify");
    add_flag(cx, &words, "-o", after);
    add_flag(cx, &words, "--pipeline", pipeline);
    stage_inputs(cx, folder, found->shown.witness, &words);
    if (!isnan(asked->tolerance))
        add_flag(cx, &words, "--tolerance", pf_text(cx, "%.15g", asked->tolerance));
    add_plugin_paths(cx, &words);
    if (PUSH(cx, words, NULL))
        found->command = arena_copy(cx, &host(cx)->scratch, words.at, words.len * sizeof *words.at);
    free(words.at);
    stage_pipeline(cx, pipeline, steps);
    pf_write_text_form(cx, before);
    if (!pf_check(cx))
        stage_text(cx, pf_text(cx, "%s/README.txt", folder),
                   pf_text(cx,
                           "The fault lies with %s:\n%s\n\nbefore.pfir is the graph just before that. To see "
                           "it again:\n\n%s\n",
                           found->title, found->shown.reason, shell_line(cx, (const char **)found->command)));
    found->folder = staging_finish(cx, before) ? NULL : folder;
    if (!found->folder) /* the verdict matters more */
        pf_say(stderr, "no reproducer could be saved: %s", host(cx)->error);
    clear_error(cx);
}

void print_culprit(pf_ctx *cx, const culprit *found)
{
    pf_say(stderr, "the fault lies with %s\n        %s", found->title, found->shown.reason);
    if (found->folder)
        pf_say(stderr, "saved a reproducer in %s; to see the fault again:\n        %s", found->folder,
               shell_line(cx, (const char **)found->command));
}

void add_culprit(json_t *object, const culprit *found)
{
    static const char *const KINDS[] = {"pass", "writer", "passes"};
    const char *value = found->shown.value;
    json_object_set_new(object, "culprit",
                        json_pack("{s:s, s:s*, s:o*, s:o*, s:o}", "kind", KINDS[found->kind], "pass",
                                  found->pass, "round", found->round ? json_integer(found->round) : NULL,
                                  "value", value ? pf_json_text(value) : NULL, "reason",
                                  pf_json_text(found->shown.reason)));
    if (!found->folder)
        return;
    json_t *words = json_array();
    for (const char *const *word = found->command; *word; word++)
        json_array_append_new(words, pf_json_text(*word));
    json_object_set_new(object, "reproducer",
                        json_pack("{s:o, s:o}", "folder", pf_json_text(found->folder), "command", words));
}
