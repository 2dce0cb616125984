/* Saves a folder with all that is needed to see a fault again: a graph, its inputs, a pipeline and a command.
 */
#include "blame.h"
#include "kit/base/text_files.h"
#include "kit/inputs/generate.h"

#include <math.h>
#include <pf_registry.h>
#include <pf_report.h>
#include <pf_text_form.h>
#include <unistd.h>

typedef LIST(const char *) argument_list;

static const char *absolute(pf_ctx *cx, const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    const char *full = here ? pf_text(cx, "%s/%s", here, path) : path;
    free(here);
    return full;
}

static void add_flag(pf_ctx *cx, argument_list *argv, const char *flag, const char *value)
{
    PUSH(cx, *argv, flag);
    PUSH(cx, *argv, value);
}

static void save_inputs(pf_ctx *cx, const char *folder, const pf_tensor *inputs, argument_list *argv)
{
    port_list ports = ports_of(cx, "input");
    for (size_t i = 0; inputs && i < ports.len; i++) {
        const char *path = pf_text(cx, "%s/input_%zu.npy", folder, i);
        pf_write_npy(cx, path, &inputs[i]);
        add_flag(cx, argv, "--input", pf_text(cx, "%s=%s", ports.at[i].name, path));
        if (inputs[i].offsets.len)
            add_flag(cx, argv, "--lod",
                     pf_text(cx, "%s=%s", ports.at[i].name, offsets_text(cx, inputs[i].offsets)));
    }
}

/* The command finds the bundled plugins by itself. */
static void add_plugin_paths(pf_ctx *cx, argument_list *argv)
{
    const pf_plugin_info *plugin;
    for (size_t i = 0; (plugin = pf_plugin_at(cx, i)); i++)
        if (plugin->opened && !plugin->bundled)
            add_flag(cx, argv, "--plugin-path", absolute(cx, plugin->folder));
}

void save_reproducer(pf_ctx *cx, const char *path, const char *pipeline, const settings *chosen,
                     pf_blame *blame)
{
    const char *folder = absolute(cx, pf_text(cx, "%s.repro", path)),
               *before = pf_text(cx, "%s/before.pfir", folder),
               *pipeline_file = pf_text(cx, "%s/pipeline.json", folder),
               *after = pf_text(cx, "%s/after/%s", folder,
                                blame->kind == PF_BLAME_PASS ? "model.pfir" : file_name_in(path));
    argument_list argv = {0};
    add_flag(cx, &argv, "passforge", "opt");
    add_flag(cx, &argv, before, "--verify");
    add_flag(cx, &argv, "-o", after);
    add_flag(cx, &argv, "--pipeline", pipeline_file);
    pf_begin_files(cx);
    save_inputs(cx, folder, chosen->only_inputs, &argv);
    if (!isnan(chosen->tolerance))
        add_flag(cx, &argv, "--tolerance", pf_text(cx, "%.15g", chosen->tolerance));
    add_plugin_paths(cx, &argv);
    blame->command = (pf_words){argv.at, argv.len};
    write_text_file(cx, pipeline_file, pf_text(cx, "%s\n", pipeline));
    pf_write_text_form(cx, before);
    write_text_file(
        cx, pf_text(cx, "%s/README.txt", folder),
        pf_text(cx,
                "The fault lies with %s:\n%s\n\nbefore.pfir is the graph just before that. To see "
                "it again:\n\n%s\n",
                blame->description, blame->reason, pf_shell_line(cx, blame->command)));
    blame->reproducer = pf_end_files(cx) ? NULL : folder;
    if (!blame->reproducer) /* the verdict matters more */
        pf_say(stderr, "no reproducer could be saved: %s", pf_take_error(cx));
}
