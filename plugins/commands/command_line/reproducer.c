/* After a crash, saves what it takes to make the plugin crash again. */
#include "command_line.h"
#include "kit/base/containers.h"
#include "kit/base/text_files.h"
#include "kit/commands/child.h"

#include <limits.h>
#include <pf_report.h>
#include <unistd.h>

/* Saves the graph and the pipeline, and gives the command that runs one on the other. */
static pf_words save_pass(pf_ctx *cx, const char *folder, const char *pipeline_text)
{
    const char *model = pf_text(cx, "%s/model.pfir", folder),
               *pipeline = pf_text(cx, "%s/pipeline.json", folder);
    write_text_file(cx, pipeline, pf_text(cx, "%s\n", pipeline_text));
    pf_set_note(cx, PF_WHOLE_GRAPH, pf_string_attr(PF_ALSO_SAVE, ""));
    pf_save(cx, model);
    const char *start[] = {
        "passforge", "opt", model, "--pipeline", pipeline, "-o", pf_text(cx, "%s/out/model.pfir", folder)};
    LIST(const char *) words = {0};
    for (size_t i = 0; i < PF_COUNT(start); i++)
        PUSH(cx, words, start[i]);
    pf_words folders = pf_plugin_folders(cx);
    for (size_t i = 0; i < folders.len; i++)
        PUSH(cx, words, pf_text(cx, "--plugin-path=%s", folders.at[i]));
    return (pf_words){words.at, words.len};
}

void leave_reproducer(pf_ctx *cx, const pf_crash *crash)
{
    const char *folder = make_named_work_folder(cx, "passforge-crash");
    if (!folder)
        return;
    const char *line =
        pf_shell_line(cx, crash->pipeline ? save_pass(cx, folder, crash->pipeline) : crash->command);
    const char *here = getcwd((char[PATH_MAX]){0}, PATH_MAX);
    write_text_file(cx, pf_text(cx, "%s/again.sh", folder),
                    pf_text(cx, "cd %s && %s\n", pf_shell_line(cx, (pf_words){&here, here != NULL}), line));
    if (!pf_check(cx))
        pf_say(stderr, "To make it crash again: sh %s/again.sh%s", folder,
               crash->in_session ? "\n`passforge bisect` shrinks such a model to the op at fault." : "");
}
