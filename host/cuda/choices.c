/* Remembers which kernels were fastest, in a file for each kind of GPU and driver.
 *
 * A line is "QUESTION\tANSWER", and a later one wins. Each is appended in one write, so processes can share
 * the file. It is only a cache: what cannot be read or written is timed again. */
#include "cuda/gpu.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHOICES_VERSION = 1 };

/* PASSFORGE_CACHE names the folder; empty means none. */
static const char *cache_folder(pf_ctx *cx)
{
    const char *own = getenv("PASSFORGE_CACHE"), *shared = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own)
        return *own ? own : NULL;
    if (shared && *shared)
        return pf_text(cx, "%s/passforge", shared);
    return home && *home ? pf_text(cx, "%s/.cache/passforge", home) : NULL;
}

static const char *file_of_choices(pf_ctx *cx, gpu *g)
{
    const char *folder = cache_folder(cx);
    char kind[sizeof g->name];
    for (size_t i = 0; i < sizeof kind; i++)
        kind[i] = (char)(!g->name[i] || isalnum((unsigned char)g->name[i]) ? g->name[i] : '_');
    return folder ? arena_string(
                        cx, &g->chosen.memory,
                        pf_text(cx, "%s/cuda-%s-%d.v%d", folder, kind, g->driver_version, CHOICES_VERSION))
                  : NULL;
}

static void cache_answer(pf_ctx *cx, choices *chosen, const char *question, const char *answer)
{
    char *key = arena_string(cx, &chosen->memory, question),
         *value = arena_string(cx, &chosen->memory, answer);
    if (key && value)
        map_put(cx, &chosen->answers, key, value);
}

void read_choices(pf_ctx *cx, gpu *g)
{
    g->chosen.file = file_of_choices(cx, g);
    FILE *file = g->chosen.file ? fopen(g->chosen.file, "re") : NULL;
    char line[512];
    while (file && fgets(line, sizeof line, file)) {
        char *tab = strchr(line, '\t'), *end = strchr(line, '\n');
        if (!tab || !end)
            continue;
        *tab = *end = 0;
        cache_answer(cx, &g->chosen, line, tab + 1);
    }
    if (file)
        fclose(file);
}

const char *gpu_recall(const pf_call *call, const char *question)
{
    return map_get(&((const gpu *)call->device)->chosen.answers, question);
}

static void make_folders_for(pf_ctx *cx, const char *file)
{
    for (const char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(pf_text(cx, "%.*s", (int)(slash - file), file), 0777);
}

void gpu_remember(pf_ctx *cx, const pf_call *call, const char *question, const char *answer)
{
    choices *chosen = &((gpu *)call->device)->chosen;
    cache_answer(cx, chosen, question, answer);
    if (!chosen->file)
        return;
    make_folders_for(cx, chosen->file);
    const char *line = pf_text(cx, "%s\t%s\n", question, answer);
    int file = open(chosen->file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || write(file, line, strlen(line)) < 0)
        chosen->file = NULL;
    if (file >= 0)
        close(file);
}
