/* tuning_cache: remembers which kernels were fastest, in a file for each kind of GPU and driver.
 *
 * A line is "QUESTION\tANSWER", and a later one wins. Each is appended in one write, so processes can share
 * the file. It is only a cache: what cannot be read or written is timed again. */
#include "kit/base/containers.h"

#include <ctype.h>
#include <fcntl.h>
#include <pf_exec_hooks.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHOICES_VERSION = 1 };

typedef struct choice {
    struct choice *earlier;
    const char *answer;
    char question[]; /* the answer follows it */
} choice;

typedef struct {
    choice *latest;
    char file[]; /* "" if there is none */
} cache;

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

static const char *file_of_choices(pf_ctx *cx, const char *gpu, int driver_version)
{
    const char *folder = cache_folder(cx);
    char *kind = (char *)pf_text(cx, "%s", gpu);
    for (char *c = kind; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? *c : '_');
    return folder ? pf_text(cx, "%s/cuda-%s-%d.v%d", folder, kind, driver_version, CHOICES_VERSION) : "";
}

static void add_choice(pf_ctx *cx, cache *known, const char *question, const char *answer)
{
    size_t question_size = strlen(question) + 1, answer_size = strlen(answer) + 1;
    choice *added = checked(cx, malloc(sizeof *added + question_size + answer_size));
    if (!added)
        return;
    memcpy(added->question, question, question_size);
    added->answer = memcpy(added->question + question_size, answer, answer_size);
    added->earlier = known->latest;
    known->latest = added;
}

static void read_choices(pf_ctx *cx, cache *known)
{
    FILE *file = fopen(known->file, "re");
    char line[512];
    while (file && fgets(line, sizeof line, file)) {
        char *tab = strchr(line, '\t'), *end = strchr(line, '\n');
        if (!tab || !end)
            continue;
        *tab = *end = 0;
        add_choice(cx, known, line, tab + 1);
    }
    if (file)
        fclose(file);
}

static void *open_cache(pf_ctx *cx, const char *gpu, int driver_version)
{
    const char *file = file_of_choices(cx, gpu, driver_version);
    cache *known = checked(cx, calloc(1, sizeof *known + strlen(file) + 1));
    if (known) {
        memcpy(known->file, file, strlen(file) + 1);
        read_choices(cx, known);
    }
    return known;
}

static void close_cache(void *opened)
{
    for (choice *one = ((cache *)opened)->latest, *earlier; one; one = earlier) {
        earlier = one->earlier;
        free(one);
    }
    free(opened);
}

static const char *recall(const void *opened, const char *question)
{
    const choice *one = ((const cache *)opened)->latest;
    while (one && strcmp(one->question, question) != 0)
        one = one->earlier;
    return one ? one->answer : NULL;
}

static void make_folders_for(pf_ctx *cx, const char *file)
{
    for (const char *slash = strchr(file + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(pf_text(cx, "%.*s", (int)(slash - file), file), 0777);
}

static void remember(pf_ctx *cx, void *opened, const char *question, const char *answer)
{
    cache *known = opened;
    add_choice(cx, known, question, answer);
    if (!*known->file)
        return;
    make_folders_for(cx, known->file);
    const char *line = pf_text(cx, "%s\t%s\n", question, answer);
    int file = open(known->file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || write(file, line, strlen(line)) < 0)
        *known->file = 0;
    if (file >= 0)
        close(file);
}

PF_PLUGIN(cx)
{
    static const pf_tuning_cache_api TUNING_CACHE = {sizeof TUNING_CACHE, open_cache, close_cache, recall,
                                                     remember};
    pf_add_extension(cx, PF_TUNING_CACHE_EXTENSION, &TUNING_CACHE);
}
